"""Instructions per case on a fixed seed, counted by valgrind, so that two commits compare on a noisy machine."""

import re
import subprocess
import tempfile

from common import REPOSITORY, RESTEST, TARGET

DOCUMENT = REPOSITORY / "host/demo/openapi.json"


def count(*arguments):
    with tempfile.TemporaryDirectory() as scratch:
        command = ["valgrind", "--tool=cachegrind", "--cache-sim=no", RESTEST, *map(str, arguments), "--seed", "1"]
        said = subprocess.run(command, cwd=scratch, capture_output=True, text=True).stderr
    return int(re.search(r"I\s+refs:\s+([\d,]+)", said)[1].replace(",", ""))


def per_case(counted, few, many):
    """Starting up and writing the reports cost the same in a short run and a long one."""
    return (counted(many) - counted(few)) / (many - few)


operations = len(subprocess.check_output([RESTEST, "sample", DOCUMENT, "--seed", "1"]).splitlines())
built = per_case(lambda each: count("sample", DOCUMENT, "--count", each), 10, 110) / operations
print(f"built and printed: {built:,.0f}")
with subprocess.Popen(TARGET / "release/instant", stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
    run = [
        "run",
        DOCUMENT,
        "--url",
        server.stdout.readline().strip(),
        "--disposable",
        "--budget",
        "10m",
        "--set",
        "engine.maxConcurrency=1",
    ]
    print(f"built, sent and judged: {per_case(lambda most: count(*run, '--max-requests', most), 3000, 13000):,.0f}")
