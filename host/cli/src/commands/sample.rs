use std::io::Write;

use restest_generate::{Abandoned, Lane, Stream};
use restest_plugin_api::{Case, Request};
use serde::Serialize;

use super::USUAL_BUDGET;
use crate::exit::{Exit, Refusal};
use crate::inputs::Inputs;
use crate::options::Sample;
use crate::process::Process;
use crate::{address, console};

const TRIES: usize = 8;

#[derive(Serialize)]
struct Line {
    case: Case,
    request: Request,
}

pub fn sample(given: &Sample, process: &Process) -> Result<Exit, Refusal> {
    let (mut inputs, base) =
        Inputs::read(&given.document, &given.access, &given.generation, USUAL_BUDGET, process, |document| {
            let (api, from) = (&document.api, document.fetched_from.as_ref());
            given
                .access
                .url
                .as_deref()
                .map_or_else(|| Ok(Default::default()), |url| address::resolve(Some(url), api, from))
        })?;
    let names: Vec<&str> = inputs.plan.strategies.iter().map(|strategy| strategy.name.as_str()).collect();
    let strategy = match &given.strategy {
        Some(name) => names
            .iter()
            .position(|known| known == name)
            .ok_or_else(|| format!("the plan has no strategy `{name}`; it has {}", names.join(", ")))?,
        None => inputs.plan.likeliest_strategy(),
    };
    if given.generation.seed.is_none() {
        console::note(&format!("seed {}", inputs.seed));
    }
    inputs.notices.iter().for_each(|notice| console::note(notice));
    inputs.plugins.fill(&inputs.generator, inputs.seed, USUAL_BUDGET);
    let (api, mut out, mut number) =
        (inputs.document.api.clone(), std::io::BufWriter::new(std::io::stdout().lock()), 0);
    for operation in inputs.generator.testable.clone() {
        for _ in 0..given.count {
            let mut attempt = || {
                number += 1;
                let case = inputs.generator.sample(
                    strategy,
                    operation,
                    &mut Stream::new(inputs.seed, Lane::Ordinary, number),
                )?;
                Ok(Line {
                    request: restest_wire::encode(&api, &base, &case).map_err(|why| Abandoned(why.0.into()))?,
                    case,
                })
            };
            match (1..TRIES).fold(attempt(), |outcome: Result<Line, Abandoned>, _| outcome.or_else(|_| attempt())) {
                Ok(line) if writeln!(out, "{}", inputs.secrets.hide(&serde_json::to_string(&line)?)).is_err() => {
                    return Ok(Exit::Clean);
                }
                Ok(_) => {}
                Err(Abandoned(why)) => {
                    console::note(&format!("{}: {why}", api.operations[operation].name));
                    break;
                }
            }
        }
    }
    inputs.emptiness().into_iter().for_each(console::error);
    Ok(Exit::NothingTested.when(inputs.emptiness().is_some()))
}
