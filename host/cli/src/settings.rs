//! Settings are about the tool. `--set` beats the environment, which beats the file.

use std::path::Path;
use std::time::Duration;

use restest_checks::CHECKS;
use restest_generate::operator_names;
use restest_report::Setting;
use restest_text::{Entry, Problem, nearest, scalar_text};
use serde_json::{Value, json};

use crate::exit::Refusal;
use crate::spelling::duration;

/// A type that a setting may have.
trait Spelt: Sized {
    /// The value, and how reports show it. An error says what to write.
    fn parse(text: &str) -> Result<(Self, Value), String>;

    /// What a settings file may hold for it: the value, or the text that `--set` takes.
    fn choices() -> Value;
}

fn matching(pattern: &str) -> Value {
    json!({"type": "string", "pattern": pattern})
}

impl Spelt for bool {
    fn parse(text: &str) -> Result<(Self, Value), String> {
        match text.to_ascii_lowercase().as_str() {
            "true" | "on" | "yes" | "1" => Ok((true, true.into())),
            "false" | "off" | "no" | "0" => Ok((false, false.into())),
            _ => Err("write true or false".into()),
        }
    }

    fn choices() -> Value {
        json!([{"type": "boolean"}, {"enum": ["true", "false", "on", "off", "yes", "no", 0, 1]}])
    }
}

#[derive(Clone, Copy, Default)]
pub struct Whole<const LEAST: u64, const MOST: u64>(pub u64);

/// A count, with 0 for no limit.
pub type Limit = Whole<0, { u64::MAX }>;

impl Limit {
    pub fn get(self) -> Option<u64> {
        (self.0 > 0).then_some(self.0)
    }
}

impl<const LEAST: u64, const MOST: u64> Spelt for Whole<LEAST, MOST> {
    fn parse(text: &str) -> Result<(Self, Value), String> {
        match text.strip_suffix(".0").unwrap_or(text).parse() {
            Ok(number) if (LEAST..=MOST).contains(&number) => Ok((Self(number), number.into())),
            _ if MOST == u64::MAX => Err("write a whole number, or 0 for no limit".into()),
            _ => Err(format!("write a whole number from {LEAST} to {MOST}")),
        }
    }

    fn choices() -> Value {
        json!([{"type": "integer", "minimum": LEAST, "maximum": MOST}, matching("^[0-9]+$")])
    }
}

impl Spelt for Duration {
    fn parse(text: &str) -> Result<(Self, Value), String> {
        Ok((duration(text)?, text.into()))
    }

    fn choices() -> Value {
        json!([{"type": "number", "exclusiveMinimum": 0}, matching("^([0-9]|[Pp][Tt][0-9])")])
    }
}

#[derive(Clone, Copy, Default)]
pub struct Bytes(pub usize);

impl Spelt for Bytes {
    fn parse(text: &str) -> Result<(Self, Value), String> {
        let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
        let size = match unit.trim() {
            "" => 1,
            "KiB" => 1 << 10,
            "MiB" => 1 << 20,
            _ => 0,
        };
        match number.parse::<usize>().ok().and_then(|number| number.checked_mul(size)) {
            Some(bytes) if (1..=1 << 30).contains(&bytes) => Ok((Self(bytes), bytes.into())),
            _ => Err("write a size from 1 to 1024MiB, such as 65536 or 4MiB".into()),
        }
    }

    fn choices() -> Value {
        json!([{"type": "integer", "minimum": 1, "maximum": 1 << 30}, matching("^[0-9]+ *(KiB|MiB)?$")])
    }
}

impl Spelt for String {
    fn parse(text: &str) -> Result<(Self, Value), String> {
        let is_printable = text.bytes().all(|byte| (b' '..=b'~').contains(&byte));
        if is_printable { Ok((text.into(), text.into())) } else { Err("write printable ASCII".into()) }
    }

    fn choices() -> Value {
        json!([matching("^[ -~]*$"), {"type": ["number", "boolean"]}])
    }
}

