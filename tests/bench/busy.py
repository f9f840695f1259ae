#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Scores `geryon-analyze attribute` on busy servers. Every figure is simulated."""
import argparse
import contextlib
import csv
import hashlib
import json
import lzma
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any, Callable, Iterator, Optional

from scoreboard import Scoreboard

CHECKOUT = Path(__file__).resolve().parents[2]
DATA = CHECKOUT.parent / "shared/data"
SPECHPC = DATA / "spechpc/scaling.csv"
SIMULATOR = CHECKOUT / "build/busy/simulate"
CACHE = CHECKOUT / "build/busy/traces"
CACHE_BYTES = 6 << 30

# Misattributed energy in per cent, with counters.
TARGETS = {"services": 1.5, "noisy": 2.5, "packed": 7, "capped": 5, "jobs": 12, "spechpc": 4,
           "never-idle": 3}
MOST_OUTSIDE_TWO_SIGMA = 15
SIGMA_OVER_ERROR = 4
SIGMA_ALWAYS_FAIR = 3
# What the samples' two idle seconds read, package plus DRAM.
SAMPLES = {"web": 59.0, "packed": 59.0}


@dataclass
class Choice:
    machines: list[str] = field(default_factory=list)
    loads: list[str] = field(default_factory=list)
    seeds: int = 3
    seconds: int = 300
    no_pmu: bool = False
    vectors: bool = False
    tuning_only: bool = False
    samples: bool = True
    verbose: bool = False
    analyze: Optional[Path] = None


@dataclass
class Score:
    """In per cent of the true energy, but for the watts."""
    by_time: float
    error: float
    within_two_sigma: float
    sigma: float
    static_w: float
    true_static_w: float

    @staticmethod
    def mean(scores: list["Score"]) -> "Score":
        return Score(*map(fmean, zip(*(vars(score).values() for score in scores))))

    def show(self, name: str) -> None:
        print(f"  {name:<32}" + "".join(f"{value:>10.1f}" for value in vars(self).values()),
              flush=True)


def score_against(true_uj: dict[str, float], rows: dict[str, dict[str, int]], static_w: float,
                  true_static_w: float) -> Score:
    nothing = {"cpu_ns": 0, "energy_uj": 0, "uncertainty_uj": 0}
    pairs = [(true_uj.get(name, 0), rows.get(name, nothing)) for name in sorted({*true_uj, *rows})]
    total_uj = sum(true_uj.values())
    # CPU time is given the true total, so it never pays for a wrong static level.
    uj_per_ns = total_uj / sum(row["cpu_ns"] for row in rows.values())

    def per_cent(term: Callable[[float, dict[str, int]], float]) -> float:
        return 100 * sum(term(*pair) for pair in pairs) / total_uj

    return Score(
        per_cent(lambda true, row: abs(row["cpu_ns"] * uj_per_ns - true)),
        per_cent(lambda true, row: abs(row["energy_uj"] - true)),
        per_cent(lambda true, row:
                 true * (abs(row["energy_uj"] - true) <= 2 * row["uncertainty_uj"])),
        per_cent(lambda true, row: row["uncertainty_uj"]), static_w, true_static_w)


def score(analyze: Path, trace: Path, never_idle: bool) -> Score:
    bill = json.loads(subprocess.check_output([analyze, "attribute", trace, "--json"]))
    facts = json.loads((trace / "summary.json").read_text())
    with open(trace / "truth.csv", newline="") as file:
        truth = list(csv.DictReader(file))
    rows = {row["cgroup"]: row for row in bill["rows"]}
    static_w = bill["static_uj"] / 1e6 / facts["seconds"]
    scores = [score_against({row["cgroup"]: int(row["energy_uj"]) for row in truth}, rows,
                            static_w, facts["static_w"])]
    # With no idle moment, nothing can tell the cost of being awake from static power.
    if never_idle:
        scores.append(score_against(
            {row["cgroup"]: int(row["energy_uj"]) - int(row["awake_uj"]) for row in truth}, rows,
            static_w, facts["static_w"] + facts["awake_w"]))
    best = min(scores, key=lambda score: score.error)
    best.by_time = min(score.by_time for score in scores)
    return best


def drop_stale_traces() -> Path:
    """Gives the folder for the present simulator's traces."""
    current = CACHE / hashlib.sha256(SIMULATOR.read_bytes()).hexdigest()[:12]
    current.mkdir(parents=True, exist_ok=True)
    for folder in set(CACHE.iterdir()) - {current}:
        shutil.rmtree(folder)
    return current


@contextlib.contextmanager
def cached(folder: Path, write: Callable[[Path], None]) -> Iterator[Path]:
    """A trace that is kept only whole, and only while the cache has room."""
    if folder.exists():
        yield folder
        return
    used = sum(file.stat().st_size for file in folder.parent.glob("*/*.csv"))
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        fresh = Path(scratch) / "trace"
        fresh.mkdir()
        write(fresh)
        yield fresh.rename(folder) if used < CACHE_BYTES else fresh


def simulated(cache: Path, choice: Choice, machine: str, load: str,
              seed: int) -> contextlib.AbstractContextManager[Path]:
    options = [f"--machine={machine}", f"--load={load}", f"--seed={seed}",
               f"--seconds={choice.seconds}", *["--no-pmu"] * choice.no_pmu,
               *["--vectors"] * choice.vectors]

    def write(folder: Path) -> None:
        (folder / "summary.json").write_bytes(
            subprocess.check_output([SIMULATOR, *options, "--spechpc", SPECHPC, "-o", folder]))
    return cached(cache / "_".join(option.split("=")[-1].lstrip("-") for option in options), write)


