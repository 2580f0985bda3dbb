//! The face of this crate: builds what the scheduler asks for, and listens to what came of it.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use restest_document::{Api, Skipped};
use restest_plugin_api::{
    Case, Event, Interaction, Listener, Location, Operator, Purpose, Question, Random, ValueProvider,
};

use crate::build::{Abandoned, Builder, Order};
use crate::foresee::foresee;
use crate::leftovers::Leftovers;
use crate::memory::{Identity, Memory, Outlook, Role};
use crate::mutate::{Mutator, NamedOperator};
use crate::operators::{Survey, built_in};
use crate::parts::Extent;
use crate::plan::{Ask, Kind, Plan, Source, Strategy};
use crate::rerun::{Inquiry, Rerun, Verdict};
use crate::script::{Port, Script};
use crate::series::{Family, SERIES, Session, round};
use crate::shape::Shapes;
use crate::shard::{Shard, suppliers};
use crate::sources::{Providers, Recipe};
use crate::{Dictionary, Lane, Stream};

/// Series ids from here up belong to reruns, a block to each.
const FIRST_RERUN_SERIES: u64 = 1 << 40;
const SERIES_PER_RERUN: u64 = 64;

/// What plugins add, each under its plugin's name.
#[derive(Default)]
pub struct Extensions {
    pub sources: Vec<(String, Box<dyn ValueProvider>)>,
    pub operators: Vec<(String, Box<dyn Operator>)>,
    pub listeners: Vec<Box<dyn Listener>>,
}

pub struct Setup<'a> {
    pub api: Arc<Api>,
    pub plan: &'a Plan,
    pub seed: u64,
    pub dictionaries: Vec<Dictionary>,
    pub extensions: Extensions,
    /// The positions of the operations that the run may call.
    pub allowed: Vec<usize>,
    /// The names of the operators and series that settings switch off.
    pub switched_off: Vec<String>,
    /// Parameters that the user's headers and credentials replace, so that a change to one would never be sent.
    pub overridden: Vec<(Location, String)>,
    /// Who the run is, if requests that could lock it out are to be avoided.
    pub identity: Option<Identity>,
    pub has_other_user: bool,
    pub shard: Option<Shard>,
}

impl<'a> Setup<'a> {
    /// With nothing of the user's.
    pub fn bare(api: Arc<Api>, plan: &'a Plan, seed: u64, allowed: Vec<usize>) -> Self {
        let (dictionaries, extensions, switched_off, overridden, identity, has_other_user, shard) = Default::default();
        Self {
            api,
            plan,
            seed,
            dictionaries,
            extensions,
            allowed,
            switched_off,
            overridden,
            identity,
            has_other_user,
            shard,
        }
    }
}

pub enum Next {
    Case(Box<Case>),
    Series(Script),
}

pub struct Generator {
    builder: Rc<Builder>,
    recipes: Vec<Rc<Recipe>>,
    likeliest: usize,
    mutator: Mutator,
    listeners: Vec<Box<dyn Listener>>,
    remembers: bool,
    seed: u64,
    /// For each creation, its family and its round of series, the next one first.
    families: Vec<Option<(Family, Vec<usize>)>>,
    series_opened: u64,
    reruns: u64,
    leftovers: Option<Leftovers>,
    /// The allowed operations of this shard for which a request can be built.
    pub testable: Vec<usize>,
    /// Other shards' operations that make what these need.
    pub suppliers: Vec<usize>,
    pub skipped: Vec<Skipped>,
}

