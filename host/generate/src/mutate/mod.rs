//! Remembers accepted cases, and makes mutants of them: one change each, every untried one before any repeat.

mod apply;

use std::hash::BuildHasher;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashSet;
use restest_document::SchemeKind;
use restest_plugin_api::{Action, Case, Edit, Intent, Interaction, Location, Purpose, Random};
use restest_wire::place::{Place, Root};

pub use apply::{NamedOperator, apply};

use crate::build::Repair;
use crate::build::{Builder, Order};
use crate::freshen::freshen;
use crate::parts::Extent;
use crate::sources::Recipe;
use restest_model::is_conflict;

const MOST_BASES: usize = 3;
/// Some of a large operation's changes wait for a later, fresher base.
const MOST_QUEUED: usize = 48;
const MOST_BREAKING: usize = 48;
const MOST_TRIED: usize = 20_000;
const MOST_BASE_BYTES: usize = 64 << 10;

struct Queued {
    base: Arc<Interaction>,
    operator: usize,
    edit: Edit,
    key: u64,
    is_borrowed: bool,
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
    /// How many changes there were, tried or not, when they were last listed.
    known: usize,
    must_be_unique: bool,
    /// How many of the changes that broke other operations it has been offered.
    borrowed: usize,
}

pub struct Mutator {
    builder: Rc<Builder>,
    operators: Vec<NamedOperator>,
    states: Vec<State>,
    /// Changes that got a 5xx, with their operator. Operations share code, so each of the others gets them first.
    breaking: Vec<(usize, Edit)>,
    overridden: Vec<(Location, String)>,
}

impl Mutator {
    pub fn new(builder: Rc<Builder>, operators: Vec<NamedOperator>, overridden: Vec<(Location, String)>) -> Self {
        Self {
            states: builder.api.operations.iter().map(|_| State::default()).collect(),
            breaking: vec![],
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

    /// The share of the operation's changes that have been tried.
    pub fn progress(&self, operation: usize) -> f64 {
        let state = &self.states[operation];
        if state.rounds > 0 { 1.0 } else { (state.tried.len() as f64 / state.known.max(1) as f64).min(1.0) }
    }

    pub fn hear(&mut self, operation: usize, interaction: &Arc<Interaction>) {
        if matches!(interaction.status(), Some(500 | 502)) && interaction.purpose == Purpose::Test {
            self.note_breaking(operation, &interaction.case);
        }
        let (state, case) = (&mut self.states[operation], &interaction.case);
        let is_a_workflows = case.series.as_ref().is_some_and(|mark| mark.kind == restest_model::WORKFLOW);
        if is_a_workflows && interaction.purpose == Purpose::Test && interaction.accepted() && case.change.is_none() {
            // Its bindings and `after` stay, so that the steps before it set a mutant up when that is confirmed.
            let mut base = interaction.without_response();
            base.case.series = None;
            return self.add_base(operation, base.into());
        }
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

    fn note_breaking(&mut self, operation: usize, case: &Case) -> Option<()> {
        let change =
            case.change.as_ref().filter(|_| self.breaking.len() < MOST_BREAKING && self.has_base(operation))?;
        let operator = self.operators.iter().position(|named| named.name == change.operator && !named.is_plugin)?;
        let root = Root::of(&self.builder.api.operations[operation], &change.place)
            .filter(|root| root.location != Location::Path)?;
        let action = match (change.keyword.as_deref(), case.body.as_ref()) {
            (Some("content"), Some(body)) => Action::Label(body.labelled.clone()?),
            (_, Some(body)) if body.raw.is_some() => return None,
            _ => Action::Set(root.get(case)?.pointer(&change.pointer)?.clone()),
        };
        // Elsewhere the same value may be valid, or the same label true.
        let edit = Edit::new(&change.place, action, Intent::Unknown, &change.description);
        let alike = self.breaking.iter().filter(|(_, known)| known.place == edit.place);
        if alike.clone().count() < 6 && alike.clone().all(|(_, known)| known.action != edit.action) {
            self.breaking.push((operator, edit));
        }
        Some(())
    }

    /// The next change that broke another operation and has a place in this one.
    fn borrowed(&mut self, operation: usize, recipe: &Recipe, random: &mut dyn Random) -> Option<Case> {
        let base = self.states[operation].bases.last()?.clone();
        while let Some((operator, edit)) = self.breaking.get(self.states[operation].borrowed).cloned() {
            self.states[operation].borrowed += 1;
            let has_place =
                Place::parse(&self.builder.api, &self.builder.api.operations[operation], &edit.place).is_ok();
            let queued = Queued { base: base.clone(), operator, edit, key: 0, is_borrowed: true };
            if let Some(case) = has_place.then(|| self.mutant(operation, queued, recipe, random)).flatten() {
                return Some(case);
            }
        }
        None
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
        if let Some(case) = self.borrowed(operation, recipe, random) {
            return Some(case);
        }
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
        state.known = state.tried.len() + state.queue.len();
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
        // A client certificate goes with every request, and may be all that the operation asks for.
        let api = &self.builder.api;
        let is_keyless =
            |name: &String| api.security_schemes.iter().any(|s| s.name == *name && s.kind == SchemeKind::Other);
        let takes_a_certificate =
            || api.operations[operation].security.iter().any(|names| names.iter().all(is_keyless));
        for (position, edit) in edits.into_iter().enumerate() {
            // A plugin may give several changes one description.
            let key = key(&named.name, &edit.place, &edit.description).wrapping_add(if named.is_plugin {
                position as u64
            } else {
                0
            });
            let lacks_credentials = matches!(edit.action, Action::Credentials(_))
                && (base.request.credentials.is_empty() || takes_a_certificate());
            if !state.tried.contains(&key) && !state.spent.contains(&key) && !lacks_credentials {
                state.queue.push(Queued { base: base.clone(), operator, edit, key, is_borrowed: false });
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
        let may_be_invalid = queued.is_borrowed || named.name == "awkwardValue";
        let mut case = apply(&self.builder, declared, &queued.base, named, queued.edit, may_be_invalid)?;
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
        let kept =
            Vec::from_iter(case.change.as_ref().map(|change| change.place.clone()).filter(|place| place != "body"));
        if self.states[operation].must_be_unique {
            let freshened = freshen(&self.builder.shapes, declared, &mut case, &kept, random);
            case.change.as_mut()?.freshened.extend(freshened);
        }
        self.builder.make_safe(operation, &mut case, Repair { kept: &kept, only_names: false }, random).ok()?;
        let sendable = restest_wire::path_of(&self.builder.api, declared, &case).is_ok();
        (sendable && self.builder.memory.borrow().objection(operation, &case, false).is_none()).then_some(case)
    }
}

fn key(operator: &str, place: &str, description: &str) -> u64 {
    foldhash::quality::FixedState::default().hash_one((operator, place, description))
}
