use restest_plugin_api::Severity;
use restest_text::{Parsed, Problem};

use crate::filter::Filter;
use crate::plan::{Kind, Level, Plan, Strategy};
use crate::sources::Ask;
use restest_text::Entry;

const KINDS: [(&str, Kind); 4] = [
    ("nominal", Kind::Nominal),
    ("fuzzing", Kind::Fuzzing),
    ("mutation", Kind::Mutation),
    ("sequences", Kind::Sequences),
];
const SEE_DEFAULT: &str = "`restest run --print-plan` prints a plan to start from";

impl Plan {
    /// `fault_kinds` are the names that `checks` may use, beside a plugin's `NAME/KIND`.
    pub fn read(file: &Parsed, fault_kinds: &[&str]) -> Result<Self, Problem> {
        let root = Entry::root(file);
        match root.get("version") {
            Some(version) if version.whole() == Some(2) => {}
            Some(version) => {
                let message =
                    format!("this is version {}, and restest reads `version: 2`; {SEE_DEFAULT}", version.value);
                return Err(version.problem(message));
            }
            None => return Err(root.problem(format!("a plan starts with `version: 2`; {SEE_DEFAULT}"))),
        }
        root.only_has("a plan", &["version", "strategies", "operations", "checks"])?;
        let advice = format!("a plan needs `strategies`, a list of at least one; {SEE_DEFAULT}");
        let listed = root.get("strategies").ok_or_else(|| root.problem(&advice))?;
        let mut strategies: Vec<Strategy> = vec![];
        for entry in listed.elements(&advice)? {
            let strategy = strategy(&entry)?;
            if strategies.iter().any(|earlier| earlier.name == strategy.name) {
                return Err(entry.problem(format!("two strategies are called `{}`; rename one", strategy.name)));
            }
            strategies.push(strategy);
        }
        if strategies.is_empty() {
            return Err(listed.problem(advice));
        }
        let present = |key| root.get(key).filter(|entry| !entry.value.is_null());
        let checks = present("checks").map(|list| list.elements("`checks` must be a list")).transpose()?;
        Ok(Self {
            strategies,
            operations: present("operations").map(|entry| Filter::read(&entry)).transpose()?.unwrap_or_default(),
            checks: checks
                .unwrap_or_default()
                .iter()
                .map(|entry| check(entry, fault_kinds))
                .collect::<Result<_, _>>()?,
        })
    }
}

fn strategy(entry: &Entry<'_>) -> Result<Strategy, Problem> {
    for (old, new) in [("mutates", "kind: mutation"), ("sends", "kind: sequences")] {
        if let Some(member) = entry.get(old) {
            return Err(member.problem(format!("`{old}` belongs to version 1; write `{new}` instead")));
        }
    }
    entry.only_has("a strategy", &["name", "kind", "share", "sources", "adapt"])?;
    let name = entry.get("name").ok_or_else(|| entry.problem("a strategy needs a `name`"))?.text("`name`")?;
    let needed = |key: &str, example: &str| {
        entry.get(key).ok_or_else(|| entry.problem(format!("the strategy `{name}` has no `{key}`; write {example}")))
    };
    let kind = needed("kind", "`kind:` and one of nominal, fuzzing, mutation, sequences")?;
    let known = KINDS.iter().find(|(word, _)| kind.value == word);
    let kind = known.ok_or_else(|| kind.unknown("kind", &kind.shown(), &KINDS.map(|(word, _)| word)))?.1;

    let share = needed("share", "a positive whole number, such as `share: 1`")?;
    let refusal = || share.problem(format!("a `share` is a positive whole number, such as 25, not {}", share.value));
    let share = share.whole().filter(|share| *share > 0).ok_or_else(refusal)?;

    let sources = needed("sources", "a list, such as `sources: [{source: random}]`")?;
    let advice = format!("the strategy `{name}` needs a list of `sources`, such as `sources: [{{source: random}}]`");
    let asks = sources.elements(&advice)?.iter().map(Ask::read).collect::<Result<Vec<_>, _>>()?;
    if asks.is_empty() {
        return Err(sources.problem(advice));
    }
    let adapt = match entry.get("adapt") {
        Some(adapt) => adapt.value.as_bool().ok_or_else(|| adapt.problem("`adapt` is `true` or `false`"))?,
        None => false,
    };
    Ok(Strategy { name, kind, share, adapt, sources: asks })
}

fn check(entry: &Entry<'_>, fault_kinds: &[&str]) -> Result<Level, Problem> {
    entry.only_has("a check", &["kind", "level", "only"])?;
    let needed =
        |key| entry.get(key).ok_or_else(|| entry.problem("write a check as `{kind: undeclared-status, level: off}`"));
    let (kind, level) = (needed("kind")?, needed("level")?);
    let name = kind.text("`kind`")?;
    if !name.contains('/') && !fault_kinds.contains(&name.as_str()) {
        return Err(kind.unknown("fault kind", &name, fault_kinds));
    }
    let level = match level.shown().as_str() {
        "error" => Some(Severity::Error),
        "warning" => Some(Severity::Warning),
        "off" => None,
        other => return Err(level.unknown("level", other, &["error", "warning", "off"])),
    };
    Ok(Level { kind: name, level, only: entry.get("only").map(|only| only.texts("`only`")).transpose()? })
}
