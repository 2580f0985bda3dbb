//! Settings are about the tool. `--set` beats the environment, which beats the file.

use std::time::Duration;

use restest_document::text::{nearest, scalar_text};
use restest_engine::{Connection, Transport};
use restest_generate::{Entry, operator_names, series_names};
use restest_judge::{Level, kind_names};
use restest_report::Setting;
use serde_json::{Value, json};

use crate::exit::Refusal;
use crate::options::{SettingsOptions, duration};

#[derive(Clone, Copy)]
enum Kind {
    Switch,
    /// The least and the most.
    Whole(u64, u64),
    Time,
    Bytes,
    Text,
}

pub struct Settings(Vec<(Setting, Kind)>);

fn defaults() -> Vec<(Setting, Kind)> {
    let fixed = [
        ("engine.maxConcurrency", json!(16), Kind::Whole(1, 1024)),
        ("engine.connectTimeout", json!("10s"), Kind::Time),
        ("engine.readTimeout", json!("30s"), Kind::Time),
        ("engine.mostRequestsPerMinute", json!(0), Kind::Whole(0, u64::MAX)),
        ("engine.maxRetainedResponseBytes", json!(1 << 20), Kind::Bytes),
        ("engine.userAgent", json!(concat!("restest/", env!("CARGO_PKG_VERSION"))), Kind::Text),
        ("schedule.openingLap", json!(true), Kind::Switch),
        ("schedule.protectIdentity", json!(true), Kind::Switch),
        ("schedule.stopAfterRequests", json!(0), Kind::Whole(0, u64::MAX)),
        ("checks.failOnWarnings", json!(false), Kind::Switch),
        ("checks.leastReachedPercent", json!(0), Kind::Whole(0, 100)),
    ];
    let switches = (operator_names().map(|name| format!("operators.{name}")))
        .chain(series_names().map(|name| format!("series.{name}")))
        .chain(kind_names().into_iter().map(|name| format!("faults.{name}")));
    let all = fixed
        .into_iter()
        .map(|(name, value, kind)| (name.into(), value, kind))
        .chain(switches.map(|name| (name, json!(true), Kind::Switch)));
    all.map(|(name, value, kind)| (Setting { name, value, from: "default".into() }, kind)).collect()
}

/// The JSON Schema of a settings file. A value may also be written as the text that `--set` takes.
pub fn schema() -> Value {
    let mut schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema", "title": "restest settings",
        "type": ["object", "null"], "additionalProperties": false,
    });
    for (Setting { name, value, .. }, kind) in defaults() {
        let text = |pattern: &str| json!({"type": "string", "pattern": pattern});
        let choices = match kind {
            Kind::Switch => json!([{"type": "boolean"}, {"enum": ["true", "false", "on", "off", "yes", "no", 0, 1]}]),
            Kind::Whole(least, most) => {
                json!([{"type": "integer", "minimum": least, "maximum": most}, text("^[0-9]+$")])
            }
            Kind::Time => json!([{"type": "number", "exclusiveMinimum": 0}, text("^([0-9]|[Pp][Tt][0-9])")]),
            Kind::Bytes => json!([{"type": "integer", "minimum": 1, "maximum": 1 << 30}, text("^[0-9]+ *(KiB|MiB)?$")]),
            Kind::Text => json!([text("^[ -~]*$"), {"type": ["number", "boolean"]}]),
        };
        let (group, key) = name.split_once('.').unwrap_or_default();
        let group = &mut schema["properties"][group];
        (group["type"], group["additionalProperties"]) = (json!(["object", "null"]), false.into());
        group["properties"][key] = json!({"default": value, "anyOf": choices});
    }
    schema
}

/// `engine.maxConcurrency` is `RESTEST_ENGINE_MAX_CONCURRENCY`.
fn variable(name: &str) -> String {
    let spelt = |c: char| {
        if c.is_ascii_uppercase() {
            format!("_{c}")
        } else if c.is_ascii_alphanumeric() {
            c.to_ascii_uppercase().into()
        } else {
            "_".into()
        }
    };
    format!("RESTEST_{}", name.chars().map(spelt).collect::<String>())
}

fn parse(kind: Kind, text: &str) -> Result<Value, String> {
    let text = text.trim();
    match kind {
        Kind::Switch => match text.to_ascii_lowercase().as_str() {
            "true" | "on" | "yes" | "1" => Ok(true.into()),
            "false" | "off" | "no" | "0" => Ok(false.into()),
            _ => Err("write true or false".into()),
        },
        Kind::Whole(least, most) => {
            let advice = || {
                if most == u64::MAX {
                    "write a whole number, or 0 for no limit".into()
                } else {
                    format!("write a whole number from {least} to {most}")
                }
            };
            text.strip_suffix(".0")
                .unwrap_or(text)
                .parse()
                .ok()
                .filter(|number| (least..=most).contains(number))
                .map(|number: u64| number.into())
                .ok_or_else(advice)
        }
        Kind::Time => duration(text).map(|_| text.into()),
        Kind::Bytes => {
            let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
            let size = [("", 1), ("KiB", 1 << 10), ("MiB", 1 << 20)]
                .into_iter()
                .find(|(name, _)| *name == unit.trim())
                .map(|(_, size)| size);
            let bytes = number.parse::<u64>().ok().zip(size).and_then(|(number, size)| number.checked_mul(size));
            bytes
                .filter(|bytes| (1..=1 << 30).contains(bytes))
                .map(Into::into)
                .ok_or_else(|| "write a size from 1 to 1024MiB, such as 65536 or 4MiB".into())
        }
        Kind::Text if text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) => Ok(text.into()),
        Kind::Text => Err("write printable ASCII".into()),
    }
}

