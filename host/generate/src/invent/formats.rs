//! Text of a known form. Hosts and addresses come from the names and ranges reserved for documentation.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use restest_document::schema::Span;
use restest_plugin_api::Random;

use super::words::{between, word};
use restest_text::words;

/// The form that a place's name suggests when its schema states none.
pub fn implied_format(name: &str) -> Option<&'static str> {
    const ENDINGS: [&str; 22] = [
        "mail", "url", "uri", "website", "link", "color", "colour", "password", "date", "_at", "zone", "phone", "uuid",
        "guid", "ip", "cidr", "host", "hostname", "currency", "country", "locale", "cron",
    ];
    let stem = name.strip_suffix('s').unwrap_or(name).as_bytes();
    let ends_with =
        |end: &&str| stem.len() >= end.len() && stem[stem.len() - end.len()..].eq_ignore_ascii_case(end.as_bytes());
    if !ENDINGS.iter().any(ends_with) && !name.ends_with("At") {
        return None;
    }
    Some(match words(name).last()?.as_str() {
        "email" | "mail" => "email",
        "url" | "uri" | "website" | "link" => "uri",
        "color" | "colour" => "color",
        "password" => "password",
        "date" => "date",
        "at" => "date-time",
        "timezone" => "timezone",
        "phone" | "telephone" => "phone",
        "uuid" | "guid" => "uuid",
        "ip" => "ipv4",
        "cidr" => "cidr",
        "host" | "hostname" => "hostname",
        "currency" => "currency",
        "country" => "country",
        "locale" => "language",
        "cron" => "cron",
        _ => return None,
    })
}

pub(super) fn sample(format: &str, length: Span, random: &mut dyn Random) -> Option<String> {
    let mut one_of = |choices: &[&str]| random.pick(choices).map(|choice| (*choice).to_owned());
    Some(match format {
        "timezone" => one_of(&["UTC", "Europe/Paris", "America/New_York"])?,
        "currency" => one_of(&["EUR", "USD", "GBP"])?,
        "country" => one_of(&["FR", "US", "DE"])?,
        "language" => one_of(&["en", "fr", "en-US"])?,
        "cron" => one_of(&["0 0 * * *", "30 6 * * 1"])?,
        "regex" => one_of(&["^[a-z]+$", "a.*"])?,
        "date" => date(random),
        "time" => format!("{}Z", time(random)),
        "date-time" | "datetime" | "dateTime" | "timestamp" => {
            format!("{}T{}{}Z", date(random), time(random), if length.least > 20 { ".000" } else { "" })
        }
        "date-time-local" => format!("{}T{}", date(random), time(random)),
        "http-date" | "date-time-rfc1123" => format!("Mon, 01 Jan 2024 {} GMT", time(random)),
        "duration" => format!("PT{}M", 1 + random.below(59)),
        "short-duration" | "google-duration" => format!("{}s", 60 * (1 + random.below(59))),
        "uuid" | "uuid4" | "guid" => {
            let (high, low) = (random.next_u64(), random.next_u64());
            let (version, variant) = (0x4000 | high & 0xfff, 0x8000 | low >> 50);
            format!(
                "{:08x}-{:04x}-{version:04x}-{variant:04x}-{:012x}",
                high >> 32,
                high >> 16 & 0xffff,
                low & 0xffff_ffff_ffff
            )
        }
        "email" | "idn-email" => between("", if length.most < 13 { "@a.test" } else { "@example.com" }, length, random),
        "hostname" | "idn-hostname" => {
            between("", if length.most < 13 { ".test" } else { ".example.com" }, length, random)
        }
        "uri" | "url" | "iri" | "uri-reference" | "iri-reference" | "uri-template" => {
            between(if length.most < 21 { "http://a.test/" } else { "https://example.com/" }, "", length, random)
        }
        "json-pointer" => between("/", "", length, random),
        "relative-json-pointer" => between("0/", "", length, random),
        "ipv4" | "ip" => format!("192.0.2.{}", 1 + random.below(254)),
        "ipv6" => format!("2001:db8::{:x}", 1 + random.below(0xfffe)),
        "cidr" => format!("192.0.2.{}/28", 16 * random.below(16)),
        "phone" => format!("+1202555{:04}", 100 + random.below(100)),
        "color" => format!("#{:06x}", random.below(1 << 24)),
        "password" => between("Aa1!", "", length.and(Span { least: length.most.min(16), most: usize::MAX }), random),
        "hex" => (0..length.nearest(40)).filter_map(|_| char::from_digit(random.below(16) as u32, 16)).collect(),
        "json" => format!(r#"{{"{}":1}}"#, word(4, random)),
        "byte" | "base64" | "base64url" => {
            let quads = (length.nearest(16).div_ceil(4)).min(length.most / 4);
            STANDARD.encode(word(3 * quads, random))
        }
        "base64-image" => STANDARD.encode(restest_wire::sample_file("image/png")?),
        "ssh-key" => {
            let key = (0..4).flat_map(|_| random.next_u64().to_be_bytes());
            let blob: Vec<u8> = b"\0\0\0\x0bssh-ed25519\0\0\0\x20".iter().copied().chain(key).collect();
            format!("ssh-ed25519 {}", STANDARD.encode(blob))
        }
        "int32" | "int64" | "uint32" | "uint64" | "integer" | "decimal" | "number" | "double" | "float" => {
            (1 + random.below(100)).to_string()
        }
        _ => return None,
    })
}

fn date(random: &mut dyn Random) -> String {
    format!("{}-{:02}-{:02}", 2015 + random.below(25), 1 + random.below(12), 1 + random.below(28))
}

fn time(random: &mut dyn Random) -> String {
    format!("{:02}:{:02}:{:02}", random.below(24), random.below(60), random.below(60))
}
