//! The sources of values, and how a strategy's list of them is asked.

mod awkward;
mod dictionary;
mod learned;
mod observed;
mod random;
mod stated;
mod traffic;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use restest_plugin_api::{Question, Random, Suggestion, ValueProvider};

pub use awkward::awkward_value;

use crate::memory::SharedMemory;
use restest_plan::Dictionary;
use restest_plan::{Ask, Kind, Source, Strategy};
use restest_teach::traffic::Traffic;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    /// The document or the user said so.
    Stated,
    /// The API has taken it, whatever the document says.
    Recorded,
    /// Valid by construction, or meant not to be.
    Invented,
    /// It may not fit this place, so it is validated.
    Borrowed,
}

pub struct Provider {
    /// What origins call it.
    pub name: Arc<str>,
    pub source: Source,
    pub trust: Trust,
    provider: RefCell<Box<dyn ValueProvider>>,
}

impl Provider {
    pub fn ask(&self, question: &Question<'_>, random: &mut dyn Random) -> Option<Suggestion> {
        self.provider.borrow_mut().suggest(question, random)
    }
}

/// Every source that a run has.
pub struct Providers {
    all: Vec<Rc<Provider>>,
    awkward: Rc<Provider>,
}

/// A strategy's sources, bound to providers.
pub struct Recipe {
    pub name: Arc<str>,
    pub kind: Kind,
    pub adapt: bool,
    /// Each a group; a single source is a group of one.
    pub groups: Vec<Vec<Choice>>,
    /// Asked before the groups.
    pub awkward: Option<Rc<Provider>>,
    /// The dictionaries that it names.
    pub lists: Vec<Rc<Dictionary>>,
    pub learns: bool,
}

/// One member of a group. `dictionaries` and `plugins` stand for several providers, asked in order.
pub struct Choice {
    pub providers: Vec<Rc<Provider>>,
    pub weight: f64,
    pub lap_rank: u8,
}

impl Providers {
    pub fn new(
        memory: &SharedMemory,
        lists: &[Rc<Dictionary>],
        traffic: Rc<Traffic>,
        plugins: Vec<(String, Box<dyn ValueProvider>)>,
    ) -> Self {
        let mut all: Vec<(Source, Trust, Box<dyn ValueProvider>)> = vec![
            (Source::Enum, Trust::Stated, Box::new(stated::Enumerated)),
            (Source::Example, Trust::Stated, Box::new(stated::Example)),
            (Source::Default, Trust::Stated, Box::new(stated::DefaultValue)),
            (Source::Observed, Trust::Borrowed, Box::new(observed::Observed(memory.clone()))),
            (Source::Learned, Trust::Borrowed, Box::new(learned::Learned(memory.clone()))),
            (Source::Random, Trust::Invented, Box::new(random::Invented)),
        ];
        if !traffic.requests.is_empty() {
            memory.borrow_mut().linked.watch(&traffic);
            all.push((Source::Traffic, Trust::Recorded, Box::new(traffic::Recordings(traffic, memory.clone()))));
        }
        for list in lists {
            all.push((Source::List(list.name.clone()), Trust::Stated, Box::new(dictionary::Listed(list.clone()))));
        }
        all.extend(plugins.into_iter().map(|(name, provider)| (Source::Plugin(name), Trust::Borrowed, provider)));
        let provider = |name: &str, (source, trust, provider)| {
            Rc::new(Provider { name: name.into(), source, trust, provider: RefCell::new(provider) })
        };
        Self {
            all: all.into_iter().map(|entry| provider(&entry.0.to_string(), entry)).collect(),
            awkward: provider("awkward", (Source::Random, Trust::Invented, Box::new(awkward::Awkward))),
        }
    }

    pub fn recipe(&self, strategy: &Strategy, lists: &[Rc<Dictionary>]) -> Recipe {
        let choice = |source: &Source, weight: u64| {
            let providers: Vec<_> =
                self.all.iter().filter(|provider| covers(source, &provider.source)).cloned().collect();
            (!providers.is_empty()).then(|| Choice { providers, weight: weight as f64, lap_rank: source.lap_rank() })
        };
        let group = |ask: &Ask| match ask {
            Ask::One(source) => Vec::from_iter(choice(source, 1)),
            Ask::Group(members) => members.iter().filter_map(|(source, weight)| choice(source, *weight)).collect(),
        };
        let names = |wanted: &Source| strategy.named().any(|named| covers(named, wanted));
        Recipe {
            name: strategy.name.as_str().into(),
            kind: strategy.kind,
            adapt: strategy.adapt,
            groups: strategy.sources.iter().map(group).collect(),
            awkward: (strategy.kind == Kind::Fuzzing).then(|| self.awkward.clone()),
            lists: lists.iter().filter(|list| names(&Source::List(list.name.clone()))).cloned().collect(),
            learns: names(&Source::Learned),
        }
    }
}

fn covers(named: &Source, provided: &Source) -> bool {
    named == provided
        || matches!((named, provided), (Source::Lists, Source::List(_)) | (Source::Plugins, Source::Plugin(_)))
}
