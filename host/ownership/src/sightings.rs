//! The identifiers that replies have shown. One that was seen before the run made anything of that name isn't the run's.

use restest_model::{is_envelope, is_id_name, is_natural_key};
use restest_plugin_api::Value;
use restest_text::key;
use restest_wire::text_of;

use crate::bounded::{Recent, hash};

const MOST_DEPTH: usize = 4;
const MOST_VALUES: usize = 2_000;

#[derive(Default)]
pub struct Sightings {
    /// When each was first shown by a request about something that isn't the run's.
    outside: Recent<f64>,
    /// Those shown in or beneath a thing of the run's.
    inside: Recent<()>,
    /// The API numbers things so high that no number can be taken to be unused.
    pub has_large_numbers: bool,
}

/// Text stands alone. A number means something only beside its noun.
fn keys<'a>(nouns: &'a [String], value: &'a Value) -> impl Iterator<Item = u64> + 'a {
    let text = text_of(value).to_lowercase();
    let is_number = text.parse::<f64>().is_ok();
    let alone = (!is_number).then(|| hash(&text));
    alone.into_iter().chain(nouns.iter().filter(move |_| is_number).map(move |noun| hash((noun, &text))))
}

impl Sightings {
    /// `nouns` say what the reply is about.
    pub fn add(&mut self, reply: &Value, nouns: &[String], is_inside: bool, now: f64) {
        let mut open = vec![(reply, nouns.to_vec(), 0)];
        let mut left = MOST_VALUES;
        while let Some((value, nouns, depth)) = open.pop() {
            match value {
                _ if depth > MOST_DEPTH || left == 0 => {}
                Value::Array(items) => {
                    open.extend(items.iter().take(left).map(|item| (item, nouns.clone(), depth + 1)))
                }
                Value::Object(members) => {
                    left -= 1;
                    for (name, member) in members {
                        if member.is_object() || member.is_array() {
                            let noun = key(name);
                            open.push((member, if is_envelope(&noun) { nouns.clone() } else { vec![noun] }, depth + 1));
                        } else if is_natural_key(name) || (member.is_string() && is_id_name(name)) {
                            self.note(&nouns, member, is_inside, now);
                        }
                    }
                }
                scalar => {
                    left -= 1;
                    self.note(&nouns, scalar, is_inside, now);
                }
            }
        }
    }

    fn note(&mut self, nouns: &[String], value: &Value, is_inside: bool, now: f64) {
        if !value.is_string() && !value.is_number() {
            return;
        }
        self.has_large_numbers |= !is_inside && value.as_u64().is_some_and(|number| number > 100_000_000);
        for key in keys(nouns, value) {
            if is_inside {
                self.inside.insert(key, ());
            } else if self.outside.get(key).is_none() {
                self.outside.insert(key, now);
            }
        }
    }

    /// An id may be used again once its thing is deleted.
    pub fn forget(&mut self, nouns: &[String], value: &Value) {
        for key in keys(nouns, value) {
            self.outside.remove(key);
        }
    }

    pub fn was_outside_before(&self, nouns: &[String], value: &Value, time: f64) -> bool {
        keys(nouns, value).any(|key| self.outside.get(key).is_some_and(|seen| *seen < time))
    }

    pub fn is_outside(&self, nouns: &[String], value: &Value) -> bool {
        self.was_outside_before(nouns, value, f64::INFINITY)
    }

    pub fn is_only_inside(&self, nouns: &[String], value: &Value) -> bool {
        keys(nouns, value).any(|key| self.inside.get(key).is_some()) && !self.is_outside(nouns, value)
    }
}
