# SPDX-License-Identifier: GPL-2.0-or-later
"""Misattributed energy: the sum over tasks of |estimate - truth|, over the sum of truth."""
import functools
import statistics
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import server
from guest_loads import LOADS, Errors, run_load
from harness import CHECKOUT, MACHINES, Guest
from scoreboard import Scoreboard

METHODS = {"usage": "usage_uj", "ratio": "ratio_uj", "time": "CPU time less static",
           "regression": "regression_uj", "energy": "energy_uj"}
SEEDS = range(1, 11)
# With counters, and with no PMU. Any other load is held to CPU time plus one point.
LIMITS = {"bursty": (4, 6), "200-of-12": (3.2, 5.3)}
PLOT = """
set terminal svg size 900,{height} noenhanced font 'sans,11' background 'white'
set output '{path}'
set title '{title} (simulated)'
set xlabel 'misattributed energy, %'
set logscale x
set grid xtics ytics
set key below
set yrange [{rows}-0.5:-0.5]
plot for [i=2:6] $data using i:0:ytic(1) with points pt 2*i+1 title columnhead
"""


def plot(name: str, title: str, results: dict[str, Errors]) -> None:
    path = CHECKOUT / "build/bench" / f"{name}.svg"
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = ["load " + " ".join(f'"{label}"' for label in METHODS.values())]
    rows += [f'"{load}" ' + " ".join(str(100 * errors[method]) for method in METHODS)
             for load, errors in results.items()]
    script = PLOT.format(height=160 + 20 * len(results), path=path, title=title, rows=len(results))
    subprocess.run(["gnuplot"], input="\n".join(["$data <<END", *rows, "END", script]),
                   text=True, check=True)
    print(f"  plotted in {path.relative_to(CHECKOUT)}")


def report(board: Scoreboard, results: dict[str, Errors], load: str, counters: bool,
           errors: Errors) -> None:
    name = load + ("" if counters else ", no PMU")
    results[name] = errors
    others = " ".join(f"{100 * errors[method]:5.1f}" for method in list(METHODS)[:-1])
    limit = LIMITS[load][not counters] if load in LIMITS else 100 * errors["time"] + 1
    board.report(f"{name:<35}{others}", 100 * errors["energy"], "%", at_most=limit)


def mean_of(runs: list[Errors]) -> Errors:
    return {method: statistics.mean(run[method] for run in runs) for method in METHODS}


def heading(board: Scoreboard, title: str) -> None:
    board.heading(f"{title}\n  {'':<35}usage ratio  time regr.     energy")


def measure_guest_accuracy(board: Scoreboard) -> None:
    title = "Misattributed energy in the guest, package plus DRAM"
    results: dict[str, Errors] = {}
    heading(board, title)
    for machine in dict.fromkeys(load.machine for load in LOADS):
        # CPUs that take turns answer each other milliseconds late, which real ones do not.
        with Guest("6.1", replace(MACHINES[machine], parallel=True)) as guest:
            for load in (load for load in LOADS if load.machine == machine):
                for counters in (True, False):
                    report(board, results, load.name, counters, mean_of([
                        run_load(guest, load, counters, seed) for seed in SEEDS[:load.seeds]]))
    plot("guest", title, results)


def measure_server_accuracy(board: Scoreboard) -> None:
    title = "Misattributed energy on the host, package plus DRAM, mean of ten seeds"
    results: dict[str, Errors] = {}
    heading(board, title)
    with ThreadPoolExecutor(2) as pool:
        for scenario in server.scenarios():
            for counters in (True, False):
                simulate = functools.partial(server.simulate, scenario, counters=counters)
                report(board, results, scenario, counters,
                       mean_of([run["misattributed"] for run in pool.map(simulate, SEEDS)]))
    plot("server", title, results)

    board.heading("Integer against floating-point arithmetic, the worst of those loads")
    for field in ("regression_uj", "energy_uj"):
        board.report(field, 100 * max(server.floating_point_difference(scenario, field)
                                      for scenario in server.scenarios()), "%", at_most=0.5)