/// Each line gives a setting its field, its name, its default and, by its type, its reader and its schema.
macro_rules! settings {
    ($($field:ident: $type:ty = $name:literal, $default:expr;)*) => {
        #[derive(Default)]
        pub struct Settings {
            $(pub $field: $type,)*
            /// Every setting, the switches too, with where it came from.
            pub listed: Vec<Setting>,
        }

        impl Settings {
            /// The name, default and choices of each that is no switch.
            fn declared() -> Vec<(String, &'static str, Value)> {
                vec![$(($name.into(), $default, <$type>::choices())),*]
            }

            fn assign(&mut self, name: &str, text: &str) -> Result<Value, String> {
                let shown;
                match name {
                    $($name => (self.$field, shown) = Spelt::parse(text)?,)*
                    _ => (_, shown) = <bool as Spelt>::parse(text)?,
                }
                Ok(shown)
            }
        }
    };
}

settings! {
    most_in_flight: Whole<1, 1024> = "engine.maxConcurrency", "16";
    connect_timeout: Duration = "engine.connectTimeout", "10s";
    read_timeout: Duration = "engine.readTimeout", "30s";
    most_per_minute: Limit = "engine.mostRequestsPerMinute", "0";
    most_reply_bytes: Bytes = "engine.maxRetainedResponseBytes", "1MiB";
    user_agent: String = "engine.userAgent", concat!("restest/", env!("CARGO_PKG_VERSION"));
    opening_lap: bool = "schedule.openingLap", "true";
    protect_identity: bool = "schedule.protectIdentity", "true";
    most_requests: Limit = "schedule.stopAfterRequests", "0";
    fail_on_warnings: bool = "checks.failOnWarnings", "false";
    least_reached_percent: Whole<0, 100> = "checks.leastReachedPercent", "0";
}

/// The declared settings, then a switch for each operator, check and kind.
fn every_setting() -> Vec<(String, &'static str, Value)> {
    let operators = operator_names().map(|name| format!("operators.{name}"));
    let checks = CHECKS.iter().map(|check| format!("series.{}", check.about().name));
    let kinds = crate::kinds::all().map(|kind| format!("faults.{}", kind.name));
    let switches = operators.chain(checks).chain(kinds).map(|name| (name, "true", bool::choices()));
    Settings::declared().into_iter().chain(switches).collect()
}

/// The JSON Schema of a settings file.
pub fn schema() -> Value {
    let mut schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema", "title": "restest settings",
        "type": ["object", "null"], "additionalProperties": false,
    });
    for ((name, _, choices), usual) in every_setting().into_iter().zip(Settings::usual().listed) {
        let (group, key) = name.split_once('.').unwrap_or_default();
        let group = &mut schema["properties"][group];
        group["type"] = json!(["object", "null"]);
        group["additionalProperties"] = false.into();
        group["properties"][key] = json!({"default": usual.value, "anyOf": choices});
    }
    schema
}

/// `engine.maxConcurrency` is `RESTEST_ENGINE_MAX_CONCURRENCY`.
fn variable(name: &str) -> String {
    let mut variable = String::from("RESTEST_");
    for c in name.chars() {
        if !c.is_ascii_lowercase() {
            variable.push('_');
        }
        if c.is_ascii_alphanumeric() {
            variable.push(c.to_ascii_uppercase());
        }
    }
    variable
}

impl Settings {
    fn usual() -> Self {
        let mut settings = Self::default();
        for (name, default, _) in every_setting() {
            let value = settings.assign(&name, default).expect("a test reads the defaults");
            settings.listed.push(Setting { name, value, from: "default".into() });
        }
        settings
    }

