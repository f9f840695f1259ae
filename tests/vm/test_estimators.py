# SPDX-License-Identifier: GPL-2.0-or-later
"""The learning estimators and interrupts, in the module. Accuracy is measured by the bench."""
import errno

import pytest
from pytest import approx

from harness.client import encode
from support import (DRAM_STATIC_MW, STATIC_MW, energy_uj, load, on_steady_clock,
                     outweighing_start_up, total, work)

LOOPBACK_UP = "/boot/busybox ip link set lo up"


def load_knowing_static(guest, **parameters):
    client = load(guest, static_mw=STATIC_MW, **parameters)
    client.set_static(domain="dram", static_mw=DRAM_STATIC_MW)
    guest.run("echo >/sys/kernel/debug/silicon/forget")
    return client


def true_uj(guest, task, domain="package"):
    return sum(row[f"{domain}_uj"] for row in guest.truth("tasks") if row["pid"] == task["pid"])


def true_interrupts_uj(guest):
    return sum(row[context]["package_uj"] for row in guest.truth("packages")
               for context in ("softirq", "hardirq"))


def side_by_side(guest, client, *jobs):
    pids = guest.run("\n".join(f"workload -H -s {seed} {job} >pid{seed} &"
                               for seed, job in enumerate(jobs, 1))
                     + "\nwait; cat pid?; rm pid?").stdout.split()
    return [client.task(int(pid)) for pid in pids]


@on_steady_clock
@pytest.mark.parametrize("counters", [1, 0])
def test_jobs_that_share_windows_are_told_apart(guest, counters):
    client = load_knowing_static(guest, counters=counters)
    hot, cool = side_by_side(guest, client, "-n vector bursty 5000 4 8", "-n light bursty 5000 4 8")

    for task in (hot, cool):
        assert energy_uj(task) == approx(true_uj(guest, task), rel=0.06)
        assert 0 < task["energy"]["package"]["uncertainty_uj"] < 0.3 * energy_uj(task)
    assert energy_uj(hot) / hot["cpu_ns"] > 1.4 * energy_uj(cool) / cool["cpu_ns"]
    model = client.model()
    assert model["samples"] > 200 and model["fits"] > 5
    assert model["gained_error_uw"] < model["time_error_uw"]
    assert ("instructions" in model["coefficient"]) == bool(counters)


@on_steady_clock
def test_dram_goes_by_traffic(guest):
    client = load_knowing_static(guest)
    streaming, computing = side_by_side(guest, client, "-n memory spin 800", "-n compute spin 800")

    assert energy_uj(streaming, "dram") == approx(true_uj(guest, streaming, "dram"), rel=0.1)
    assert energy_uj(computing, "dram") < 0.1 * energy_uj(streaming, "dram")


@on_steady_clock
def test_interrupts_are_not_billed_to_the_task_they_interrupt(guest):
    guest.run(LOOPBACK_UP)
    client = load_knowing_static(guest)
    before_uj, true_before_uj = total(client.books(), "interrupts_uj"), true_interrupts_uj(guest)
    task = client.task(work(guest, "-n branchy udp 1500 20 10"))

    assert task["interrupt_ns"] > 0.15 * task["cpu_ns"]
    assert energy_uj(task) == approx(true_uj(guest, task), rel=0.15)
    assert total(client.books(), "interrupts_uj") - before_uj == approx(
        true_interrupts_uj(guest) - true_before_uj, rel=0.25)


def test_interrupts_on_an_idle_package_are_booked(guest):
    guest.run(f"{LOOPBACK_UP}; echo 4 >/sys/class/net/lo/queues/rx-0/rps_cpus")
    try:
        client = load_knowing_static(guest)
        before = client.book(package=1)
        work(guest, f"-c 0 udp {outweighing_start_up(guest, 2000)} 50 1")
        after = client.book(package=1)
    finally:
        guest.run("echo 0 >/sys/class/net/lo/queues/rx-0/rps_cpus")

    # PREEMPT_RT hands steered packets to a thread, backlog_napi, which has a bill of its own.
    book = "tasks_uj" if guest.kernel.name == "6.12-rt" else "interrupts_uj"
    booked_uj, unattributed_uj = (after[field] - before[field]
                                  for field in (book, "unattributed_uj"))
    assert booked_uj > 10**6 and unattributed_uj < 0.2 * booked_uj


def test_interrupt_accounting_can_be_turned_off(guest):
    guest.run(LOOPBACK_UP)
    client = load(guest, static_mw=STATIC_MW, interrupts=0)
    task = client.task(work(guest, "udp 300 20 1"))

    assert "interrupt_ns" not in task and "interrupts" not in client.status()
    assert total(client.books(), "interrupts_uj") == 0 < energy_uj(task)


@pytest.mark.machine("epyc")
def test_per_core_sensors_tell_apart_tasks_that_always_run_together(guest):
    client = load(guest, static_mw=STATIC_MW, counters=0)
    hot, cool = side_by_side(guest, client, "-c 0 -n vector spin 3000", "-c 1 -n light spin 3000")

    assert energy_uj(hot) / hot["cpu_ns"] > 1.5 * energy_uj(cool) / cool["cpu_ns"]


def test_model_settings_are_checked_and_kept(guest):
    client = load(guest, model_memory_ms=5000)
    client.send(client.request("model_set", encode(model_ridge_ppm=70))).check()
    refused = client.send(client.request("model_set", encode(model_lasso_ppm=9, model_memory_ms=1)))

    status = client.status()
    assert refused.error == errno.ERANGE
    assert (status["model_memory_ms"], status["model_ridge_ppm"]) == (5000, 70)
    assert status["model_lasso_ppm"] != 9


@pytest.mark.parametrize("calibration", ["v2,0:package:1", "v1,0:disk:1", "v1,0:dram:1x", "v"])
def test_a_malformed_calibration_is_refused(guest, calibration):
    assert guest.run(f"insmod {guest.module_path} calibration={calibration}", check=False).status
    assert "calibration=" in guest.log()
