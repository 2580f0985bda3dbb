use restest_document::Api;

use crate::memory::{Memory, Role};

/// The operations on what one creation makes. Only those that the run may call are here.
#[derive(Clone, Default)]
pub struct Family {
    pub creation: usize,
    pub read: Option<usize>,
    pub replace: Option<usize>,
    pub patch: Option<usize>,
    pub delete: Option<usize>,
    /// Beneath the subject, with no further gap in the path.
    pub reads_beneath: Vec<usize>,
    pub writes_beneath: Vec<usize>,
    pub has_other_user: bool,
}

impl Family {
    /// `users` lists, for each kind, the allowed operations whose last gap it is.
    pub fn of(api: &Api, memory: &Memory, creation: usize, users: &[Vec<usize>]) -> Option<Self> {
        let (made_by, about) = (&api.operations[creation], &memory.resources.operations[creation]);
        if made_by.method != "POST" || about.role != Role::Create {
            return None;
        }
        let mut family = Self { creation, ..Self::default() };
        let kind =
            about.members.iter().filter(|_| !made_by.template.ends_in_gap()).max_by_key(|kind| users[**kind].len());
        for &position in kind.into_iter().flat_map(|kind| &users[*kind]) {
            let operation = &api.operations[position];
            let is_item = operation.template.ends_in_gap()
                && operation.template.trimmed().len() == made_by.template.trimmed().len() + 1;
            match (operation.method.as_str(), is_item) {
                ("GET", true) => family.read = Some(position),
                ("PUT", true) => family.replace = Some(position),
                ("PATCH", true) => family.patch = Some(position),
                ("DELETE", true) => family.delete = Some(position),
                ("GET", false) => family.reads_beneath.push(position),
                ("POST" | "PUT" | "PATCH", false)
                    if matches!(memory.resources.operations[position].role, Role::Create | Role::Update) =>
                {
                    family.writes_beneath.push(position);
                }
                _ => {}
            }
        }
        Some(family)
    }

    pub fn update(&self) -> Option<usize> {
        self.patch.or(self.replace)
    }

    /// An operation whose address is the subject's own.
    pub fn item(&self) -> Option<usize> {
        self.read.or(self.delete).or(self.update()).or(self.writes_beneath.first().copied())
    }
}
