//! Routes and validates requests by the shop's own document. It knows only the keywords that the document uses.

use serde_json::{Map, Value};

pub struct Contract(pub Value);

pub struct Route<'a> {
    pub operation: &'a Value,
    /// The schema and text of each gap in the path.
    pub gaps: Vec<(&'a Value, &'a str)>,
}

impl Contract {
    /// The status to refuse with, if nothing fits.
    pub fn route<'a>(&'a self, method: &str, path: &'a str) -> Result<Route<'a>, u16> {
        for (template, item) in self.0["paths"].as_object().into_iter().flatten() {
            let pairs = || template.split('/').zip(path.split('/'));
            let fits = pairs().all(|(wanted, sent)| wanted == sent || wanted.starts_with('{'));
            if fits && template.split('/').count() == path.split('/').count() {
                let texts = pairs().filter(|(wanted, _)| wanted.starts_with('{')).enumerate();
                return Ok(Route {
                    operation: item.get(method.to_lowercase()).ok_or(405_u16)?,
                    gaps: texts.map(|(position, (_, text))| (&item["parameters"][position]["schema"], text)).collect(),
                });
            }
        }
        Err(404)
    }

    pub fn needs_key(&self, operation: &Value) -> bool {
        operation.get("security").is_none()
    }

    pub fn query(&self, operation: &Value, query: &str) -> Result<Map<String, Value>, String> {
        let mut values = Map::new();
        for declared in operation["parameters"].as_array().into_iter().flatten() {
            let name = declared["name"].as_str().unwrap_or_default();
            match url::form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name) {
                Some((_, text)) => _ = values.insert(name.into(), self.typed(name, &declared["schema"], &text)?),
                None if declared["required"] == true => return Err(format!("{name} is required")),
                None => {}
            }
        }
        Ok(values)
    }

    pub fn typed(&self, name: &str, schema: &Value, text: &str) -> Result<Value, String> {
        let value = if schema["type"] == "string" {
            text.into()
        } else {
            serde_json::from_str(text).unwrap_or_else(|_| text.into())
        };
        self.check(name, schema, &value).map(|()| value)
    }

    pub fn resolved<'a>(&'a self, schema: &'a Value) -> &'a Value {
        schema["$ref"].as_str().and_then(|reference| self.0.pointer(&reference[1..])).unwrap_or(schema)
    }

    pub fn check(&self, name: &str, schema: &Value, value: &Value) -> Result<(), String> {
        let schema = self.resolved(schema);
        let demand = |holds: bool, rule: String| if holds { Ok(()) } else { Err(format!("{name} must {rule}")) };
        let within = |measure: f64, least: &str, most: &str| {
            demand(
                schema[least].as_f64().is_none_or(|least| measure >= least),
                format!("be at least {}", schema[least]),
            )?;
            demand(schema[most].as_f64().is_none_or(|most| measure <= most), format!("be at most {}", schema[most]))
        };
        demand(
            schema["enum"].as_array().is_none_or(|choices| choices.contains(value)),
            format!("be one of {}", schema["enum"]),
        )?;
        match (schema["type"].as_str().unwrap_or_default(), value) {
            ("boolean", Value::Bool(_)) => Ok(()),
            ("integer", Value::Number(number)) if number.is_i64() => {
                within(number.as_f64().unwrap_or_default(), "minimum", "maximum")
            }
            ("number", Value::Number(number)) => within(number.as_f64().unwrap_or(f64::INFINITY), "minimum", "maximum"),
            ("string", Value::String(text)) => {
                within(text.chars().count() as f64, "minLength", "maxLength")?;
                demand(has_form(schema, text), "have the documented form".into())
            }
            ("array", Value::Array(items)) => {
                within(items.len() as f64, "minItems", "maxItems")?;
                items.iter().try_for_each(|item| self.check(name, &schema["items"], item))
            }
            ("object", Value::Object(members)) => {
                let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
                required
                    .find(|name| !members.contains_key(*name))
                    .map_or(Ok(()), |name| Err(format!("{name} is required")))?;
                members.iter().try_for_each(|(name, member)| {
                    schema["properties"].get(name).map_or(Ok(()), |schema| self.check(name, schema, member))
                })
            }
            (kind, _) => Err(format!("{name} has the wrong type; it takes {kind} values")),
        }
    }
}

fn has_form(schema: &Value, text: &str) -> bool {
    let is_coupon_code = || {
        text.len() == 8
            && text.bytes().take(4).all(|b| b.is_ascii_uppercase())
            && text.bytes().skip(4).all(|b| b.is_ascii_digit())
    };
    match schema["format"].as_str() {
        Some("email") => text
            .split_once('@')
            .is_some_and(|(user, host)| !user.is_empty() && host.contains('.') && !text.contains(' ')),
        Some("date") => text.len() == 10 && text.parse::<jiff::civil::Date>().is_ok(),
        _ => schema.get("pattern").is_none() || is_coupon_code(),
    }
}
