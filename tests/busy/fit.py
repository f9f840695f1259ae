#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Prints fitted.h: the simulator's constants, from measurements of real servers."""
import argparse
from pathlib import Path
from typing import Any

import numpy
import pandas  # type: ignore[import]
from scipy.optimize import least_squares, nnls  # type: ignore[import]

LINE_BYTES = 64
SPECHPC_GHZ = 2.4
# The Xeon 8360Y was split in two halves, each with its own memory, and filled in order.
CORES_OF_A_HALF = 18
# The traffic at which the uncore is mostly up to speed. Anything from 0.4 to 1.5 fits as well.
UNCORE_LINES_PER_NS = 0.4


def define(name: str, value: float) -> None:
    print(f"#define {name} {value:.3g}")


def fit_contention(runs: Any) -> dict[str, tuple[float, float]]:
    """Fits silicon.c's law of waiting. Gives each program's IPC and wait for a line."""
    runs = runs[runs.busy_cores <= CORES_OF_A_HALF]
    names, program = numpy.unique(runs.program, return_inverse=True)
    alone = runs[runs.busy_cores == 1].groupby("program")[["instructions", "lines"]].mean()
    alone_ns = 1 / alone.instructions.values
    lines = (runs.lines / runs.instructions).values

    def parts(guess: Any) -> tuple[Any, Any]:
        waiting = guess[1:]
        return (alone_ns * numpy.sqrt(1 - waiting ** 2),
                alone_ns * waiting * alone.instructions.values / alone.lines.values)

    def misfit(guess: Any) -> Any:
        core_ns, wait_ns = (part[program] for part in parts(guess))
        queue = numpy.ones(len(runs))
        for _ in range(100):
            rate = runs.busy_cores.values / numpy.hypot(core_ns, lines * wait_ns * queue)
            queue = numpy.hypot(1, rate * lines / guess[0] * queue)
        return numpy.log(rate / runs.instructions.values)

    count = len(names)
    best = least_squares(misfit, [1.2] + [0.5] * count,
                         bounds=([0.5] + [0.05] * count, [3] + [0.9] * count)).x
    define("ICELAKE_LINES_PER_NS", 2 * best[0])
    return {name: (1 / (core_ns * SPECHPC_GHZ), wait_ns)
            for name, core_ns, wait_ns in zip(names, *parts(best))}


def fit_spechpc(path: Path) -> None:
    runs = pandas.read_csv(path)
    runs = runs.assign(one=1, cycles=runs.cycles_per_s / 1e9, vectors=runs.avx512_per_s / 1e9,
                       instructions=runs.instructions_per_s / 1e9,
                       lines=runs.memory_mb_per_s / 1e3 / LINE_BYTES)
    core_terms = ["cycles", "instructions", "vectors"]
    other_terms = ["one", "lines", "uncore"]
    runs["uncore"] = 1 - numpy.exp(-runs.lines / UNCORE_LINES_PER_NS)
    costs = nnls(runs[other_terms + core_terms].values, runs.package_w.values)[0]
    print("\n/* SPEChpc on a Xeon 8360Y at 2.4 GHz. */")
    for name, cost in zip(("AWAKE_LEVEL_W", "LINE_NJ", "UNCORE_W", "CYCLE_NJ", "INSTRUCTION_NJ",
                           "VECTOR_NJ"), costs):
        define(f"ICELAKE_{name}", cost)
    define("UNCORE_LINES_PER_NS", UNCORE_LINES_PER_NS)
    dram = nnls(runs[["one", "lines"]].values, runs.dram_w.values)[0]
    define("ICELAKE_DRAM_IDLE_W", dram[0])
    define("ICELAKE_DRAM_LINE_NJ", dram[1])
    speeds = fit_contention(runs)

    print("\n/* IPC, lines an instruction, wait in ns, vectors an instruction, heat. */")
    for name, own in runs.groupby("program"):
        core_w = own[core_terms].values @ costs[3:]
        heat = core_w @ (own.package_w - own[other_terms].values @ costs[:3]) / (core_w @ core_w)
        few = own[own.busy_cores <= 4]
        traits = (speeds[name][0], (few.lines / few.instructions).mean(), speeds[name][1],
                  (few.vectors / few.instructions).mean(), heat)
        print(f"#define TRAITS_{name.upper()} " + ", ".join(f"{round(x, 4):.3g}" for x in traits))


