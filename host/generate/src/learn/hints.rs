//! What a sentence, from a refusal or a description, says a value should be.

use std::sync::{Arc, LazyLock};

use regex::Regex;
use restest_document::schema::{Bound, Decimal, Pattern, Span, Types};
use restest_plugin_api::{Interaction, Value};

use super::complaints::Complaint;
use crate::invent::{Limits, Matcher};
use restest_model::is_identifier;
use restest_text::{key, words};

macro_rules! regex {
    ($pattern:expr) => {{
        static REGEX: LazyLock<Regex> = LazyLock::new(|| Regex::new($pattern).expect("a fixed pattern"));
        &*REGEX
    }};
}

/// Words that give a form away, and the form. The more particular come first.
const FORMS: [(&str, &str); 24] = [
    ("ssh", "ssh-key"),
    ("base64", "base64"),
    ("cidr", "cidr"),
    ("uuid", "uuid"),
    ("guid", "uuid"),
    ("e-mail", "email"),
    ("email", "email"),
    ("cron", "cron"),
    ("timezone", "timezone"),
    ("time zone", "timezone"),
    ("duration", "short-duration"),
    ("3339", "date-time"),
    ("8601", "date-time"),
    ("datetime", "date-time"),
    ("date-time", "date-time"),
    ("yyyy-mm-dd", "date"),
    ("color", "color"),
    ("url", "uri"),
    ("uri", "uri"),
    ("ip address", "ipv4"),
    ("hex", "hex"),
    ("json", "json"),
    ("integer", "integer"),
    ("numeric", "integer"),
];

#[derive(Clone)]
pub enum Hint {
    OneOf(Vec<Value>),
    Form(&'static str),
    Matches(String, Matcher),
    /// For text, a limit on its length.
    AtLeast(Bound),
    AtMost(Bound),
    /// The value identifies a thing of this kind.
    Names {
        noun: String,
        is_by_name: bool,
    },
    /// It is a file of this media type.
    File(&'static str),
}

impl PartialEq for Hint {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::OneOf(a), Self::OneOf(b)) => a == b,
            (Self::Form(a), Self::Form(b)) | (Self::File(a), Self::File(b)) => a == b,
            (Self::Matches(a, _), Self::Matches(b, _)) | (Self::Names { noun: a, .. }, Self::Names { noun: b, .. }) => {
                a == b
            }
            (Self::AtLeast(a), Self::AtLeast(b)) | (Self::AtMost(a), Self::AtMost(b)) => a == b,
            _ => false,
        }
    }
}

impl Hint {
    pub fn tighten(&self, limits: &mut Limits) {
        let is_text = limits.kind == Types::STRING && limits.format.as_deref() != Some("integer");
        let count = |bound: &Bound| bound.limit.to_count().unwrap_or(0).min(10_000);
        match self {
            Self::Form(form) if limits.kind == Types::STRING => limits.format = Some((*form).into()),
            Self::Matches(_, matcher) => limits.patterns.insert(0, matcher.clone()),
            Self::AtLeast(b) if is_text => {
                limits.length = limits.length.and(Span { least: count(b) + usize::from(b.exclusive), most: usize::MAX })
            }
            Self::AtMost(b) if is_text => {
                limits.length = limits.length.and(Span { least: 0, most: count(b).saturating_sub(b.exclusive.into()) })
            }
            Self::AtLeast(bound) => {
                limits.lower = Some(limits.lower.map_or(*bound, |lower| lower.tighter_lower(*bound)))
            }
            Self::AtMost(bound) => {
                limits.upper = Some(limits.upper.map_or(*bound, |upper| upper.tighter_upper(*bound)))
            }
            _ => {}
        }
    }
}

#[derive(Clone, Copy)]
pub enum Relation {
    Exclusive,
    Less,
    Greater,
}

