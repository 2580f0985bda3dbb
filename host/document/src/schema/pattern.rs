//! ECMA-262 patterns, as documents really write them, translated for Rust's engines.

use std::fmt::Write as _;
use std::sync::OnceLock;

use fancy_regex::{Expr, Regex, RegexBuilder};

const MOST_BACKTRACKS: usize = 100_000;
const MOST_CHARACTERS: usize = 20_000;
const WORD: &str = "0-9A-Za-z_";

pub struct Pattern {
    pub source: String,
    /// The same in the syntax of `fancy-regex`.
    pub translated: String,
    compiled: OnceLock<Option<Regex>>,
}

impl Pattern {
    pub fn new(source: &str) -> Option<Self> {
        let translated = translate(source).filter(|_| source.len() <= MOST_CHARACTERS)?;
        Expr::parse_tree(&translated).ok()?;
        Some(Self { source: source.into(), translated, compiled: OnceLock::new() })
    }

    /// `None` when the pattern is too large to compile, or takes too long on this text.
    pub fn matches(&self, text: &str) -> Option<bool> {
        let compile = || RegexBuilder::new(&self.translated).backtrack_limit(MOST_BACKTRACKS).build().ok();
        self.compiled.get_or_init(compile).as_ref()?.is_match(text).ok()
    }

    /// Gives text the benefit of the doubt.
    pub fn allows(&self, text: &str) -> bool {
        self.matches(text) != Some(false)
    }
}

enum Atom {
    Character(char),
    /// Syntax for a set of characters, usable inside a class and outside.
    Set(String),
}

fn translate(source: &str) -> Option<String> {
    let mut rest = unwrapped(source);
    let mut out = String::new();
    while let Some(c) = take(&mut rest) {
        match c {
            '\\' if rest.starts_with(|c: char| "bBAzZk123456789".contains(c)) => match take(&mut rest)? {
                'Z' => out.push('$'),
                c => write!(out, "\\{c}").ok()?,
            },
            '\\' => push(&mut out, escape(&mut rest)?),
            '[' => class(&mut rest, &mut out)?,
            '{' => match rest.split_once('}').filter(|(inside, _)| is_repetition(inside)) {
                Some((inside, after)) => {
                    write!(out, "{{{inside}}}").ok()?;
                    rest = after;
                }
                None => out.push_str("\\{"),
            },
            '}' | ']' => push(&mut out, Atom::Character(c)),
            '.' => out.push_str(r"[^\n\r\x{2028}\x{2029}]"),
            c => out.push(c),
        }
    }
    Some(out)
}

/// A JavaScript literal, `/^a$/i`, matches nothing as written.
fn unwrapped(source: &str) -> &str {
    match source.strip_prefix('/').and_then(|rest| rest.rsplit_once('/')) {
        Some((inner, flags)) if (inner.starts_with('^') || inner.ends_with('$')) && flags.len() <= 3 => inner,
        _ => source,
    }
}

fn take(rest: &mut &str) -> Option<char> {
    let c = rest.chars().next()?;
    *rest = &rest[c.len_utf8()..];
    Some(c)
}

fn is_repetition(inside: &str) -> bool {
    let (least, most) = inside.split_once(',').unwrap_or((inside, ""));
    !least.is_empty() && least.bytes().chain(most.bytes()).all(|byte| byte.is_ascii_digit())
}

fn push(out: &mut String, atom: Atom) {
    match atom {
        Atom::Set(syntax) => out.push_str(&syntax),
        Atom::Character(c) if c.is_ascii_alphanumeric() => out.push(c),
        Atom::Character(c) => _ = write!(out, "\\x{{{:X}}}", u32::from(c)),
    }
}

