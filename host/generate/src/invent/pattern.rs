//! Writes text that matches a pattern and has a wanted length. Look-arounds are only guessed at, so the caller checks.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use fancy_regex::{Assertion, Expr, LookAround};
use regex_syntax::hir::{Class, HirKind};
use restest_document::schema::{Pattern, Span};
use restest_plugin_api::Random;

use super::words::word;

const MOST_CHARACTERS: usize = 1 << 17;

#[derive(Clone)]
pub struct Matcher {
    pattern: Arc<Pattern>,
    outline: Rc<OnceCell<Option<Outline>>>,
}

struct Outline {
    node: Node,
    /// The pattern may match a part of the text, so padding may go at that end.
    open_start: bool,
    open_end: bool,
}

/// A part of a pattern, with the lengths that it can have.
struct Node {
    form: Form,
    length: Span,
}

enum Form {
    Text(String),
    /// The alphanumeric members of a set, and a wider choice.
    Set(Vec<char>, Vec<char>),
    Sequence(Vec<Node>),
    Either(Vec<Node>),
    Repeat(Box<Node>, Span),
    Group(Box<Node>),
    SameAs(usize),
}

impl From<Arc<Pattern>> for Matcher {
    fn from(pattern: Arc<Pattern>) -> Self {
        Self { pattern, outline: Rc::default() }
    }
}

impl Matcher {
    pub fn allows(&self, text: &str) -> bool {
        self.pattern.allows(text)
    }

    /// Later attempts range more widely, in length and in characters.
    pub fn invent(&self, length: Span, attempt: usize, random: &mut dyn Random) -> Option<String> {
        let outline = self.outline.get_or_init(|| outline(&self.pattern)).as_ref()?;
        let own = outline.node.length;
        if own.least > MOST_CHARACTERS {
            return None;
        }
        let usual = own.least.max(4) + random.below(8 + attempt);
        let wanted = own.nearest(length.nearest(usual));
        let wide = [0.0, 0.1, 0.5, 1.0][attempt % 4];
        let mut writer = Writer {
            text: String::new(),
            groups: vec![],
            wide,
            slack: if attempt.is_multiple_of(3) { 0.15 } else { 1e-9 },
            fuel: 4 * MOST_CHARACTERS,
            random,
        };
        let written = writer.write(&outline.node, wanted);
        let (text, missing) = (writer.text, length.least.saturating_sub(written));
        Some(match (outline.open_end, outline.open_start) {
            (true, _) => text + &word(missing, random),
            (_, true) => word(missing, random) + &text,
            _ => text,
        })
    }
}

fn outline(pattern: &Pattern) -> Option<Outline> {
    fn has(expr: &Expr, wanted: &dyn Fn(&Assertion) -> bool) -> bool {
        match expr {
            Expr::Assertion(assertion) => wanted(assertion),
            Expr::Concat(parts) | Expr::Alt(parts) => parts.iter().any(|part| has(part, wanted)),
            Expr::Group(inner) => has(inner, wanted),
            _ => false,
        }
    }
    let expr = Expr::parse_tree(&pattern.translated).ok()?.expr;
    Some(Outline {
        node: node(&expr),
        open_start: !has(&expr, &|a| matches!(a, Assertion::StartText | Assertion::StartLine { .. })),
        open_end: !has(&expr, &|a| matches!(a, Assertion::EndText | Assertion::EndLine { .. })),
    })
}

fn node(expr: &Expr) -> Node {
    let exactly = |count| Span { least: count, most: count };
    let text = |text: &str| Node { form: Form::Text(text.into()), length: exactly(text.chars().count()) };
    match expr {
        Expr::Literal { val, .. } => text(val),
        Expr::Any { .. } => Node { form: set("."), length: exactly(1) },
        Expr::Delegate { inner, size: 1, .. } => Node { form: set(inner), length: exactly(1) },
        Expr::Concat(parts) => {
            let mut nodes: Vec<Node> = parts.iter().map(node).collect();
            // A pattern made only of look-aheads, as for passwords, is met by writing each in turn.
            let looks_behind =
                |part: &Expr| matches!(part, Expr::LookAround(_, LookAround::LookBehind | LookAround::LookBehindNeg));
            if nodes.iter().all(|node| node.length.most == 0) && !parts.iter().any(looks_behind) {
                let ahead = |part: &Expr| {
                    if let Expr::LookAround(e, LookAround::LookAhead) = part { Some(node(e)) } else { None }
                };
                nodes.extend(parts.iter().filter_map(ahead));
            }
            let sum = |end: fn(&Node) -> usize| nodes.iter().map(end).fold(0, usize::saturating_add);
            let length = Span { least: sum(|n| n.length.least), most: sum(|n| n.length.most) };
            Node { form: Form::Sequence(nodes), length }
        }
        Expr::Alt(ways) => {
            let nodes: Vec<Node> = ways.iter().map(node).collect();
            let least = nodes.iter().map(|node| node.length.least).min().unwrap_or(0);
            let most = nodes.iter().map(|node| node.length.most).max().unwrap_or(0);
            Node { form: Form::Either(nodes), length: Span { least, most } }
        }
        Expr::Repeat { child, lo, hi, .. } => {
            let (inner, times) = (node(child), Span { least: *lo, most: *hi.max(lo) });
            let length = Span {
                least: inner.length.least.saturating_mul(*lo),
                most: inner.length.most.saturating_mul(times.most),
            };
            Node { form: Form::Repeat(Box::new(inner), times), length }
        }
        Expr::Group(inner) => {
            let inner = node(inner);
            Node { length: inner.length, form: Form::Group(Box::new(inner)) }
        }
        Expr::AtomicGroup(inner) => node(inner),
        Expr::Backref { group, .. } => Node { form: Form::SameAs(*group), length: exactly(0) },
        _ => text(""),
    }
}

