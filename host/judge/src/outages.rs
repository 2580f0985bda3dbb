//! Notices when the server ends or freezes, and which requests may have done it.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashSet;
use restest_model::{Inquiry, Silence, Standing, finding_id};
use restest_plugin_api::{Expectation, FailureKind, Intent, Interaction};

use crate::fault::{Fault, trigger};
use crate::history::{History, abridged};
use crate::kinds::SERVER_STOPPED;

const MOST_IN_FLIGHT: usize = 64;
/// A process may answer a request and then end on work that it left running.
const MOST_ANSWERED: usize = 4;
const SECONDS_TO_END: f64 = 0.25;
/// Something in front of a dead server may accept connections and drop them.
const LOSSES_TO_BELIEVE: usize = 24;
const MOST_KEPT_REPLY_BYTES: usize = 4 << 10;

#[derive(Default)]
pub struct Outages {
    answered: VecDeque<Arc<Interaction>>,
    has_answered: HashSet<Arc<str>>,
    /// Those that no later request has been answered after.
    lost: Vec<Arc<Interaction>>,
    silence: Silence,
    /// When the server was found to be gone.
    down_at: Option<f64>,
    /// The present outage is that of a trial, and so has been filed.
    is_filed: bool,
    /// A suspect that has been sent alone, while it is not yet known whether the server bore it.
    on_trial: Option<Arc<Interaction>>,
    /// Each with the number of its suspects that have been cleared, and whether the server came back.
    found: Vec<(Fault, usize, bool)>,
}

/// What one interaction showed.
#[derive(Default)]
pub struct News {
    /// The server is back, so its suspects can be tried.
    pub inquiry: Option<Inquiry>,
    /// This operation has been shown to end it.
    pub fatal: Option<Arc<str>>,
    /// These were lost in an outage, and so say nothing of their own.
    pub excused: Vec<u64>,
}

impl Outages {
    pub fn hear(&mut self, interaction: &Arc<Interaction>, history: &History) -> News {
        let mut news = News::default();
        self.silence.hear(interaction);
        match interaction.failure_kind {
            None => self.hear_reply(interaction, history, &mut news),
            Some(FailureKind::Lost) if self.lost.len() < MOST_IN_FLIGHT => self.lost.push(interaction.clone()),
            _ => {}
        }
        let is_suspect =
            |trial: &restest_plugin_api::Trial| self.found.iter().any(|(fault, ..)| fault.id == trial.finding);
        let was_sent = !matches!(interaction.failure_kind, Some(FailureKind::Unreachable | FailureKind::Unsent));
        if was_sent && interaction.trial.as_ref().is_some_and(is_suspect) {
            self.on_trial = Some(interaction.clone());
        }
        let is_widespread = || self.lost.iter().any(|lost| lost.case.operation != self.lost[0].case.operation);
        let is_gone = interaction.failure_kind == Some(FailureKind::Unreachable)
            || (self.lost.len() >= LOSSES_TO_BELIEVE && is_widespread());
        if is_gone && self.down_at.is_none() && !self.answered.is_empty() {
            self.down_at = Some(interaction.done_at);
            if let Some(trial) = self.on_trial.take() {
                news.fatal = Some(trial.case.operation.clone());
                self.convict(&trial, history);
            }
        }
        news
    }

    fn hear_reply(&mut self, reply: &Arc<Interaction>, history: &History, news: &mut News) {
        if self.down_at.is_some_and(|down_at| reply.sent_at > down_at) {
            news.excused = self.lost.iter().map(|lost| lost.id).collect();
            news.inquiry = self.file(history, true);
            self.answered.clear();
        }
        if self.down_at.is_none() {
            // A reply that was already on its way doesn't show that the server survived them.
            self.lost.retain(|lost| lost.done_at >= reply.sent_at);
        }
        if let Some(trial) = self.on_trial.take_if(|trial| reply.sent_at > trial.done_at + SECONDS_TO_END) {
            let id = trial.trial.as_ref().map(|trial| &trial.finding);
            for (_, cleared, _) in self.found.iter_mut().filter(|(fault, ..)| Some(&fault.id) == id) {
                *cleared += 1;
            }
        }
        if !self.has_answered.contains(&reply.case.operation) {
            self.has_answered.insert(reply.case.operation.clone());
        }
        self.answered.truncate(MOST_ANSWERED - 1);
        self.answered.push_front(reply.clone());
    }

