//! What becomes of the ledger's entries when the run ends.

use restest_model::needs::{is_in_the_request, is_met, suspected};
use restest_model::{Model, finding_id};
use restest_plugin_api::{Need, Quality};

use crate::entry::Entry;
use crate::fault::{Fault, signature, wording_of};
use crate::kinds::{OTHER_SERVER_ERROR, is_a_server_error};
use crate::ledger::Ledger;
use crate::past::Past;

/// The findings, and the suspicions that were never put to the test.
pub fn close(mut ledger: Ledger, past: &Past) -> (Vec<Fault>, Vec<Fault>) {
    // A crash that came once, on things that have gone since, has had the only second try that it can have.
    for entry in ledger.entries.values_mut().filter(|entry| entry.has_been_missed && entry.fault.count == 1) {
        if is_a_server_error(&entry.fault.kind) {
            entry.fault.confirmed.get_or_insert(false);
        }
    }
    let mut unconfirmed = name_open_crashes(&mut ledger, past);
    let mut entries: Vec<Entry> = ledger.entries.into_values().collect();
    join_unexplained_crashes(&mut entries, &past.model);
    doubt_stalls(&mut entries);
    join_passing_outages(&mut entries);
    let mut reported = vec![];
    for entry in entries {
        match (entry.is_reported(), entry.fault.confirmed) {
            (true, _) => reported.push(entry.into_fault()),
            (false, None) => unconfirmed.push(entry.into_fault()),
            (false, Some(_)) => {}
        }
    }
    (reported, unconfirmed)
}

/// Gives each bare crash whose trigger was never found its likeliest finding. Returns those that may be another bug
/// than the ones known at their operation, one for each.
fn name_open_crashes(ledger: &mut Ledger, past: &Past) -> Vec<Fault> {
    let mut open: Vec<Entry> = ledger.entries.extract_if(.., |_, entry| entry.is_open).map(|(_, one)| one).collect();
    // A mutant's one change is the likely trigger. Where nothing is accepted, or it didn't repeat, it is no evidence.
    for entry in &mut open {
        let fault = &mut entry.fault;
        let mutant = fault.steps.last().filter(|last| last.case.change.as_ref().is_some_and(|one| one.of.is_some()));
        let mutant = mutant.filter(|last| fault.confirmed.is_none() && last.status() == Some(500));
        let proved = fault.steps.last().and_then(|last| ledger.triggers.in_hindsight(past, last));
        let guessed = mutant.map(|mutant| suspected(&past.model.api, &mutant.case));
        fault.needs = Some(proved.or(guessed).unwrap_or_default());
        fault.cause = signature(&fault.cause, fault.needs.as_deref().unwrap_or_default());
        fault.id = finding_id(&fault.kind, &fault.operation, &fault.cause);
        entry.is_open = false;
    }
    let has_no_trigger = |fault: &Fault| fault.needs.as_ref().is_some_and(Vec::is_empty);
    open.sort_by_key(|entry| (has_no_trigger(&entry.fault), std::cmp::Reverse(entry.fault.confirmed)));
    let mut suspicions: Vec<Fault> = vec![];
    for entry in open {
        let fault = &entry.fault;
        let is_rival = |other: &Entry| {
            other.fault.needs.is_some() && other.fault.operation == fault.operation && other.fault.kind == fault.kind
        };
        let is_its_own =
            !has_no_trigger(fault) || fault.confirmed == Some(true) || ledger.entries.contains_key(&fault.id);
        match ledger.entries.values_mut().find(|other| is_rival(other)) {
            Some(rival) if !is_its_own && fault.confirmed == Some(false) => rival.absorb(entry),
            Some(_) if !is_its_own => match suspicions.iter_mut().find(|known| known.id == fault.id) {
                Some(known) => known.count += fault.count,
                None => suspicions.push(entry.into_fault()),
            },
            _ => ledger.enter(entry),
        }
    }
    suspicions
}

/// Whether two bare crashes at one operation are one, of which `better` is the better account.
fn is_the_same_crash(better: &Fault, other: &Fault, model: &Model) -> bool {
    let (Some(needs), Some(its_needs)) = (&better.needs, &other.needs) else { return false };
    let is_alike = (&better.kind, &better.operation) == (&other.kind, &other.operation)
        && wording_of(&better.cause) == wording_of(&other.cause);
    let is_of_a_state = |needs: &[Need]| {
        needs.iter().any(|need| !is_in_the_request(std::slice::from_ref(need)) || need.quality == Quality::Repeated)
    };
    let has_its_trigger = || {
        let example = model.api.operation(&better.operation).zip(better.steps.last());
        example.is_some_and(|(operation, last)| its_needs.iter().all(|need| is_met(need, operation, &last.case)))
    };
    // No trigger was found in its request, so it needs a state, and the search for that can fail by chance.
    let is_unexplained = its_needs.is_empty() && is_of_a_state(needs);
    // A trigger that was only guessed says nothing new, if a crash that was confirmed has it too.
    let is_only_a_guess = other.confirmed.is_none() && needs.is_empty() && better.confirmed == Some(true);
    is_alike && better.id != other.id && (is_unexplained || (is_only_a_guess && has_its_trigger()))
}

fn join_unexplained_crashes(entries: &mut Vec<Entry>, model: &Model) {
    for position in (0..entries.len()).rev() {
        let is_better = |better: &Entry| is_the_same_crash(&better.fault, &entries[position].fault, model);
        if let Some(better) = entries.iter().position(is_better) {
            let other = entries.remove(position);
            entries[better - usize::from(better > position)].absorb(other);
        }
    }
}

/// Operations that had worked and then hung together were waiting on one thing, and most are only its victims.
/// Such a hang, like one that didn't repeat, must be confirmed.
fn doubt_stalls(entries: &mut [Entry]) {
    let stalls: Vec<(f64, f64)> = entries.iter().filter_map(|entry| entry.stall).collect();
    for entry in entries {
        let is_shared =
            |(from, until): (f64, f64)| stalls.iter().filter(|other| other.0 < until && from < other.1).count() > 1;
        if entry.stall.is_some_and(|stall| is_shared(stall) || entry.fault.confirmed == Some(false)) {
            entry.holds = 1;
        }
    }
}

/// 503s that didn't repeat are one fault of the API under load, whichever operations they fell on.
fn join_passing_outages(entries: &mut Vec<Entry>) {
    let is_passing = |entry: &Entry| {
        entry.fault.confirmed != Some(true)
            && entry.fault.kind == OTHER_SERVER_ERROR.name
            && entry.fault.steps.last().is_some_and(|last| last.status() == Some(503))
    };
    let Some(first) = entries.iter().position(is_passing) else { return };
    let others: Vec<Entry> = entries.extract_if(first + 1.., |entry| is_passing(entry)).collect();
    let fault = &mut entries[first].fault;
    fault.count += others.iter().map(|other| other.fault.count).sum::<u64>();
    if !others.is_empty() {
        fault.message += &format!(" (and now and then from {} more, perhaps from load)", others.len());
    }
}
