//! The model of one API, and which of its operations make which things.

use std::sync::Arc;

use foldhash::HashSet;
use restest_document::schema::Types;
use restest_document::{Api, Operation, Param};

use crate::access::Policy;
use crate::effects::{Effect, declares, effect_of, is_said_to_create};
use crate::identifiers::is_id_name;
use crate::kinds::{About, Kind, Survey};

/// An operation that makes things of some kind.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Maker {
    pub operation: usize,
    /// Its path leads to the thing's. Otherwise only their nouns agree, and they may be about different tables.
    pub is_direct: bool,
}

pub struct Model {
    pub api: Arc<Api>,
    pub kinds: Vec<Kind>,
    pub operations: Vec<About>,
    pub effects: Vec<Effect>,
    pub access: Policy,
    pub workflows: Vec<restest_teach::workflow::Workflow>,
    /// The nouns of things that have a parent, whose numbers may start again under each.
    pub nested: HashSet<String>,
    nouns: HashSet<String>,
    allowed: Vec<bool>,
    /// For each kind, the allowed operations whose last gap it is.
    users: Vec<Vec<usize>>,
    makers: Vec<Vec<Maker>>,
}

impl Model {
    /// Only the `allowed` operations count as ways to make, read or delete a thing.
    pub fn new(api: Arc<Api>, allowed: &[usize]) -> Self {
        let Survey { kinds, operations, nouns, nested } = Survey::new(&api);
        let effects = api.operations.iter().zip(&operations).map(|(one, about)| effect_of(&api, one, about)).collect();
        let mut model = Self {
            access: Policy::default(),
            workflows: vec![],
            allowed: vec![false; operations.len()],
            users: vec![vec![]; kinds.len()],
            makers: vec![vec![]; kinds.len()],
            api,
            kinds,
            operations,
            effects,
            nested,
            nouns,
        };
        for &operation in allowed {
            model.allowed[operation] = true;
            if let Some(&kind) = model.operations[operation].chain.last() {
                model.users[kind].push(operation);
            }
        }
        model.find_makers(allowed);
        model
    }

    fn find_makers(&mut self, allowed: &[usize]) {
        let creations: Vec<usize> =
            allowed.iter().copied().filter(|one| matches!(self.effects[*one], Effect::Creates { .. })).collect();
        for &operation in &creations {
            for &kind in &self.operations[operation].members {
                self.makers[kind].push(Maker { operation, is_direct: true });
            }
        }
        for &operation in &creations {
            for kind in self.operations[operation].makes.clone() {
                let is_orphan = self.makers[kind].iter().all(|maker| !maker.is_direct);
                let maker = Maker { operation, is_direct: false };
                if is_orphan && !self.kinds[kind].is_namespace && !self.makers[kind].contains(&maker) {
                    self.makers[kind].push(maker);
                }
            }
        }
        for &operation in allowed {
            if let Some(&kind) = self.operations[operation].chain.last()
                && self.may_put_new(operation)
            {
                self.makers[kind].push(Maker { operation, is_direct: true });
            }
        }
    }

    /// Whether a write to an address that is free can be expected to make something there.
    pub fn may_put_new(&self, operation: usize) -> bool {
        let Some(&kind) = self.operations[operation].chain.last() else { return false };
        let gap = self.gap(kind);
        let is_text = self.api.schemas[gap.schema].types.has(Types::STRING);
        let is_listed = self.api.schemas.find(gap.schema, |schema| schema.choices.as_ref()).is_some();
        let is_a_name = is_text && !is_id_name(&gap.name);
        // Only a read can show that a number is free.
        let can_be_free = !is_listed && (is_text || self.item(kind, "GET").is_some());
        self.effects[operation] == Effect::Puts
            && can_be_free
            && (is_a_name || is_said_to_create(&self.api.operations[operation]))
    }

    pub fn knows(&self, noun: &str) -> bool {
        self.nouns.contains(noun)
    }

    pub fn allows(&self, operation: usize) -> bool {
        self.allowed[operation]
    }

    pub fn allowed(&self) -> impl Iterator<Item = usize> {
        (0..self.allowed.len()).filter(|operation| self.allowed[*operation])
    }