    /// Of the `unanswered`, those sent by `first_loss`; and those answered just before. The likeliest first.
    fn suspects(&self, unanswered: &[Arc<Interaction>], first_loss: f64) -> Vec<Arc<Interaction>> {
        let mut in_flight: Vec<_> = unanswered.iter().filter(|lost| lost.sent_at <= first_loss).collect();
        // A server with one thread dies on the first that it hasn't answered.
        in_flight.sort_by(|a, b| a.sent_at.total_cmp(&b.sent_at));
        let answered = self.answered.iter().filter(|reply| reply.done_at > first_loss - SECONDS_TO_END);
        let by_place = in_flight.into_iter().enumerate().map(|(at, lost)| (if at == 0 { 4 } else { 2 }, lost));
        let by_place = by_place.chain(answered.enumerate().map(|(at, reply)| (if at == 0 { 3 } else { 1 }, reply)));
        let score = |(points, suspect): (u32, &Arc<Interaction>)| {
            let case = &suspect.case;
            let is_unusual = case.change.is_some() || case.intent == Intent::Pushing;
            let was_refused = matches!(suspect.status(), Some(400..=499));
            let signs = [
                is_unusual,
                !self.has_answered.contains(&case.operation),
                case.method() != "GET",
                suspect.status() == Some(202),
            ];
            let points = points + 2 * signs.into_iter().map(u32::from).sum::<u32>();
            (if was_refused { 0 } else { points }, suspect.clone())
        };
        let mut scored: Vec<_> = by_place.map(score).collect();
        scored.sort_by_key(|(points, _)| std::cmp::Reverse(*points));
        scored.into_iter().map(|(_, suspect)| suspect).collect()
    }

    fn fault(suspects: Vec<Vec<Arc<Interaction>>>, message: String) -> Option<Fault> {
        let kept = |steps: Vec<Arc<Interaction>>| {
            steps.iter().map(|step| abridged(step, MOST_KEPT_REPLY_BYTES).into()).collect()
        };
        let suspects: Vec<Vec<Arc<Interaction>>> = suspects.into_iter().map(kept).collect();
        let steps = suspects.first()?.clone();
        let last = steps.last()?.clone();
        Some(Fault {
            id: finding_id(SERVER_STOPPED.name, &last.case.operation, ""),
            kind: SERVER_STOPPED.name.into(),
            code: SERVER_STOPPED.code,
            operation: last.case.operation.to_string(),
            count: 1,
            triggers: vec![trigger(&last)],
            expect: vec![Expectation::answered()],
            message,
            steps,
            suspects,
            ..Fault::default()
        })
    }

    fn blaming(suspects: &[Arc<Interaction>], what: &str, history: &History) -> Option<Fault> {
        let message = match suspects.len() {
            1 => format!("the server {what} on this request"),
            count => format!("the server {what} on one of {count} requests; this is the likeliest"),
        };
        Self::fault(suspects.iter().map(|suspect| history.steps(suspect, &[])).collect(), message)
    }

    /// The server still takes connections, but has answered nothing for a long time.
    fn freeze(&self, history: &History) -> Option<Fault> {
        let since = self.silence.since().filter(|_| self.silence.is_frozen() && self.down_at.is_none())?;
        // Its last replies may have been on their way before the request that froze it was sent.
        let mut suspects = self.suspects(self.silence.hung(), since + SECONDS_TO_END);
        suspects.sort_by_key(|suspect| suspect.response.is_some());
        Self::blaming(&suspects, "froze", history)
    }

    fn convict(&mut self, trial: &Arc<Interaction>, history: &History) {
        let mark = trial.trial.clone().unwrap_or_default();
        let (mut steps, is_whole) = history.find(&mark.after, &trial.case.operation);
        steps.push(trial.clone());
        let Some(mut fault) =
            Self::fault(vec![steps], "the server ended, and did again when this was sent alone".into())
        else {
            return;
        };
        fault.confirmed = Some(true);
        fault.standing = if mark.alone && is_whole { Standing::Alone } else { Standing::Leaning };
        let has_it = |other: &Fault| {
            other.suspects.iter().flat_map(|steps| steps.last()).any(|one| one.case.operation == trial.case.operation)
        };
        let explained = self.found.extract_if(.., |(other, ..)| other.id == mark.finding || has_it(other));
        fault.count += explained.map(|(other, ..)| other.count).sum::<u64>();
        self.found.push((fault, 0, true));
        self.is_filed = true;
    }

