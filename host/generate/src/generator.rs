//! The face of this crate: builds what the scheduler asks for, and hears what came of it.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use restest_document::{Api, Skipped};
use restest_model::{Model, Role, is_reference_name};
use restest_ownership::{Consent, Ownership, SharedOwnership};
use restest_plan::{Ask, Dictionary, Kind, Plan, Source, Strategy};
use restest_plugin_api::{Case, Interaction, Location, Operator, Question, Random, ValueProvider};

use restest_wire::place::Place;

use crate::build::{Abandoned, Builder, Order};
use crate::filler::Filler;
use crate::foresee::foresee;
use crate::memory::{Identity, Memory, Outlook};
use crate::mutate::{Mutator, NamedOperator};
use crate::operators::{Survey, built_in};
use crate::parts::Extent;
use crate::rng::{Lane, Stream};
use crate::shard::{Shard, suppliers};
use crate::sources::{Providers, Recipe};

/// What plugins add, each under its plugin's name.
#[derive(Default)]
pub struct Extensions {
    pub sources: Vec<(String, Box<dyn ValueProvider>)>,
    pub operators: Vec<(String, Box<dyn Operator>)>,
}

pub struct Setup<'a> {
    pub model: Arc<Model>,
    pub ownership: SharedOwnership,
    pub plan: &'a Plan,
    pub dictionaries: Vec<Dictionary>,
    pub traffic: Rc<restest_teach::traffic::Traffic>,
    pub extensions: Extensions,
    /// The names of the operators that settings switch off.
    pub switched_off: Vec<String>,
    /// Parameters that the user's headers and credentials replace, so that a change to one would never be sent.
    pub overridden: Vec<(Location, String)>,
    /// Who the run is, if requests that could lock it out are to be avoided.
    pub identity: Option<Identity>,
    pub shard: Option<Shard>,
}

impl<'a> Setup<'a> {
    /// With nothing of the user's, for building requests that won't be sent.
    pub fn bare(api: Arc<Api>, plan: &'a Plan, allowed: &[usize]) -> Self {
        let model = Arc::new(Model::new(api, allowed));
        let ownership = Ownership::new(model.clone(), Consent { disposable: true, named: vec![] }, false);
        Self {
            model,
            ownership: Rc::new(ownership.into()),
            plan,
            dictionaries: vec![],
            traffic: Rc::default(),
            extensions: Extensions::default(),
            switched_off: vec![],
            overridden: vec![],
            identity: None,
            shard: None,
        }
    }
}

pub struct Generator {
    builder: Rc<Builder>,
    recipes: Vec<Rc<Recipe>>,
    likeliest: usize,
    mutator: Mutator,
    remembers: bool,
    pub model: Arc<Model>,
    /// The allowed operations of this shard for which a request can be built and sent.
    pub testable: Vec<usize>,
    /// Other shards' operations that make what these need.
    pub suppliers: Vec<usize>,
    pub skipped: Vec<Skipped>,
    /// Those that could only change what the run didn't make.
    pub left_out: Vec<Skipped>,
}

impl Generator {
    pub fn new(setup: Setup<'_>) -> Self {
        let Setup { model, ownership, plan, extensions, .. } = setup;
        let api = &model.api;
        let memory = Rc::new(RefCell::new(Memory::new(model.clone(), ownership.clone(), setup.identity)));
        let builder = Rc::new(Builder::new(api.clone(), memory.clone(), ownership.clone()));
        let lists: Vec<Rc<Dictionary>> = setup.dictionaries.into_iter().map(Rc::new).collect();
        let providers = Providers::new(&memory, &lists, setup.traffic, extensions.sources);

        let mut operators = vec![];
        for (name, operator) in built_in(&Rc::new(Survey { builder: builder.clone() })) {
            if setup.switched_off.iter().all(|off| off != name) {
                operators.push(NamedOperator { name: name.into(), is_plugin: false, operator });
            }
        }
        for (name, operator) in extensions.operators {
            operators.push(NamedOperator { name, is_plugin: true, operator });
        }

        let (mut testable, mut skipped, mut left_out) = (vec![], vec![], vec![]);
        let any_source = providers.recipe(&any_source(), &lists);
        for operation in model.allowed() {
            let because = |reason: String| Skipped { operation: api.operations[operation].name.to_string(), reason };
            match (can_be_built(&builder, &any_source, operation), ownership.borrow().left_out(operation)) {
                (Err(Abandoned(reason)), _) => skipped.push(because(reason)),
                (Ok(()), Some(reason)) => left_out.push(because(reason.into())),
                (Ok(()), None) => testable.push(operation),
            }
        }
        let mut others = vec![];
        if let Some(shard) = setup.shard {
            let own = shard.part_of(api, &testable);
            others = suppliers(api, &model, &own, &testable);
            testable = own;
        }
        Self {
            recipes: plan.strategies.iter().map(|strategy| Rc::new(providers.recipe(strategy, &lists))).collect(),
            likeliest: plan.likeliest_strategy(),
            mutator: Mutator::new(builder.clone(), operators, setup.overridden),
            remembers: plan.has_memory(),
            suppliers: others,
            builder,
            model,
            testable,
            skipped,
            left_out,
        }
    }

