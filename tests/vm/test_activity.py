# SPDX-License-Identifier: GPL-2.0-or-later
"""CPU time and hardware counters, against the kernel's own figures."""
import errno
import re

import pytest
from pytest import approx

from harness.client import decode_task, encode
from harness.netlink import parse_replies
from support import (STATIC_MW, assert_counters_match_perf_stat, energy_uj, eventually,
                     kernel_cpu_ns, load, on_steady_clock, work)


@on_steady_clock
@pytest.mark.parametrize("mode", ["spin 400", "bursty 600 30 10"])
def test_cpu_time_matches_the_scheduler(guest, mode):
    client = load(guest)
    guest.start("workload -n rival spin 0")
    pid = work(guest, mode)

    assert client.task(pid)["cpu_ns"] == approx(kernel_cpu_ns(guest, pid), rel=0.02)


@on_steady_clock
def test_counters_match_perf_stat(guest):
    guest.load_silicon(pmu_counters=12)
    client = load(guest, events="branches,ref-cycles,cache-references")
    assert client.status()["counter_name"] == ["cycles", "instructions", "cache-misses", "branches",
                                               "ref-cycles", "cache-references"]
    assert_counters_match_perf_stat(guest, client)


def test_counters_that_the_pmu_cannot_hold_are_missed_and_then_regained(guest):
    guest.load_silicon(pmu_counters=0)
    client = load(guest)
    task = client.task(work(guest, "spin 100"))

    assert client.health()["counter_outages"] > 0
    assert task["counter"] == {} and task["uncounted_ns"] == task["cpu_ns"] > 0

    guest.set_silicon(pmu_counters=8)
    eventually(lambda: client.task(work(guest, "spin 100"))["counter"].get(0))


@pytest.mark.parametrize("room, watched_cpus, kept, note", [
    (4, range(4), 3, "the PMU has no room for branches, ref-cycles, branch-misses"),
    (6, range(4), 5, "the PMU has no room for branch-misses"),
    (6, [2], 5, "the PMU has no room for branch-misses"),
    (3, range(4), 2, "the PMU has no room for cache-misses, branches, ref-cycles, branch-misses"),
], ids=["four", "six", "six-one-cpu", "three"])
def test_counters_that_fit_are_kept_and_the_rest_named(guest, room, watched_cpus, kept, note):
    names = ["cycles", "instructions", "cache-misses", "branches", "ref-cycles", "branch-misses"]
    guest.set_silicon(pmu_counters=room)
    # As the NMI watchdog does.
    for cpu in watched_cpus:
        work(guest, f"-c {cpu} take-counter")
    client = load(guest, events=",".join(names[3:]))
    status, task = client.status(), client.task(work(guest, "-c 2 -n memory spin 100"))

    assert (status["counter_name"], status["counters_note"]) == (names[:kept], note)
    assert len(task["counter"]) == kept and all(task["counter"].values())
    assert task.get("uncounted_ns", 0) == client.health()["counter_outages"] == 0


@pytest.mark.parametrize("knobs, reason", [({"pmu_mediated": 1}, "mediated PMU"),
                                           ({"pmu_errno": errno.EBUSY}, "error -(EBUSY|16)")],
                         ids=["mediated", "busy"])
def test_perfs_reason_for_refusing_counters_is_given(guest, knobs, reason):
    guest.set_silicon(**knobs)
    status = load(guest).status()

    assert "counter_name" not in status
    assert re.search(f"{reason}.* cycles, instructions, cache-misses$", status["counters_note"])


@pytest.mark.machine("vm-with-pmu")
@pytest.mark.parametrize("read_us, parameters, counted", [
    (0, {}, True), (20, {}, False), (20, {"counters": 1}, True), (0, {"counters": "N"}, False)])
def test_in_a_guest_slow_counters_are_off_unless_asked_for(guest, read_us, parameters, counted):
    guest.load_silicon(clock_only=1, pmu_read_us=read_us)
    client = load(guest, **parameters)
    status, task = client.status(), client.task(work(guest, "spin 20"))

    assert len(task["counter"]) == (3 if counted else 0)
    if not counted and not parameters:
        assert re.search(r"a read takes \d+ ns.*counters=1", status["counters_note"])


def assert_charged_without_switching(guest, client):
    pid = work(guest, "-r -c 3 spin 0")
    ask = client.request("sync"), client.request("task_get", encode(pid=pid))

    def undisturbed_interval():
        stopped_ns = client.task(pid)["cpu_ns"]
        # A real-time task that is not throttled keeps its CPU.
        result = guest.run(f"""
            taskset -p 1 $BASHPID >/dev/null
            throttle=/proc/sys/kernel/sched_rt_runtime_us
            trap "kill -STOP {pid}; echo $(<$throttle) >$throttle" EXIT
            echo -1 >$throttle
            chrt --fifo -p 1 {pid}
            kill -CONT {pid}
            before=$(</proc/{pid}/status)
            {client.relay_command(*ask, *ask)}
            after=$(</proc/{pid}/status)
            [ "${{before#*ctxt_switches}}" = "${{after#*ctxt_switches}}" ]""", check=False)
        replies = parse_replies(result.stdout)
        if result.status or any(reply.error for reply in replies):
            return None
        rows = [decode_task(reply.payloads[0]) for reply in replies[1::2]]
        # The switch into the task is not its own, and on a busy host may come late.
        return rows[0]["cpu_ns"] > stopped_ns and rows

    before, after = eventually(undisturbed_interval)
    assert after["cpu_ns"] > before["cpu_ns"]
    assert energy_uj(after) > energy_uj(before)
    return before, after


def test_a_task_that_never_switches_is_charged(guest):
    before, after = assert_charged_without_switching(guest, load(guest, static_mw=STATIC_MW))
    assert after["counter"][0] > before["counter"][0]


@pytest.mark.nohz_full
@pytest.mark.machine("isolated")
def test_a_task_on_an_isolated_cpu_is_charged_without_counters(guest):
    before, after = assert_charged_without_switching(guest, load(guest, static_mw=STATIC_MW))
    assert after["uncounted_ns"] > before.get("uncounted_ns", 0)