impl Settings {
    /// `recorded` are an earlier run's, which anything given now beats.
    pub fn read(options: &SettingsOptions, recorded: &[Setting]) -> Result<Self, Refusal> {
        let mut settings = Self(defaults());
        for Setting { name, value, from } in recorded.iter().filter(|setting| setting.from != "default") {
            // A setting that this version lacks has no bearing on it.
            let _ = settings.set(name, &scalar_text(value).unwrap_or_default(), from);
        }
        if let Some(file) =
            options.settings.as_deref().map(crate::files::parsed).transpose()?.filter(|file| !file.value.is_null())
        {
            for (group, members) in Entry::root(&file)
                .members("settings are keys under their groups, as `restest run --print-settings` shows")?
            {
                let members = match members.value {
                    Value::Object(_) => {
                        members.members("")?.into_iter().map(|(key, entry)| (format!("{group}.{key}"), entry)).collect()
                    }
                    Value::Null if settings.0.iter().any(|(known, _)| known.name.split('.').next() == Some(group)) => {
                        vec![]
                    }
                    _ => vec![(group.to_owned(), members)],
                };
                for (name, entry) in members {
                    let text = scalar_text(entry.value).ok_or_else(|| {
                        entry.problem(format!("`{name}` needs one value; write it, or remove the line"))
                    })?;
                    settings.set(&name, &text, "file").map_err(|why| entry.problem(why))?;
                }
            }
        }
        for name in settings.0.iter().map(|(setting, _)| setting.name.clone()).collect::<Vec<_>>() {
            if let Some(text) = std::env::var(variable(&name)).ok().filter(|text| !text.is_empty()) {
                settings.set(&name, &text, "environment").map_err(|why| format!("{}: {why}", variable(&name)))?;
            }
        }
        for given in &options.set {
            let (name, text) = given
                .split_once('=')
                .ok_or_else(|| format!("--set {given} has no value; write --set {given}=VALUE"))?;
            settings.set(name.trim(), text, "flag").map_err(|why| format!("--set: {why}"))?;
        }
        Ok(settings)
    }

    fn set(&mut self, name: &str, text: &str, from: &str) -> Result<(), String> {
        let Some(position) = self.0.iter().position(|(known, _)| known.name == name) else {
            let near = nearest(name, self.0.iter().map(|(known, _)| known.name.as_str())).unwrap_or_default();
            return Err(format!("`{name}` is not a setting; did you mean `{near}`?"));
        };
        let (setting, kind) = &mut self.0[position];
        (setting.value, setting.from) =
            (parse(*kind, text).map_err(|advice| format!("`{name}` can't be `{text}`; {advice}"))?, from.into());
        Ok(())
    }

    fn get(&self, name: &str) -> &Value {
        &self.0.iter().find(|(known, _)| known.name == name).expect("the name is one of the defaults").0.value
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.get(name) == true
    }

    pub fn whole(&self, name: &str) -> u64 {
        self.get(name).as_u64().unwrap_or_default()
    }

    fn time(&self, name: &str) -> Duration {
        duration(self.get(name).as_str().unwrap_or_default()).unwrap_or_default()
    }

    pub fn transport(&self, connection: Connection) -> Transport {
        Transport {
            connection,
            connect_timeout: self.time("engine.connectTimeout"),
            read_timeout: self.time("engine.readTimeout"),
            most_body_bytes: self.whole("engine.maxRetainedResponseBytes") as usize,
            user_agent: self.get("engine.userAgent").as_str().unwrap_or_default().into(),
        }
    }

    /// The keys of a group that are switched off.
    pub fn switched_off<'a>(&'a self, group: &'a str) -> impl Iterator<Item = String> + 'a {
        let off = self.0.iter().filter(|(setting, _)| setting.value == false);
        off.filter_map(move |(setting, _)| Some(setting.name.strip_prefix(group)?.strip_prefix('.')?.into()))
    }

    /// The plan's checks, then the fault kinds that are switched off.
    pub fn levels(&self, plan: &restest_generate::plan::Plan) -> Vec<Level> {
        let checks = plan.checks.iter().map(|check| Level {
            kind: check.kind.clone(),
            severity: check.level,
            only: check.only.clone(),
        });
        checks.chain(self.switched_off("faults").map(|kind| Level { kind, severity: None, only: None })).collect()
    }

    pub fn listed(&self) -> Vec<Setting> {
        self.0.iter().map(|(setting, _)| setting.clone()).collect()
    }

    /// As a settings file, with where each value that isn't the default came from.
    pub fn to_yaml(&self) -> String {
        let (mut yaml, mut last_group) = (String::new(), "");
        for (Setting { name, value, from }, _) in &self.0 {
            let (group, key) = name.split_once('.').unwrap_or_default();
            if std::mem::replace(&mut last_group, group) != group {
                yaml += &format!("{group}:\n");
            }
            yaml += &format!(
                "  {key}: {value}{}\n",
                if from == "default" { String::new() } else { format!("  # from the {from}") }
            );
        }
        yaml
    }
}