    /// Ends the present outage.
    fn file(&mut self, history: &History, is_back: bool) -> Option<Inquiry> {
        let first_loss = self.lost.iter().map(|lost| lost.done_at).fold(self.down_at?, f64::min);
        let suspects = self.suspects(&self.lost, first_loss);
        self.down_at = None;
        self.lost.clear();
        if std::mem::take(&mut self.is_filed) {
            return None;
        }
        let mut fault = Self::blaming(&suspects, "ended", history)?;
        if let Some(known) = self.found.iter().position(|(known, ..)| known.id == fault.id) {
            if self.found[known].0.confirmed == Some(true) {
                self.found[known].0.count += 1;
                return None;
            }
            fault.count += self.found.remove(known).0.count;
        }
        let Fault { id, kind, operation, steps, suspects, .. } = fault.clone();
        self.found.push((fault, 0, is_back));
        Some(Inquiry { id, kind, operation, steps, suspects, ..Inquiry::default() })
    }

    /// The findings, the suspicions that there was no time to try, and the requests lost in the last outage.
    pub fn finish(mut self, history: &History) -> (Vec<Fault>, Vec<Fault>, Vec<u64>) {
        let mut excused: Vec<u64> =
            self.down_at.map(|_| self.lost.iter().map(|lost| lost.id).collect()).unwrap_or_default();
        if let Some(fault) = self.freeze(history) {
            excused.extend(self.silence.hung().iter().map(|hung| hung.id));
            self.found.retain(|(other, ..)| other.id != fault.id);
            self.found.push((fault, 0, false));
        }
        self.file(history, false);
        let (mut findings, mut unconfirmed) = (vec![], vec![]);
        for (fault, cleared, came_back) in self.found {
            // A server that comes back once and bears every suspect was restarted by something else.
            if fault.confirmed == Some(true) || !came_back || fault.count > 1 {
                findings.push(fault);
            } else if cleared < fault.suspects.len() {
                unconfirmed.push(fault);
            }
        }
        (findings, unconfirmed, excused)
    }
}

#[cfg(test)]
mod tests {
    use restest_plugin_api::{Case, Content, Response};

    use super::*;

    /// Each event is an operation, when it was sent, and its status or failure. Returns each finding's suspects.
    fn suspects_after(events: &[(&str, f64, Result<u16, FailureKind>)]) -> Vec<Vec<String>> {
        let (mut outages, mut history) = (Outages::default(), History::new(2, false));
        for (id, (operation, sent_at, outcome)) in (1..).zip(events) {
            let mut interaction = Interaction::default();
            interaction.id = id;
            interaction.case = Case::new(*operation, "test");
            interaction.sent_at = *sent_at;
            interaction.done_at = sent_at + 0.1;
            interaction.response = outcome.ok().map(|status| Response::new(status, vec![], Content::new("")));
            interaction.failure_kind = outcome.err();
            let interaction = Arc::new(interaction);
            history.add(&interaction);
            outages.hear(&interaction, &history);
        }
        let name = |steps: &Vec<Arc<Interaction>>| steps.last().unwrap().case.operation.to_string();
        outages.finish(&history).0.iter().map(|fault| fault.suspects.iter().map(name).collect()).collect()
    }

    #[test]
    fn an_ending_needs_a_server_that_answered_and_then_is_gone() {
        let (lost, refused) = (Err(FailureKind::Lost), Err(FailureKind::Unreachable));
        let up = ("GET /a", 0.0, Ok(200));
        let gone = ("GET /a", 6.0, refused);
        assert!(suspects_after(&[gone]).is_empty());
        assert!(suspects_after(&[up, ("POST /b", 5.0, lost), ("GET /a", 6.0, Ok(200))]).is_empty());
        assert_eq!(suspects_after(&[up, ("POST /b", 5.0, lost), gone]), [["POST /b"]]);
        assert_eq!(
            suspects_after(&[up, ("GET /a", 5.0, lost), ("POST /b", 5.01, lost), gone]),
            [["POST /b", "GET /a"]]
        );
        assert_eq!(
            suspects_after(&[up, ("POST /b", 5.0, Ok(202)), ("GET /a", 5.05, lost), gone]),
            [["POST /b", "GET /a"]]
        );
    }
}
