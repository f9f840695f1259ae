# SPDX-License-Identifier: GPL-2.0-or-later
"""Hardware that is missing or misbehaves."""
import pytest
from pytest import approx

from support import STATIC_MW, energy_uj, eventually, kernel_cpu_ns, load, on_steady_clock, work


@pytest.mark.parametrize("silicon", [{"domains": "package"}, {"zero": "dram"}],
                         ids=["faults", "reads-zero"])
def test_a_dead_domain_is_absent(guest, silicon):
    guest.load_silicon(**silicon)
    client = load(guest, static_mw=STATIC_MW)
    task = client.task(work(guest, "spin 200"))

    assert [book["domain"] for book in client.books()] == ["package", "package"]
    assert list(task["energy"]) == ["package"] and energy_uj(task) > 0


def test_a_domain_that_never_moves_has_no_figures_until_it_does(guest):
    guest.load_silicon(stuck="dram")
    client = load(guest, static_mw=STATIC_MW)
    pid = work(guest, "-c 0 -n memory spin 200")
    eventually(lambda: client.book(domain="dram")["domain_state"] == "stuck")

    assert "total_uj" not in client.book(domain="dram")
    assert "dram" not in client.task(pid)["energy"]
    assert client.book()["domain_state"] == "live"

    guest.set_silicon(stuck="")
    eventually(lambda: client.book(domain="dram")["domain_state"] == "live")
    assert client.book(domain="dram")["total_uj"] > 0


def test_a_domain_that_starts_to_fault_holds_its_books_and_recovers(guest):
    client = load(guest)
    eventually(lambda: client.book(domain="dram").get("total_uj"))
    guest.set_silicon(faulting="dram")
    faulty = client.book(domain="dram")
    guest.run("workload -c 0 spin 200")

    assert faulty["domain_state"] == "faulty"
    assert client.book(domain="dram")["total_uj"] == faulty["total_uj"]
    assert client.book()["domain_state"] == "live"
    assert client.health()["read_errors"] > 0

    guest.set_silicon(faulting="")
    eventually(lambda: client.book(domain="dram")["total_uj"] > faulty["total_uj"])
    assert client.book(domain="dram")["domain_state"] == "live"


def test_a_counter_that_jumps_back_is_not_taken_for_a_wrap(guest):
    guest.load_silicon()
    client = load(guest)
    before = client.book()
    guest.set_silicon(jump_back="package")
    eventually(lambda: client.health()["discarded_readings"] == 2)
    guest.run("workload -c 0 spin 200")

    after_uj = client.book()["total_uj"]
    assert before.get("total_uj", 0) < after_uj <= guest.truth("packages")[0]["shown_uj"]["package"]


def assert_counts_time_without_energy(guest, client):
    pid = work(guest, "spin 500")
    status, task = client.status(), client.task(pid)
    assert status["source"] == "none" and "measured" not in status
    assert "RAPL" in status["source_note"]
    assert client.books() == [] and task["energy"] == {}
    assert task["cpu_ns"] == approx(kernel_cpu_ns(guest, pid), rel=0.02)
    return status, task


@on_steady_clock
def test_with_no_rapl_time_and_counters_remain(guest):
    guest.load_silicon(domains="")
    _, task = assert_counts_time_without_energy(guest, load(guest))
    assert len(task["counter"]) == 3 and all(task["counter"].values())


@pytest.mark.machine("plain-vm")
def test_in_a_virtual_machine_time_remains(guest):
    status, task = assert_counts_time_without_energy(guest, load(guest))
    assert status["counters_note"] and task["counter"] == {}


@pytest.mark.parametrize("silicon, parameters", [({"pmu": 0}, {}), ({}, {"counters": 0})],
                         ids=["no-pmu", "counters=0"])
def test_with_no_counters_energy_remains(guest, silicon, parameters):
    guest.load_silicon(**silicon)
    client = load(guest, static_mw=STATIC_MW, **parameters)
    status, task = client.status(), client.task(work(guest, "spin 200"))

    assert status["counters_note"] and "counter_name" not in status
    assert task["counter"] == {} and energy_uj(task) > 0
