//! ECMA-262 patterns, as documents really write them, translated for Rust's engines.

use std::fmt::Write as _;
use std::sync::OnceLock;

use fancy_regex::{Expr, Regex, RegexBuilder};

const MOST_BACKTRACKS: usize = 100_000;
const MOST_CHARACTERS: usize = 20_000;
const WORD: &str = "0-9A-Za-z_";
const LINE_BREAKS: &str = r"\n\r\x{2028}\x{2029}";
const SPACES: &str = r"\t\x{20}\x{A0}\x{1680}\x{2000}-\x{200A}\x{202F}\x{205F}\x{3000}";
const MOST_NESTED_CLASSES: usize = 4;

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
    let (mut rest, flags) = unwrapped(source);
    let mut out: String = flags.chars().filter(|flag| "im".contains(*flag)).map(|flag| format!("(?{flag})")).collect();
    let inline_flags = rest.strip_prefix("(?").and_then(|rest| rest.split_once(')')).map_or("", |(flags, _)| flags);
    let dot_is_all =
        flags.contains('s') || (inline_flags.contains('s') && inline_flags.chars().all(char::is_alphabetic));
    while let Some(c) = take(&mut rest) {
        match c {
            '\\' if rest.starts_with(|c: char| "bBAzZRQk123456789".contains(c)) => match take(&mut rest)? {
                'Z' => out.push('$'),
                'R' => write!(out, r"(?:\r\n|[{LINE_BREAKS}\x{{B}}\x{{C}}\x{{85}}])").ok()?,
                'Q' => quoted(&mut rest).chars().for_each(|c| push(&mut out, Atom::Character(c))),
                // ECMA's words are ASCII, and Rust's are not.
                'b' => write!(out, "(?:(?<=[{WORD}])(?![{WORD}])|(?<![{WORD}])(?=[{WORD}]))").ok()?,
                'B' => write!(out, "(?:(?<=[{WORD}])(?=[{WORD}])|(?<![{WORD}])(?![{WORD}]))").ok()?,
                c => write!(out, "\\{c}").ok()?,
            },
            '\\' => push(&mut out, escape(&mut rest)?),
            '[' => class(&mut rest, &mut out, 0)?,
            '{' => match rest.split_once('}').filter(|(inside, _)| is_repetition(inside)) {
                Some((inside, after)) => {
                    write!(out, "{{{inside}}}").ok()?;
                    rest = after;
                }
                None => out.push_str("\\{"),
            },
            '}' | ']' => push(&mut out, Atom::Character(c)),
            '.' if dot_is_all => out.push_str(r"[\s\S]"),
            '.' => write!(out, "[^{LINE_BREAKS}]").ok()?,
            c => out.push(c),
        }
    }
    Some(out)
}

/// A JavaScript literal, `/^a$/i`, matches nothing as written. Gives the pattern and its flags.
fn unwrapped(source: &str) -> (&str, &str) {
    let are_flags = |flags: &str| flags.chars().all(|flag| "dgimsuvy".contains(flag));
    match source.strip_prefix('/').and_then(|rest| rest.rsplit_once('/')) {
        Some((inner, flags)) if (inner.starts_with('^') || inner.ends_with('$')) && are_flags(flags) => (inner, flags),
        _ => (source, ""),
    }
}

/// What stands between Java's `\Q` and its `\E`, or the end.
fn quoted<'a>(rest: &mut &'a str) -> &'a str {
    let (text, after) = rest.split_once("\\E").unwrap_or((rest, ""));
    *rest = after;
    text
}

