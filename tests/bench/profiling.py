# SPDX-License-Identifier: GPL-2.0-or-later
"""What geryonctl profile costs the program that it watches, its memory, and its hardest case."""
import time

from harness import Guest
from overhead import KERNEL, counting_guest, loaded
from scoreboard import Scoreboard
from support import DRAM_STATIC_MW, STATIC_MW

PROFILE = "geryonctl profile -o flame.svg --"
TARGET_PERCENT = 3
# Each prints a figure. With one CPU, all that the profiler does meanwhile is in it.
GZIP = "bash -c 'TIMEFORMAT=%R; { time gzip <data >/dev/null; } 2>&1'"
DEEP = "stacks 2000 deep"
SWITCHES = "cost switch 40000"
# The profiler forgets a thread within ten seconds of its end.
EARLY_S, LATE_S = 15, 60


def figure(guest: Guest, command: str) -> float:
    return float(guest.run(command, timeout_s=900).stdout)


def measure_time(board: Scoreboard) -> None:
    board.heading("geryonctl profile at 99 Hz, on the one CPU of the program that it samples")
    with counting_guest() as guest, loaded(guest):
        guest.run(f"head -c 12M /usr/bin/perf /usr/bin/python3 >data; {PROFILE} gzip <data >out",
                  timeout_s=900)
        board.report("added to gzip", 100 * (
            figure(guest, f"{PROFILE} {GZIP}") / figure(guest, GZIP) - 1), "%",
            at_most=TARGET_PERCENT)
        board.report("added to a loop 100 calls deep", 100 * (
            figure(guest, DEEP) / figure(guest, f"{PROFILE} {DEEP}") - 1), "%",
            at_most=TARGET_PERCENT)
        board.report("instructions added to a context switch",
                     figure(guest, f"{PROFILE} {SWITCHES}") - figure(guest, SWITCHES))
        board.report("instructions before and after the command", 1e3 * figure(
            guest, f"TIMEFORMAT='%U %S'; {{ time {PROFILE} true 2>/dev/null; }} 2>&1 | "
                   "{ read -r user system; jq -n $user+$system; }"), "M")


def measure_memory(board: Scoreboard) -> None:
    board.heading("Its memory at 500 Hz, while processes come and go with the same stacks")
    with Guest(KERNEL) as guest, loaded(guest):
        pid = guest.start("geryonctl profile --no-kernel -F 500 -o p.json -- "
                          "sh -c 'while stacks 50 deep mangled; do :; done'")
        sizes_mb = []
        for wait_s in (EARLY_S, LATE_S - EARLY_S):
            time.sleep(wait_s)
            sizes_mb.append(figure(guest, f"grep RssAnon /proc/{pid}/status | tr -dc 0-9") / 1e3)
        guest.run(f"kill {pid}; while [ -e /proc/{pid}/exe ]; do sleep 0.2; done")
        samples = guest.json("cat p.json")["samples"]
    if samples < 100 * LATE_S:
        raise RuntimeError(f"only {samples} samples were taken")
    board.report("samples", samples)
    board.report(f"heap after {EARLY_S} s", sizes_mb[0], "MB")
    board.report(f"growth by {LATE_S} s", sizes_mb[1] - sizes_mb[0], "MB", at_most=0.25)


def measure_hardest_share(board: Scoreboard) -> None:
    """tests/vm/test_profile.py has the other cases."""
    board.heading("Two functions' shares, with no PMU and a neighbour that never sleeps")
    with Guest(KERNEL) as guest:
        guest.load_silicon(pmu=0)
        guest.load(static_mw=STATIC_MW)
        guest.run(f"geryonctl static --domain dram {DRAM_STATIC_MW}mW")
        guest.start("workload -c 1 -n vector spin 100000")
        saved = guest.json("geryonctl profile --no-kernel -J -- taskset -c 0 phases 6 300")
        drawn = {row["name"]: row["package_uj"] + row["dram_uj"] for row in guest.truth("names")}
    shown = {row["name"]: row["total_uj"] for row in saved["functions"]}
    board.report("error in the costly one's share", 100 * abs(
        shown["costly"] / (shown["costly"] + shown["cheap"])
        - drawn["vector-phase"] / (drawn["vector-phase"] + drawn["light-phase"])), "points",
        at_most=5)


def measure_profile(board: Scoreboard) -> None:
    measure_time(board)
    measure_memory(board)
    measure_hardest_share(board)
