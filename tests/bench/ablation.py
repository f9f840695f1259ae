# SPDX-License-Identifier: GPL-2.0-or-later
"""What each of the estimator's mechanisms is worth: the error with it cut out of the source."""
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import busy
import server
from scoreboard import Scoreboard

CHECKOUT = Path(__file__).resolve().parents[2]
MACHINES = ("icelake", "sapphire-rapids", "zen2")


class Cut(NamedTuple):
    """A mechanism, the load that needs it, and the edit to kmod/model that removes it."""
    name: str
    load: str
    file: str
    pattern: str
    replacement: str = ""


def defined_as(name: str, load: str, file: str, constant: str, value: str) -> Cut:
    return Cut(name, load, file, rf"(#define {constant}) .*", rf"\1 {value}")


CUTS = [
    defined_as("own costs", "services", "costs.c", r"OWN_\w+_PRIOR", "0"),
    defined_as("own cost of instructions", "services", "costs.c", "OWN_INSTRUCTIONS_PRIOR", "0"),
    Cut("cgroups", "services", "tracking.c", r"sample->cgroup \* ", "0 * "),
    defined_as("starting from a like", "jobs", "costs.c", r"\w+_CORRELATION", "0"),
    Cut("lag as a state", "services", "learning.c", r"filter->gains\[STATE_LAG\] = .*",
        "set_shared(filter, STATE_LAG, 0, 0);\nfilter->gains[STATE_LAG] = 0;"),
    Cut("misfit as a state", "jobs", "learning.c", r"STATE_MISFIT, misfit_w /",
        "STATE_MISFIT, 0 * misfit_w /"),
    Cut("learned noise", "noisy", "learning.c", r"\tgy_noise_learn\(.*"),
    defined_as("learned voltage curve", "jobs", "learning.c", "CURVE_PRIOR", "0"),
    defined_as("moving its pivot", "packed", "learning.c", "PIVOT_RANGE", "MAX_SPEED"),
    defined_as("temperature", "never-idle", "learning.c", "LEAKAGE_PRIOR", "0"),
    defined_as("ceiling at a limit", "packed", "limit.c", "NEARLY_FLAT_POWER", "0"),
    defined_as("drift", "services", "learning.c", "COST_MEMORY_NS", "(U64_MAX / 2)"),
    Cut("typical watts", "steady", "learning.c", r"parts.tasks_w = tasks_part_w\(.*",
        "(void)tasks_part_w;"),
    Cut("steps, with no PMU", "200-of-12-frequency", "learning.c",
        r"(\t\t)(allow_for_step\(learner, error_w\))", r"\1(void)allow_for_step"),
    defined_as("holding, with no PMU", "200-of-12-capped-later", "limit.c", "FLAT_POWER", "0"),
]


def make(tree: Path, *arguments: str) -> None:
    subprocess.run(["make", "-s", "-j2", "-C", tree, *arguments], check=True,
                   stdout=subprocess.DEVNULL)


def error_on(tree: Path, load: str) -> float:
    """In per cent. The loads that start with a number are tests/server's, with no PMU."""
    if load[0].isdigit():
        make(tree / "tests/server", "../../build/server/integer")
        outcome = server.run(tree / "build/server/integer", load, 1, seconds=60, counters=False)
        return float(100 * outcome["misattributed"]["energy"])
    make(tree, "build/bin/geryon-analyze")
    errors = []
    for machine in MACHINES:
        with busy.simulated(busy.drop_stale_traces(), busy.Choice(), machine, load, 1) as trace:
            errors.append(busy.score(tree / "build/bin/geryon-analyze", trace,
                                     load in ("never-idle", "steady")).error)
    return fmean(errors)


def error_without(tree: Path, cut: Cut) -> float:
    path = tree / "kmod/model" / cut.file
    whole = path.read_text()
    edited, edits = re.subn(cut.pattern, cut.replacement, whole)
    if not edits:
        raise LookupError(f"{cut.file} has no {cut.pattern}; mend the cut of {cut.name}")
    path.write_text(edited)
    try:
        return error_on(tree, cut.load)
    finally:
        path.write_text(whole)


def measure_ablation(board: Scoreboard) -> None:
    board.heading("Misattributed energy with each mechanism, over that without it; one seed")
    make(CHECKOUT / "tests/busy")
    whole: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch) / "tree"
        shutil.copytree(CHECKOUT, tree, ignore=shutil.ignore_patterns("build", ".*"))
        for cut in CUTS:
            if cut.load not in whole:
                whole[cut.load] = error_on(tree, cut.load)
            without = error_without(tree, cut)
            board.report(f"{cut.name}, on {cut.load}", 100 * whole[cut.load] / without, "%",
                         at_most=100)
            print(f"    {whole[cut.load]:.2f}% with it, {without:.2f}% without", flush=True)
