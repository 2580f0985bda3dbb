//! The operations on what one creation makes.

use crate::kinds::Role;
use crate::model::Model;

/// Only operations that the run may call are here.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Family {
    pub creation: usize,
    /// Of the thing made, if any path names one.
    pub kind: Option<usize>,
    pub read: Option<usize>,
    pub replace: Option<usize>,
    pub patch: Option<usize>,
    pub delete: Option<usize>,
    /// Beneath the subject, with no further gap in the path.
    pub reads_beneath: Vec<usize>,
    pub writes_beneath: Vec<usize>,
}

impl Family {
    pub fn update(&self) -> Option<usize> {
        self.patch.or(self.replace)
    }
}

impl Model {
    /// `None` unless the operation is a POST that may create.
    pub fn family(&self, creation: usize) -> Option<Family> {
        self.family_with(creation, None)
    }

    /// The same, but its things may be at another path, as `/tasks/{id}` is for `POST /projects/{id}/tasks`. Only
    /// their nouns agree then, so a 404 there proves nothing.
    pub fn wide_family(&self, creation: usize) -> Option<Family> {
        let mut kinds =
            self.made_by(creation).map(|(kind, _)| kind).filter(|kind| !self.operations[creation].chain.contains(kind));
        self.family_with(creation, kinds.find(|kind| self.item(*kind, "GET").is_some()))
    }

    fn family_with(&self, creation: usize, elsewhere: Option<usize>) -> Option<Family> {
        let made_by = &self.api.operations[creation];
        let about = &self.operations[creation];
        if made_by.method != "POST" || about.role != Role::Create {
            return None;
        }
        let mut family = Family { creation, ..Family::default() };
        if !made_by.template.ends_in_gap() {
            family.kind = about.members.iter().copied().max_by_key(|kind| self.users(*kind).len()).or(elsewhere);
        }
        for &position in family.kind.map_or(&[][..], |kind| self.users(kind)) {
            let operation = &self.api.operations[position];
            let is_item = operation.template.ends_in_gap()
                && (about.members.is_empty()
                    || operation.template.trimmed().len() == made_by.template.trimmed().len() + 1);
            let writes = matches!(self.operations[position].role, Role::Create | Role::Update);
            match (operation.method.as_str(), is_item) {
                ("GET", true) => family.read = Some(position),
                ("PUT", true) => family.replace = Some(position),
                ("PATCH", true) => family.patch = Some(position),
                ("DELETE", true) => family.delete = Some(position),
                ("GET", false) => family.reads_beneath.push(position),
                ("POST" | "PUT" | "PATCH", false) if writes => family.writes_beneath.push(position),
                _ => {}
            }
        }
        Some(family)
    }
}
