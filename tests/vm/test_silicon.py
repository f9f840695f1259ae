# SPDX-License-Identifier: GPL-2.0-or-later
"""The simulated silicon has the effects that accuracy figures are said to include."""
import pytest
from pytest import approx

from support import work


def power_w(row, domain="package"):
    return row[f"{domain}_uj"] * 1000 / row["run_ns"]


def bill(guest, name):
    guest.run("echo >/sys/kernel/debug/silicon/forget")
    pid = work(guest, f"-c 2 -n {name} spin 300")
    (row,) = [row for row in guest.truth("tasks")
              if (row["pid"], row["name"], row["package"]) == (pid, name, 1)]
    return row


@pytest.fixture
def cores_only(guest):
    guest.set_silicon(uncore_mw=0)


def test_profiles_differ(guest, cores_only):
    vector, memory = bill(guest, "vector"), bill(guest, "memory")
    assert power_w(vector) > 1.3 * power_w(memory)
    assert power_w(memory, "dram") > 3 * power_w(vector, "dram")


def test_power_grows_faster_than_frequency_until_the_cap(guest, cores_only):
    base_w = power_w(bill(guest, "vector"))
    guest.set_silicon(frequency_mhz=4800)
    assert power_w(bill(guest, "vector")) > 3 * base_w
    guest.set_silicon(cap_mw=40000)
    assert 7 < power_w(bill(guest, "vector")) <= 10


def test_a_busy_sibling_takes_a_share_of_the_core(guest, cores_only):
    alone_w = power_w(bill(guest, "vector"))
    guest.start("workload -c 3 spin 0")
    assert power_w(bill(guest, "vector")) < 0.8 * alone_w


def test_the_truth_accounts_for_all_that_is_drawn(guest):
    guest.run("workload -c 0 ping-pong 300")
    row = guest.truth("packages")[0]

    for domain in ("package", "dram"):
        bills_uj = [row[context][f"{domain}_uj"] for context in ("tasks", "softirq", "hardirq")]
        assert all(bills_uj)
        assert row["drawn_uj"][domain] == approx(row["static_uj"][domain] + sum(bills_uj), abs=4)
        assert row["drawn_uj"][domain] != row["shown_uj"][domain]
        # A register is up to one tick behind.
        assert row["shown_uj"][domain] == approx(row["drawn_uj"][domain], rel=0.01, abs=250000)


def test_counts_can_be_made_to_grow_faster(guest):
    def cycles_per_ns():
        report = guest.run("perf stat -x, -e cycles workload -c 2 spin 100 2>&1").stdout
        count, _, _, running_ns, *_ = report.splitlines()[-1].split(",")
        return int(count) / int(running_ns)

    plain = cycles_per_ns()
    guest.set_silicon(count_shift=20)
    assert cycles_per_ns() == approx(plain * 2**20, rel=0.25)
