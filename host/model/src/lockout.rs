//! Which operations could take away the access of the run's own user.

use restest_document::{Operation, Piece};
use restest_text::{key, words};

const PEOPLE: [&str; 9] = ["user", "account", "member", "person", "profile", "customer", "client", "identity", "admin"];
/// Segments that stand for the caller.
pub const SELF: [&str; 6] = ["me", "self", "current", "whoami", "userinfo", "myself"];
/// Words of a path that takes away a person's access.
const LOCKING: [&str; 14] = [
    "password",
    "passwd",
    "rename",
    "disable",
    "deactivate",
    "suspend",
    "lock",
    "ban",
    "revoke",
    "logout",
    "signout",
    "logoff",
    "delete",
    "rotate",
];
/// What a DELETE beneath a person must not remove wholesale.
const ACCESS: [&str; 6] = ["session", "token", "key", "apikey", "credential", "role"];
/// Members of a person that logging in depends on.
pub const VITAL: [&str; 9] =
    ["username", "login", "email", "active", "enabled", "disabled", "locked", "role", "blocked"];
/// Members of the caller's own record that say who it is.
pub const NAMING: [&str; 7] = ["id", "userid", "sub", "login", "username", "email", "uuid"];

#[derive(Default)]
pub struct Risk {
    /// The path is the caller's own, as `/users/me` is.
    pub is_self: bool,
    /// It ends the caller's session, even if it is a GET.
    pub signs_out: bool,
    /// The position of the last gap, if it names a person.
    pub person: Option<usize>,
    /// Success locks that person out, whatever is sent.
    pub locks: bool,
    /// The path is the person itself, so its body may change how they log in.
    pub edits: bool,
}

pub fn risk(operation: &Operation) -> Risk {
    let segments = operation.template.trimmed();
    let text =
        |segment: &Vec<Piece>| if let [Piece::Text(text)] = &segment[..] { Some(text.to_lowercase()) } else { None };
    let is_one_of = |list: &[&str], text: &str| words(text).iter().any(|word| list.contains(&word.as_str()));
    // There is a current cart or job too.
    let is_about_people =
        segments.iter().filter_map(text).any(|text| is_one_of(&PEOPLE, &text) || key(&text) == "session");
    let stands_for_caller = |text: String| {
        (is_one_of(&SELF, &text) && (is_about_people || text != "current"))
            || ["user", "account", "profile"].contains(&&*text)
    };
    let last_gap = segments.iter().rposition(|segment| text(segment).is_none());
    let anchor = last_gap.or_else(|| segments.iter().rposition(|segment| text(segment).is_some_and(stands_for_caller)));
    let tail: Vec<String> = segments[anchor.map_or(0, |at| at + 1)..].iter().filter_map(text).collect();
    let says = |list: &[&str]| tail.last().is_some_and(|text| is_one_of(list, text) || list.contains(&&*key(text)));

    let holder = last_gap.and_then(|at| text(segments.get(at.checked_sub(1)?)?));
    let names_person = holder.is_some_and(|holder| is_one_of(&PEOPLE, &holder) && key(&holder) != "member")
        || operation.template.gaps().last().is_some_and(|gap| last_gap == Some(0) && is_one_of(&PEOPLE, gap));
    let is_deletion = operation.method == "DELETE";
    let is_itself = anchor.is_some() && tail.is_empty();
    let signs_out = says(&["logout", "signout", "logoff"]) || (is_deletion && says(&["session"]));
    let changes_password = says(&["password", "passwd"])
        && (says(&["change", "update", "set"]) || tail.last().is_some_and(|last| last == "password"));
    Risk {
        signs_out: signs_out && last_gap.is_none(),
        is_self: last_gap.is_none() && (anchor.is_some() || signs_out || changes_password),
        person: names_person.then(|| operation.template.gaps().count() - 1),
        locks: (says(&LOCKING) && (tail.len() == 1 || anchor.is_none()))
            || (is_deletion && (is_itself || says(&ACCESS))),
        // A POST to `/user` makes another.
        edits: is_itself && (last_gap.is_some() || operation.method != "POST"),
    }
}