    /// Narrows the run to these operations and the writes that bear on them, with whatever makes what those need.
    pub fn focus_on(&mut self, operations: &[usize]) {
        let (api, all) = (&self.model.api, self.callable());
        let chain = |operation: usize| &self.model.operations[operation].chain;
        let area = |operation: usize| api.operations[operation].name.split('/').nth(1);
        let bears_on = |other: usize, one: usize| {
            let changes_its_thing = !chain(one).is_empty() && chain(one).last() == chain(other).last();
            // Where the names of its gaps say nothing, what is made nearby may be what they take.
            let lacks_a_maker = chain(one).last().is_none_or(|kind| self.model.makers(*kind).is_empty());
            let makes_things = self.role(other) == Role::Create || !self.model.operations[other].makes.is_empty();
            let may_supply = lacks_a_maker && makes_things && area(one) == area(other);
            other == one || (!api.operations[other].is_safe() && (changes_its_thing || may_supply))
        };
        let focus: Vec<usize> =
            all.iter().copied().filter(|other| operations.iter().any(|one| bears_on(*other, *one))).collect();
        self.testable = focus;
        self.suppliers = suppliers(api, &self.model, &self.testable, &all);
    }

    /// Every operation that the run may call.
    pub fn callable(&self) -> Vec<usize> {
        [&self.testable[..], &self.suppliers].concat()
    }

    pub fn ownership(&self) -> &SharedOwnership {
        &self.builder.ownership
    }

    /// With a strategy's sources, or else with the likeliest strategy's.
    pub fn filler(&self, strategy: Option<usize>) -> Filler {
        Filler { builder: self.builder.clone(), recipe: self.recipes[strategy.unwrap_or(self.likeliest)].clone() }
    }

    /// More names that the run's users go by.
    pub fn protect(&mut self, names: Vec<String>) {
        self.builder.memory.borrow_mut().guard.add_names(names);
    }

    pub fn role(&self, operation: usize) -> Role {
        self.model.operations[operation].role
    }

    /// How many other things must exist first: those in its path, and any that its body must refer to.
    pub fn depth(&self, operation: usize) -> usize {
        let about = &self.model.operations[operation];
        let body = self.builder.shapes.body(operation, 0);
        let mut members = body.iter().flat_map(|body| body.shapes.first()).flat_map(|shape| &shape.members);
        let refers = members.any(|member| member.required && is_reference_name(&member.name));
        about.chain.len() - usize::from(about.names_its_subject) + usize::from(refers)
    }

    pub fn outlook(&self, operation: usize) -> Outlook {
        self.builder.memory.borrow().outlook(operation)
    }

    /// How many times every change to the operation has been tried; `None` while there is nothing to change.
    pub fn mutation_rounds(&self, operation: usize) -> Option<u32> {
        self.mutator.has_base(operation).then(|| self.mutator.rounds(operation))
    }

    /// The share of the changes to accepted requests that have been tried. `None` if the plan makes none.
    pub fn mutation_progress(&self) -> Option<f64> {
        let memory = self.builder.memory.borrow();
        let reached = self.testable.iter().filter(|operation| memory.experience.is_reached(**operation));
        // With no base left, as when its things are all deleted, an operation has no more changes to try.
        let shares: Vec<f64> =
            reached.map(|one| if self.mutator.has_base(*one) { self.mutator.progress(*one) } else { 1.0 }).collect();
        let mutates = self.recipes.iter().any(|recipe| recipe.kind == Kind::Mutation);
        (mutates && !shares.is_empty()).then(|| shares.iter().sum::<f64>() / shares.len() as f64)
    }

    /// How many things an operation's refusals have taught.
    pub fn lessons(&self, operation: usize) -> u64 {
        self.builder.memory.borrow().lessons.news(operation)
    }

    /// Learns how to build requests from one that was sent elsewhere or earlier. Its things aren't taken to exist.
    pub fn learn_from(&mut self, interaction: &Interaction) {
        if let Some(operation) = self.model.api.position(&interaction.case.operation) {
            self.builder.memory.borrow_mut().learn_from(operation, interaction);
        }
    }