    pub fn gap(&self, kind: usize) -> &Param {
        let (operation, position) = self.kinds[kind].gap;
        &self.api.operations[operation].parameters[position]
    }

    /// The kinds of a path to this one, the outermost first.
    pub fn chain(&self, kind: usize) -> &[usize] {
        let (operation, position) = self.kinds[kind].gap;
        &self.operations[operation].chain[..=position]
    }

    /// The allowed operations whose last gap is of this kind.
    pub fn users(&self, kind: usize) -> &[usize] {
        &self.users[kind]
    }

    /// The allowed operation with this method at a thing's own address.
    pub fn item(&self, kind: usize, method: &str) -> Option<usize> {
        let is_it = |operation: &Operation| operation.method == method && operation.template.ends_in_gap();
        self.users[kind].iter().copied().find(|position| is_it(&self.api.operations[*position]))
    }

    /// The likeliest first.
    pub fn makers(&self, kind: usize) -> &[Maker] {
        &self.makers[kind]
    }

    /// The kinds that an operation is a maker of.
    pub fn made_by(&self, operation: usize) -> impl Iterator<Item = (usize, Maker)> {
        let about = &self.operations[operation];
        let mut kinds: Vec<usize> =
            about.members.iter().chain(about.chain.last()).chain(&about.makes).copied().collect();
        let mut seen = HashSet::default();
        kinds.retain(|kind| seen.insert(*kind));
        let maker = move |kind: usize| self.makers[kind].iter().find(|maker| maker.operation == operation).copied();
        kinds.into_iter().filter_map(move |kind| Some((kind, maker(kind)?)))
    }

    /// The allowed operations that make what a reference to `noun` may name. Where things of that name stand at the
    /// top, those beneath other things are of another table: an order's items are not the catalogue's.
    pub fn makers_of_noun(&self, noun: &str) -> Vec<usize> {
        let is_about = |operation: &usize| self.operations[*operation].nouns.iter().any(|own| own == noun);
        let makes = |operation: &usize| match self.effects[*operation] {
            Effect::Creates { .. } => true,
            _ => self.may_put_new(*operation),
        };
        let is_at_the_top = |operation: &usize| {
            self.operations[*operation].chain.len()
                == usize::from(self.api.operations[*operation].template.ends_in_gap())
        };
        let is_listed_at_the_top = |operation: usize| {
            self.api.operations[operation].is_safe()
                && self.operations[operation].chain.is_empty()
                && is_about(&operation)
        };
        let makers: Vec<usize> = self.allowed().filter(is_about).filter(makes).collect();
        let top: Vec<usize> = makers.iter().copied().filter(is_at_the_top).collect();
        let has_another_table = !top.is_empty() || (0..self.operations.len()).any(is_listed_at_the_top);
        if has_another_table { top } else { makers }
    }

    /// The allowed operations that make what a read lists.
    pub fn makers_of_rows(&self, list: usize) -> Vec<usize> {
        let about = &self.operations[list];
        if self.effects[list] != Effect::Reads || self.api.operations[list].template.ends_in_gap() {
            return vec![];
        }
        let of_members = about.members.iter().flat_map(|kind| &self.makers[*kind]).map(|maker| maker.operation);
        let of_nouns = about.nouns.iter().flat_map(|noun| self.makers_of_noun(noun));
        let template = &self.api.operations[list].template;
        let beside = self.allowed().filter(|other| {
            self.effects[*other].makes() && self.api.operations[*other].template.trimmed() == template.trimmed()
        });
        beside.chain(of_members).chain(of_nouns).collect()
    }

    /// Whether the document says that a creation never touches what is there: it makes a new thing or refuses.
    pub fn promises_new(&self, operation: usize) -> bool {
        let declared = &self.api.operations[operation];
        self.effects[operation] == Effect::Creates { may_overwrite: false }
            && (declares(declared, 201) || declares(declared, 409))
    }

    /// Whether a POST beneath a thing is known to add another, and not to change the first.
    pub fn is_clear_creation(&self, operation: usize) -> bool {
        declares(&self.api.operations[operation], 201) || !self.operations[operation].members.is_empty()
    }
}
