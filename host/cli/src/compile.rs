//! Builds a report's own types from what the judge and the run found, and turns a saved finding back into an inquiry.

use std::sync::Arc;

use restest_document::Api;
use restest_judge::Judge;
use restest_model::{Inquiry, Standing};
use restest_plugin_api::Interaction;
use restest_report::{Fault, Report, Suspect, Tool, Unchecked};
use restest_text::lines_of;

use crate::record::Record;

pub fn reported(fault: restest_judge::Fault, curl_options: &[String]) -> Fault {
    let curl = |steps: &[Arc<Interaction>]| {
        steps.last().map(|last| restest_wire::curl(&last.request, curl_options)).unwrap_or_default()
    };
    Fault {
        curl: curl(&fault.steps),
        suspects: fault.suspects.into_iter().map(|steps| Suspect { curl: curl(&steps), steps }).collect(),
        stands_alone: match fault.standing {
            Standing::Alone => Some(true),
            Standing::Leaning => Some(false),
            Standing::Unproved => None,
        },
        id: fault.id,
        kind: fault.kind,
        code: fault.code,
        severity: fault.severity,
        operation: fault.operation,
        message: fault.message,
        signature: fault.cause,
        count: fault.count,
        confirmed: fault.confirmed,
        triggers: fault.triggers,
        steps: fault.steps,
        needs: fault.needs,
        expect: fault.expect,
        background: fault.background,
        ..Fault::default()
    }
}

pub fn inquiry(fault: &Fault) -> Inquiry {
    Inquiry {
        id: fault.id.clone(),
        kind: fault.kind.clone(),
        operation: fault.operation.clone(),
        severity: fault.severity,
        steps: fault.steps.clone(),
        standing: match fault.stands_alone {
            Some(true) => Standing::Alone,
            Some(false) => Standing::Leaning,
            // A 5xx that the run never got to show again may need anything.
            None if fault.confirmed != Some(true)
                && fault.severity == restest_plugin_api::Severity::Error
                && fault.steps.last().is_some_and(|last| last.status() >= Some(500)) =>
            {
                Standing::Leaning
            }
            None => Standing::Unproved,
        },
        suspects: fault.suspects.iter().map(|suspect| suspect.steps.clone()).collect(),
        needs: fault.needs.clone(),
        ..Inquiry::default()
    }
}

/// Adds what was judged, and what the run was given, to a report of counts.
pub fn complete(report: &mut Report, judge: Judge, record: &Record, api: &Api) {
    report.tool = Tool { name: "restest".into(), version: env!("CARGO_PKG_VERSION").into() };
    report.api.title.clone_from(&api.title);
    report.api.base_url = record.base().url();
    report.api.document = record.document.name();
    report.totals.users = record.users.len() as u64;
    report.seed.clone_from(&record.seed);
    report.started_at.clone_from(&record.started_at);
    let (findings, unconfirmed, unchecked) = judge.finish();
    report.findings = findings.into_iter().map(|fault| reported(fault, &record.curl_options)).collect();
    report.findings.sort_by(Fault::in_report_order);
    report.unconfirmed = unconfirmed.into_iter().map(|fault| reported(fault, &record.curl_options)).collect();
    report.unchecked = unchecked
        .into_iter()
        .map(|one| Unchecked { reason: one.reason, count: one.count, plugin: one.plugin })
        .collect();
    if let Some(text) = record.document.files.get(&record.document.root).filter(|_| !report.findings.is_empty()) {
        let pointer = |fault: &Fault| api.operation(&fault.operation).map_or("", |operation| &operation.pointer);
        let pointers: Vec<&str> = report.findings.iter().map(pointer).collect();
        let lines = lines_of(text.trim_start_matches('\u{feff}'), &pointers);
        for (fault, line) in report.findings.iter_mut().zip(lines) {
            fault.line = line;
        }
    }
}
