# SPDX-License-Identifier: GPL-2.0-or-later
"""What Geryon costs its host, counted in instructions under QEMU's icount."""
import statistics
from collections import Counter
from contextlib import contextmanager
from typing import Iterator

from harness import CHECKOUT, Guest
from scoreboard import Scoreboard

# The eBPF verifier of later kernels refuses counter reads in a raw tracepoint.
KERNEL = "6.1"
# Settlement and memory grow with the domains, so take the most that a machine can have.
ALL_DOMAINS = "package,cores,gpu,dram,psys"
SERVER_DOMAINS = "package,dram"
SWITCHES = "cost switch 20000"
PACKETS = "setarch -R cost packet 5000"
# A random layout changes how many page tables a fork copies.
FORKS = "setarch -R cost fork 600"
FORK_ROUNDS = 5
ACCOUNTANT = f"with-accountant {CHECKOUT}/build/vm/bin/accountant.bpf.o"
CROWD, CROWD_WINDOW_MS = 2000, 200
SLEEPERS = 10000
IDLE_S = 40


@contextmanager
def loaded(guest: Guest, **parameters: int) -> Iterator[None]:
    guest.load(static_mw=30000, **parameters)
    yield
    guest.unload()


def counting_guest() -> Guest:
    guest = Guest(KERNEL, "one-cpu", icount=True, kernel_arguments="slab_nomerge")
    guest.load_silicon(clock_only=1, domains=ALL_DOMAINS)
    return guest


def instructions(guest: Guest, command: str, repeats: int = 3) -> float:
    output = guest.run(f"for i in $(seq {repeats}); do {command}; done", timeout_s=600).stdout
    return statistics.median(map(float, output.split()))


def health_change(guest: Guest, command: str) -> Counter[str]:
    snapshot = "cat /sys/kernel/debug/geryon/health"
    lines = guest.run(f"{snapshot}; {command} >/dev/null; {snapshot}", timeout_s=600).stdout
    figures = [line.split() for line in lines.splitlines()]
    half = len(figures) // 2
    return Counter({name: int(after) - int(before)
                    for (name, before), (_, after) in zip(figures[:half], figures[half:])})


def measure_switches(guest: Guest, board: Scoreboard) -> None:
    board.heading("Instructions added per context switch, settlement included")
    bare = instructions(guest, SWITCHES)
    board.report("a switch with nothing attached", bare)
    for title, program, counters, limit in (("time only", "time_only", 0, 0.45),
                                            ("three counters", "with_counters", 1, 0.33)):
        ebpf = instructions(guest, f"{ACCOUNTANT} {program} {SWITCHES}") - bare
        with loaded(guest, counters=counters):
            geryon = instructions(guest, SWITCHES) - bare
        board.report(f"{title}: eBPF", ebpf)
        board.report(f"{title}: Geryon", geryon)
        board.report(f"{title}: Geryon over eBPF", geryon / ebpf, at_most=limit)


def measure_forks(guest: Guest, board: Scoreboard, variant: str = "") -> None:
    board.heading(f"A fork, exit and wait{variant}")
    # How the kernel's slabs happen to lie moves a figure by 0.2% from one load to the next.
    bare_runs, loaded_runs = [], []
    for _ in range(FORK_ROUNDS):
        bare_runs.append(instructions(guest, FORKS))
        with loaded(guest):
            loaded_runs.append(instructions(guest, FORKS))
    bare = statistics.mean(bare_runs)
    added = statistics.mean(loaded_runs) - bare
    board.report("instructions with nothing attached", bare)
    board.report("added by Geryon", 100 * added / bare, "%", at_most=1.5)


def measure_interrupts(guest: Guest, board: Scoreboard) -> None:
    board.heading("Instructions added per interrupt")
    guest.run("/boot/busybox ip link set lo up")
    with loaded(guest, interrupts=0):
        without = instructions(guest, PACKETS)
    with loaded(guest):
        added = instructions(guest, PACKETS) - without
    board.report("a soft interrupt, by a loopback packet", added)