    /// `recorded` are an earlier run's, which anything given now beats. `flags` are those of `--set`.
    pub fn read(recorded: &[Setting], file: Option<&Path>, flags: &[String]) -> Result<Self, Refusal> {
        let mut settings = Self::usual();
        for Setting { name, value, from } in recorded.iter().filter(|setting| setting.from != "default") {
            // A setting that this version lacks has no bearing on it.
            settings.set(name, &scalar_text(value).unwrap_or_default(), from).ok();
        }
        if let Some(file) = file {
            settings.read_map(&Entry::root(&crate::files::parsed(file)?), |text| Ok(text.into()))?;
        }
        for (name, ..) in every_setting() {
            if let Some(text) = std::env::var(variable(&name)).ok().filter(|text| !text.is_empty()) {
                settings.set(&name, &text, "environment").map_err(|why| format!("{}: {why}", variable(&name)))?;
            }
        }
        for flag in flags {
            let (name, text) =
                flag.split_once('=').ok_or_else(|| format!("--set {flag} has no value; write --set {flag}=VALUE"))?;
            settings.set(name.trim(), text, "flag").map_err(|why| format!("--set: {why}"))?;
        }
        Ok(settings)
    }

    /// The settings that a project file holds itself.
    pub fn in_a_project(map: &Entry<'_>) -> Result<Vec<Setting>, Problem> {
        let mut settings = Self::usual();
        settings.read_map(map, |text| crate::variables::expanded(text, |_, value| value))?;
        Ok(settings.listed)
    }

    fn read_map(&mut self, map: &Entry<'_>, expand: fn(&str) -> Result<String, String>) -> Result<(), Problem> {
        if map.value.is_null() {
            return Ok(());
        }
        let advice = "settings are keys under their groups, as `restest run --print-settings` shows";
        for (group, members) in map.members(advice)? {
            let is_a_group = self.listed.iter().any(|known| known.name.split('.').next() == Some(group));
            let members = match members.value {
                Value::Object(_) => {
                    members.members("")?.into_iter().map(|(key, entry)| (format!("{group}.{key}"), entry)).collect()
                }
                Value::Null if is_a_group => vec![],
                _ => vec![(group.to_owned(), members)],
            };
            for (name, entry) in members {
                let lacking = || entry.problem(format!("`{name}` needs one value; write it, or remove the line"));
                let text = expand(&scalar_text(entry.value).ok_or_else(lacking)?);
                text.and_then(|text| self.set(&name, &text, "file")).map_err(|why| entry.problem(why))?;
            }
        }
        Ok(())
    }

    fn set(&mut self, name: &str, text: &str, from: &str) -> Result<(), String> {
        let Some(position) = self.listed.iter().position(|known| known.name == name) else {
            let near = nearest(name, self.listed.iter().map(|known| known.name.as_str())).unwrap_or_default();
            return Err(format!("`{name}` is not a setting; did you mean `{near}`?"));
        };
        let value = self.assign(name, text.trim()).map_err(|advice| format!("`{name}` can't be `{text}`; {advice}"))?;
        self.listed[position] = Setting { name: name.into(), value, from: from.into() };
        Ok(())
    }

    fn switched_off(&self, group: &str) -> Vec<String> {
        let off = self.listed.iter().filter(|setting| setting.value == false);
        off.filter_map(|setting| setting.name.strip_prefix(group).map(String::from)).collect()
    }

    pub fn operators_off(&self) -> Vec<String> {
        self.switched_off("operators.")
    }

    pub fn checks_off(&self) -> Vec<String> {
        self.switched_off("series.")
    }

    pub fn kinds_off(&self) -> Vec<String> {
        self.switched_off("faults.")
    }

    /// As a settings file, with where each value that isn't the default came from.
    pub fn to_yaml(&self) -> String {
        let mut yaml = String::new();
        let mut last_group = "";
        for Setting { name, value, from } in &self.listed {
            let (group, key) = name.split_once('.').unwrap_or_default();
            if group != last_group {
                yaml += &format!("{group}:\n");
                last_group = group;
            }
            let source = if from == "default" { String::new() } else { format!("  # from the {from}") };
            yaml += &format!("  {key}: {value}{source}\n");
        }
        yaml
    }
}
