# SPDX-License-Identifier: GPL-2.0-or-later
"""What a loaded network costs, counted in instructions under QEMU's icount."""
import json
import random

from harness import Guest
from overhead import counting_guest, health_change
from scoreboard import Scoreboard

TASKS, TASK_PERIOD_MS = 100, 20
INTERVAL_MS = 1000  # what geryonctl record, and so geryon-train, gives by default
INSTRUCTIONS_PER_CPU_S = 3e9
SECONDS = 5
WIDTH = 64
INPUTS = {"cpu_use": 1, "cycles": 4e9, "instructions": 8e9, "cache-misses": 1e8}


def load_network(guest: Guest) -> None:
    """Every unit is always active, which is the worst case: the module skips the others."""
    numbers = random.Random(0)
    widths = (len(INPUTS), WIDTH, WIDTH, 1)
    path = guest.share / "network.json"
    path.write_text(json.dumps({
        "format": "geryon-model", "version": 1, "name": "bench", "interval_ms": INTERVAL_MS,
        "limit_w": 1000,
        "inputs": [{"name": name, "low": 0, "high": high} for name, high in INPUTS.items()],
        "layers": [{"weights": [[numbers.random() / 8 for _ in range(outputs)]
                                for _ in range(inputs)], "biases": [1] * outputs}
                   for inputs, outputs in zip(widths, widths[1:])]}))
    guest.run(f"geryonctl model load --no-store {path}; sleep 2", timeout_s=600)


def instructions_per_s(guest: Guest) -> float:
    return health_change(guest, f"sleep {SECONDS}")["settle_ns"] / SECONDS


def measure_external(board: Scoreboard) -> None:
    board.heading(f"A network of two layers of {WIDTH}, every {INTERVAL_MS} ms, with {TASKS} tasks")
    with counting_guest() as guest:
        guest.load(static_mw=30000)
        guest.run(f"cost crowd {TASKS} {TASK_PERIOD_MS}; sleep 2", timeout_s=600)
        without = instructions_per_s(guest)
        load_network(guest)
        added = instructions_per_s(guest) - without
        billed = sum(bool(row["external_uj"]) for row in
                     guest.json("geryonctl list --by thread --json", timeout_s=600)["rows"])
        guest.check_log()
    if billed < TASKS:
        raise RuntimeError(f"the network billed only {billed} threads")
    board.report("instructions added a second", added)
    board.report("of one CPU", 100 * added / INSTRUCTIONS_PER_CPU_S, "%", at_most=0.2)
