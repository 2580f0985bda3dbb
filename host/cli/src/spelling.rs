//! How times, rates and the like are written, on the command line and in files.

use std::time::Duration;

use restest_generate::Shard;

const LONGEST: Duration = Duration::from_secs(366 * 86_400);

pub fn duration(text: &str) -> Result<Duration, String> {
    let written = text.trim().parse::<jiff::SignedDuration>().ok().and_then(|signed| signed.try_into().ok());
    let duration = written.or_else(|| Duration::try_from_secs_f64(text.trim().parse().ok()?).ok());
    duration
        .filter(|duration| !duration.is_zero() && *duration <= LONGEST)
        .ok_or_else(|| "write a time above zero and under a year, such as 500ms, 30s, 5m, 2h or PT1M30S".into())
}

#[derive(Clone, Copy, PartialEq)]
pub enum Budget {
    Fixed(Duration),
    /// Until little is left to find.
    Automatic,
}

pub fn budget(text: &str) -> Result<Budget, String> {
    if text.trim().eq_ignore_ascii_case("auto") {
        return Ok(Budget::Automatic);
    }
    duration(text).map(Budget::Fixed).map_err(|advice| format!("{advice}, or `auto`"))
}

pub fn date(text: &str) -> Result<jiff::civil::Date, String> {
    // With the year first, the order of the rest is never in doubt.
    let parse = |format| jiff::civil::Date::strptime(format, text.trim()).ok().filter(|date| date.year() > 999);
    let day = text.trim().parse().ok().or_else(|| ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"].into_iter().find_map(parse));
    day.ok_or_else(|| "write the year, the month and the day, such as 2027-03-01".into())
}

pub fn finding_id(text: &str) -> Result<String, String> {
    let is_an_id = text.len() == 12 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_an_id.then(|| text.to_ascii_lowercase()).ok_or_else(|| "write the 12 characters that the summary shows".into())
}

pub fn interval(text: &str) -> Result<Duration, String> {
    let parse = || {
        let (count, unit) = text.split_once('/')?;
        let seconds = [("s", 1.0), ("m", 60.0)].into_iter().find(|(known, _)| *known == unit)?.1;
        Duration::try_from_secs_f64(seconds / count.parse::<f64>().ok()?).ok()
    };
    parse().ok_or_else(|| "write a number above zero per second or minute, such as 20/s or 300/m".into())
}

/// A negative seed, as other tools print them, stands for the same 64 bits.
pub fn seed(text: &str) -> Result<u64, String> {
    text.parse()
        .or_else(|_| text.parse().map(i64::cast_unsigned))
        .map_err(|_| "write a whole number that fits in 64 bits".into())
}

pub fn shard(text: &str) -> Result<Shard, String> {
    let parts = text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
    let shard =
        parts.map(|(index, count)| Shard { index, count }).filter(|shard| (1..=shard.count).contains(&shard.index));
    shard.ok_or_else(|| "write a part and the number of parts, counting from 1, such as 2/4".into())
}

pub fn http_url(text: &str) -> Result<url::Url, String> {
    let url = url::Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| "write a whole address, such as https://login.example.com/token".into())
}
