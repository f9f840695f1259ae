# SPDX-License-Identifier: GPL-2.0-or-later
"""The module and geryonctl, cross-built, on the TDP model and the kernel's own arm64 PMU driver."""
import pytest
from pytest import approx

from harness import Guest
from support import (assert_counters_match_perf_stat, assert_nothing_lost, energy_uj, kernel_cpu_ns,
                     load, set_online, work)

pytestmark = pytest.mark.arm64

BUSY_CPU_MW = 5000


@pytest.fixture(scope="module")
def arm64():
    with Guest("arm64", "arm64") as running:
        yield running


@pytest.fixture
def guest(arm64):
    yield arm64
    arm64.reset()


def test_counters_match_perf_stat(guest):
    client = load(guest)
    status = client.status()
    # QEMU's PMU has no cache events.
    assert status["counter_name"] == ["cycles", "instructions"]
    assert "cache-misses" in status["counters_note"] and status["source"] == "none"
    assert_counters_match_perf_stat(guest, client)


def test_a_task_gets_its_modelled_energy(guest):
    client = load(guest, vcpu_mw=BUSY_CPU_MW)
    guest.run("workload forks 50; workload ping-pong 200")
    set_online(guest, 0, 1)
    set_online(guest, 1, 1)
    pid = work(guest, "-c 1 spin 500")

    task = client.task(pid)
    assert task["cpu_ns"] == approx(kernel_cpu_ns(guest, pid), rel=0.02)
    assert energy_uj(task) == approx(
        BUSY_CPU_MW * (task["cpu_ns"] - task["interrupt_ns"]) / 1e6, rel=0.02)
    assert task["counter"][1] > 0
    assert_nothing_lost(client)
    assert guest.json("geryonctl status --json")["source"] == "tdp-model"
    assert str(energy_uj(task)) in guest.run(f"geryonctl pid {pid} --json").stdout
