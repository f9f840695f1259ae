# SPDX-License-Identifier: GPL-2.0-or-later
"""The Frontier policy: its cost on a day of 1,000 jobs, and its accuracy on real traces."""
import csv
import itertools
import json
import random
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from scoreboard import Scoreboard

CHECKOUT = Path(__file__).resolve().parents[2]
ANALYZE = "build/bin/geryon-analyze"
CLOUDSUITE = CHECKOUT.parent / "shared/data/cloudsuite"
START_S, DAY_S, JOBS, STATIC_W = 1700000000, 86400, 1000, 100
TRACE_STEP_S = 2


class Run(NamedTuple):
    energies_j: list[float]
    cpu_s: float
    peak_mb: float


def attribute(watts: list[float], step_s: float, jobs: list[tuple[float, float]],
              *options: str) -> Run:
    with tempfile.TemporaryDirectory() as scratch:
        meter, tasks, cost = (Path(scratch, name) for name in ("meter.csv", "tasks.csv", "cost"))
        meter.write_text("time_s,watts\n" + "".join(
            f"{START_S + i * step_s:.1f},{STATIC_W + each:.2f}\n"
            for i, each in enumerate(watts, 1)))
        tasks.write_text("name,start,stop\n" + "".join(
            f"job{i % 50},{START_S + start},{START_S + stop}\n"
            for i, (start, stop) in enumerate(jobs)))
        # A child of this process would count its parent's memory in its peak.
        result = subprocess.run(
            ["time", "-f", "%U %S %M", "-o", str(cost), str(CHECKOUT / ANALYZE), "frontier",
             "--meter", str(meter), "--tasks", str(tasks), "--static", str(STATIC_W), "--json",
             *options], capture_output=True, check=True)
        user_s, system_s, peak_kib = map(float, cost.read_text().split())
    return Run([row["energy_j"] for row in json.loads(result.stdout)["rows"]],
               user_s + system_s, peak_kib * 1024 / 1e6)


def schedule(shape: str, dice: random.Random) -> list[tuple[float, float]]:
    if shape == "a few at once":
        starts = [dice.randrange(DAY_S - 1200) for _ in range(JOBS)]
        return [(start, start + dice.randrange(30, 1200)) for start in starts]
    if shape == "hundreds at once":
        pairs = [dice.sample(range(DAY_S), 2) for _ in range(JOBS)]
        return [(min(pair), max(pair)) for pair in pairs]
    return [(dice.randrange(DAY_S // 2), dice.randrange(DAY_S // 2, DAY_S)) for _ in range(JOBS)]


def attribute_day(shape: str, rate_hz: int) -> Run:
    dice = random.Random(1)
    jobs = schedule(shape, dice)
    changes_w = [0.0] * (DAY_S * rate_hz)
    for start, stop in jobs:
        power_w = dice.uniform(5, 50)
        changes_w[int(start * rate_hz)] += power_w
        changes_w[int(stop * rate_hz)] -= power_w
    return attribute([each + dice.gauss(0, 3) for each in itertools.accumulate(changes_w)],
                     1 / rate_hz, jobs)


def dynamic_trace_w(path: Path) -> list[float]:
    with path.open() as file:
        watts = [float(row["powerWatts"]) for row in csv.DictReader(file)]
    idle_w = min(watts)
    return [each - idle_w for each in watts]


def misattributed_percent(traces_w: list[list[float]], dice: random.Random) -> dict[str, float]:
    """Lays five to ten minutes of each trace over the others, all starting within five."""
    jobs = []
    for trace_w in traces_w:
        length = dice.randrange(150, 300)
        offset = dice.randrange(len(trace_w) - length)
        jobs.append(dict(enumerate(trace_w[offset:offset + length], dice.randrange(5, 150))))
    watts = [sum(job.get(i, 0) for job in jobs) for i in range(460)]
    times = [(TRACE_STEP_S * float(min(job)), TRACE_STEP_S * (max(job) + 1.0)) for job in jobs]
    true_j = [TRACE_STEP_S * sum(job.values()) for job in jobs]
    billed_j = {
        "means": attribute(watts, TRACE_STEP_S, times, "--stamp", "end").energies_j,
        "literal": attribute(watts, TRACE_STEP_S, times, "--stamp", "end", "--literal").energies_j,
        "even split": [sum(TRACE_STEP_S * watts[i] / sum(i in other for other in jobs)
                           for i in job) for job in jobs]}
    return {form: 50 * sum(abs(a - b) for a, b in zip(bill, true_j)) / sum(true_j)
            for form, bill in billed_j.items()}


def measure_frontier_accuracy(board: Scoreboard) -> None:
    board.heading("Frontier: energy billed to the wrong job, on every three CloudSuite traces "
                  "laid over each other\n(metered by Mauro Canuto and Mario Macías, "
                  "Barcelona Supercomputing Center)")
    traces_w = [dynamic_trace_w(path) for path in sorted(CLOUDSUITE.glob("*.csv"))]
    if not traces_w:
        print(f"  skipped: {CLOUDSUITE} is absent")
        return
    dice = random.Random(1)
    cases = [misattributed_percent(list(three), dice)
             for three in itertools.combinations(traces_w, 3)]
    means = {form: statistics.mean(case[form] for case in cases) for form in cases[0]}
    for form, mean in means.items():
        board.report(f"{form}, mean of {len(cases)}", mean, "%",
                     at_most=means["even split"] if form == "means" else None)
        board.report(f"{form}, median", statistics.median(case[form] for case in cases), "%")
        board.report(f"{form}, worst", max(case[form] for case in cases), "%")


def measure_frontier(board: Scoreboard) -> None:
    subprocess.run(["make", "-s", ANALYZE], cwd=CHECKOUT, check=True)
    for shape in ("a few at once", "hundreds at once", "all at once"):
        board.heading(f"Frontier: a day at 1 Hz with {JOBS:,} jobs, {shape}")
        day, dense = attribute_day(shape, 1), attribute_day(shape, 10)
        board.report("CPU time", day.cpu_s, "s", at_most=10)
        board.report("peak memory", day.peak_mb, "MB", at_most=500)
        board.report("CPU time at 10 Hz, over that", dense.cpu_s / day.cpu_s, at_most=12)
        board.report("peak memory at 10 Hz, over that", dense.peak_mb / day.peak_mb, at_most=12)
    measure_frontier_accuracy(board)