/// How the first two places in a sentence stand to each other.
pub fn relation(text: &str) -> Option<Relation> {
    let is_negated = regex!(r"(?i)\b(not|cannot|can't|never)\b").is_match(text);
    let orders = [
        (
            regex!(r"(?i)\b(before|earlier than|less than|smaller than|lower than|precede)\b|<"),
            Relation::Less,
            Relation::Greater,
        ),
        (
            regex!(r"(?i)\b(after|later than|greater than|larger than|higher than|more than|exceed)\b|>"),
            Relation::Greater,
            Relation::Less,
        ),
    ];
    let exclusive = regex!(
        r"(?i)\b(mutually|(only|exactly|at most) one|not both|(cannot|can't|not)\b.*\b(both|together|same time|combined)|either)\b"
    );
    let ordered = orders
        .iter()
        .find(|(words, ..)| words.is_match(text))
        .map(|(_, said, negated)| if is_negated { *negated } else { *said });
    if exclusive.is_match(text) { Some(Relation::Exclusive) } else { ordered }
}

/// The media type that a 415 names, in a header or in its text, other than the one that was sent.
pub fn wanted_media_type(interaction: &Interaction) -> Option<String> {
    let reply = interaction.response.as_ref().filter(|reply| reply.status == 415)?;
    let stated = ["accept-patch", "accept-post", "accept"].into_iter().find_map(|name| reply.header(name));
    let sent = interaction.request.header("content-type")?;
    let named = regex!(r"\bapplication/[a-z0-9.+-]*[a-z0-9]").find_iter(stated.or(reply.body.text.as_deref())?);
    named.map(|found| found.as_str()).find(|label| *label != sent).map(Into::into)
}

pub fn says_missing(text: &str) -> bool {
    const MISSING: &str = r"(?i)\b(missing|required?|requires|mandatory|empty|blank|(must|should|needs? to) (be )?(provide|specif|suppl|set|give|present|include)\w*|(not|no \w+( \w+)?) (provided|specified|supplied|given|set|present)|not be null|please (pass|provide|specify|supply))\b";
    regex!(MISSING).is_match(text)
}

