//! Finds secrets in bytes: as they are, beneath any escaping, or in base64, hex or UTF-16.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, MatchKind};
use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use foldhash::HashMap;

use super::unescape::layers;

const SHORTEST_ENCODED: usize = 6;
/// The first secrets are looked for in every form, for the whole run.
const MOST_LASTING: usize = 64;
/// Of the later ones, this many of the latest are; the others are found only as they are or escaped.
const LATEST_IN_EVERY_FORM: usize = 64;
const MOST_PASSING: usize = 20_000;
/// A passing secret is looked up by this many of its last bytes. Many tokens start alike.
const ENDING: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Sort {
    /// The user's, or a login's.
    Given,
    /// The same, but a plain word or number.
    Word,
    /// The same, but also a name in the document.
    Public,
    /// The API gave it out during the run.
    Issued,
}

pub struct Secret {
    pub label: String,
    pub text: String,
    pub sort: Sort,
    pub is_word: bool,
}

type Form = (Vec<u8>, Arc<Secret>);
pub type Found = (Range<usize>, Arc<Secret>);

#[derive(Default)]
pub struct Finder {
    lasting: Vec<Form>,
    lasting_count: usize,
    automaton: Option<AhoCorasick>,
    /// Tokens come by the thousand, and an automaton would have to be built again for each.
    passing: HashMap<[u8; ENDING], Vec<Form>>,
    /// The oldest first.
    order: VecDeque<Arc<Secret>>,
    by_text: HashMap<String, Arc<Secret>>,
    pub longest: usize,
}

/// As it is, and as it reads once whatever looks like an escape in it has been undone along with the real ones.
fn plain_forms(secret: &str) -> Vec<Vec<u8>> {
    let mut forms = vec![secret.as_bytes().to_vec(), secret.replace(' ', "+").into_bytes()];
    for form in forms.clone() {
        forms.extend(layers(&form).map(|layer| layer.bytes));
    }
    forms.sort();
    forms.dedup();
    forms
}

fn encoded_forms(secret: &str) -> Vec<Vec<u8>> {
    let hex: String = secret.bytes().map(|byte| format!("{byte:02x}")).collect();
    let mut forms = vec![hex.to_uppercase().into_bytes(), hex.into_bytes()];
    forms.push(secret.encode_utf16().flat_map(u16::to_le_bytes).collect());
    forms.push(secret.encode_utf16().flat_map(u16::to_be_bytes).collect());
    // Inside a longer base64 text, the secret may start at any of three offsets; its edge characters then vary.
    for (offset, skipped) in [(0, 0), (1, 2), (2, 3)] {
        let shifted = [&[0; 2][..offset], secret.as_bytes()].concat();
        for encoded in [STANDARD_NO_PAD.encode(&shifted), URL_SAFE_NO_PAD.encode(&shifted)] {
            forms.push(encoded[skipped..shifted.len() * 4 / 3].into());
            forms.push(encoded[skipped..].into());
        }
    }
    forms.retain(|form| form.len() >= SHORTEST_ENCODED);
    forms.sort();
    forms.dedup();
    forms
}

impl Finder {
    pub fn has(&self, text: &str) -> bool {
        self.by_text.contains_key(text)
    }

    pub fn is_empty(&self) -> bool {
        self.by_text.is_empty()
    }

    pub fn labelled(&self, label: &str) -> Option<Arc<Secret>> {
        self.by_text.values().find(|secret| secret.label == label).cloned()
    }

    pub fn add(&mut self, secret: Secret) {
        let secret = Arc::new(secret);
        let forms = [plain_forms(&secret.text), encoded_forms(&secret.text)].concat();
        self.longest = self.longest.max(secret.text.len());
        self.by_text.insert(secret.text.clone(), secret.clone());
        let is_short = secret.text.len() < ENDING && self.lasting_count < 16 * MOST_LASTING;
        if is_short || (secret.sort != Sort::Issued && self.lasting_count < MOST_LASTING) {
            self.lasting_count += 1;
            self.lasting.extend(forms.into_iter().map(|form| (form, secret.clone())));
            let patterns = self.lasting.iter().map(|(form, _)| form);
            self.automaton = AhoCorasick::builder().match_kind(MatchKind::Standard).build(patterns).ok();
            return;
        }
        for form in forms {
            if let Some(ending) = form.last_chunk() {
                self.passing.entry(*ending).or_default().push((form, secret.clone()));
            }
        }
        self.order.push_back(secret);
        if let Some(older) = self.order.len().checked_sub(LATEST_IN_EVERY_FORM + 1) {
            self.forget(encoded_forms(&self.order[older].text));
        }
        if self.order.len() > MOST_PASSING
            && let Some(oldest) = self.order.pop_front()
        {
            self.forget(plain_forms(&oldest.text));
            self.by_text.remove(&oldest.text);
        }
    }

    fn forget(&mut self, forms: Vec<Vec<u8>>) {
        for form in forms {
            let Some(ending) = form.last_chunk() else { continue };
            let Some(alike) = self.passing.get_mut(ending) else { continue };
            alike.retain(|(known, _)| *known != form);
            if alike.is_empty() {
                self.passing.remove(ending);
            }
        }
    }

    fn find_as_written(&self, bytes: &[u8], found: &mut dyn FnMut(Range<usize>, &Arc<Secret>)) {
        for hit in self.automaton.iter().flat_map(|automaton| automaton.find_overlapping_iter(bytes)) {
            let (form, secret) = &self.lasting[hit.pattern()];
            let mut neighbours = bytes[..hit.start()].last().into_iter().chain(bytes.get(hit.end()));
            let is_part_of_a_word =
                secret.is_word && *form == *secret.text.as_bytes() && neighbours.any(u8::is_ascii_alphanumeric);
            if !is_part_of_a_word {
                found(hit.range(), secret);
            }
        }
        if self.passing.is_empty() {
            return;
        }
        for (start, window) in bytes.windows(ENDING).enumerate() {
            let end = start + ENDING;
            for (form, secret) in window.last_chunk().and_then(|ending| self.passing.get(ending)).into_iter().flatten()
            {
                if bytes[..end].ends_with(form) {
                    found(end - form.len()..end, secret);
                }
            }
        }
    }

    /// In order, with those that overlap joined.
    pub fn find(&self, bytes: &[u8], is_wanted: impl Fn(&Secret) -> bool) -> Vec<Found> {
        let mut all: Vec<Found> = vec![];
        if self.is_empty() {
            return all;
        }
        self.find_as_written(bytes, &mut |range, secret| all.push((range, secret.clone())));
        for layer in layers(bytes) {
            self.find_as_written(&layer.bytes, &mut |range, secret| all.push((layer.origin_of(range), secret.clone())));
        }
        all.retain(|(_, secret)| is_wanted(secret));
        all.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
        all.dedup_by(|(later, _), (earlier, _)| {
            let overlaps = later.start < earlier.end;
            if overlaps {
                earlier.end = earlier.end.max(later.end);
            }
            overlaps
        });
        all
    }
}
