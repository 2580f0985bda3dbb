use std::io::Write;

use restest_generate::{Abandoned, Lane, Stream};
use restest_plugin_api::{Case, Interaction, Request};
use restest_wire::Base;
use serde::Serialize;

use crate::config::Config;
use crate::document::Document;
use crate::exit::{Exit, Refusal};
use crate::options::{RunOptions, Sample};
use crate::process::Process;
use crate::project::Project;
use crate::wiring::Wiring;
use crate::{address, console};

const TRIES: usize = 8;

#[derive(Serialize)]
struct Line {
    case: Case,
    request: Request,
}

pub fn sample(mut given: Sample, project: &Project, process: &Process) -> Result<Exit, Refusal> {
    let has_seed = given.generation.seed.is_some();
    // Nothing is sent, so nothing is made, and no write could be shown otherwise.
    given.generation.disposable = true;
    let config = &Config::new(
        RunOptions { access: given.access, generation: given.generation, ..Default::default() },
        &[],
        project,
    )?;
    let Document { api, fetched_from, .. } = Document::read(&project.document(given.document)?, config, process)?;
    let base = match &config.address {
        Some(given) => address::resolve(Some(given), &api, fetched_from.as_ref())?,
        None => Base::default(),
    };
    let mut wiring = Wiring::new(config, api.clone(), process)?;
    let (mut generator, _) = wiring.generator(false)?;
    let names: Vec<&str> = wiring.plan.strategies.iter().map(|strategy| strategy.name.as_str()).collect();
    let strategy = match &given.strategy {
        Some(name) => {
            let unknown = || format!("the plan has no strategy `{name}`; it has {}", names.join(", "));
            names.iter().position(|known| known == name).ok_or_else(unknown)?
        }
        None => wiring.plan.likeliest_strategy(),
    };
    if !has_seed {
        console::note(&format!("seed {}", config.seed));
    }
    for notice in wiring.shown_notices(false) {
        console::note(&notice);
    }
    wiring.fill(&generator, config.budget);
    let mut out = std::io::BufWriter::new(std::io::stdout().lock());
    let mut number = 0;
    for operation in generator.testable.clone() {
        for _ in 0..given.count {
            let mut attempt = || {
                number += 1;
                let mut built = Interaction::default();
                built.case =
                    generator.sample(strategy, operation, &mut Stream::new(config.seed, Lane::Ordinary, number))?;
                built.request =
                    restest_wire::encode(&api, &base, &built.case).map_err(|why| Abandoned(why.0.into()))?;
                wiring.secrets.hide_in_request(&mut built);
                Ok(Line { case: built.case, request: built.request })
            };
            match (1..TRIES).fold(attempt(), |outcome: Result<Line, Abandoned>, _| outcome.or_else(|_| attempt())) {
                Ok(line) if writeln!(out, "{}", serde_json::to_string(&line)?).is_err() => return Ok(Exit::Clean),
                Ok(_) => {}
                Err(Abandoned(why)) => {
                    console::note(&format!("{}: {why}", api.operations[operation].name));
                    break;
                }
            }
        }
    }
    let emptiness = wiring.emptiness(&generator);
    if let Some(why) = emptiness {
        console::error(why);
    }
    Ok(Exit::NothingTested.when(emptiness.is_some()))
}