/// The name in a sentence such as `"role" is required`, or `missing field: role`.
pub fn missing_name(text: &str) -> Option<&str> {
    let patterns = [
        regex!(
            r#"(?i)(?:missing|required)(?: required)? (?:field|property|parameter|param|member|key|attribute|argument):? ?['"`“‘]?([\w-]+)['"`”’]?(?:$|[.,]| at | in )"#
        ),
        regex!(
            r#"(?i)['"`“‘]([\w-]+)['"`”’](?: \w+)? (?:is (?:a )?(?:required|missing|mandatory)|must be (?:provided|present|set|specified))"#
        ),
        regex!(
            r"(?i)^(?:the )?([\w-]+)(?: field| parameter)? (?:is (?:required|missing|mandatory)|should not be empty|must not be (?:null|blank))"
        ),
        regex!(r#"(?i)\b(?:pass|provide|specify|supply)\b.*['"`“‘]([\w-]+)['"`”’] (?:query )?(?:parameter|field)"#),
    ];
    patterns.iter().find_map(|pattern| Some(pattern.captures(text)?.get(1)?.as_str()))
}

/// The first type of file that a text names.
pub fn file_named(text: &str) -> Option<Hint> {
    const TYPES: [(&str, &str); 14] = [
        ("png", "image/png"),
        ("jpg", "image/jpeg"),
        ("jpeg", "image/jpeg"),
        ("gif", "image/gif"),
        ("svg", "image/svg+xml"),
        ("image", "image/png"),
        ("pdf", "application/pdf"),
        ("zip", "application/zip"),
        ("gzip", "application/gzip"),
        ("wav", "audio/wav"),
        ("audio", "audio/wav"),
        ("csv", "text/csv"),
        ("json", "application/json"),
        ("xml", "application/xml"),
    ];
    let words = words(text);
    // A particular type says more than "image" does.
    let named = words.iter().filter_map(|word| TYPES.iter().find(|(known, _)| known == word));
    named.min_by_key(|(word, _)| ["image", "audio"].contains(word)).map(|(_, media_type)| Hint::File(media_type))
}

/// What a refusal says about the place `subject`, where `echo` was sent.
pub fn refused(complaint: &Complaint, subject: &str, echo: &str, knows: &dyn Fn(&str) -> bool) -> Vec<Hint> {
    let name = subject.rsplit('.').next().unwrap_or_default();
    let text = if echo.len() > 3 { complaint.text.replace(echo, "") } else { complaint.text.clone() };
    let mut hints = read(&text, name, false);
    if regex!(
        r"(?i)\b(not a file|valid (image|file)|file (type|extension|format|must|should)|upload|mime|files? (is|are))"
    )
    .is_match(&text)
    {
        hints = vec![file_named(&text).unwrap_or(Hint::File("image/png"))];
    }
    if !complaint.choices.is_empty() {
        hints.push(Hint::OneOf(complaint.choices.clone()));
    }
    if regex!(r"(?i)not (be )?found|not exist|n't exist|no such|unknown|(unable to|could not|failed to|cannot) (find|get)|\bno .{1,80} (found|exists)")
        .is_match(&text)
    {
        let (parts, is_by_name) = (words(&text), regex!(r"(?i)\b(with|by) (the )?name\b|\bnamed\b").is_match(&text));
        let phrases = (1..=3).rev().flat_map(|length| parts.windows(length).map(<[String]>::concat));
        hints.extend(
            phrases.filter(|noun| knows(noun) && (!is_identifier(noun) || noun == "key")).take(1).map(|noun| Hint::Names { noun, is_by_name }),
        );
    }
    hints
}

pub fn described(name: &str, description: &str) -> Vec<Hint> {
    let mut hints = read(&restest_text::shortened(description, 1500), name, true);
    let is_picture =
        words(name).iter().any(|word| ["image", "avatar", "picture", "photo", "logo"].contains(&word.as_str()));
    for hint in hints.iter_mut().filter(|hint| is_picture && **hint == Hint::Form("base64")) {
        *hint = Hint::Form("base64-image");
    }
    hints
}

/// Prose sets a value off in many ways: with typographic quotes, Markdown's stars, or HTML.
fn plainly_quoted(text: &str) -> String {
    let double = regex!(r"«\s*|\s*»|[“”„‟「」]|&quot;|&#34;|&[lr]dquo;").replace_all(text, "\"");
    let single = regex!(r"[‘’‚]|&#39;|&#x27;|&apos;").replace_all(&double, "'");
    let marked = regex!(r"<(?:code|tt|kbd|samp)>([^<]{1,40})</\w+>").replace_all(&single, "`$1`");
    regex!(r"\*\*|</?(?:b|i|em|strong)>").replace_all(&marked, "").into_owned()
}

fn read(text: &str, name: &str, is_description: bool) -> Vec<Hint> {
    let (mut hints, text) = (vec![], &plainly_quoted(text));
    let lower = text.to_lowercase();
    let says = |word: &str| {
        lower.match_indices(word).any(|(at, _)| !lower[..at].ends_with(char::is_alphabetic) || word == "3339")
    };
    // A refusal's "invalid JSON" is about the body, not about text that holds JSON.
    hints.extend(
        FORMS
            .iter()
            .find(|(word, _)| says(word) && (is_description || *word != "json"))
            .map(|(_, form)| Hint::Form(form)),
    );
    if let Some(dates) = dates_laid_out(text) {
        return vec![Hint::OneOf(dates)];
    }
    bounds(&lower, &mut hints);
    let pattern = regex!(
        r#"(?i)(?:pattern|regexp?|regular expression|match(?:es|ing)?)[^'"`^/]{0,20}(?:'([^']+)'|"([^"]+)"|`([^`]+)`|/(\S+)/|(\^\S+))"#
    );
    if let Some(source) =
        pattern.captures(text).and_then(|found| found.iter().skip(1).flatten().next()).map(|found| found.as_str())
    {
        let pattern = Pattern::new(source).filter(|_| source.contains(['[', '\\', '^', '|']));
        hints.extend(pattern.map(|pattern| Hint::Matches(source.into(), Arc::new(pattern).into())));
        return hints;
    }
    let listed = choices(text, name, is_description);
    hints.extend((!listed.is_empty()).then_some(Hint::OneOf(listed)));
    hints
}

/// Two dates in a layout that a text spells out, as `%d.%m.%Y` or `DD/MM/YYYY hh:mm`, unless that is the usual one.
fn dates_laid_out(text: &str) -> Option<Vec<Value>> {
    let layout = regex!(r"%[YmdH](?:[-/.: T]?%[YmdHMS])+|(?i:\b(?:yyyy[-/.]?mm[-/.]?dd|(?:dd[-/.]mm|mm[-/.]dd)[-/.]yyyy)(?:[ T]hh:mm(?::ss)?)?\b)").find(text)?;
    if layout.as_str().eq_ignore_ascii_case("yyyy-mm-dd") || layout.as_str().contains('T') {
        return None;
    }
    let date = |year: &str| {
        let part = |found: &regex::Captures<'_>| match found[0].to_lowercase().as_str() {
            "%y" | "yyyy" => year.to_owned(),
            _ => "10".to_owned(),
        };
        Value::from(regex!(r"(?i)%\w|yyyy|mm|dd|hh|ss").replace_all(layout.as_str(), part))
    };
    Some(["2021", "2041"].map(date).into())
}

