//! Finds lines with a second pass over the text, so that reading a sound file pays nothing for them.

use foldhash::HashMap;
use granit_parser::Event;

use super::{push_step, yaml};

struct Level {
    pointer_length: usize,
    /// The position of the next element; `None` in a mapping.
    position: Option<usize>,
    has_key: bool,
}

/// The line of each JSON Pointer, or else of its nearest ancestor.
pub fn lines_of(text: &str, pointers: &[&str]) -> Vec<Option<usize>> {
    let mut wanted: HashMap<&str, Option<usize>> =
        pointers.iter().flat_map(|p| lineage(p)).map(|p| (p, None)).collect();
    let (mut here, mut levels) = (String::new(), Vec::<Level>::new());
    // JSON may hold characters that YAML doesn't allow.
    let text = &text.replace(|c| matches!(c, '\u{7f}'..='\u{9f}' | '\u{fffe}' | '\u{ffff}'), "?");
    for (event, span) in yaml::events(text).map_while(Result::ok) {
        let (key, opens) = match &event {
            Event::Scalar { value, .. } => (value.as_ref(), None),
            Event::Alias { .. } => ("", None),
            Event::SequenceStart { .. } => ("", Some(Some(0))),
            Event::MappingStart { .. } => ("", Some(None)),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                levels.pop();
                continue;
            }
            _ => continue,
        };
        match levels.last_mut() {
            Some(level) if level.has_key => level.has_key = false,
            Some(level) => {
                here.truncate(level.pointer_length);
                match &mut level.position {
                    Some(position) => {
                        push_step(&mut here, &position.to_string());
                        *position += 1;
                    }
                    None => {
                        push_step(&mut here, key);
                        level.has_key = true;
                    }
                }
            }
            None => {}
        }
        if let Some(line) = wanted.get_mut(here.as_str()) {
            line.get_or_insert(span.start.line());
        }
        if let Some(position) = opens {
            levels.push(Level { pointer_length: here.len(), position, has_key: false });
        }
    }
    pointers.iter().map(|pointer| lineage(pointer).find_map(|ancestor| wanted[ancestor])).collect()
}

fn lineage(pointer: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(pointer), |pointer| pointer.rsplit_once('/').map(|(parent, _)| parent))
}