    /// Puts the questions that the run is likely to ask, those about required places first, so that a source in
    /// another process can have answers ready.
    pub fn foresee(&self, mut ask: impl FnMut(&Question<'_>)) {
        for required in [true, false] {
            for &operation in &self.testable {
                foresee(&self.builder.shapes, operation, required, &mut ask);
            }
        }
    }

    /// An operation's likeliest request, for the opening lap.
    pub fn likeliest(&self, operation: usize, random: &mut dyn Random) -> Result<Case, Abandoned> {
        let recipe = &self.recipes[self.likeliest];
        self.builder.build(Order { operation, recipe, extent: Extent::Likeliest, path: &[] }, random)
    }

    pub fn next(&mut self, strategy: usize, operation: usize, random: &mut dyn Random) -> Result<Case, Abandoned> {
        let recipe = self.recipes[strategy].clone();
        if recipe.kind == Kind::Mutation
            && let Some(mutant) = self.mutator.next(operation, &recipe, random)
        {
            return Ok(mutant);
        }
        self.ordinary(operation, &recipe, random)
    }

    /// A request from another run, about things that this one knows.
    pub fn lookalike(&self, saved: &Case, random: &mut dyn Random) -> Option<Case> {
        const DRAFTS: usize = 6;
        let (api, recipe) = (&self.model.api, &self.recipes[self.likeliest]);
        let operation = api.position(&saved.operation)?;
        let order = || Order { operation, recipe, extent: Extent::Generous, path: &[] };
        let seen_values = |draft: &Case| {
            let was_seen = |name: &String| saved.origins.get(name).is_some_and(|origin| origin.interaction.is_some());
            draft.origins.iter().filter(|(name, origin)| origin.interaction.is_some() && was_seen(name)).count()
        };
        let draft = (0..DRAFTS).filter_map(|_| self.builder.build(order(), random).ok()).max_by_key(seen_values)?;
        let mut case = saved.clone();
        case.series = None;
        case.bindings.clear();
        case.after.clear();
        let changed = case.change.as_mut().map(|change| {
            change.of = None;
            change.place.clone()
        });
        for (name, origin) in draft.origins.iter().filter(|(name, _)| Some(*name) != changed.as_ref()) {
            let names_a_thing = saved.origins.get(name).is_some_and(|origin| {
                let is_a_new_name = &*origin.source == "random" && saved.parameter(Location::Path, name).is_some();
                origin.interaction.is_some() || is_a_new_name
            });
            if names_a_thing
                && let Ok(place) = Place::parse(api, &api.operations[operation], name)
                && let Some(value) = place.get(&draft).filter(|_| place.get(saved).is_some())
            {
                place.set(&mut case, value.clone());
                case.origins.insert(name.clone(), origin.clone());
            }
        }
        Some(case)
    }

    /// A request of a strategy, built with no API to talk to. A mutant's base is a request that was never sent.
    pub fn sample(&mut self, strategy: usize, operation: usize, random: &mut dyn Random) -> Result<Case, Abandoned> {
        let recipe = self.recipes[strategy].clone();
        let case = self.ordinary(operation, &recipe, random)?;
        if recipe.kind != Kind::Mutation {
            return Ok(case);
        }
        let mut base = Interaction::default();
        base.case = case.clone();
        self.mutator.add_base(operation, Arc::new(base));
        let mut mutant = self.mutator.next(operation, &recipe, random).unwrap_or(case);
        if let Some(change) = &mut mutant.change {
            change.of = None;
        }
        Ok(mutant)
    }

    fn ordinary(&self, operation: usize, recipe: &Recipe, random: &mut dyn Random) -> Result<Case, Abandoned> {
        // An operation that refuses all it gets may need what the document calls optional, or be upset by it.
        let is_stuck = recipe.adapt && self.builder.memory.borrow().experience.fruitless_tries(operation) > 0;
        let extent =
            if is_stuck { [Extent::Least, Extent::Usual, Extent::Generous][random.below(3)] } else { Extent::Usual };
        self.builder.build(Order { operation, recipe, extent, path: &[] }, random)
    }

    pub fn hear(&mut self, operation: usize, interaction: &Arc<Interaction>) {
        self.builder.ownership.borrow_mut().hear(operation, interaction);
        if self.remembers {
            self.builder.memory.borrow_mut().hear(operation, interaction);
            self.mutator.hear(operation, interaction);
        }
    }
}

/// A strategy of every source that needs no API, to tell an impossible operation from an unlucky one.
fn any_source() -> Strategy {
    let sources = [Source::Lists, Source::Enum, Source::Random, Source::Example, Source::Default, Source::Traffic]
        .map(Ask::One)
        .into();
    Strategy { name: String::new(), kind: Kind::Nominal, share: 1, adapt: false, sources }
}

fn can_be_built(builder: &Builder, recipe: &Recipe, operation: usize) -> Result<(), Abandoned> {
    const TRIES: u64 = 4;
    let attempt = |number| {
        let order = Order { operation, recipe, extent: Extent::Least, path: &[] };
        let case = builder.draft(order, &mut Stream::new(0, Lane::Probe, number))?;
        restest_wire::encode(&builder.api, &Default::default(), &case).map(drop).map_err(|why| Abandoned(why.0.into()))
    };
    (1..TRIES).fold(attempt(0), |outcome, number| outcome.or_else(|_| attempt(number)))
}