/// A class that ends another: Java's `[a-z&&[^q]]` and `[a-d[m-p]]`, and .NET's `[a-z-[q]]`. In ECMA's syntax
/// these would be a class and then a bare `]`, which nobody writes.
fn nested_class(rest: &mut &str, depth: usize) -> Option<String> {
    let ways = [("&&[", "&&"), ("-[", "--"), ("[", "")];
    let (mut inside, operator) =
        ways.into_iter().find_map(|(start, operator)| Some((rest.strip_prefix(start)?, operator)))?;
    if depth >= MOST_NESTED_CLASSES || inside.starts_with([']', ':']) {
        return None;
    }
    let mut syntax = operator.to_owned();
    class(&mut inside, &mut syntax, depth + 1)?;
    (inside.starts_with(']') || inside.starts_with("&&[")).then(|| {
        *rest = inside;
        syntax
    })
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

fn class(rest: &mut &str, out: &mut String, depth: usize) -> Option<()> {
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
    // Each try reads to the end of the class, so a long run of brackets is tried only at its start.
    let mut tries_left = 2;
    loop {
        let may_nest = tries_left > 0 && ["&&[", "-[", "["].iter().any(|start| rest.starts_with(start));
        tries_left -= usize::from(may_nest);
        let first = match may_nest.then(|| nested_class(rest, depth)).flatten() {
            Some(syntax) => Atom::Set(syntax),
            None => class_atom(rest)?,
        };
        let has_hyphen = rest.starts_with('-') && !rest.starts_with("-]");
        let starts_range =
            matches!(first, Atom::Character(_)) && has_hyphen && nested_class(&mut &**rest, depth).is_none();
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
        '\\' if rest.starts_with('Q') => {
            let mut characters = String::new();
            quoted(rest).chars().skip(1).for_each(|c| push(&mut characters, Atom::Character(c)));
            Some(Atom::Set(characters))
        }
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
        's' => Atom::Set(format!(r"[{SPACES}{LINE_BREAKS}\x{{B}}\x{{C}}\x{{FEFF}}]")),
        'S' => Atom::Set(format!(r"[^{SPACES}{LINE_BREAKS}\x{{B}}\x{{C}}\x{{FEFF}}]")),
        'h' => Atom::Set(format!("[{SPACES}]")),
        'H' => Atom::Set(format!("[^{SPACES}]")),
        c @ ('p' | 'P') => {
            let (name, after) = match rest.strip_prefix('{') {
                Some(braced) => braced.split_once('}')?,
                None => rest.split_at_checked(1)?,
            };
            *rest = after;
            Atom::Set(property(name, c == 'P')?)
        }
        c @ ('u' | 'x') => Atom::Character(code_point(rest, if c == 'u' { 4 } else { 2 })?),
        'c' => Atom::Character(char::from(take(rest)? as u8 % 32)),
        'n' => Atom::Character('\n'),
        'r' => Atom::Character('\r'),
        't' => Atom::Character('\t'),
        'f' => Atom::Character('\x0c'),
        'v' => Atom::Character('\x0b'),
        'b' => Atom::Character('\x08'),
        'a' => Atom::Character('\x07'),
        'e' => Atom::Character('\x1b'),
        '0' => {
            let (octal, after) =
                rest.split_at(rest.bytes().take(2).take_while(|byte| (b'0'..=b'7').contains(byte)).count());
            *rest = after;
            Atom::Character(u8::from_str_radix(octal, 8).unwrap_or(0).into())
        }
        // Another dialect gives it a meaning, and the letter itself is surely not it.
        c if c.is_ascii_alphabetic() => return None,
        c => Atom::Character(c),
    })
}

/// Java's names for the POSIX classes are common in generated documents.
fn property(name: &str, negated: bool) -> Option<String> {
    const POSIX: &str = "alnum alpha ascii blank cntrl digit graph lower print punct space upper xdigit";
    let lower = name.to_ascii_lowercase();
    let inside = match lower.as_str() {
        // ECMA's name for every script's digits. Java's `Digit` is ASCII.
        _ if name == "digit" => r"\p{Nd}".into(),
        posix if POSIX.split(' ').any(|known| known == posix) => format!("[:{posix}:]"),
        "javaletterordigit" => r"\p{L}\p{Nd}".into(),
        _ => format!("\\p{{{}}}", name.strip_prefix("java").unwrap_or(name)),
    };
    let syntax = format!("[{}{inside}]", if negated { "^" } else { "" });
    regex_syntax::parse(&syntax).is_ok().then_some(syntax)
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
