//! Which part of a crash's reply tells what went wrong, and whether any does.

use std::sync::LazyLock;

use regex::Regex;
use restest_text::words;

/// Words that an apology doesn't use. A message with none of them could come from any fault.
const TECHNICAL: &str = "allowed already argument base64 buffer byte cannot cast character cidr column constraint conversion \
    convert deadlock decode decoding denied deserialize disallowed duplicate empty encode encoding exceed exceeded \
    exist expected field find format found foreign hash illegal incorrect index integer invalid json key length locked \
    malformed mismatch missing multipart must null number only operand overflow parameter parse parsing path pattern \
    permission property range refused required same schema serialize short should such supported syntax table timed timeout \
    token type undefined unique unmarshal unsupported utf valid value violate violation xml zone";

/// What a language's runtime says of a whole class of slips, wherever in the code they are.
static RUNTIME: LazyLock<Regex> = LazyLock::new(|| {
    let slips = [
        r"NoneType|NullPointer|NullReference|nil pointer|nil:NilClass|for nil\b|Object reference not set",
        r"Cannot (read|set|destructure) propert|is not (a function|iterable|defined)|on null\b|a `None` value",
        r"(index|slice bounds|slice index) (is |was )?out of (range|bounds)|IndexOutOfBounds|NoSuchElement",
        r"divi(sion|de) by zero|/ by zero|FOREIGN KEY constraint failed|No value present|^KeyError\b",
    ];
    Regex::new(&format!("(?i){}", slips.join("|"))).expect("a fixed pattern")
});

/// Whether the same message may well come from several faults, so that it is no evidence by itself.
pub fn is_vague(message: &str) -> bool {
    // Addresses, and long echoes of the input.
    static NOISE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\S*[/@]\S*|\S{100,}").expect("a fixed pattern"));
    let is_technical = |word: &String| TECHNICAL.split_whitespace().any(|known| known == word);
    let start = |text: &str| restest_text::shortened(text, 400);
    RUNTIME.is_match(&start(message)) || !words(&start(&NOISE.replace_all(message, " "))).iter().any(is_technical)
}

/// A message less the SQL statement in it, and less the page that it is wrapped in.
pub(crate) fn telling(message: &str) -> String {
    const STATEMENT: &str =
        r#"(?:insert (?:or \w+ )?into |update \S+ set |delete from |select (?:\*|distinct |count\(|["`]|\w+[.,]))"#;
    static INCIDENTAL: LazyLock<Regex> = LazyLock::new(|| {
        let parts = [
            // SQLAlchemy, Hibernate and Laravel put it after the error, in brackets.
            format!(r"(?:; SQL )?\[(?:SQL: )?{STATEMENT}.*\](?: \(Background on.*)?"),
            format!(r"\((?:Connection: [^()]*)?SQL: {STATEMENT}.*\)"),
            // Knex puts it first.
            format!(r"{STATEMENT}.* - "),
            format!(r"(?:Failed query|query|SQL|statement|SQL statement): {STATEMENT}.*"),
            // Prisma quotes the code that called it.
            r"Invalid `[^`]*` invocation(?: in .*\d+ [^:]*\(\{?|:)".into(),
            r"DETAIL: Failing row contains .*".into(),
            r"^.{40,200}? errors? occurred: ".into(),
        ];
        Regex::new(&format!("(?i){}", parts.join("|"))).expect("a fixed pattern")
    });
    let rest = INCIDENTAL.replace_all(message, " ");
    let rest = rest.split_whitespace().collect::<Vec<_>>().join(" ");
    if rest.is_empty() { "a query failed".into() } else { rest }
}

/// A message less the words that its API puts before every one.
pub fn without_formula(message: &str) -> &str {
    static FORMULA: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)^(.{0,40}?internal server error: |\d+ errors? occurred: (\* )?|error: )*")
            .expect("a fixed pattern")
    });
    &message[FORMULA.find(message).map_or(0, |formula| formula.end())..]
}

/// What one fix would cure wherever it is said: a message less its opening formula and, if it says that some input
/// couldn't be read, less the details of that input.
pub fn gist(message: &str) -> &str {
    static UNREADABLE: LazyLock<Regex> = LazyLock::new(|| {
        let forms = [
            r"(failed|unable) to (parse|decode|unmarshal|deserialize) [\w -]+",
            r"malformed [\w -]+",
            r"[\w.]+ validation failed",
            r"invalid regular expression",
            r"json: cannot unmarshal",
            r"invalid character",
        ];
        Regex::new(&format!("(?i)^({})", forms.join("|"))).expect("a fixed pattern")
    });
    let rest = without_formula(message);
    UNREADABLE.find(rest).map_or(rest, |clause| clause.as_str())
}

/// Where in the API's own code a stack trace says that the fault is.
#[derive(Debug, PartialEq)]
pub struct Frame {
    pub file: String,
    pub function: String,
    pub line: String,
}

