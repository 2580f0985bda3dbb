//! `--against`: sends each new error's steps to a running copy of the base build, to see whether it is there too.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use restest_campaign::Replayer;
use restest_checks::again::Verdict;
use restest_engine::Engine;
use restest_model::{Inquiry, Pass};
use restest_plugin_api::Interaction;
use restest_report::{Fault, KnownFrom, Report, plural};
use restest_wire::Base;

use crate::causes::groups;
use crate::compile::inquiry;
use crate::console;
use crate::exit::{Exit, Refusal};
use crate::process::{Process, entropy};
use crate::wiring::Wiring;

/// A fault may need a random name to be of some form, or lose a race.
const TRIES: usize = 3;

/// What it takes to reach the base build. It shares nothing with the run: not a login, and not a thing that it made.
pub struct BaseCopy<'a> {
    wiring: Wiring<'a>,
    engine: Engine,
    base: Base,
}

pub struct BaseBuild<'a> {
    replayer: Replayer<'a>,
    process: &'a Process,
    cleans_up: bool,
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
        Ok(Some(Self { engine: wiring.engine(&base)?, wiring, base }))
    }

    /// Logs in and knocks, so that a base that isn't there costs no budget.
    pub fn connect(&mut self) -> Result<BaseBuild<'_>, Refusal> {
        let (mut generator, _) = self.wiring.generator(true)?;
        let Self { wiring, engine, base } = &*self;
        wiring.log_in(engine, &mut generator).map_err(|Refusal(why)| format!("--against {}: {why}", base.url()))?;
        let runtime = wiring.process.handle.clone();
        let mut replayer = Replayer::new(base.clone(), engine, runtime, generator, wiring.judge(), entropy()?);
        replayer.interval = wiring.config.interval;
        replayer.knock().map_err(|why| unreachable(base, &why))?;
        Ok(BaseBuild { replayer, process: wiring.process, cleans_up: wiring.config.cleanup })
    }
}

impl BaseBuild<'_> {
    /// Requests that the run had accepted, and refusals that taught it something.
    pub fn learn_from(&mut self, interactions: impl IntoIterator<Item = Arc<Interaction>>) {
        for interaction in interactions {
            self.replayer.generator.learn_from(&interaction);
        }
    }

    fn verdict(&mut self, fault: &Fault) -> Verdict {
        let recall = Inquiry { pass: Pass::Recall, background: fault.background.clone(), ..inquiry(fault) };
        let mut verdict = Verdict::Unknown("a signal stopped the run first".into());
        for _ in 0..TRIES {
            if self.process.signals.count.load(Ordering::Relaxed) > 0 {
                break;
            }
            match self.replayer.finding(recall.clone(), &fault.signature) {
                Verdict::StillThere => return Verdict::StillThere,
                next if verdict != Verdict::Fixed => verdict = next,
                _ => {}
            }
        }
        verdict
    }

    /// Marks the findings that are there too as known, and says of each other what came of it.
    pub fn compare(&mut self, report: &mut Report) -> Exit {
        self.process.out_of_time.store(false, Ordering::Relaxed);
        let is_open = |fault: &Fault| report.is_failed_by(fault) && !fault.is_overdue;
        let mut open: Vec<usize> = (0..report.findings.len()).filter(|at| is_open(&report.findings[*at])).collect();
        // Nothing can be tried after a request that ends the server.
        open.sort_by_key(|position| report.findings[*position].ends_the_server());
        if !open.is_empty() {
            let url = self.replayer.base.url();
            console::line(&format!("Trying {} on the base build at {url}", plural(open.len(), "finding")));
        }
        let mut untold = vec![];
        for position in open {
            let fault = &mut report.findings[position];
            match self.verdict(fault) {
                Verdict::StillThere => fault.mark_known(KnownFrom::Base),
                Verdict::Fixed => fault.remark = Some("it is new: its steps don't show it on the base build".into()),
                Verdict::Unknown(why) => {
                    fault.remark =
                        Some(format!("it counts as new, since it couldn't be tried on the base build: {why}"));
                    untold.push(position);
                }
            }
        }
        excuse_by_cause(&mut report.findings, &untold);
        if self.cleans_up && !self.replayer.is_down {
            self.replayer.clean_up();
        }
        let has_gone = self.replayer.is_down || self.replayer.answered == 0;
        if has_gone && !untold.is_empty() {
            report.ending.get_or_insert_with(|| unreachable(&self.replayer.base, "it doesn't answer"));
            return Exit::Unusable;
        }
        self.process.signals.exit()
    }
}

/// A finding that leans on the run's own data can't be carried over, but another of its cause can speak for it.
fn excuse_by_cause(findings: &mut [Fault], untold: &[usize]) {
    for group in groups(findings) {
        if group.iter().any(|position| findings[*position].known_from == Some(KnownFrom::Base)) {
            for position in group.into_iter().filter(|position| untold.contains(position)) {
                let fault = &mut findings[position];
                if fault.stands_alone != Some(true) {
                    fault.mark_known(KnownFrom::Base);
                    fault.remark = None;
                }
            }
        }
    }
}