def fit_zen2(path: Path) -> None:
    sweep = pandas.read_csv(path)
    sweep = sweep[sweep.deepest_idle == "C2"]
    filled = sweep[sweep.placement == "fill"]

    def line(kernel: str, column: str, mhz: int = 2500, most: int = 32) -> Any:
        """Watts a core, and watts at no core, on the first socket."""
        rows = filled.query("kernel == @kernel and set_mhz == @mhz and busy_threads <= @most")
        return numpy.polyfit(rows.busy_threads, rows[column], 1)

    def above_awake(kernel: str, column: str, threads: int) -> float:
        row = filled.query("kernel == @kernel and set_mhz == 2500 and busy_threads == @threads")
        return float(row[column].iloc[0] - line("sqrt", column)[1])

    print("\n/* Nine kernels on two EPYC 7502, by their RAPL; a socket is half of that. */")
    define("ZEN2_IDLE_W", sweep[sweep.kernel == "idle"].package_w.mean() / 2)
    define("ZEN2_AWAKE_LEVEL_W", line("sqrt", "package_w")[1] / 2)
    for mhz in (1500, 2200):
        ratio = line("compute", "cores_w", mhz)[0] / line("compute", "cores_w")[0]
        define(f"ZEN2_VOLTAGE_AT_{mhz}", (ratio * 2500 / mhz) ** 0.5)
    define("ZEN2_UNCORE_W", above_awake("memory_write", "package_w", 32) -
           above_awake("memory_write", "cores_w", 32))
    for kernel in ("sqrt", "compute", "mulpd", "matmul", "memory_write"):
        define(f"ZEN2_{kernel.upper()}_W", line(kernel, "cores_w")[0])
        define(f"ZEN2_{kernel.upper()}_SIBLING",
               above_awake(kernel, "cores_w", 128) / above_awake(kernel, "cores_w", 64))
    print("\n/* Watts at the wall for each watt of that RAPL. */")
    for kernel in ("compute", "mulpd", "memory_write"):
        define(f"ZEN2_{kernel.upper()}_WALL",
               above_awake(kernel, "wall_w", 32) / above_awake(kernel, "package_w", 32))


def fit_registers(folder: Path) -> None:
    reads = pandas.read_csv(folder / "icelake-5ms.csv.gz").query("domain == 'package'")
    sums = reads.groupby(["kernel", "socket"])[["joules", "interval_s"]].sum()
    watts = sums.joules / sums.interval_s
    print("\n/* Two Xeon 6338: idle, and what one thread adds to the other socket. */")
    define("ICELAKE_IDLE_W", watts["idle", 0])
    define("ICELAKE_NEIGHBOUR_W", watts["busywait", 1] - watts["idle", 1])
    print("\n/* Milliseconds between a register's changes: mean, deviation, longest. */")
    for cpu, rows in pandas.read_csv(folder / "update-intervals.csv").groupby("cpu"):
        times = rows.package_ms
        longest = times.max()
        print(f"#define {cpu.upper()}_UPDATES {times.mean():.3f}, {times.std():.3f}, {longest:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with spechpc, zen2 and rapl-ms")
    data = parser.parse_args().data
    print("/* SPDX-License-Identifier: GPL-2.0-or-later */\n"
          "/* Written by fit.py. Documentation/simulator.md credits the measurements. */\n"
          "#ifndef BUSY_FITTED_H\n#define BUSY_FITTED_H")
    fit_spechpc(data / "spechpc/scaling.csv")
    fit_zen2(data / "zen2/sweep.csv")
    fit_registers(data / "rapl-ms")
    print("\n#endif")


if __name__ == "__main__":
    main()
