//! Remembers accepted cases, and makes mutants of them: one change each, every untried one before any repeat.

use std::hash::BuildHasher;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashSet;
use restest_document::Operation;
use restest_plugin_api::{
    Action, Case, Change, Edit, Intent, Interaction, Location, Operator, Origin, Parameter, Purpose, Random, Value,
};
use restest_wire::place::{Place, Root, after};
use restest_wire::reread::broken_keyword;

use crate::build::{Builder, Order};
use crate::freshen::{freshen, is_conflict};
use crate::parts::Extent;
use crate::sources::Recipe;

const MOST_BASES: usize = 3;
/// Some of a large operation's changes wait for a later, fresher base.
const MOST_QUEUED: usize = 48;
const MOST_TRIED: usize = 20_000;
const MOST_BASE_BYTES: usize = 64 << 10;

pub struct NamedOperator {
    pub name: String,
    /// A plugin's `refusal-expected` is believed, since it may know rules that the document lacks.
    pub is_plugin: bool,
    pub operator: Box<dyn Operator>,
}

struct Queued {
    base: Arc<Interaction>,
    operator: usize,
    edit: Edit,
    key: u64,
}

#[derive(Default)]
struct State {
    /// The latest last.
    bases: Vec<Arc<Interaction>>,
    queue: Vec<Queued>,
    tried: HashSet<u64>,
    /// Changes to credentials, which are made once.
    spent: HashSet<u64>,
    /// Operators that have yet to answer about a base.
    waiting: Vec<(usize, Arc<Interaction>)>,
    rounds: u32,
    must_be_unique: bool,
}

pub struct Mutator {
    builder: Rc<Builder>,
    operators: Vec<NamedOperator>,
    states: Vec<State>,
    overridden: Vec<(Location, String)>,
}

impl Mutator {
    pub fn new(builder: Rc<Builder>, operators: Vec<NamedOperator>, overridden: Vec<(Location, String)>) -> Self {
        Self {
            states: builder.api.operations.iter().map(|_| State::default()).collect(),
            builder,
            operators,
            overridden,
        }
    }

    pub fn has_base(&self, operation: usize) -> bool {
        !self.states[operation].bases.is_empty()
    }

    /// How many times every change to the operation has been tried.
    pub fn rounds(&self, operation: usize) -> u32 {
        self.states[operation].rounds
    }

    pub fn hear(&mut self, operation: usize, interaction: &Arc<Interaction>) {
        let (state, case) = (&mut self.states[operation], &interaction.case);
        if interaction.purpose != Purpose::Test || case.series.is_some() {
            return;
        }
        state.must_be_unique |=
            !interaction.accepted() && !self.builder.api.operations[operation].is_safe() && is_conflict(interaction);
        let in_path = |place: &str| {
            Root::of(&self.builder.api.operations[operation], place).is_some_and(|r| r.location == Location::Path)
        };
        match &case.change {
            None if interaction.accepted() && case.intent != Intent::Pushing => {
                let is_heavy = interaction.response.as_ref().is_some_and(|response| response.body.len() > 512);
                self.add_base(
                    operation,
                    if is_heavy { interaction.without_response().into() } else { interaction.clone() },
                );
            }
            // The base's subject has gone, so the change is yet to be tried.
            Some(change) if matches!(interaction.status(), Some(404 | 410)) && !in_path(&change.place) => {
                let had = state.bases.len();
                state.bases.retain(|base| Some(base.id) != change.of);
                state.queue.retain(|queued| Some(queued.base.id) != change.of);
                if had > state.bases.len()
                    && case.method() != "DELETE"
                    && state.rounds == 0
                    && interaction.id.is_multiple_of(2)
                {
                    state.tried.remove(&key(&change.operator, &change.place, &change.description));
                }
            }
            _ => {}
        }
    }

    pub fn add_base(&mut self, operation: usize, base: Arc<Interaction>) {
        let bases = &mut self.states[operation].bases;
        if base.request.body.as_ref().is_none_or(|body| body.len() <= MOST_BASE_BYTES) {
            bases.drain(..bases.len().saturating_sub(MOST_BASES - 1));
            bases.push(base);
        }
    }

