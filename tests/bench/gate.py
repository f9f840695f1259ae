# SPDX-License-Identifier: GPL-2.0-or-later
"""How often stat's gate fails an unchanged command, and how often it misses one that uses 10% more.

A regression counts as caught only with status 6. "Cannot tell" is a miss, but is no false failure.
False failures are held to their target everywhere. Misses are for --against; and for a stored
baseline, where its runs hold enough to tell a change of 10% from drift or from a neighbour.
"""
import array
import json
import math
import random
import statistics
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Collection

from harness import CHECKOUT, Guest
from scoreboard import Scoreboard

TRIALS = 4000
MADE_UP_RUNS = 100_000
GUEST_RUNS = 150
METHODS = FIVE_RUNS, FIFTY_RUNS, AGAINST = (
    "--baseline of -r 5", "--baseline of -r 50", "--against")

# Each run's microjoules, and the other tasks' share.
Series = list[tuple[float, float]]


@dataclass(frozen=True)
class Noise:
    name: str
    white: float
    outliers: float = 0  # the part of the runs that use 30% more
    effect: float = 0  # of an equally busy neighbour
    busy: tuple[float, float] = (0, 0)  # the part of the time with one: in the baseline, and later
    drift: float = 0  # a level that takes about 20 runs to change
    resolved_by: Collection[str] = (FIFTY_RUNS, AGAINST)


NOISES = (
    Noise("1% of noise", 0.01, resolved_by=METHODS),
    Noise("4% of noise", 0.04),
    Noise("10% of noise", 0.10, resolved_by=[AGAINST]),
    Noise("3%, and one run in ten is 30% over", 0.03, outliers=0.1, resolved_by=[AGAINST]),
    Noise("3%, and a drift of 3%", 0.03, drift=0.03, resolved_by=[AGAINST]),
    Noise("3%, and a neighbour that adds 10% comes and goes", 0.03, effect=0.1, busy=(0.5, 0.5)),
    Noise("3%, and one that takes off 25% comes and goes", 0.03, effect=-0.25, busy=(0.5, 0.5)),
    Noise("3%, and one that adds 10% came after the baseline", 0.03, effect=0.1, busy=(0, 1),
          resolved_by=[AGAINST]),
    Noise("3%, and one that takes off 25% left after it", 0.03, effect=-0.25, busy=(1, 0),
          resolved_by=[AGAINST]),
)


def make_up(noise: Noise, busy: float, seed: int) -> Series:
    lot = random.Random(seed)
    series, is_busy, level = [], bool(busy), 0.0
    for _ in range(MADE_UP_RUNS):
        if lot.random() < 0.2:
            is_busy = lot.random() < busy
        level = 0.95 * level + lot.gauss(0, noise.drift * math.sqrt(1 - 0.95 ** 2))
        size = math.exp(level + lot.gauss(0, noise.white)) * (1 + is_busy * noise.effect)
        series.append((20e6 * size * (1.3 if lot.random() < noise.outliers else 1),
                       is_busy / 2 + abs(lot.gauss(0, 0.02))))
    return series


def try_gates(files: list[Path], method: str, size: float) -> Counter[str]:
    return Counter(json.loads(subprocess.check_output(
        [CHECKOUT / "build/bench/gate-trials", *files, str(TRIALS), str(METHODS.index(method)),
         str(size)])))


def report(board: Scoreboard, earlier: Series, later: Series, resolved_by: Collection[str]) -> None:
    with tempfile.TemporaryDirectory() as directory:
        files = [Path(directory, name) for name in ("earlier", "later")]
        for file, series in zip(files, (earlier, later)):
            file.write_bytes(array.array("d", (figure for run in series for figure in run)))
        for method in METHODS:
            same, worse = (try_gates(files, method, size) for size in (1, 1.1))
            print(f"  {method}: {(same['runs'] + worse['runs']) / 2 / TRIALS:.0f} runs a gate; "
                  f"unchanged, {same['undecided'] / TRIALS:.1%} cannot tell; "
                  f"regressed, {worse['passed'] / TRIALS:.1%} pass")
            board.report("  false failures", 100 * same["exceeded"] / TRIALS, "%", at_most=2)
            board.report("  regressions not caught", 100 - 100 * worse["exceeded"] / TRIALS, "%",
                         at_most=10 if method in resolved_by else None)


def measure_gate(board: Scoreboard) -> None:
    for noise in NOISES:
        board.heading(f"{TRIALS:,} gates on made-up runs with {noise.name}")
        earlier, later = (make_up(noise, busy, seed) for seed, busy in enumerate(noise.busy))
        report(board, earlier, later, noise.resolved_by)


def record(guest: Guest) -> Series:
    runs = guest.json(f"geryonctl stat -w 5 -r {GUEST_RUNS} -J -o - -- gzip -kf text",
                      timeout_s=900)["runs"]
    return [(run["energy_uj"], run["others_share"]) for run in runs]


def describe(series: Series) -> str:
    energies = [energy_uj for energy_uj, _ in series]
    mean_uj = statistics.mean(energies)
    return f"{mean_uj / 1e6:.2f} J +- {statistics.stdev(energies) / mean_uj:.1%}"


def measure_guest_gate(board: Scoreboard) -> None:
    """The guest runs in real time, so the noise is the host's."""
    with Guest(machine="client") as guest:
        guest.load()
        guest.run("seq 60000 >text; sleep 4")
        alone = record(guest)
        guest.start("workload -n vector spin 0")
        beside = record(guest)
        guest.check_log()
    print(f"\ngzip in a guest: {describe(alone)} alone, {describe(beside)} beside a neighbour")
    for name, earlier, later in (("alone", alone, alone), ("beside it", beside, beside),
                                 ("alone, and then beside it", alone, beside),
                                 ("beside it, and then alone", beside, alone)):
        board.heading(f"{TRIALS:,} gates on stretches of those runs: {name}")
        report(board, earlier, later, [AGAINST])