fn set(syntax: &str) -> Form {
    let ranges: Vec<(char, char)> = match regex_syntax::parse(syntax).map(|hir| hir.into_kind()) {
        Ok(HirKind::Class(Class::Unicode(class))) => class.iter().map(|range| (range.start(), range.end())).collect(),
        Ok(HirKind::Literal(bytes)) => String::from_utf8_lossy(&bytes.0).chars().map(|c| (c, c)).collect(),
        _ => vec![],
    };
    let mut wide: Vec<char> =
        ('!'..='~').filter(|c| ranges.iter().any(|(first, last)| (first..=last).contains(&c))).collect();
    if wide.is_empty() {
        wide = ranges.iter().flat_map(|(first, last)| (*first..=*last).take(16)).take(64).collect();
        if wide.contains(&' ') {
            wide = vec![' '];
        }
    }
    let plain: Vec<char> = wide.iter().copied().filter(char::is_ascii_alphanumeric).collect();
    Form::Set(if plain.is_empty() { wide.clone() } else { plain }, wide)
}

struct Writer<'a> {
    text: String,
    groups: Vec<String>,
    /// How often a set gives one of its less usual members.
    wide: f64,
    /// The weight of an alternative that can't have the wanted length.
    slack: f64,
    fuel: usize,
    random: &'a mut dyn Random,
}

impl Writer<'_> {
    /// Writes about `wanted` characters, and returns how many.
    fn write(&mut self, node: &Node, wanted: usize) -> usize {
        if self.fuel == 0 || self.text.len() > 4 * MOST_CHARACTERS {
            return 0;
        }
        self.fuel -= 1;
        match &node.form {
            Form::Text(text) => self.push(text),
            Form::Set(plain, wide) => {
                let members = if self.random.chance(self.wide) { wide } else { plain };
                self.text.extend(self.random.pick(members));
                1
            }
            Form::Sequence(nodes) => self.share(nodes.iter(), node.length, wanted),
            Form::Either(ways) => {
                let weights = ways.iter().map(|way| if way.length.holds(wanted) { 1.0 } else { self.slack });
                self.random.weighted(weights).map_or(0, |way| self.write(&ways[way], ways[way].length.nearest(wanted)))
            }
            Form::Repeat(inner, times) => {
                let fewest = times.nearest(wanted.div_ceil(inner.length.most.max(1)));
                let most = times.nearest(wanted / inner.length.least.max(1)).max(fewest);
                let count = (fewest + self.random.below((most - fewest).min(2) + 1)).min(MOST_CHARACTERS);
                let length = Span {
                    least: inner.length.least.saturating_mul(count),
                    most: inner.length.most.saturating_mul(count),
                };
                self.share(std::iter::repeat_n(&**inner, count), length, wanted)
            }
            Form::Group(inner) => {
                let (start, number) = (self.text.len(), self.groups.len());
                self.groups.push(String::new());
                let written = self.write(inner, wanted);
                self.groups[number] = self.text[start..].into();
                written
            }
            Form::SameAs(group) => self.push(&self.groups.get(group.wrapping_sub(1)).cloned().unwrap_or_default()),
        }
    }

    fn push(&mut self, text: &str) -> usize {
        self.text.push_str(text);
        text.chars().count()
    }

    /// Divides `wanted` among nodes in a row, whose lengths sum to `all`.
    fn share<'n>(
        &mut self,
        nodes: impl DoubleEndedIterator<Item = &'n Node> + Clone,
        all: Span,
        wanted: usize,
    ) -> usize {
        let mut most_after: Vec<usize> = vec![0];
        for node in nodes.clone().rev() {
            most_after.push(node.length.most.saturating_add(most_after[most_after.len() - 1]));
        }
        most_after.pop();
        let (mut written, mut least_after) = (0, all.least);
        for node in nodes {
            least_after = least_after.saturating_sub(node.length.least);
            let left = wanted.saturating_sub(written);
            let fewest = node.length.nearest(left.saturating_sub(most_after.pop().unwrap_or(0)));
            let most = node.length.nearest(left.saturating_sub(least_after)).max(fewest);
            let share = if most > fewest { fewest + self.random.below(most - fewest + 1) } else { fewest };
            written += self.write(node, share);
        }
        written
    }
}