fn bounds(lower: &str, hints: &mut Vec<Hint>) {
    let number = |text: &str| Decimal::loosely(&text.into());
    if let Some(found) =
        regex!(r"(?:between|from|range) \[?(-?[0-9.]*[0-9]) ?(?:and|to|-|,|\.\.) ?(-?[0-9.]*[0-9])").captures(lower)
    {
        hints.extend(number(&found[1]).map(|limit| Hint::AtLeast(Bound { limit, exclusive: false })));
        hints.extend(number(&found[2]).map(|limit| Hint::AtMost(Bound { limit, exclusive: false })));
    }
    let limit = regex!(
        r"((?:not|no|cannot|can't) (?:be |have )?)?(at least|at most|minimum|maximum|min|max|up to|exactly|exceed|(?:greater|more|longer|larger|less|fewer|shorter|smaller) than|[<>]=?)( or equal to)?[a-z :=]{0,16}?(-?[0-9.]*[0-9])"
    );
    for found in limit.captures_iter(lower) {
        let Some(limit) = number(&found[4]) else { continue };
        let (word, is_negated) = (&found[2], found.get(1).is_some());
        let is_floor = ["at least", "min", "greater", "more", "longer", "larger", ">", "exceed"]
            .iter()
            .any(|start| word.starts_with(start));
        let is_strict = (word.ends_with("than") || ["<", ">", "exceed"].contains(&word)) && found.get(3).is_none();
        let bound = Bound { limit, exclusive: is_strict != is_negated };
        hints.extend((word == "exactly" || is_floor != is_negated).then_some(Hint::AtLeast(bound)));
        hints.extend((word == "exactly" || is_floor == is_negated).then_some(Hint::AtMost(bound)));
    }
}