def sample(cache: Path, name: str) -> contextlib.AbstractContextManager[Path]:
    def write(folder: Path) -> None:
        for table in ("windows.csv", "activity.csv"):
            with lzma.open(DATA / "busy" / name / f"{table}.xz") as packed:
                with open(folder / table, "wb") as plain:
                    shutil.copyfileobj(packed, plain)
        shutil.copyfile(DATA / "busy" / name / "truth.csv", folder / "truth.csv")
        (folder / "summary.json").write_text(
            json.dumps({"seconds": 300, "static_w": SAMPLES[name]}))
    return cached(cache / f"sample_{name}", write)


def start_table(board: Scoreboard, title: str) -> None:
    board.heading(title)
    print(f"  {'':<32}" + "".join(f"{name:>10}" for name in (
        "CPU time%", "Geryon%", "in 2 sd%", "sum sd%", "static W", "true W")))


def judge(board: Scoreboard, name: str, result: Score, target: Optional[float],
          static_is_known: bool) -> None:
    if target:
        board.report(f"{name}: misattributed", result.error, "%", at_most=target)
    board.report(f"{name}: energy outside two sigma", 100 - result.within_two_sigma, "%",
                 at_most=MOST_OUTSIDE_TWO_SIGMA)
    if static_is_known:
        board.report(f"{name}: sum of sigma", result.sigma, "%",
                     at_most=max(SIGMA_OVER_ERROR * result.error, SIGMA_ALWAYS_FAIR))


def measure_machines(board: Scoreboard, choice: Choice, analyze: Path, cache: Path, kind: str,
                     machines: list[str], loads: dict[str, Any]) -> None:
    start_table(board, f"Busy servers, {kind} ({', '.join(machines)}): by cgroup, "
                f"{choice.seconds} s, mean of {choice.seeds} seeds")
    results = {}
    for load, about in loads.items():
        if about["recorded"] and not SPECHPC.exists():
            print(f"  {load}: skipped, as {SPECHPC} is absent")
            continue
        scores = []
        for machine in machines:
            for seed in range(1, choice.seeds + 1):
                with simulated(cache, choice, machine, load, seed) as trace:
                    scores.append(score(analyze, trace, about["never_idle"]))
            if choice.verbose:
                Score.mean(scores[-choice.seeds:]).show(f"  {load}, {machine}")
        results[load] = Score.mean(scores)
        results[load].show(load)
    print()
    for load, result in results.items():
        judge(board, f"{kind}, {load}", result, None if choice.no_pmu else TARGETS.get(load),
              not loads[load]["never_idle"])


def measure_samples(board: Scoreboard, analyze: Path, cache: Path) -> None:
    start_table(board, "Busy servers, two traces from another simulator")
    if not (DATA / "busy").exists():
        print(f"  skipped, as {DATA / 'busy'} is absent")
        return
    results = {}
    for name in SAMPLES:
        with sample(cache, name) as trace:
            results[name] = score(analyze, trace, never_idle=False)
        results[name].show(name)
    print()
    for name, result in results.items():
        judge(board, f"sample {name}", result, None, static_is_known=True)


def pick(kind: str, known: dict[str, Any], wanted: list[str]) -> dict[str, Any]:
    for name in set(wanted) - set(known):
        sys.exit(f"no {kind} is named {name}; there are {', '.join(known)}")
    return {name: about for name, about in known.items() if name in wanted or not wanted}


def measure_busy(board: Scoreboard, choice: Optional[Choice] = None) -> None:
    choice = choice or Choice()
    subprocess.run(["make", "-s", "-C", CHECKOUT / "tests/busy"], check=True)
    if not choice.analyze:
        subprocess.run(["make", "-s", "-C", CHECKOUT, "build/bin/geryon-analyze"], check=True)
    analyze = choice.analyze or CHECKOUT / "build/bin/geryon-analyze"
    known = json.loads(subprocess.check_output([SIMULATOR, "--list"]))
    machines = pick("machine", known["machines"], choice.machines)
    loads = pick("load", known["loads"], choice.loads)
    cache = drop_stale_traces()
    for kind, held_out in (("tuning", False), ("held out", True)):
        names = [name for name, about in machines.items() if about["held_out"] == held_out]
        if names and not (held_out and choice.tuning_only):
            measure_machines(board, choice, analyze, cache, kind, names, loads)
    if choice.samples:
        measure_samples(board, analyze, cache)


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.set_defaults(**vars(Choice()))
    parser.add_argument("-m", "--machine", dest="machines", metavar="NAME", action="append",
                        help="just this machine; may be repeated")
    parser.add_argument("-l", "--load", dest="loads", metavar="NAME", action="append",
                        help="just this load; may be repeated")
    parser.add_argument("--seeds", type=positive, help="how many (%(default)s)")
    parser.add_argument("--seconds", type=positive, help="of each trace (%(default)s)")
    parser.add_argument("--no-pmu", action="store_true", help="traces with no counters")
    parser.add_argument("--vectors", action="store_true", help="traces with vector operations")
    parser.add_argument("--tuning", dest="tuning_only", action="store_true",
                        help="leave out the held-out machines and the samples")
    parser.add_argument("--no-samples", dest="samples", action="store_false",
                        help="leave out the two traces of ../shared/data/busy")
    parser.add_argument("-v", "--verbose", action="store_true", help="a row for each machine")
    parser.add_argument("--analyze", type=Path, metavar="PROGRAM",
                        help="score this geryon-analyze, and build none")
    choice = Choice(**vars(parser.parse_args()))
    choice.samples &= not choice.tuning_only
    board = Scoreboard()
    measure_busy(board, choice)
    print(f"\n{len(board.missed)} targets missed")
    return 1 if board.missed else 0


if __name__ == "__main__":
    sys.exit(main())
