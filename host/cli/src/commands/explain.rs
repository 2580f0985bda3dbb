use restest_report::{Report, explain_cause, explain_finding, explain_kind};
use restest_text::nearest;

use crate::causes::causes_of;
use crate::earlier::{Folder, RECORD, REPORT};
use crate::exit::{Exit, Refusal};
use crate::options::Explain;
use crate::project::Project;
use crate::record::Record;
use crate::spelling::finding_id;
use crate::{console, kinds};

/// A report may be older than causes, and than today's words for its kinds.
fn brought_up_to_date(mut report: Report) -> Report {
    report.causes = causes_of(&report.findings);
    report.kinds = report.causes.iter().map(|cause| kinds::explained(&cause.kind)).collect();
    report
}

pub fn explain(given: Explain, project: &Project) -> Result<Exit, Refusal> {
    let folder = Folder::holding(&given.out.unwrap_or_else(|| project.out()));
    let report = folder.read_report().map(brought_up_to_date);
    let subject = given.subject.trim();
    let Ok(id) = finding_id(subject) else {
        let report = report.ok();
        let mut names = kinds::names();
        names.extend(report.iter().flat_map(|report| &report.kinds).map(|kind| kind.kind.as_str()));
        let near = nearest(subject, names).unwrap_or_default();
        if !near.eq_ignore_ascii_case(subject) {
            return Err(
                format!("`{subject}` is neither an id of 12 characters nor a kind; did you mean `{near}`?").into()
            );
        }
        console::print(&explain_kind(&kinds::explained(near), report.as_ref()));
        return Ok(Exit::Clean);
    };
    let report = &report?;
    let options = &folder.read::<Record>(RECORD).map(|record| record.curl_options).unwrap_or_default();
    let cause = report.causes.iter().find(|cause| cause.id == id).map(|cause| explain_cause(report, cause, options));
    let finding =
        || report.findings.iter().find(|fault| fault.id == id).map(|one| explain_finding(report, one, options));
    let path = folder.0.join(REPORT);
    let unknown = || format!("{} has no cause or finding {id}; for another run's, give its --out", path.display());
    console::print(&cause.or_else(finding).ok_or_else(unknown)?);
    Ok(Exit::Clean)
}