impl Generator {
    pub fn new(setup: Setup<'_>) -> Self {
        let Setup {
            api,
            plan,
            seed,
            dictionaries,
            extensions,
            allowed,
            switched_off,
            overridden,
            identity,
            has_other_user,
            shard,
        } = setup;
        let is_on = |name: &str| switched_off.iter().all(|off| off != name);
        let memory = Rc::new(RefCell::new(Memory::new(api.clone(), identity)));
        let builder = Rc::new(Builder { shapes: Shapes::new(api.clone()), api: api.clone(), memory: memory.clone() });
        let lists: Vec<Rc<Dictionary>> = dictionaries.into_iter().map(Rc::new).collect();
        let providers = Providers::new(&memory, &lists, extensions.sources);

        let survey = Rc::new(Survey { builder: builder.clone() });
        let own =
            built_in(&survey).filter(|(name, _)| is_on(name)).map(|(name, operator)| (name.into(), operator, false));
        let operators = own.chain(extensions.operators.into_iter().map(|(name, operator)| (name, operator, true)));
        let operators =
            operators.map(|(name, operator, is_plugin)| NamedOperator { name, is_plugin, operator }).collect();

        let (mut testable, skipped) = sort_out(&builder, &providers.recipe(&any_source(), &lists), &allowed);
        let whole = shard.map(|shard| {
            let own = shard.part_of(&api, &testable);
            std::mem::replace(&mut testable, own)
        });
        let suppliers = whole.map_or_else(Vec::new, |whole| suppliers(&api, &memory.borrow(), &testable, &whole));
        let mut users = vec![vec![]; memory.borrow().resources.kinds.len()];
        for &operation in &testable {
            memory.borrow().resources.operations[operation]
                .chain
                .last()
                .into_iter()
                .for_each(|kind| users[*kind].push(operation));
        }
        let mut families = vec![None; api.operations.len()];
        for &operation in &testable {
            families[operation] = Family::of(&api, &memory.borrow(), operation, &users).and_then(|family| {
                let family = Family { has_other_user, ..family };
                let applying = round(|series| is_on(series.name) && (series.applies)(&family));
                (!applying.is_empty()).then_some((family, applying))
            });
        }
        Self {
            recipes: plan.strategies.iter().map(|strategy| Rc::new(providers.recipe(strategy, &lists))).collect(),
            likeliest: plan.likeliest_strategy(),
            mutator: Mutator::new(builder.clone(), operators, overridden),
            listeners: extensions.listeners,
            remembers: plan.has_memory(),
            series_opened: 0,
            reruns: 0,
            leftovers: None,
            suppliers,
            builder,
            seed,
            families,
            testable,
            skipped,
        }
    }

    /// Every operation that the run may call.
    pub fn callable(&self) -> Vec<usize> {
        [&self.testable[..], &self.suppliers].concat()
    }

    /// More names that the run's users go by.
    pub fn protect(&mut self, names: Vec<String>) {
        self.builder.memory.borrow_mut().guard.add_names(names);
    }

    /// From now on, keeps track of what is created, to be deleted with these operations.
    pub fn track_leftovers(&mut self, deleters: &[usize]) {
        self.leftovers = Some(Leftovers::new(self.builder.clone(), deleters));
    }

    /// How many created things can still be deleted, and how many there is no way to delete.
    pub fn leftovers(&self) -> Option<(u64, u64)> {
        self.leftovers.as_ref().map(|leftovers| (leftovers.count() as u64, leftovers.beyond_reach))
    }

    /// The requests that delete what is left, in stages that must not overlap.
    pub fn cleanup(&mut self) -> Vec<impl Iterator<Item = Case> + use<>> {
        let Some(leftovers) = &mut self.leftovers else { return vec![] };
        leftovers.consult_memory();
        leftovers.deletions(self.recipes[self.likeliest].clone())
    }

    pub fn role(&self, operation: usize) -> Role {
        self.builder.memory.borrow().resources.operations[operation].role
    }

    /// How many other things must exist first: those in its path, and any that its body must refer to.
    pub fn depth(&self, operation: usize) -> usize {
        let about = &self.builder.memory.borrow().resources.operations[operation];
        let body = self.builder.shapes.body(operation, 0);
        let members = body.iter().flat_map(|body| body.shapes.first()).flat_map(|shape| &shape.members);
        let refers = members
            .filter(|member| member.required)
            .any(|member| matches!(&crate::words::words(&member.name)[..], [_, .., id] if id == "id"));
        about.chain.len() - usize::from(about.names_its_subject) + usize::from(refers)
    }

    pub fn outlook(&self, operation: usize) -> Outlook {
        self.builder.memory.borrow().outlook(operation)
    }

    /// How many times every change to the operation has been tried; `None` while there is nothing to change.
    pub fn mutation_rounds(&self, operation: usize) -> Option<u32> {
        self.mutator.has_base(operation).then(|| self.mutator.rounds(operation))
    }

    /// How many series are in a round of those that the operation opens.
    pub fn series_count(&self, operation: usize) -> usize {
        self.families[operation].as_ref().map_or(0, |(_, applying)| applying.len())
    }

    /// For a creation that opens series, the operations on its subject that they call.
    pub fn series_subjects(&self, creation: usize) -> Vec<usize> {
        let family = self.families[creation].iter().map(|(family, _)| family);
        family.flat_map(|family| [family.read, family.replace, family.patch, family.delete]).flatten().collect()
    }

