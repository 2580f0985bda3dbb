//! Names as words, so that `petId`, `pet_id` and `Pet-IDs` are one name.

/// The words of a name or a sentence, in lower case and singular.
pub fn words(text: &str) -> Vec<String> {
    let mut words = vec![];
    for run in text.split(|c: char| !c.is_alphanumeric()).filter(|run| !run.is_empty()) {
        let letters: Vec<char> = run.chars().collect();
        let mut start = 0;
        for end in 1..=letters.len() {
            let starts_word = |at: usize| {
                let lower_follows =
                    letters.get(at + 1).is_some_and(|next| next.is_lowercase()) && letters[at + 1..] != ['s'];
                letters[at].is_uppercase() && (!letters[at - 1].is_uppercase() || lower_follows)
            };
            if end == letters.len() || starts_word(end) {
                words.push(singular(letters[start..end].iter().collect::<String>().to_lowercase()));
                start = end;
            }
        }
    }
    words
}

/// The words of a name, joined.
pub fn key(name: &str) -> String {
    match name.bytes().all(|byte| byte.is_ascii_lowercase()) {
        true => singular(name.into()),
        false => words(name).concat(),
    }
}

/// The endings of plurals that the usual rules get wrong, and those of their singulars.
const IRREGULAR: [(&str, &str); 19] = [
    ("people", "person"),
    ("children", "child"),
    ("women", "woman"),
    ("criteria", "criterion"),
    ("indices", "index"),
    ("vertices", "vertex"),
    ("matrices", "matrix"),
    ("analyses", "analysis"),
    ("diagnoses", "diagnosis"),
    ("shelves", "shelf"),
    ("halves", "half"),
    ("wolves", "wolf"),
    ("knives", "knife"),
    ("quizzes", "quiz"),
    ("heroes", "hero"),
    ("campuses", "campus"),
    ("bonuses", "bonus"),
    ("viruses", "virus"),
    ("menus", "menu"),
];

fn singular(mut word: String) -> String {
    let irregular = IRREGULAR.iter().find(|(plural, _)| word.ends_with(plural));
    if let Some((plural, singular)) = irregular {
        return [&word[..word.len() - plural.len()], singular].concat();
    }
    let ends = |endings: &[&str]| endings.iter().any(|ending| word.ends_with(ending));
    if !word.ends_with('s') || word.len() < 3 || ends(&["ss", "us", "sis", "alias"]) {
        return word;
    }
    let (cut, add) = match () {
        () if word.len() > 4 && ends(&["ies"]) && !ends(&["ovies", "okies"]) => (3, "y"),
        () if ends(&["sses", "ches", "shes", "xes", "tuses", "aliases"]) && !ends(&["caches"]) => (2, ""),
        () => (1, ""),
    };
    word.truncate(word.len() - cut);
    word + add
}

/// Whether the last word of a name is a plural.
pub fn is_plural(name: &str) -> bool {
    words(name).last().is_some_and(|last| {
        !name.to_lowercase().trim_end_matches(|c: char| !c.is_alphanumeric()).ends_with(last.as_str())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_split_into_singular_words() {
        let table = [
            ("petId", "pet id", false),
            ("Pet-IDs", "pet id", true),
            ("HTTPProxies", "http proxy", true),
            ("flow_run_states", "flow run state", true),
            ("status", "status", false),
            ("address", "address", false),
            ("boxes", "box", true),
            ("bookshelves", "bookshelf", true),
            ("people", "person", true),
        ];
        for (name, split, plural) in table {
            assert_eq!((words(name).join(" ").as_str(), is_plural(name)), (split, plural), "{name}");
        }
    }
}
