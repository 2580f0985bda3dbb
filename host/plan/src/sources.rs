use std::fmt;

use restest_text::Problem;

use restest_text::Entry;

/// In the order that a group's members are kept in, so that the order in a file changes nothing.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Example,
    Random,
    Observed,
    Lists,
    Default,
    Enum,
    List(String),
    Learned,
    Plugins,
    Plugin(String),
    Traffic,
}

pub(crate) const WORDS: [(&str, Source); 9] = [
    ("enum", Source::Enum),
    ("example", Source::Example),
    ("default", Source::Default),
    ("observed", Source::Observed),
    ("random", Source::Random),
    ("dictionaries", Source::Lists),
    ("plugins", Source::Plugins),
    ("learned", Source::Learned),
    ("traffic", Source::Traffic),
];

/// One entry of a strategy's `sources`.
#[derive(Clone, Debug, PartialEq)]
pub enum Ask {
    One(Source),
    Group(Vec<(Source, u64)>),
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::List(name) => write!(f, "dictionary:{name}"),
            Self::Plugin(name) => write!(f, "plugin:{name}"),
            word => f.write_str(WORDS.iter().find(|(_, source)| source == word).map_or("", |(word, _)| word)),
        }
    }
}

impl Source {
    /// The order in which the opening lap asks a group: the likeliest to be right first.
    pub fn lap_rank(&self) -> u8 {
        match self {
            Self::Enum => 0,
            Self::List(_) | Self::Lists => 1,
            Self::Plugin(_) | Self::Plugins | Self::Traffic => 2,
            Self::Observed => 3,
            Self::Learned => 4,
            Self::Example => 5,
            Self::Default => 6,
            Self::Random => 7,
        }
    }

    fn word(entry: &Entry<'_>, word: &str) -> Result<Self, Problem> {
        refuse_fuzzing(entry, word)?;
        if let Some(one) = ["dictionary", "plugin"].into_iter().find(|one| *one == word) {
            let all = if one == "plugin" { "plugins" } else { "dictionaries" };
            return Err(
                entry.problem(format!("write `source: {all}` for all that are given, or `{one}: NAME` for one"))
            );
        }
        let known = WORDS.into_iter().find(|(known, _)| *known == word);
        known.map(|(_, source)| source).ok_or_else(|| entry.unknown("source", word, &WORDS.map(|(word, _)| word)))
    }

    fn named(entry: &Entry<'_>, key: &str, name: String) -> Result<Self, Problem> {
        if key == "plugin" { Ok(Self::Plugin(name)) } else { refuse_fuzzing(entry, &name).map(|()| Self::List(name)) }
    }
}

fn refuse_fuzzing(entry: &Entry<'_>, name: &str) -> Result<(), Problem> {
    match name {
        "fuzzing" => Err(entry.problem("`fuzzing` is not a source or a list; give a strategy `kind: fuzzing` instead")),
        _ => Ok(()),
    }
}

impl Ask {
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        let (one, group) = match self {
            Self::One(source) => (Some(source), &[][..]),
            Self::Group(members) => (None, &members[..]),
        };
        one.into_iter().chain(group.iter().map(|(source, _)| source))
    }

    pub(crate) fn read(entry: &Entry<'_>) -> Result<Self, Problem> {
        const WAYS: &str = "`source: WORD`, `dictionary: NAME`, `plugin: NAME` or `weighted: {…}`";
        let members = entry.members(&format!("write each source as {WAYS}, not as `{}`", entry.shown()))?;
        for (key, member) in &members {
            let advice = match *key {
                "weight" => "a weight belongs in a group: write `weighted: {example: 60, random: 40}`",
                "dictionaries" if member.value == "given" => {
                    "`dictionaries: given` belongs to version 1; write `source: dictionaries`"
                }
                "dictionaries" => "write `source: dictionaries` for all that are given, or `dictionary: NAME` for one",
                "plugins" => "write `source: plugins` for all that are given, or `plugin: NAME` for one",
                _ => continue,
            };
            return Err(member.problem(advice));
        }
        entry.only_has("a source", &["source", "dictionary", "plugin", "weighted"])?;
        match members.as_slice() {
            [("weighted", members)] => group(members),
            [("source", word)] => Source::word(word, &word.text("`source`")?).map(Self::One),
            [(key, name)] => Source::named(name, key, name.text(&format!("`{key}`"))?).map(Self::One),
            [] => Err(entry.problem(format!("this entry names no source; write {WAYS}"))),
            _ => Err(entry.problem("this entry names its source in two ways; start each with a `-` of its own")),
        }
    }
}

fn group(entry: &Entry<'_>) -> Result<Ask, Problem> {
    let mut members = vec![];
    for (key, member) in entry.members("a group is a map, not a list: write `weighted: {example: 60, random: 40}`")? {
        match key {
            "dictionary" | "plugin" => {
                let all = if key == "plugin" { "plugins" } else { "dictionaries" };
                let advice = format!("write `{key}: {{NAME: WEIGHT}}` for some by name, or `{all}: WEIGHT` for all");
                for (name, member) in member.members(&advice)? {
                    members.push((Source::named(&member, key, name.into())?, weight(&member)?));
                }
            }
            "dictionaries" | "plugins" if member.value.is_object() => {
                let one = if key == "plugins" { "plugin" } else { "dictionary" };
                return Err(
                    member.problem(format!("`{key}` takes one weight; write `{one}: {{NAME: WEIGHT}}` to name some"))
                );
            }
            word => members.push((Source::word(&member, word)?, weight(&member)?)),
        }
    }
    members.sort();
    match (members.len(), members.iter().map(|(_, weight)| weight).sum::<u64>()) {
        (0 | 1, _) => Err(entry.problem("a group needs at least two sources; write a single one as `source: WORD`")),
        (_, 100) => Ok(Ask::Group(members)),
        (_, sum) => Err(entry.problem(format!("this group's weights sum to {sum}; make them sum to 100"))),
    }
}

fn weight(entry: &Entry<'_>) -> Result<u64, Problem> {
    let weight = entry.whole().filter(|weight| (1..=100).contains(weight));
    weight.ok_or_else(|| entry.problem(format!("a weight is a whole number from 1 to 100, not {}", entry.value)))
}