    /// Puts the questions that the run is likely to ask, those about required places first, so that a source in
    /// another process can have answers ready.
    pub fn foresee(&self, mut ask: impl FnMut(&Question<'_>)) {
        for required in [true, false] {
            self.testable.iter().for_each(|operation| foresee(&self.builder.shapes, *operation, required, &mut ask));
        }
    }

    /// An operation's likeliest request, for the opening lap.
    pub fn likeliest(&self, operation: usize, random: &mut dyn Random) -> Result<Case, Abandoned> {
        self.builder.build(
            Order { operation, recipe: &self.recipes[self.likeliest], extent: Extent::Likeliest, path: &[] },
            random,
        )
    }

    pub fn next(&mut self, strategy: usize, operation: usize, random: &mut dyn Random) -> Result<Next, Abandoned> {
        let recipe = self.recipes[strategy].clone();
        let special = match recipe.kind {
            Kind::Mutation => self.mutator.next(operation, &recipe, random).map(|case| Next::Case(case.into())),
            Kind::Sequences => self.open_series(operation, recipe.clone()).map(Next::Series),
            Kind::Nominal | Kind::Fuzzing => None,
        };
        special.map_or_else(|| self.ordinary(operation, &recipe, random).map(|case| Next::Case(case.into())), Ok)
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
        mutant.change.iter_mut().for_each(|change| change.of = None);
        Ok(mutant)
    }

    fn ordinary(&self, operation: usize, recipe: &Recipe, random: &mut dyn Random) -> Result<Case, Abandoned> {
        // An operation that refuses all it gets may need what the document calls optional, or be upset by it.
        let is_stuck = recipe.adapt && self.builder.memory.borrow().experience.fruitless_tries(operation) > 0;
        let extent =
            if is_stuck { [Extent::Least, Extent::Usual, Extent::Generous][random.below(3)] } else { Extent::Usual };
        self.builder.build(Order { operation, recipe, extent, path: &[] }, random)
    }

    fn open_series(&mut self, operation: usize, recipe: Rc<Recipe>) -> Option<Script> {
        let (family, applying) = self.families[operation].as_mut()?;
        let (series, family, builder) = (&SERIES[applying[0]], family.clone(), self.builder.clone());
        applying.rotate_left(1);
        self.series_opened += 1;
        let (id, stream) = (self.series_opened, Stream::new(self.seed, Lane::Series, self.series_opened));
        Some(Script::new(move |port| async move {
            Session::run(series, id, builder, recipe, family, stream, port).await;
        }))
    }

    fn rerun(&mut self, inquiry: Inquiry) -> impl FnOnce(Port) -> Rerun + use<> {
        self.reruns += 1;
        let (builder, stream) = (self.builder.clone(), Stream::new(self.seed, Lane::Rerun, self.reruns));
        let next_series = FIRST_RERUN_SERIES + self.reruns * SERIES_PER_RERUN;
        move |port| Rerun { builder, port, stream, inquiry, next_series, repeated: Default::default(), location: None }
    }

    /// Confirms a finding and, if it holds, shrinks it.
    pub fn investigate(&mut self, inquiry: Inquiry) -> Script {
        let rerun = self.rerun(inquiry);
        Script::new(|port| rerun(port).confirm_and_shrink())
    }

    /// Sends a finding's steps once, and says what came of it.
    pub fn replay(&mut self, inquiry: Inquiry, tell: impl FnOnce(Verdict) + 'static) -> Script {
        let rerun = self.rerun(inquiry);
        Script::new(|port| async { tell(rerun(port).once(Purpose::Confirm).await.0) })
    }
}

impl Listener for Generator {
    fn hear(&mut self, event: &Event) {
        self.listeners.iter_mut().for_each(|listener| listener.hear(event));
        let Event::Interaction(interaction) = event else { return };
        let Some(operation) = self.builder.api.position(&interaction.case.operation) else { return };
        self.leftovers.iter_mut().for_each(|leftovers| leftovers.hear(operation, interaction));
        if self.remembers {
            self.builder.memory.borrow_mut().hear(event);
            self.mutator.hear(operation, interaction);
        }
    }
}

/// A strategy of every source that needs no API, to tell an impossible operation from an unlucky one.
fn any_source() -> Strategy {
    let sources = [Source::Lists, Source::Enum, Source::Random, Source::Example, Source::Default].map(Ask::One).into();
    Strategy { name: String::new(), kind: Kind::Nominal, share: 1, adapt: false, sources }
}

fn sort_out(builder: &Builder, recipe: &Recipe, allowed: &[usize]) -> (Vec<usize>, Vec<Skipped>) {
    const TRIES: u64 = 4;
    let (mut testable, mut skipped) = (vec![], vec![]);
    for &operation in allowed {
        let attempt = |number| {
            let order = Order { operation, recipe, extent: Extent::Least, path: &[] };
            let case = builder.build(order, &mut Stream::new(0, Lane::Probe, number))?;
            restest_wire::encode(&builder.api, &Default::default(), &case)
                .map(drop)
                .map_err(|why| Abandoned(why.0.into()))
        };
        match (1..TRIES).fold(attempt(0), |outcome, number| outcome.or_else(|_| attempt(number))) {
            Ok(()) => testable.push(operation),
            Err(Abandoned(reason)) => {
                skipped.push(Skipped { operation: builder.api.operations[operation].name.to_string(), reason })
            }
        }
    }
    (testable, skipped)
}