    pub fn next(&mut self, operation: usize, recipe: &Recipe, random: &mut dyn Random) -> Option<Case> {
        self.drop_stale_bases(operation);
        for (operator, base) in std::mem::take(&mut self.states[operation].waiting) {
            self.propose(operation, operator, &base, random);
        }
        for refills_left in (0..3).rev() {
            while let Some(queued) = self.states[operation].queue.pop() {
                let state = &mut self.states[operation];
                let seen = if matches!(queued.edit.action, Action::Credentials(_)) {
                    &mut state.spent
                } else {
                    &mut state.tried
                };
                if seen.insert(queued.key)
                    && let Some(case) = self.mutant(operation, queued, recipe, random)
                {
                    return Some(case);
                }
            }
            if refills_left > 0 {
                self.refill(operation, random)?;
            }
        }
        None
    }

    /// A mutant of a request about something deleted would only be told that it is gone.
    fn drop_stale_bases(&mut self, operation: usize) {
        let (memory, state) = (self.builder.memory.borrow(), &mut self.states[operation]);
        let is_stale =
            |base: &Interaction| base.case.method() != "DELETE" && memory.has_lost_its_subject(operation, base);
        state.bases.retain(|base| !is_stale(base));
        if state.queue.last().is_some_and(|queued| is_stale(&queued.base)) {
            state.queue.clear();
        }
    }

    fn refill(&mut self, operation: usize, random: &mut dyn Random) -> Option<()> {
        let base = random.pick(&self.states[operation].bases)?.clone();
        (0..self.operators.len()).for_each(|operator| self.propose(operation, operator, &base, random));
        let state = &mut self.states[operation];
        // Awkward values are drawn afresh each time, so they alone don't keep a round open.
        let is_open = |queued: &Queued| self.operators[queued.operator].name != "awkwardValue";
        if !state.queue.iter().any(is_open) || state.tried.len() > MOST_TRIED {
            state.rounds += 1;
            state.tried.clear();
        }
        random.shuffle(&mut state.queue);
        state.queue.sort_by_key(|queued| {
            self.operators[queued.operator].is_plugin || matches!(queued.edit.action, Action::Credentials(_))
        });
        let most = if state.rounds == 0 { MOST_QUEUED } else { 8 * MOST_QUEUED };
        state.queue.drain(..state.queue.len().saturating_sub(most));
        Some(())
    }

    fn propose(&mut self, operation: usize, operator: usize, base: &Arc<Interaction>, random: &mut dyn Random) {
        let (state, named) = (&mut self.states[operation], &mut self.operators[operator]);
        if state.waiting.iter().any(|(waiting, _)| *waiting == operator) {
            return;
        }
        let Some(edits) = named.operator.mutate(&base.case, random) else {
            return state.waiting.push((operator, base.clone()));
        };
        for (position, edit) in edits.into_iter().enumerate() {
            // A plugin may give several changes one description.
            let key = key(&named.name, &edit.place, &edit.description).wrapping_add(if named.is_plugin {
                position as u64
            } else {
                0
            });
            let lacks_credentials =
                matches!(edit.action, Action::Credentials(_)) && base.request.credentials.is_empty();
            if !state.tried.contains(&key) && !state.spent.contains(&key) && !lacks_credentials {
                state.queue.push(Queued { base: base.clone(), operator, edit, key });
            }
        }
    }

    fn mutant(&self, operation: usize, queued: Queued, recipe: &Recipe, random: &mut dyn Random) -> Option<Case> {
        let (named, declared) = (&self.operators[queued.operator], &self.builder.api.operations[operation]);
        let is_overridden = |root: Root| {
            let is_cookie = |name: &str| root.location == Location::Cookie && name == "cookie";
            self.overridden.iter().any(|(location, name)| {
                is_cookie(name) || (*location == root.location && name.eq_ignore_ascii_case(&root.name))
            })
        };
        let content_type = || Root { location: Location::Header, name: "content-type".into() };
        let changed = if let Action::Label(_) = queued.edit.action {
            Some(content_type())
        } else {
            Root::of(declared, &queued.edit.place)
        };
        let changes_the_path = changed.as_ref().is_some_and(|root| root.location == Location::Path);
        if changed.is_some_and(is_overridden) {
            return None;
        }
        let mut case = apply(&self.builder, declared, &queued.base, named, queued.edit)?;
        case.strategy = recipe.name.clone();
        // The base deleted its subject, so the mutant needs one that is still there.
        if declared.method == "DELETE" && !changes_the_path {
            let order = Order { operation, recipe, extent: Extent::Likeliest, path: &[] };
            let live = self.builder.build(order, random).unwrap_or_default();
            for parameter in live.parameters.into_iter().filter(|p| p.location == Location::Path) {
                if let Some(origin) = live.origins.get(&parameter.name).filter(|origin| origin.interaction.is_some()) {
                    case.origins.insert(parameter.name.clone(), origin.clone());
                    case.change.as_mut()?.freshened.push(parameter.name.clone());
                    Root { location: Location::Path, name: parameter.name }.set(&mut case, "", parameter.value);
                }
            }
        }
        if self.states[operation].must_be_unique {
            let kept = case.change.as_ref().map(|change| change.place.clone()).filter(|place| place != "body");
            let freshened = freshen(&self.builder.shapes, declared, &mut case, kept.as_deref(), random);
            case.change.as_mut()?.freshened.extend(freshened.into_iter().map(|(place, ..)| place));
        }
        let sendable = restest_wire::path_of(&self.builder.api, declared, &case).is_ok();
        (sendable && self.builder.memory.borrow().objection(operation, &case, false).is_none()).then_some(case)
    }
}