/// The innermost frame that is no library's.
pub fn frame_in(text: &str) -> Option<Frame> {
    static FRAMES: LazyLock<[Regex; 5]> = LazyLock::new(|| {
        [
            r#"File \\?"(?<file>[^"]+\.py)\\?", line (?<line>\d+), in (?<function>[\w<>]+)"#,
            r"at (?<function>[\w$.<>/]+)\((?<file>[\w$]+\.(?:java|kt|scala)):(?<line>\d+)\)",
            r"at (?:(?<function>[\w$.<> ]{1,100}) \()?(?<file>(?:/|file:|node:)[^ ()\n]+?):(?<line>\d+):\d+",
            r"at (?<function>[\w.`<>]+)\([^()\n]*\) in (?<file>[^\n]{1,200}?):line (?<line>\d+)",
            r"(?<file>[\w./-]+\.rb):(?<line>\d+):in [`'](?<function>[^']+)'",
        ]
        .map(|pattern| Regex::new(&pattern.replace(r"\w", "0-9A-Za-z_")).expect("a fixed pattern"))
    });
    const FOLDERS: [&str; 6] = ["site-packages", "dist-packages", "/lib/python", "node_modules", "node:", "/gems/"];
    const PACKAGES: [&str; 9] =
        ["java", "jdk.", "sun.", "kotlin", "org.spring", "org.apache", "org.hibernate", "com.fasterxml", "System."];
    let is_own = |frame: &Frame| {
        !FOLDERS.iter().any(|folder| frame.file.contains(folder))
            && !PACKAGES.iter().any(|package| frame.function.starts_with(package))
    };
    FRAMES.iter().enumerate().find_map(|(position, pattern)| {
        let frames = pattern.captures_iter(text).map(|found| {
            let part = |name| found.name(name).map_or("", |part| part.as_str()).to_owned();
            Frame { file: part("file"), function: part("function"), line: part("line") }
        });
        let mut own = frames.filter(is_own);
        // Python alone prints the innermost last.
        let mut frame = if position == 0 { own.last() } else { own.next() }?;
        // The folder differs from one machine to the next.
        frame.file = frame.file.rsplit(['/', '\\']).next().unwrap_or_default().into();
        Some(frame)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_apology_or_a_runtimes_stock_phrase_is_vague() {
        let vague = [
            "",
            "Internal Server Error",
            "Server Error (500)",
            "Oops! The gremlins ate your request",
            "Se ha producido un error interno del servidor",
            "We're sorry, but something went wrong. If you are the application owner check the logs.",
            "A programmatic error occurred, developers have been informed.: https://example.com/index/issues/",
            "Cannot read properties of undefined (reading 'length')",
            "TypeError: 'NoneType' object is not subscriptable",
            "FOREIGN KEY constraint failed",
        ];
        let specific = ["UNIQUE constraint failed: depots.code", "integer overflow", "role \"x\" does not exist"];
        assert_eq!(vague.map(is_vague), [true; 10]);
        assert_eq!(specific.map(is_vague), [false; 3]);
    }

    #[test]
    fn a_databases_error_is_kept_and_its_statement_is_not() {
        let table = [
            ("insert into `pets` (`a`, `b`) values ('x - y', 1) - NOT NULL failed: pets.c", "NOT NULL failed: pets.c"),
            (
                "(sqlite3.IntegrityError) UNIQUE failed: pets.a [SQL: INSERT INTO pets (a, b) VALUES (?, ?)] [parameters: ('x', 1)] (Background on this error at: x)",
                "(sqlite3.IntegrityError) UNIQUE failed: pets.a",
            ),
            ("Duplicate entry (Connection: mysql, SQL: insert into `pets` (`a`) values (x))", "Duplicate entry"),
            (
                "could not execute statement [too long] [update pets set a=?,b=? where id=?]",
                "could not execute statement [too long]",
            ),
            ("Failed query: select \"a\", \"b\" from pets params: 1", "a query failed"),
            ("select one of the plans - or none", "select one of the plans - or none"),
        ];
        for (message, kept) in table {
            assert_eq!(telling(message), kept);
        }
    }

    #[test]
    fn a_gist_drops_the_formula_and_the_details_of_unreadable_input() {
        assert_eq!(gist("2 errors occurred: * failed to parse batch input: [0] is nil"), "failed to parse batch input");
        assert_eq!(gist("E_DB: Internal Server Error: UNIQUE failed: a.b"), "UNIQUE failed: a.b");
        assert_eq!(gist("failed to store pet: too long"), "failed to store pet: too long");
    }

    #[test]
    fn the_frame_is_the_innermost_of_the_apis_own() {
        let table = [
            (
                "File \"/app/views.py\", line 3, in get\nFile \"/app/cite.py\", line 9, in cite\nFile \"/x/site-packages/a.py\", line 1, in b",
                "cite.py cite 9",
            ),
            (
                "at parse (/app/node_modules/x.js:1:2)\n at label (/app/src/pets.js:12:5)\n at /app/a.js:1:1",
                "pets.js label 12",
            ),
            (
                "at java.lang.String.charAt(String.java:7)\n\tat shop.Pets.add(Pets.java:41)",
                "Pets.java shop.Pets.add 41",
            ),
        ];
        for (trace, expected) in table {
            let Frame { file, function, line } = frame_in(trace).unwrap();
            assert_eq!(format!("{file} {function} {line}"), expected);
        }
        assert_eq!(frame_in("failed at noon"), None);
    }
}
