//! Which findings one fix would cure. Joining what is separate hides a bug, so they join only on evidence.

use restest_document::Api;
use restest_model::messages::{common_words, is_bare_crash, masked, message_of};
use restest_model::needs::{SUBJECT, is_in_the_request, is_met, predicate, trigger_words, words_for};
use restest_model::telling::{frame_in, gist, without_formula};
use restest_plugin_api::{Interaction, Need, Quality};
use restest_text::{key, shortened};
use restest_wire::place::name_of;

use crate::kinds::{
    HTTP_SEMANTICS, INVALID_ACCEPTED, LENIENT_INPUT, REPLY_OFF_SCHEMA, STACK_TRACE_LEAKED, UNDECLARED_CONTENT_TYPE,
    UNDECLARED_STATUS, VALID_REFUSED, is_a_server_error,
};

const MOST_TITLE_CHARACTERS: usize = 160;

/// What is known of one finding.
#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    pub kind: &'a str,
    pub operation: &'a str,
    pub signature: &'a str,
    pub message: &'a str,
    pub needs: Option<&'a [Need]>,
    /// The step that shows it.
    pub last: Option<&'a Interaction>,
}

/// What a finding says of its cause.
#[derive(Clone, Debug, PartialEq)]
pub struct Lead {
    /// Findings of one run join if they have this and their kind in common.
    pub key: String,
    /// The same, less what changes with any edit to the code. It is what one run has in common with the next.
    pub lasting: String,
    /// For a cause that has only this finding, and for one that has others.
    pub title: String,
    pub shared_title: String,
}

impl Lead {
    fn new(key: String, title: &str) -> Self {
        let title = shortened(title, MOST_TITLE_CHARACTERS);
        Self { lasting: key.clone(), key, shared_title: title.clone(), title }
    }

    fn shared_as(self, shared_title: String) -> Self {
        Self { shared_title: shortened(&shared_title, MOST_TITLE_CHARACTERS), ..self }
    }
}

/// A trigger that lies in a layer beneath any one member, such as the database driver or the body parser, in words.
fn wherever_it_is(need: &Need) -> Option<String> {
    match need.quality {
        Quality::Nul => Some(format!("any text {}", predicate(need))),
        Quality::Past32Bits | Quality::Past64Bits => Some(format!("a number {}", predicate(need))),
        Quality::Null if need.place.ends_with("[]") => Some("a list holds null".into()),
        Quality::Labelled => {
            let parameters = need.example.as_ref().and_then(|label| label.as_str()?.split_once(';'));
            Some(
                parameters
                    .map_or_else(|| words_for(need), |(_, all)| format!("`body` is labelled with {}", all.trim())),
            )
        }
        Quality::Malformed | Quality::Caller => Some(words_for(need)),
        _ => None,
    }
}