/// The values listed after words such as "one of", or quoted in a description.
fn choices(text: &str, name: &str, is_description: bool) -> Vec<Value> {
    let lead = regex!(
        r"(?i)\b(one of|either|(?:valid|allowed|supported|possible|accepted|permitted|available|acceptable)(?: \w+)?(?: are| is| include| ?:)|(?:values|options|choices)(?: are|:)|(?:must|should|can|may)(?: only)? be(?: set to)?|expected|e\.g\.|for example|examples?:|such as|defaults? (?:to|is))"
    );
    let quoted = regex!(r#"(?:^|[^\w])(?:'([^'\s][^']{0,40})'|"([^"\s][^"]{0,40})"|`([^`\s][^`]{0,40})`)"#);
    let in_quotes = |text: &str| -> Vec<String> {
        quoted
            .captures_iter(text)
            .filter_map(|found| found.iter().skip(1).flatten().next())
            .map(|m| m.as_str().into())
            .collect()
    };
    let mut values = match lead.find(text) {
        Some(found) => Some(in_quotes(&text[found.end()..]))
            .filter(|values| !values.is_empty())
            .unwrap_or_else(|| bare_list(&text[found.end()..], found.as_str())),
        None => vec![],
    };
    if values.is_empty() && is_description {
        values = in_quotes(text);
        let bracketed = regex!(r"\(([\w.-]+(?:(?:, ?| or |\|)(?:or )?[\w.-]+)+)\)").captures(text);
        values.extend(bracketed.iter().flat_map(|found| bare_list(&found[1], "one of")));
        values
            .extend(regex!(r"(?m)^\s*[*-] ([\w.-]+)\s*(?:$|:|-)").captures_iter(text).map(|found| found[1].to_owned()));
    }
    values.retain(|value| key(value) != key(name) && value.chars().any(char::is_alphanumeric));
    values.into_iter().take(50).map(Value::from).collect()
}

fn bare_list(rest: &str, lead: &str) -> Vec<String> {
    let lead = if rest.trim_start().starts_with("one of") { "one of" } else { lead };
    let rest = regex!(r"(?i)^(?:\s|:|the following|these|values?|one of|either)*").replace(rest, "");
    let list =
        regex!(r"[\])}]|\.(?:\s|$)|\n\n").split(rest.trim_start_matches(['[', '(', '{'])).next().unwrap_or_default();
    let separator = if rest.starts_with('[') && !list.contains([',', '|']) {
        regex!(r"\s+")
    } else {
        regex!(r"\s*(?:,\s*(?:or |and )?|\||\bor\b|\band\b)\s*")
    };
    let items: Vec<&str> = separator
        .split(list)
        .map(str::trim)
        .take_while(|item| !item.is_empty() && !item.contains(' ') && item.len() <= 40)
        .collect();
    // After "must be", one bare word is an adjective, and so may two be.
    let fewest = if lead.to_lowercase().contains(" be") || lead.eq_ignore_ascii_case("expected") { 2 } else { 1 };
    if items.len() < fewest { vec![] } else { items.into_iter().map(Into::into).collect() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_gives_its_choices_or_its_form() {
        let choices = |all: &[&str]| vec![Hint::OneOf(all.iter().map(|one| Value::from(*one)).collect())];
        let rows = [
            ("Must be one of: red, green, blue", choices(&["red", "green", "blue"])),
            ("Allowed values: \"asc\" or \"desc\"", choices(&["asc", "desc"])),
            ("A code, for example “AB-12”.", choices(&["AB-12"])),
            ("Either « oui » or ‘no’", choices(&["oui", "no"])),
            ("One of **red**, **green**", choices(&["red", "green"])),
            ("Such as <code>x1</code>", choices(&["x1"])),
            ("Works with the format %Y-%m-%d %H:%M:%S only", choices(&["2021-10-10 10:10:10", "2041-10-10 10:10:10"])),
            ("As DD/MM/YYYY", choices(&["10/10/2021", "10/10/2041"])),
            ("Must be a valid UUID", vec![Hint::Form("uuid")]),
            ("Whatever you like", vec![]),
        ];
        for (description, hints) in rows {
            assert!(described("field", description) == hints, "{description}");
        }
    }

    #[test]
    fn a_negation_turns_an_order_round() {
        assert!(matches!(relation("start must be before end"), Some(Relation::Less)));
        assert!(matches!(relation("start cannot be before end"), Some(Relation::Greater)));
        assert!(matches!(relation("a and b are mutually exclusive"), Some(Relation::Exclusive)));
        assert!(relation("a and b are required").is_none());
    }
}
