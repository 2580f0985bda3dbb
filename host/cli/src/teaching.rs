//! Opens what a team already has: recordings, workflows and overlays.

use std::io::{BufReader, Read};
use std::path::PathBuf;

use restest_document::Api;
use restest_teach::traffic::{MOST_RECORDING_BYTES, Traffic};
use restest_text::{Parsed, RepeatedKeys};

use crate::exit::Refusal;
use crate::files;

pub fn parsed(flag: &str, paths: &[PathBuf]) -> Result<Vec<Parsed>, Refusal> {
    paths.iter().map(|path| Ok(files::parsed(path).map_err(|problem| format!("{flag} {problem}"))?)).collect()
}

/// The files that an earlier run kept.
pub fn recorded(what: &str, texts: &[String]) -> Result<Vec<Parsed>, Refusal> {
    texts.iter().map(|text| Ok(Parsed::new(what, text.clone().into(), RepeatedKeys::LastWins)?)).collect()
}

/// Returns the notices.
pub fn apply_overlays(overlays: &[Parsed], root: &mut Parsed) -> Result<Vec<String>, Refusal> {
    let mut notices = vec![];
    for overlay in overlays {
        let unapplied =
            restest_teach::apply_overlay(overlay, &mut root.value).map_err(|problem| format!("--overlay {problem}"))?;
        notices.extend(unapplied.into_iter().map(|notice| format!("overlay {notice}")));
    }
    Ok(notices)
}

pub fn traffic(paths: &[PathBuf], api: &Api, notices: &mut Vec<String>) -> Result<Traffic, Refusal> {
    let mut traffic = Traffic::default();
    for path in paths {
        let name = path.display().to_string();
        let file = files::open(path).map_err(|why| format!("--traffic {name}: {why}"))?;
        if file.metadata().is_ok_and(|about| about.len() > MOST_RECORDING_BYTES) {
            return Err(format!(
                "--traffic {name} is larger than the limit of 512 MiB; export only the API's requests"
            )
            .into());
        }
        let unused = traffic.read(&name, BufReader::new(file.take(MOST_RECORDING_BYTES)), api);
        notices.extend(
            unused
                .map_err(|problem| format!("--traffic {problem}"))?
                .into_iter()
                .map(|notice| format!("traffic {notice}")),
        );
    }
    Ok(traffic)
}
