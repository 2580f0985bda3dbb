//! The formats that have rules. Any other can't be violated.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::LazyLock;

use regex::Regex;

use super::Decimal;

macro_rules! matches_regex {
    ($text:expr, $pattern:literal) => {{
        static REGEX: LazyLock<Regex> = LazyLock::new(|| Regex::new($pattern).expect("a fixed pattern"));
        REGEX.is_match($text)
    }};
}

/// Whether text has a format; `None` when the format has no rules.
pub fn holds(format: &str, text: &str) -> Option<bool> {
    Some(match format {
        "date" => is_date(text),
        "time" => is_time(text, false),
        "date-time" => text.split_once(['T', 't']).is_some_and(|(date, time)| is_date(date) && is_time(time, true)),
        "duration" => text.len() > 2 && matches_regex!(text, r"^P([0-9]+[YMWD])*(T([0-9.]+[HMS])+)?$"),
        "uuid" => matches_regex!(text, r"^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"),
        "email" => matches_regex!(text, r"^[^@ \t\r\n]+@[^@ \t\r\n]+$"),
        "hostname" => text.len() <= 253 && matches_regex!(text, r"^[a-zA-Z0-9]([a-zA-Z0-9.-]*[a-zA-Z0-9.])?$"),
        "ipv4" => text.parse::<Ipv4Addr>().is_ok(),
        "ipv6" => text.parse::<Ipv6Addr>().is_ok(),
        "uri" | "url" => matches_regex!(text, r"^[a-zA-Z][a-zA-Z0-9+.-]*:[!#-;=?-\[\]_a-z~]*$"),
        "byte" => text.len().is_multiple_of(4) && matches_regex!(text, r"^[A-Za-z0-9+/]*={0,2}$"),
        _ => return None,
    })
}

/// The least and the greatest number that fit a format.
pub fn width(format: &str) -> Option<(Decimal, Decimal)> {
    let (least, greatest): (i128, i128) = match format {
        "int8" => (i8::MIN.into(), i8::MAX.into()),
        "int16" => (i16::MIN.into(), i16::MAX.into()),
        "int32" => (i32::MIN.into(), i32::MAX.into()),
        "int64" => (i64::MIN.into(), i64::MAX.into()),
        "uint8" => (0, u8::MAX.into()),
        "uint16" => (0, u16::MAX.into()),
        "uint32" => (0, u32::MAX.into()),
        "uint64" => (0, u64::MAX.into()),
        "float" => return Some((Decimal::new(-34, 37), Decimal::new(34, 37))),
        "double" => return Some((Decimal::new(-179, 306), Decimal::new(179, 306))),
        _ => return None,
    };
    Some((Decimal::new(least, 0), Decimal::new(greatest, 0)))
}

fn is_date(text: &str) -> bool {
    matches_regex!(text, r"^[0-9]{4}-[0-9]{2}-[0-9]{2}$") && text.parse::<jiff::civil::Date>().is_ok()
}

fn is_time(text: &str, needs_offset: bool) -> bool {
    matches_regex!(text, r"^([01][0-9]|2[0-3]):[0-5][0-9]:([0-5][0-9]|60)(\.[0-9]+)?([Zz]|[+-][0-2][0-9]:[0-5][0-9])?$")
        && (!needs_offset || text.contains(['Z', 'z', '+', '-']))
}