impl Evidence<'_> {
    pub fn lead(&self) -> Lead {
        let own = || Lead::new(format!("{} {}", self.operation, self.signature), self.message);
        let Some(last) = self.last else { return own() };
        let status = last.status().unwrap_or_default();
        let is = |kind: &restest_model::FaultKind| self.kind == kind.name;
        match &last.case.change {
            _ if is_a_server_error(self.kind) => self.of_a_crash(last, status),
            // The decoder lets it through, before any one member's code.
            Some(change) if is(&INVALID_ACCEPTED) && change.place.ends_with("[]") && change.description == "null" => {
                Lead::new("null in a list".into(), self.message).shared_as("null is accepted in a list".into())
            }
            Some(change) if is(&INVALID_ACCEPTED) || is(&VALID_REFUSED) => {
                let name = name_of(&change.place);
                let broken = self.signature.strip_prefix(&change.place).unwrap_or(self.signature);
                let what = if is(&VALID_REFUSED) { "refused" } else { "accepted" };
                let is_in_body = change.place.starts_with("body");
                Lead::new(format!("{is_in_body} {}{broken}", key(name)), self.message)
                    .shared_as(format!("`{name}` is {what} when it is {}", change.description))
            }
            Some(change) if is(&LENIENT_INPUT) => Lead::new(change.description.clone(), self.message)
                .shared_as(format!("a value is accepted when it is {}", change.description)),
            // The signature is a schema's place in the document.
            _ if is(&REPLY_OFF_SCHEMA) && self.signature.contains('/') => {
                Lead::new(self.signature.into(), self.message)
            }
            _ if is(&UNDECLARED_STATUS) && status >= 400 => {
                Lead::new(format!("{status} {}", masked(&message_of(last), &last.case)), self.message)
            }
            _ if is(&UNDECLARED_CONTENT_TYPE) => Lead::new(format!("{status} {}", self.signature), self.message),
            _ if is(&STACK_TRACE_LEAKED) || is(&HTTP_SEMANTICS) => Lead::new(self.signature.into(), self.message),
            _ => own(),
        }
    }

    fn of_a_crash(&self, last: &Interaction, status: u16) -> Lead {
        let message = message_of(last);
        let words = common_words(gist(&message), &last.case).join(" ");
        let needs = self.needs.unwrap_or_default();
        let trigger = trigger_words(needs);
        let is_bare = is_bare_crash(last);
        let title = match (is_bare, needs.is_empty()) {
            (true, false) => format!("{status} when {trigger}"),
            (_, true) if message.is_empty() => format!("{status} with no message"),
            _ => format!("{status}: {}", without_formula(&message)),
        };
        let text = last.response.as_ref().map(|reply| reply.body.lossy_text()).unwrap_or_default();
        if let Some(frame) = frame_in(&text) {
            let at = format!("{status} {} {}", frame.file, frame.function);
            let lead = Lead::new(format!("{at} {}", frame.line), &format!("{title} ({}:{})", frame.file, frame.line));
            let shared = format!("{status} at {}:{}: {}", frame.file, frame.line, gist(&message));
            return Lead { lasting: format!("{at} {words} {trigger}"), ..lead.shared_as(shared) };
        } else if !is_bare {
            return Lead::new(format!("{status} {words}"), &title).shared_as(format!("{status}: {}", gist(&message)));
        }
        let is_about_a_thing = |need: &Need| matches!(need.quality, Quality::NamesNothing | Quality::Repeated);
        if !is_in_the_request(needs) || needs.iter().any(is_about_a_thing) {
            // Each collection has a handler and a table of its own.
            let collection = self.operation.split_once(' ').map_or("", |(_, path)| path).trim_end_matches('/');
            let collection = collection
                .rsplit_once("/{")
                .filter(|(_, gap)| !gap.contains('/'))
                .map_or(collection, |(start, _)| start);
            let scope = if is_in_the_request(needs) { collection } else { self.operation };
            return Lead::new(format!("{status} {words} {scope} {trigger}"), &title);
        }
        // The members that hold an odd value say nothing more about it.
        let odd: Vec<&Need> = needs.iter().filter(|need| need.quality != Quality::Given).collect();
        let general = match odd[..] {
            [only] => wherever_it_is(only),
            _ => None,
        };
        let by_name = |need: &Need| Need::new(name_of(&need.place), need.quality, need.example.clone());
        let shared = general.unwrap_or_else(|| trigger_words(&Vec::from_iter(needs.iter().map(by_name))));
        Lead::new(format!("{status} {words} {shared}"), &title).shared_as(format!("{status} when {shared}"))
    }
}

/// Whether a finding is one that an earlier run had at the same operation, though their leads differ. Shrinking may
/// stop at another point, and may not find what a crash depends on at all.
pub fn may_be_the_same(api: &Api, earlier: Evidence<'_>, now: Evidence<'_>) -> bool {
    let (Some(before), Some(last)) = (earlier.last, now.last) else { return false };
    if earlier.operation != now.operation {
        return false;
    }
    let is_accepted_input = |kind: &str| kind == INVALID_ACCEPTED.name || kind == LENIENT_INPUT.name;
    if is_accepted_input(earlier.kind) && is_accepted_input(now.kind) {
        // Whether a value is ignored may show in one run and not in another; a harmless spelling is another change.
        let changes = before.case.change.as_ref().zip(last.case.change.as_ref());
        return earlier.signature == now.signature && changes.is_some_and(|(a, b)| a.description == b.description);
    }
    let words = |crash: &Interaction| (crash.status(), masked(&message_of(crash), &crash.case));
    let (Some(needs), Some(operation)) = (now.needs, api.operation(now.operation)) else { return false };
    if earlier.kind != now.kind || words(before) != words(last) {
        return false;
    }
    let can_be_seen = |need: &Need| !matches!(need.quality, Quality::Repeated | Quality::NamesNothing);
    let explains = |needs: &[Need], crash: &Interaction| {
        is_in_the_request(needs) && needs.iter().all(|need| can_be_seen(need) && is_met(need, operation, &crash.case))
    };
    match earlier.needs {
        // With no trigger on record, it is the same unless the request has one that the old example lacks.
        None if is_in_the_request(needs) && needs.iter().all(can_be_seen) => explains(needs, before),
        None => before.case.change.is_none(),
        Some(old) if is_in_the_request(old) || is_in_the_request(needs) => {
            explains(old, last) || explains(needs, before)
        }
        Some(old) => {
            let is_shared = |need: &Need| {
                old.iter().any(|other| {
                    other.operation == need.operation && (need.place != SUBJECT || other.quality == need.quality)
                })
            };
            old.is_empty() || needs.is_empty() || needs.iter().any(is_shared)
        }
    }
}