def measure_settlement(guest: Guest, board: Scoreboard, variant: str = "") -> None:
    board.heading(f"Settlement of {CROWD:,} tasks that each run once a window{variant}")
    guest.run(f"cost crowd {CROWD} {CROWD_WINDOW_MS}; sleep 3", timeout_s=600)
    with loaded(guest, window_ms=CROWD_WINDOW_MS):
        guest.run("sleep 2", timeout_s=600)
        change = health_change(guest, "sleep 4")
    guest.run("pkill -x cost; sleep 1", timeout_s=600)
    board.report("tasks per window", change["settled_tasks"] / change["windows"])
    board.report("instructions per task", change["settle_ns"] / change["settled_tasks"],
                 at_most=1200)
    board.report("overflows and late windows", change["slot_overflows"] + change["late_windows"],
                 at_most=0)


def switch_and_window_cost(guest: Guest) -> tuple[float, float]:
    # What the kernel has put off, after an unload or so many new threads, is no part of a switch.
    guest.run("sleep 10")
    bare = min(instructions(guest, SWITCHES, repeats=1) for _ in range(5))
    with loaded(guest):
        # Until a domain has been seen idle, each window also feeds its extrapolation.
        guest.run("sleep 5")
        per_switch = instructions(guest, SWITCHES) - bare
        change = health_change(guest, "cost switch 60000")
    return per_switch, change["settle_ns"] / change["windows"]


def slab_bytes_per_object(guest: Guest, cache: str) -> float:
    fields = guest.run(f"grep '^{cache} ' /proc/slabinfo").stdout.split()
    objects_per_slab, pages_per_slab = int(fields[4]), int(fields[5])
    return pages_per_slab * 4096 / objects_per_slab


def start_sleepers(guest: Guest, count: int) -> None:
    guest.run(f"echo {2 * SLEEPERS} >/proc/sys/kernel/threads-max; ulimit -u {2 * SLEEPERS}\n"
              f"workload -H sleepers {count}", timeout_s=600)


def measure_beside_sleepers(guest: Guest, board: Scoreboard) -> None:
    board.heading(f"With {SLEEPERS:,} sleeping tasks")
    few = switch_and_window_cost(guest)
    start_sleepers(guest, SLEEPERS)
    many = switch_and_window_cost(guest)
    for unit, without, beside in zip(("switch", "window"), few, many):
        board.report(f"instructions per {unit}", beside)
        board.report(f"change per {unit}", abs(100 * (beside / without - 1)), "%", at_most=5)

    board.heading("Memory")
    with loaded(guest):
        thread, process = (slab_bytes_per_object(guest, f"geryon_{kind}")
                           for kind in ("thread", "process"))
        health = dict(line.split() for line in
                      guest.run("cat /sys/kernel/debug/geryon/health").stdout.splitlines())
    board.report("per thread that is a process of its own", process, "bytes", at_most=512)
    board.report("per further thread", thread, "bytes")
    board.report("fixed, per CPU", int(health["bytes_per_cpu"]) / 1024, "KiB")
    board.report("fixed, per machine", int(health["table_bytes"]) / 1024, "KiB")


def wakeups_per_s(guest: Guest) -> float:
    guest.run("sleep 10")
    line = guest.run("perf stat -a -x, -e power:cpu_idle --filter 'state == 4294967295' "
                     f"sleep {IDLE_S} 2>&1", timeout_s=600).stdout
    return int(line.split(",")[0]) / IDLE_S


def measure_idle(board: Scoreboard) -> None:
    board.heading("Wake-ups of an idle machine with two packages")
    with Guest(KERNEL, "parallel") as guest:
        guest.run("mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing")
        bare = wakeups_per_s(guest)
        with loaded(guest):
            added = wakeups_per_s(guest) - bare
        guest.check_log()
    board.report("with nothing attached", bare, "/s")
    board.report("added by Geryon, per package", added / 2, "/s", at_most=2)


def measure_overhead(board: Scoreboard) -> None:
    with counting_guest() as guest:
        measure_switches(guest, board)
        measure_forks(guest, board)
        measure_interrupts(guest, board)
        measure_settlement(guest, board)
        guest.load_silicon(clock_only=1, domains=SERVER_DOMAINS)
        measure_forks(guest, board, ", with a server's two domains")
        measure_settlement(guest, board, ", with a server's two domains")
        guest.check_log()


def measure_sleepers(board: Scoreboard) -> None:
    with counting_guest() as guest:
        measure_beside_sleepers(guest, board)
        guest.check_log()
