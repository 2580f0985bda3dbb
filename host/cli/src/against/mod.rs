//! `--against`: sends each new error's steps to a running copy of the base build, to see whether it is there too.

mod search;

use std::sync::Arc;

use restest_campaign::Replayer;
use restest_checks::again::Verdict;
use restest_engine::Engine;
use restest_report::{Fault, KnownFrom, Report, plural};
use restest_wire::Base;

use crate::causes::groups;
use crate::console;
use crate::exit::{Exit, Refusal};
use crate::kept_steps::Learned;
use crate::second_look::verdicts;
use crate::wiring::Wiring;

/// What it takes to reach the base build. It shares nothing with the run: not a login, and not a thing that it made.
pub struct BaseCopy<'a> {
    wiring: Wiring<'a>,
    engine: Arc<Engine>,
    base: Base,
}

pub struct BaseBuild<'a> {
    wiring: &'a Wiring<'a>,
    engine: &'a Arc<Engine>,
    replayer: Replayer<'a>,
    /// The ids of the findings whose steps told nothing there.
    untold: Vec<String>,
}

fn unreachable(base: &Base, why: &str) -> String {
    format!("--against {} can't be reached: {why}\nstart the base build there, or leave --against out", base.url())
}

impl<'a> BaseCopy<'a> {
    /// `tested` is the address of the run itself.
    pub fn of(run: &Wiring<'a>, tested: &Base) -> Result<Option<Self>, Refusal> {
        let Some(base) = run.config.against.as_ref().map(|address| address.over(tested.clone())) else {
            return Ok(None);
        };
        let spelt_alike = |base: &Base| base.url().replacen("//localhost", "//127.0.0.1", 1);
        if spelt_alike(&base) == spelt_alike(tested) {
            let cause = "is the API under test, so every error would be known";
            return Err(format!("--against {} {cause}; give the address of the base build", base.url()).into());
        }
        let wiring = Wiring::new(run.config, run.model.api.clone(), run.process)?;
        Ok(Some(Self { engine: wiring.engine(&base)?.into(), wiring, base }))
    }

    /// Logs in and knocks, so that a base that isn't there costs no budget.
    pub fn connect(&mut self) -> Result<BaseBuild<'_>, Refusal> {
        let Self { wiring, engine, base } = self;
        let mut replayer = wiring.replayer(base, engine)?;
        let logged_in = wiring.log_in(engine, &mut replayer.generator);
        logged_in.map_err(|Refusal(why)| format!("--against {}: {why}", base.url()))?;
        replayer.knock().map_err(|why| unreachable(base, &why))?;
        Ok(BaseBuild { wiring, engine, replayer, untold: vec![] })
    }
}

impl BaseBuild<'_> {
    /// Marks the findings that show there as known, and says of each other what came of it.
    pub fn try_steps(&mut self, report: &mut Report, learned: &Learned) {
        for interaction in learned.recipes.iter().flatten().chain(&learned.refusals) {
            self.replayer.generator.learn_from(interaction);
        }
        let is_open = |fault: &Fault| report.is_failed_by(fault) && !fault.is_overdue;
        let mut open: Vec<usize> = (0..report.findings.len()).filter(|at| is_open(&report.findings[*at])).collect();
        // Nothing can be tried after a request that ends the server.
        open.sort_by_key(|position| report.findings[*position].ends_the_server());
        if !open.is_empty() {
            let url = self.replayer.base.url();
            console::line(&format!("Trying {} on the base build at {url}", plural(open.len(), "finding")));
        }
        for position in open {
            let fault = &mut report.findings[position];
            match &verdicts(&mut self.replayer, fault, self.wiring.process)[..] {
                [.., Verdict::StillThere] => fault.mark_known(KnownFrom::Base),
                all @ [.., Verdict::Unknown(why)] if !all.contains(&Verdict::Fixed) => {
                    fault.remark =
                        Some(format!("it counts as new, since it couldn't be tried on the base build: {why}"));
                    self.untold.push(fault.id.clone());
                }
                _ => fault.remark = Some("it is new: its steps don't show it on the base build".into()),
            }
        }
    }

    /// Looks for the findings whose steps told nothing, and cleans up.
    pub fn finish(mut self, report: &mut Report, learned: &Learned) -> Exit {
        self.excuse_by_cause(&mut report.findings);
        let is_untold = |fault: &Fault| report.is_failed_by(fault) && self.untold.contains(&fault.id);
        let untold: Vec<Fault> = report.findings.iter().filter(|fault| is_untold(fault)).cloned().collect();
        let has_gone = self.replayer.is_down || self.replayer.answered == 0;
        if has_gone && !untold.is_empty() {
            report.ending.get_or_insert_with(|| unreachable(&self.replayer.base, "it doesn't answer"));
            return Exit::Unusable;
        } else if !untold.is_empty() {
            let found =
                search::search(self.wiring, self.engine, &mut self.replayer, &untold, learned, report.budget_seconds);
            for fault in report.findings.iter_mut().filter(|fault| found.contains(&fault.id)) {
                fault.mark_known(KnownFrom::Base);
            }
            self.excuse_by_cause(&mut report.findings);
        }
        if self.wiring.config.cleanup && !has_gone {
            self.replayer.clean_up();
        }
        Exit::Clean
    }

    /// A finding that leans on the run's own data can't be carried over, but another of its cause can speak for it.
    fn excuse_by_cause(&self, findings: &mut [Fault]) {
        for group in groups(findings) {
            if group.iter().any(|position| findings[*position].known_from == Some(KnownFrom::Base)) {
                for position in group {
                    let fault = &mut findings[position];
                    if self.untold.contains(&fault.id) && fault.stands_alone != Some(true) {
                        fault.mark_known(KnownFrom::Base);
                    }
                }
            }
        }
    }
}
