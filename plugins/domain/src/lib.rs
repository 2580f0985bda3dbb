//! A domain dictionary: the user's lists, keyed by name, format or type, across any API.

use restest_sdk::{Initialize, Plugin, Question, Random, Suggestion, Value, ValueProvider};

const SECTIONS: [&str; 3] = ["names", "formats", "types"];
const TYPES: [&str; 6] = ["string", "integer", "number", "boolean", "array", "object"];

type Lists = Vec<(String, Vec<Value>)>;

struct Domain {
    /// Keyed by their words, joined by spaces.
    names: Lists,
    formats: Lists,
    types: Lists,
}

/// `payeeIBAN` and `payee_iban` are both ` payee iban`.
fn words(name: &str) -> String {
    let (mut spaced, mut last) = (String::new(), '_');
    for c in name.chars() {
        if c.is_alphanumeric() {
            spaced.extend((!last.is_alphanumeric() || (c.is_uppercase() && !last.is_uppercase())).then_some(' '));
            spaced.extend(c.to_lowercase());
        }
        last = c;
    }
    spaced
}

fn lists(config: &Value, section: &str, key: fn(&str) -> String) -> Result<Lists, String> {
    let Some(entries) = config.get(section).filter(|entries| !entries.is_null()) else { return Ok(vec![]) };
    let one = |(name, values): (&String, &Value)| match values {
        _ if section == "types" && !TYPES.contains(&name.as_str()) => {
            Err(format!("`{name}` is not a type; use one of {}", TYPES.join(", ")))
        }
        Value::Array(values) => Ok((key(name), values.clone())),
        _ => Err(format!("`{section}.{name}` must be a list; write its values in square brackets")),
    };
    entries.as_object().ok_or_else(|| format!("`{section}` must be a map of lists"))?.iter().map(one).collect()
}

/// The value as the place's type, if it can be: an unquoted ISBN is still text.
fn fitted(value: &Value, schema: &Value) -> Option<Value> {
    let value = match (schema["type"].as_str(), value) {
        (Some("string"), Value::Number(number)) => number.to_string().into(),
        (None, _)
        | (Some("string"), Value::String(_))
        | (Some("boolean"), Value::Bool(_))
        | (Some("number"), Value::Number(_)) => value.clone(),
        (Some("array"), Value::Array(_)) | (Some("object"), Value::Object(_)) => value.clone(),
        (Some("integer"), Value::Number(number)) if !number.is_f64() => value.clone(),
        _ => return None,
    };
    let length = value.as_str().map(|text| text.chars().count() as u64);
    let allowed = schema["minLength"].as_u64().unwrap_or(0)..=schema["maxLength"].as_u64().unwrap_or(u64::MAX);
    length.is_none_or(|length| allowed.contains(&length)).then_some(value)
}

impl ValueProvider for Domain {
    fn suggest(&mut self, question: &Question<'_>, random: &mut dyn Random) -> Option<Suggestion> {
        let (schema, name) = (question.schema.json(), words(question.name));
        let singular = name.strip_suffix('s').filter(|_| question.place.ends_with("[]")).unwrap_or(&name);
        let is_called = |key: &str| {
            [&name, singular].iter().any(|name| name.ends_with(key) || name.replace(' ', "") == key.replace(' ', ""))
        };
        let by_name = self.names.iter().filter(|(key, _)| is_called(key));
        let by_format = self.formats.iter().filter(|(key, _)| schema["format"] == *key);
        let by_type = self.types.iter().filter(|(key, _)| schema["type"] == *key);
        let from = |(_, values): &(String, Vec<Value>)| {
            let start = random.below(values.len());
            values[start..].iter().chain(&values[..start]).find_map(|value| fitted(value, schema))
        };
        by_name.chain(by_format).chain(by_type).find_map(from).map(Suggestion::new)
    }
}

impl Plugin for Domain {
    const NAME: &str = "domain";
    const VERSION: Option<&str> = Some(env!("CARGO_PKG_VERSION"));

    fn start(Initialize { config, .. }: &Initialize) -> Result<Self, String> {
        let unknown = config.as_object().map(|members| members.keys().find(|key| !SECTIONS.contains(&key.as_str())));
        match unknown {
            Some(Some(key)) => {
                return Err(format!("its config has `{key}`; the lists go under `names`, `formats` and `types`"));
            }
            None if !config.is_null() => {
                return Err("its config must be a map with `names`, `formats` or `types`".into());
            }
            _ => {}
        }
        let mut names = lists(config, "names", words)?;
        // The most particular name first.
        names.sort_by_key(|(key, _)| std::cmp::Reverse(key.len()));
        Ok(Self {
            names,
            formats: lists(config, "formats", str::to_owned)?,
            types: lists(config, "types", str::to_owned)?,
        })
    }

    fn source(&mut self) -> Option<&mut dyn ValueProvider> {
        Some(self)
    }
}

restest_sdk::export!(Domain);