fn key(operator: &str, place: &str, description: &str) -> u64 {
    foldhash::quality::FixedState::default().hash_one((operator, place, description))
}

/// The base with one edit made, if the edit's intent is true of the bytes that would be sent.
pub fn apply(
    builder: &Builder,
    operation: &Operation,
    base: &Interaction,
    named: &NamedOperator,
    edit: Edit,
) -> Option<Case> {
    let api = &builder.api;
    let mut case = base.case.clone();
    let mut change = Change::default();
    (change.operator, change.of, change.harmless) = (named.name.clone(), Some(base.id), edit.harmless);
    (change.place, change.description, change.inside, case.intent) =
        (edit.place, edit.description, edit.inside, edit.intent);
    match edit.action {
        Action::Credentials(credentials) => case.credentials = credentials,
        Action::Label(label) => (case.body.as_mut()?.labelled, change.keyword) = (Some(label), Some("content".into())),
        Action::Raw(text) => {
            let body = case.body.as_mut()?;
            // Where `{}` would do, no body at all says the same.
            let media = operation.media(&body.media_type)?;
            change.harmless |= text.is_empty() && api.schemas.accepts(media.schema, &Value::Object(Default::default()));
            change.keyword = Some(if text.is_empty() { "required" } else { "syntax" }.into());
            body.raw = Some(text);
        }
        action => {
            let root = Root::of(operation, &change.place)?;
            change.pointer = edit
                .pointer
                .or_else(|| Place::parse(api, operation, &change.place).ok().map(|place| place.pointer()))?;
            change_value(&mut case, &root, &change, action, named)?;
            let broken = broken_keyword(api, operation, &case, &root);
            let was_valid = || broken_keyword(api, operation, &base.case, &root).is_none();
            match (case.intent, broken) {
                (Intent::RefusalExpected, _) if named.is_plugin => {}
                (Intent::RefusalExpected, Some(_)) if was_valid() => {}
                (Intent::RefusalExpected, _) => return None,
                (Intent::Acceptable, Some(_)) if named.is_plugin => case.intent = Intent::Unknown,
                (_, Some(_)) if !named.is_plugin && named.name != "awkwardValue" => return None,
                _ => {}
            }
            change.keyword = broken.filter(|_| case.intent == Intent::RefusalExpected).map(Into::into);
        }
    }
    case.change = Some(change);
    Some(case)
}

fn change_value(case: &mut Case, root: &Root, change: &Change, action: Action, named: &NamedOperator) -> Option<()> {
    case.origins.retain(|place, _| after(place, &change.place).is_none());
    match action {
        Action::Set(value) => {
            let is_same = root.get(case).and_then(|whole| whole.pointer(&change.pointer)) == Some(&value);
            (!is_same && restest_wire::sendable(root.location, &value) && root.set(case, &change.pointer, value))
                .then_some(())?;
            let source =
                if named.name == "awkwardValue" { "awkward".into() } else { format!("operator:{}", named.name) };
            case.origins.insert(change.place.clone(), Origin::new(source, None));
        }
        Action::Remove => _ = root.remove(case, &change.pointer)?,
        Action::Move(location) => {
            let value = root.remove(case, "").filter(|value| restest_wire::sendable(location, value))?;
            case.parameter(location, &root.name).is_none().then_some(())?;
            case.parameters.push(Parameter::new(location, &root.name, value));
        }
        _ => return None,
    }
    Some(())
}
