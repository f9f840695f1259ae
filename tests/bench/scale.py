# SPDX-License-Identifier: GPL-2.0-or-later
"""How memory and queries grow with the number of tasks."""
from harness import Guest
from overhead import KERNEL, SLEEPERS, counting_guest, instructions, loaded, start_sleepers
from scoreboard import Scoreboard

SHORT_TASKS, CGROUPS, ROUNDS = 200000, 5000, 4
# Under the default bound, 5,000 removed cgroups would all still have their rows.
MAX_CGROUPS = 1024


def measure_queries(board: Scoreboard) -> None:
    board.heading("Instructions that a query takes, its start-up included")
    pid = "setarch -R cost run geryonctl pid 1"
    with counting_guest() as guest, loaded(guest):
        start_sleepers(guest, 100)
        few = instructions(guest, pid)
        start_sleepers(guest, SLEEPERS - 100)
        many = instructions(guest, pid)
        ours = instructions(guest, "cost run geryonctl list --by thread", repeats=1)
        theirs = instructions(guest, "cost run ps -eL", repeats=1)
    board.report("pid, with 100 threads", few)
    board.report(f"change with {SLEEPERS:,}", abs(100 * (many / few - 1)), "%", at_most=5)
    board.report(f"listing {SLEEPERS:,} threads", ours)
    board.report("over that of ps -eL", ours / theirs, at_most=0.5)


def measure_churn(board: Scoreboard) -> None:
    board.heading(f"Kernel memory over {SHORT_TASKS:,} short tasks and {CGROUPS:,} cgroups, "
                  f"max_cgroups={MAX_CGROUPS}")
    with Guest(KERNEL, "client") as guest:
        guest.load_silicon(clock_only=1)
        with loaded(guest, max_cgroups=MAX_CGROUPS):
            used_kib = [int(guest.run(
                f"cost churn {CGROUPS // ROUNDS} {SHORT_TASKS // CGROUPS}; sleep 2\n"
                "echo 3 >/proc/sys/vm/drop_caches; grep SUnreclaim /proc/meminfo",
                timeout_s=900).stdout.split()[1]) for _ in range(ROUNDS)]
        guest.check_log()
    for number, kib in enumerate(used_kib, 1):
        board.report(f"unreclaimable slab after quarter {number}", kib, "KiB")
    board.report("growth over the second half, per task",
                 1024 * (used_kib[-1] - used_kib[1]) / (SHORT_TASKS / 2), "bytes", at_most=4)