fn class(rest: &mut &str, out: &mut String) -> Option<()> {
    for (empty, meaning) in [("^]", r"[\s\S]"), ("]", r"[^\s\S]")] {
        if let Some(after) = rest.strip_prefix(empty).filter(|after| !after.contains(']') || after.contains('[')) {
            *rest = after;
            out.push_str(meaning);
            return Some(());
        }
    }
    out.push('[');
    if let Some(after) = rest.strip_prefix('^') {
        *rest = after;
        out.push('^');
    }
    loop {
        let first = class_atom(rest)?;
        let starts_range = matches!(first, Atom::Character(_)) && rest.starts_with('-') && !rest.starts_with("-]");
        push(out, first);
        if starts_range {
            take(rest);
            let last = class_atom(rest)?;
            // Beside a set, as in `[a-\d]`, the hyphen is only a hyphen.
            out.push_str(if matches!(last, Atom::Character(_)) { "-" } else { r"\x{2D}" });
            push(out, last);
        }
        if let Some(after) = rest.strip_prefix(']') {
            *rest = after;
            out.push(']');
            return Some(());
        }
    }
}

fn class_atom(rest: &mut &str) -> Option<Atom> {
    match take(rest)? {
        '\\' => escape(rest),
        '[' if rest.starts_with(':') && rest.contains(":]") => {
            let (name, after) = rest.split_once(":]")?;
            *rest = after;
            Some(Atom::Set(format!("[{name}:]")))
        }
        c => Some(Atom::Character(c)),
    }
}

fn escape(rest: &mut &str) -> Option<Atom> {
    Some(match take(rest)? {
        'd' => Atom::Set("[0-9]".into()),
        'D' => Atom::Set("[^0-9]".into()),
        'w' => Atom::Set(format!("[{WORD}]")),
        'W' => Atom::Set(format!("[^{WORD}]")),
        c @ ('s' | 'S') => Atom::Set(format!("\\{c}")),
        c @ ('p' | 'P') => {
            let (name, after) = match rest.strip_prefix('{') {
                Some(braced) => braced.split_once('}')?,
                None => rest.split_at_checked(1)?,
            };
            *rest = after;
            Atom::Set(property(name, c == 'P'))
        }
        c @ ('u' | 'x') => Atom::Character(code_point(rest, if c == 'u' { 4 } else { 2 }).unwrap_or(c)),
        'c' => Atom::Character(char::from(take(rest)? as u8 % 32)),
        'n' => Atom::Character('\n'),
        'r' => Atom::Character('\r'),
        't' => Atom::Character('\t'),
        'f' => Atom::Character('\x0c'),
        'v' => Atom::Character('\x0b'),
        'b' => Atom::Character('\x08'),
        '0' => Atom::Character('\0'),
        c => Atom::Character(c),
    })
}

/// Java's names for the POSIX classes are common in generated documents.
fn property(name: &str, negated: bool) -> String {
    const POSIX: &str = "alnum alpha ascii blank cntrl digit graph lower print punct space upper xdigit";
    let lower = name.to_ascii_lowercase();
    match (POSIX.split(' ').any(|posix| posix == lower), negated) {
        (true, _) => format!("[{}[:{lower}:]]", if negated { "^" } else { "" }),
        (false, true) => format!("\\P{{{name}}}"),
        (false, false) => format!("\\p{{{name}}}"),
    }
}

fn code_point(rest: &mut &str, digits: usize) -> Option<char> {
    let (hex, after) = match rest.strip_prefix('{') {
        Some(braced) => braced.split_once('}')?,
        None => rest.split_at_checked(digits)?,
    };
    let mut code = u32::from_str_radix(hex, 16).ok()?;
    *rest = after;
    let low = after.strip_prefix("\\u").and_then(|next| u32::from_str_radix(next.get(..4)?, 16).ok());
    if let (0xD800..=0xDBFF, Some(low @ 0xDC00..=0xDFFF)) = (code, low) {
        code = 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
        *rest = &after[6..];
    }
    // Rust's text has no lone surrogates; the last character before them keeps a range in order.
    Some(char::from_u32(code).unwrap_or('\u{D7FF}'))
}
