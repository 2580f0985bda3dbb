"""What plugins and the store cost. Runs take turns, so that a change in the machine's load falls on all alike."""

import json
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import REPOSITORY, RESTEST, TARGET

NAMES = TARGET / "plugins/names.wasm"
ROWS = REPOSITORY / "plugins/sqlite-rows"
SLOWED = f"""
import runpy, time
from restest_plugin import Plugin
call = Plugin.call
Plugin.call = lambda self, method, params: time.sleep(5 * (method == "suggest")) or call(self, method, params)
runpy.run_path({str(ROWS / "rows.py")!r})
"""


def run(*arguments):
    subprocess.run([RESTEST, *arguments], capture_output=True)
    return json.loads(Path("restest-out/report.json").read_text())


def compare(command, variants, rounds):
    rates, reports = {name: [] for name in variants}, {}
    for seed in range(rounds):
        for name, flags in variants.items():
            reports[name] = run(*command, "--seed", str(seed), *flags)
            rates[name].append(reports[name]["totals"]["requests"] / reports[name]["elapsedSeconds"])
    plain = statistics.median(rates["plain"])
    for name, each in rates.items():
        median, reached = statistics.median(each), reports[name]["totals"]["operationsReached"]
        print(f"{name}: {median:.0f}/s ({median / plain - 1:+.1%}), {reached} reached; runs {[round(r) for r in each]}")


def seconds(*arguments):
    began = time.monotonic()
    subprocess.run([RESTEST, *arguments], capture_output=True, check=True)
    return time.monotonic() - began


def instant_server():
    with subprocess.Popen(
        TARGET / "release/instant", stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:
        command = [
            "run",
            REPOSITORY / "host/demo/openapi.json",
            "--url",
            server.stdout.readline().strip(),
            "--disposable",
            "--budget",
            "4s",
        ]
        compare(command, {"plain": [], "names.wasm": ["--plugin", NAMES], "--store": ["--store"]}, rounds=5)
    loads = [seconds("plugin", "inspect", NAMES) for _ in range(9)]
    print(f"start, load names.wasm from the cache and exit: {statistics.median(loads) * 1000:.0f} ms")


def slow_program():
    sqlite3.connect("members.db").executescript((ROWS / "demo.sql").read_text())
    Path("slowed.py").write_text(SLOWED)
    slowed = ["--plugin-cmd", "python3 slowed.py", "--plugin-config", ROWS / "demo.yaml"]
    compare(["demo", "--correct", "--budget", "60s"], {"plain": [], "5 s an answer": slowed}, rounds=1)


os.environ["PYTHONPATH"] = str(REPOSITORY / "sdk/python")
with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    for name, part in {"instant": instant_server, "slow": slow_program}.items():
        if name in (sys.argv[1:] or [name]):
            part()
