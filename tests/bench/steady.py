"""How late and how large a run gets against each misbehaviour, and over a long run."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import REPOSITORY, RESTEST, TARGET

sys.path.insert(0, str(REPOSITORY / "tests/servers"))
from unruly import WAYS

BUDGET = 5


def unruly():
    for way in sorted(WAYS):
        command = [sys.executable, REPOSITORY / "tests/servers/unruly.py", way]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
            document, began = server.stdout.readline().strip() + "/openapi.json", time.monotonic()
            flags = ["--disposable", "--budget", str(BUDGET), "--set", "engine.readTimeout=3s"]
            run = subprocess.Popen(
                [RESTEST, "run", document, *flags], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            _, status, usage = os.wait4(run.pid, 0)
            late, totals = (
                time.monotonic() - began - BUDGET,
                json.loads(Path("restest-out/report.json").read_text())["totals"],
            )
            code = os.waitstatus_to_exitcode(status)
            print(f"{way}: exit {code}, {late:+.1f} s, {usage.ru_maxrss / 1024:.0f} MB, {totals['requests']} requests")


def megabytes(process):
    """What it has allocated. The kernel drops and reloads pages of the binary as it likes."""
    return int(Path(f"/proc/{process.pid}/status").read_text().split("RssAnon:")[1].split()[0]) / 1024


def soak(minutes=20):
    """The demo is served by another process, so that its tables don't count."""
    with subprocess.Popen([RESTEST, "demo", "--serve"], stdout=subprocess.PIPE, text=True) as server:
        server.stdout.readline()
        suggested = server.stdout.readline().split("restest ")[1].split()
        oracle = f"python3 {REPOSITORY / 'plugins/gift-cards/oracle.py'}"
        plugins = ["--plugin", TARGET / "plugins/names.wasm", "--plugin-cmd", oracle]
        run = subprocess.Popen(
            [RESTEST, *suggested, *plugins, "--budget", f"{minutes * 60 + 5}"], stdout=subprocess.DEVNULL
        )
        for minute in range(2, minutes + 1, 2):
            time.sleep(120)
            print(f"{minute} min: {megabytes(run):.1f} MB", flush=True)
        code, report = run.wait(), json.loads(Path("restest-out/report.json").read_text())
        print(f"exit {code}, {report['totals']}")
        for finding in report["findings"]:
            print(*(finding[field] for field in ("severity", "kind", "operation", "message")))
        server.terminate()


os.environ["PYTHONPATH"] = str(REPOSITORY / "sdk/python")
with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    for name, part in {"unruly": unruly, "soak": soak}.items():
        if name in (sys.argv[1:] or [name]):
            part()
