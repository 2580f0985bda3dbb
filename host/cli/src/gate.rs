//! Which of a report's findings are known, and so don't fail the run.

use restest_document::Api;
use restest_plugin_api::Severity;
use restest_report::{Fault, KnownFrom, Report};

use crate::acceptance::Acceptance;
use crate::baseline::Baseline;
use crate::causes::{causes_of, is_a_passing_crash};
use crate::config::Config;
use crate::exit::Refusal;

pub struct Gate<'a> {
    config: &'a Config,
    pub baseline: Baseline,
}

impl<'a> Gate<'a> {
    pub fn new(config: &'a Config) -> Result<Self, Refusal> {
        Ok(Self { baseline: Baseline::read(&config.output.baselines)?, config })
    }

    /// `api` is missing only where there is no record of the run.
    pub fn apply(&self, report: &mut Report, api: Option<&Api>) {
        if self.config.compares() {
            for fault in report.findings.iter_mut().filter(|fault| is_a_passing_crash(fault)) {
                fault.severity = Severity::Warning;
            }
            report.findings.sort_by(Fault::in_report_order);
        }
        self.baseline.apply(report, api);
        accept(report, &self.config.accepted, api);
    }
}

fn accept(report: &mut Report, accepted: &[Acceptance], api: Option<&Api>) {
    if accepted.is_empty() {
        return;
    }
    let today = jiff::Zoned::now().date();
    let mut matches: Vec<(String, &Acceptance)> = vec![];
    for cause in causes_of(&report.findings) {
        let members: Vec<&Fault> = report.findings_of(&cause).collect();
        for entry in accepted {
            let is_for_all = entry.is_for_one_of(&members);
            let covered = members.iter().filter(|fault| is_for_all || entry.covers(fault, &cause.id, api));
            matches.extend(covered.map(|fault| (fault.id.clone(), entry)));
        }
    }
    for fault in &mut report.findings {
        let entries = matches.iter().filter(|(id, _)| *id == fault.id).map(|(_, entry)| *entry);
        let Some(longest) = entries.max_by_key(|entry| (entry.until.is_none(), entry.until)) else { continue };
        match longest.until.filter(|until| *until < today) {
            None => {
                fault.mark_known(KnownFrom::Accepted);
                fault.reason = Some(longest.reason.clone());
            }
            // The date is a promise to fix it by then, which a baseline that has it too doesn't excuse.
            Some(until) => {
                (fault.known, fault.known_from, fault.reason, fault.is_overdue) = (false, None, None, true);
                fault.remark = Some(format!("it counts again: it was accepted until {until} ({})", longest.reason));
                let notice = format!("the acceptance of {} ended on {until}, so it counts again", longest.name());
                if !report.notices.contains(&notice) {
                    report.notices.push(notice);
                }
            }
        }
    }
}
