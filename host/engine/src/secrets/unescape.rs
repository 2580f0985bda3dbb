//! Undoes backslash, percent and HTML escapes, and remembers where each byte came from. Decoders for one syntax give
//! no positions, and an echo may mix several.

use std::ops::Range;

/// An error message often quotes JSON or a URL, and is then put into JSON itself.
const MOST_LAYERS: usize = 3;
const ENTITIES: [(&str, char); 16] = [
    ("amp", '&'),
    ("lt", '<'),
    ("gt", '>'),
    ("quot", '"'),
    ("apos", '\''),
    ("plus", '+'),
    ("sol", '/'),
    ("bsol", '\\'),
    ("equals", '='),
    ("colon", ':'),
    ("period", '.'),
    ("lowbar", '_'),
    ("commat", '@'),
    ("num", '#'),
    ("dollar", '$'),
    ("excl", '!'),
];

#[derive(Clone)]
pub struct Layer {
    pub bytes: Vec<u8>,
    /// For each byte and for the end, its position in the original.
    origins: Vec<usize>,
}

impl Layer {
    pub fn origin_of(&self, range: Range<usize>) -> Range<usize> {
        self.origins[range.start]..self.origins[range.end].max(self.origins[range.start] + 1)
    }
}

enum Meant {
    Byte(u8),
    Character(char),
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    u32::from_str_radix(std::str::from_utf8(digits).ok()?, radix).ok().filter(|_| digits[0] != b'+')
}

fn character(code: u32, length: usize) -> Option<(Meant, usize)> {
    Some((Meant::Character(char::from_u32(code)?), length))
}

/// What the escape at the start of `text` means, and its length.
fn escape(text: &[u8]) -> Option<(Meant, usize)> {
    let end_at = |mark: u8| text.iter().take(12).position(|byte| *byte == mark);
    match text {
        [b'%', digits @ ..] => Some((Meant::Byte(number(digits.get(..2)?, 16)? as u8), 3)),
        [b'\\', b'x', digits @ ..] => Some((Meant::Byte(number(digits.get(..2)?, 16)? as u8), 4)),
        [b'\\', b'u', b'{', ..] => character(number(&text[3..end_at(b'}')?], 16)?, end_at(b'}')? + 1),
        [b'\\', b'u', digits @ ..] => match number(digits.get(..4)?, 16)? {
            high @ 0xd800..0xdc00 => {
                let low = number(digits.get(4..10)?.strip_prefix(b"\\u")?, 16)?.checked_sub(0xdc00)?;
                character(0x10000 + ((high - 0xd800) << 10) + low, 12)
            }
            code => character(code, 6),
        },
        [b'\\', b'n', ..] => Some((Meant::Byte(b'\n'), 2)),
        [b'\\', b't', ..] => Some((Meant::Byte(b'\t'), 2)),
        [b'\\', mark, ..] if mark.is_ascii_punctuation() => Some((Meant::Byte(*mark), 2)),
        [b'&', ..] => {
            let end = end_at(b';')?;
            let code = match &text[1..end] {
                [b'#', b'x' | b'X', digits @ ..] => number(digits, 16)?,
                [b'#', digits @ ..] => number(digits, 10)?,
                name => ENTITIES.iter().find(|(known, _)| known.as_bytes() == name)?.1.into(),
            };
            character(code, end + 1)
        }
        _ => None,
    }
}

/// `None` if there is no escape in it.
fn unescaped(bytes: &[u8], origin: impl Fn(usize) -> usize) -> Option<Layer> {
    (0..bytes.len()).find(|at| matches!(bytes[*at], b'%' | b'\\' | b'&') && escape(&bytes[*at..]).is_some())?;
    let mut layer = Layer { bytes: Vec::with_capacity(bytes.len()), origins: Vec::with_capacity(bytes.len() + 1) };
    let mut at = 0;
    while at < bytes.len() {
        let (meant, length) = escape(&bytes[at..]).unwrap_or((Meant::Byte(bytes[at]), 1));
        match meant {
            Meant::Byte(byte) => layer.bytes.push(byte),
            Meant::Character(c) => layer.bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
        }
        layer.origins.resize(layer.bytes.len(), origin(at));
        at += length;
    }
    layer.origins.push(origin(at));
    Some(layer)
}

/// The text with one level of escaping undone, then two, and so on.
pub fn layers(bytes: &[u8]) -> impl Iterator<Item = Layer> {
    let deeper = |layer: &Layer| unescaped(&layer.bytes, |at| layer.origins[at]);
    std::iter::successors(unescaped(bytes, |at| at), deeper).take(MOST_LAYERS)
}
