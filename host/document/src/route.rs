//! Path templates, and which of them a concrete path belongs to.

use foldhash::HashMap;
use percent_encoding::percent_decode_str;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Piece {
    Text(String),
    Gap(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Template {
    /// What stands between the slashes. A trailing slash leaves an empty last segment.
    pub segments: Vec<Vec<Piece>>,
    /// A fixed query that the document wrote into the path.
    pub query: Option<String>,
    /// A pattern for each gap that states one, as in `{id:[0-9]+}` and `{name=shelves/*}`.
    pub patterns: Vec<(String, String)>,
}

impl Template {
    pub fn parse(path: &str) -> Result<Self, String> {
        let (path, patterns) = with_bare_gaps(path);
        let sent = path.split('#').next().unwrap_or_default();
        // `{?a,b}` is a URI template's query, which the parameters describe anyway.
        let sent = sent.split("{?").next().unwrap_or_default();
        let (sent, query) = sent.split_once('?').map_or((sent, ""), |parts| parts);
        let fixed: Vec<&str> = query.split('&').filter(|pair| !pair.is_empty() && !pair.contains('{')).collect();
        let segments = sent.strip_prefix('/').unwrap_or(sent).split('/').map(pieces).collect::<Result<_, _>>()?;
        Ok(Self { segments, patterns, query: (!fixed.is_empty()).then(|| fixed.join("&")) })
    }

    pub fn gaps(&self) -> impl Iterator<Item = &str> {
        self.segments.iter().flatten().filter_map(|piece| match piece {
            Piece::Gap(name) => Some(name.as_str()),
            Piece::Text(_) => None,
        })
    }

    /// The segments, less the empty one after a trailing slash.
    pub fn trimmed(&self) -> &[Vec<Piece>] {
        match self.segments.split_last() {
            Some((last, rest)) if last.is_empty() => rest,
            _ => &self.segments,
        }
    }

    pub fn ends_in_gap(&self) -> bool {
        self.trimmed().last().is_some_and(|segment| segment.iter().any(|piece| matches!(piece, Piece::Gap(_))))
    }

    /// Whether this path is `other`, or lies beneath it, whatever the gaps are called.
    pub fn starts_with(&self, other: &Self) -> bool {
        let (mine, theirs) = (self.trimmed(), other.trimmed());
        mine.len() >= theirs.len() && mine.iter().zip(theirs).all(|(a, b)| nameless(a) == nameless(b))
    }

    /// The decoded text of each gap, if the path fits.
    pub fn capture(&self, path: &str) -> Option<Vec<String>> {
        let mut parts = path.strip_prefix('/').unwrap_or(path).split('/');
        let mut values = vec![];
        for segment in &self.segments {
            values.extend(capture(segment, &percent_decode_str(parts.next()?).decode_utf8_lossy())?);
        }
        parts.next().is_none().then_some(values)
    }
}

/// Routers' own syntax reaches documents unchanged: Spring's `{id:\d+}`, ASP.NET's `{id:int}` and `{id?}`, and
/// Google's `{name=shelves/*}`. Gives the path with names alone in its gaps, and the patterns that they stated.
fn with_bare_gaps(mut path: &str) -> (String, Vec<(String, String)>) {
    let (mut bare, mut patterns) = (String::new(), vec![]);
    while let Some((before, rest)) = path.split_once('{') {
        let mut depth = 1;
        let closes = |c| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            depth == 0
        };
        let Some(end) = rest.find(closes) else { break };
        let (name, rule) = rest[..end].split_at(rest[..end].find([':', '=']).unwrap_or(end));
        let pattern = match rule.split_at_checked(1) {
            Some(("=", glob)) if glob.contains('*') => {
                Some(regex::escape(glob).replace(r"\*\*", ".+").replace(r"\*", "[^/]+"))
            }
            Some((":", regex)) if regex.contains(['[', '\\', '|']) && !regex.starts_with("regex(") => {
                Some(regex.into())
            }
            _ => None,
        };
        let name = name.trim().trim_end_matches('?');
        patterns.extend(pattern.map(|pattern| (name.into(), format!("^(?:{})$", pattern.trim()))));
        bare.extend([before, "{", name, "}"]);
        path = &rest[end + 1..];
    }
    (bare + path, patterns)
}

fn pieces(mut segment: &str) -> Result<Vec<Piece>, String> {
    let mut pieces = vec![];
    while let Some((text, rest)) = segment.split_once('{') {
        let (name, rest) = rest.split_once('}').ok_or("its path has a `{` with no `}`")?;
        pieces.extend((!text.is_empty()).then(|| Piece::Text(text.into())));
        pieces.push(Piece::Gap(name.into()));
        segment = rest;
    }
    pieces.extend((!segment.is_empty()).then(|| Piece::Text(segment.into())));
    Ok(pieces)
}

fn nameless(segment: &[Piece]) -> Vec<Piece> {
    let blank = |piece: &Piece| if let Piece::Gap(_) = piece { Piece::Gap(String::new()) } else { piece.clone() };
    segment.iter().map(blank).collect()
}

fn fixed_length(segment: &[Piece]) -> usize {
    segment.iter().map(|piece| if let Piece::Text(text) = piece { text.len() } else { 0 }).sum()
}

fn capture(segment: &[Piece], mut text: &str) -> Option<Vec<String>> {
    let mut values = vec![];
    for (position, piece) in segment.iter().enumerate() {
        match piece {
            Piece::Text(fixed) => text = text.strip_prefix(fixed.as_str())?,
            Piece::Gap(_) => {
                let first = text.chars().next()?.len_utf8();
                let end = match &segment[position + 1..] {
                    [] => text.len(),
                    [Piece::Text(last)] => first + text[first..].rfind(last.as_str())?,
                    [Piece::Text(next), ..] => first + text[first..].find(next.as_str())?,
                    [Piece::Gap(_), ..] => first,
                };
                values.push(text[..end].into());
                text = &text[end..];
            }
        }
    }
    text.is_empty().then_some(values)
}

/// A tree of segments. From the left, the segment with more fixed text wins.
#[derive(Default)]
pub(crate) struct Router {
    operations: Vec<usize>,
    fixed: HashMap<String, Router>,
    open: Vec<(Vec<Piece>, Router)>,
}

impl Router {
    pub fn add(&mut self, segments: &[Vec<Piece>], operation: usize) {
        let Some((segment, rest)) = segments.split_first() else { return self.operations.push(operation) };
        let next = match segment.as_slice() {
            [] => self.fixed.entry(String::new()).or_default(),
            [Piece::Text(text)] => self.fixed.entry(percent_decode_str(text).decode_utf8_lossy().into()).or_default(),
            _ => {
                let shape = nameless(segment);
                let position = self.open.iter().position(|(known, _)| *known == shape).unwrap_or_else(|| {
                    let position = self.open.partition_point(|(known, _)| fixed_length(known) >= fixed_length(&shape));
                    self.open.insert(position, (shape, Self::default()));
                    position
                });
                &mut self.open[position].1
            }
        };
        next.add(rest, operation);
    }

    pub fn find(&self, path: &str) -> &[usize] {
        let Some(path) = path.strip_prefix('/') else { return &self.operations };
        let (part, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
        let part = percent_decode_str(part).decode_utf8_lossy();
        let fits = |shape: &[Piece]| if shape.len() == 1 { !part.is_empty() } else { capture(shape, &part).is_some() };
        let open = self.open.iter().filter(|(shape, _)| fits(shape)).map(|(_, next)| next);
        let mut found = self.fixed.get(part.as_ref()).into_iter().chain(open).map(|next| next.find(rest));
        found.find(|operations| !operations.is_empty()).unwrap_or_default()
    }
}
