"""Opens a run's reports with other people's readers, and holds each to report.json."""

import json
import sys
from pathlib import Path

from haralyzer import HarEntry, HarParser
from junitparser import Failure, JUnitXml
from sarif_pydantic import Sarif

out = Path(sys.argv[1])
report = json.loads((out / "report.json").read_text())
findings = report["findings"]

(suite,) = JUnitXml.fromfile(str(out / "junit.xml"))
failures = [result for case in suite for result in case.result if isinstance(result, Failure)]
errors = [finding for finding in findings if finding["severity"] == "error" and not finding["known"]]
assert len(failures) == suite.failures == len(errors) and suite.tests == len(list(suite))
assert all(failure.text.endswith(error["curl"]) for failure, error in zip(failures, errors, strict=True))

(run,) = Sarif.model_validate_json((out / "report.sarif").read_text()).runs
assert [result.rule_id for result in run.results] == [finding["kind"] for finding in findings]
for result, finding in zip(run.results, findings, strict=True):
    place = result.locations[0].physical_location
    lines = Path(place.artifact_location.uri).read_text().splitlines()
    method, path = finding["operation"].split()
    assert lines[place.region.start_line - 1].strip(' "').startswith(method.lower()), finding["operation"]
    assert path in next(line for line in reversed(lines[: place.region.start_line]) if line.strip(' "').startswith("/"))

entries = [HarEntry(entry) for entry in HarParser.from_file(out / "run.har").har_data["entries"]]
assert len(entries) == report["totals"]["requests"]
assert all(entry.startTime and entry.request.url.startswith("http") for entry in entries)
assert sum(entry.status > 0 for entry in entries) == len(entries) - report["totals"]["unanswered"]

wfc = json.loads((out / "wfc-report.json").read_text())
assert [fault["faultCategories"][0]["code"] for fault in wfc["faults"]["foundFaults"]] == [f["code"] for f in findings]
assert {fault["endpointId"] for fault in wfc["faults"]["foundFaults"]} <= set(
    wfc["problemDetails"]["rest"]["endpointIds"]
)
