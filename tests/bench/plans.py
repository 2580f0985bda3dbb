"""Writes the variants of the default plan that its shares were settled against, into the folder given."""

import copy
import json
import sys
from pathlib import Path

import yaml
from common import REPOSITORY

DEFAULT = json.loads(json.dumps(yaml.safe_load((REPOSITORY / "plans/default.yaml").read_text())))
KINDS = ["nominal", "mutation", "sequences", "fuzzing"]


for strategy, share in zip(DEFAULT["strategies"], (50, 30, 10, 10), strict=True):
    strategy["share"] = share


def split(*shares):
    plan = copy.deepcopy(DEFAULT)
    for strategy, share in zip(plan["strategies"], shares, strict=True):
        strategy["share"] = share
    plan["strategies"] = [strategy for strategy in plan["strategies"] if strategy["share"]]
    return plan


def without_kind(kind):
    return split(*(0 if strategy["kind"] == kind else strategy["share"] for strategy in DEFAULT["strategies"]))


def reweighted(**changes):
    """Whatever is taken from one source goes to `random`."""
    plan = copy.deepcopy(DEFAULT)
    for strategy in plan["strategies"]:
        weights = {**strategy["sources"][1]["weighted"], **changes, "random": 0}
        weights["random"] = 100 - sum(weights.values())
        strategy["sources"][1]["weighted"] = {name: weight for name, weight in weights.items() if weight}
    return plan


VARIANTS = {
    "50-30-10-10": split(50, 30, 10, 10),
    "70-15-10-5": split(70, 15, 10, 5),
    "30-45-10-15": split(30, 45, 10, 15),
    "more-random": reweighted(observed=15, learned=10),
    "no-adapt": {**DEFAULT, "strategies": [{**strategy, "adapt": False} for strategy in DEFAULT["strategies"]]},
    **{f"no-{source}": reweighted(**{source: 0}) for source in ("observed", "learned")},
    **{f"no-{kind}": without_kind(kind) for kind in KINDS[1:]},
}
folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for name, variant in VARIANTS.items():
    (folder / f"{name}.json").write_text(json.dumps(variant))
