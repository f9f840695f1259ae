# SPDX-License-Identifier: GPL-2.0-or-later
"""Totals by name, user and cgroup, which keep what exited tasks used."""
import errno

import pytest
from pytest import approx

from harness.client import Client, encode
from support import (AS_NOBODY, CGROUPS, STATIC_MW, energy_uj, eventually, in_cgroup, job,
                     kernel_cpu_ns, load, on_steady_clock, outweighing_start_up, row_of, total,
                     work)

GROUPINGS = ("name", "user", "cgroup")
pytestmark = pytest.mark.usefixtures("test_cgroups")


def sum_uj(rows, field="energy_uj", domain="package"):
    return sum(row["energy"][domain][field] for row in rows)


# Geryon and the silicon see an interrupt begin a moment apart, which a slow host would stretch.
@on_steady_clock
def test_short_jobs_in_a_cgroup_removed_before_anyone_reads(guest):
    jobs, job_ms = 100 if guest.kernel.is_debug else 2000, outweighing_start_up(guest, 5)
    client = load(guest, static_mw=STATIC_MW)
    usage_us = guest.run(f"""
        echo >/sys/kernel/debug/silicon/forget
        mkdir -p {CGROUPS}/test/batch
        {in_cgroup("/test/batch", f"workload -n launcher jobs {jobs} {job_ms}")}
        rmdir {CGROUPS}/test/batch
        grep usage_usec {CGROUPS}/test/cpu.stat""", timeout_s=180).stdout.split()[1]

    named = row_of(client.totals("name"), name="compute-job")
    truth = [row for row in guest.truth("names") if row["name"] == "compute-job"]
    assert named["runs"] == jobs
    assert named["cpu_ns"] - named["interrupt_ns"] > 0.99 * sum(row["run_ns"] for row in truth)
    assert energy_uj(named) == approx(sum(row["package_uj"] for row in truth), rel=0.1)

    cgroups = client.totals("cgroup")
    parent, batch = row_of(cgroups, cgroup="/test"), row_of(cgroups, cgroup="/test/batch")
    assert batch["removed"] and batch["parent_id"] == parent["id"] and "removed" not in parent
    assert batch["cpu_ns"] > 0.99 * 1000 * int(usage_us)
    assert energy_uj(batch) >= energy_uj(named)


@pytest.mark.parametrize("limits", [{}, {"max_names": 2, "max_users": 1, "max_cgroups": 2}])
def test_each_groupings_rows_add_up_to_the_books(guest, limits):
    client = load(guest, static_mw=STATIC_MW, **limits)
    guest.run(f"mkdir {CGROUPS}/test; {AS_NOBODY} workload spin 50")
    guest.run(in_cgroup("/test", "workload -n vector spin 50"))
    guest.start("workload -n memory forks 0")

    for grouping in GROUPINGS:
        before, rows, after = client.books(), client.totals(grouping), client.books()
        for domain in ("package", "dram"):
            low_uj, high_uj = (total(books, "tasks_uj", domain) for books in (before, after))
            assert low_uj <= sum_uj(rows, domain=domain) <= high_uj
        low_uj, high_uj = (total(books, "static_uj") for books in (before, after))
        assert low_uj <= sum_uj(rows, "static_uj") <= high_uj
        # A cgroup with no row is billed to the root.
        assert (row_of(rows, row_kind="other")["cpu_ns"] > 0) == (
            bool(limits) and grouping != "cgroup")
    assert (client.health()["totals_full"] > 0) == bool(limits)


def test_with_nothing_drawn_meanwhile_they_add_up_exactly(guest):
    client = load(guest, static_mw=STATIC_MW)
    guest.run("workload -n vector jobs 20 2")
    guest.set_silicon(static_mw=0, uncore_mw=0, paused=1)
    client.set_static(domain="package", static_mw=500000)

    tasks_uj = total(client.books(), "tasks_uj")
    assert tasks_uj > 0
    assert [sum_uj(client.totals(grouping)) for grouping in GROUPINGS] == [tasks_uj] * 3


def test_a_bill_splits_where_a_task_moves_execs_or_changes_user(guest):
    client = load(guest, static_mw=STATIC_MW)
    guest.run(f"mkdir {CGROUPS}/test")
    pid = work(guest, "-r -n before-exec thread-exec 100")
    guest.run(f"echo {pid} >{CGROUPS}/test/cgroup.procs")
    before_move_ns = client.task(pid)["cpu_ns"]
    guest.run(f"workload resume {pid}; {AS_NOBODY} workload -n as-nobody spin 100")

    task, names = client.task(pid), client.totals("name")
    assert row_of(client.totals("cgroup"), cgroup="/test")["cpu_ns"] == (
        task["cpu_ns"] - before_move_ns)
    before, after = (row_of(names, name=name) for name in ("before-exec", "after-exec"))
    assert (before["runs"], after["runs"]) == (0, 1)
    assert before["cpu_ns"] > after["cpu_ns"] > 0
    assert before["cpu_ns"] + after["cpu_ns"] < task["cpu_ns"]
    assert row_of(client.totals("user"), uid=65534)["cpu_ns"] > (
        row_of(names, name="as-nobody")["cpu_ns"])


def test_a_task_cannot_shed_its_bill_by_changing_its_name(guest):
    client = load(guest, static_mw=STATIC_MW)
    pid = work(guest, "renames 500")

    health = client.health()
    assert health["slot_overflows"] == health["early_windows"] == 0
    assert client.task(pid)["cpu_ns"] == approx(kernel_cpu_ns(guest, pid), rel=0.1)


def test_a_threads_own_name_does_not_count(guest):
    client = load(guest)
    pid = work(guest, "-n leader io-uring 200")

    assert any(task["name"].startswith("iou-wrk") for task in client.tasks("thread"))
    names = client.totals("name")
    assert not [row for row in names if row.get("name", "").startswith("iou-wrk")]
    assert row_of(names, name="leader")["cpu_ns"] > 0.6 * client.task(pid)["cpu_ns"]


def test_the_static_share_goes_by_cpu_time_over_capacity(guest):
    client = load(guest, static_mw=STATIC_MW)
    guest.run("workload -c 2 -n vector spin 500")

    row = row_of(client.totals("name"), name="vector")
    # A package has two CPUs.
    assert sum_uj([row], "static_uj") == approx(STATIC_MW * row["cpu_ns"] / 10**6 / 2, rel=0.1)


def test_a_new_cgroup_continues_its_paths_row(guest):
    client = load(guest, static_mw=STATIC_MW)
    guest.run(f"mkdir {CGROUPS}/test")
    guest.run(job("/test/a.service", "workload spin 100"))
    first = row_of(client.totals("cgroup"), cgroup="/test/a.service")
    # Each is gone, and the next is there, before its last window is settled.
    usage_us = guest.run(f"""
        for _ in 1 2 3 4 5; do {job("/test/a.service", "workload -n restarted spin 20")}; done
        mkdir {CGROUPS}/test/a.service
        grep usage_usec {CGROUPS}/test/cpu.stat""").stdout.split()[1]

    rows = client.totals("cgroup")
    later = row_of(rows, cgroup="/test/a.service")
    assert first["removed"] and "removed" not in later and later["id"] == first["id"]
    assert later["cpu_ns"] > max(first["cpu_ns"], 0.9 * 1000 * int(usage_us))
    assert row_of(rows, cgroup="/test")["cpu_ns"] == row_of(rows, row_kind="other")["cpu_ns"] == 0
    assert [record.get("cgroup") for record in client.exits() if record["name"] == "restarted"
            ] == ["/test/a.service"] * 5


@pytest.mark.long
def test_an_ended_unit_keeps_its_figure_while_there_is_room(guest):
    load(guest, static_mw=STATIC_MW)
    guest.run(job("/test.service", "workload spin 200"))
    listing = "geryonctl list --by unit --json '^test.service$'"
    (before,) = guest.json(listing)["rows"]
    guest.run("sleep 315", timeout_s=400)

    (after,) = guest.json(listing)["rows"]
    assert after["energy_uj"] == before["energy_uj"] > 0


def test_counts_go_on_past_64_bits(guest):
    guest.load_silicon(count_shift=34)
    client = load(guest, static_mw=STATIC_MW, interrupts=0)
    # Three seconds at 2.4 GHz are 6.7 x 2^64 such cycles, in processes that each stay below it.
    guest.run(f"{AS_NOBODY} workload jobs 30 100")

    row = row_of(client.totals("user"), uid=65534)
    (listed,) = guest.json("geryonctl list --by user --json '^nobody$'")["rows"]
    assert row["counter"][0] == approx(row["cpu_ns"] * 2.4 * 2**34, rel=0.25)
    assert listed["cycles"] == approx(row["counter"][0], rel=1e-9) and listed["cycles"] > 2**64


def test_a_cgroup_too_deep_is_billed_to_its_ancestor_and_none_is_kept_from_dying(guest):
    client = load(guest)
    deep = "/test" + "/d" * 40
    guest.run(f"mkdir -p {CGROUPS}{deep}; {in_cgroup(deep, 'workload spin 20')}")
    guest.run(job(f"{deep}/gone", "workload spin 20"))

    rows = client.totals("cgroup")
    assert row_of(rows, cgroup="/test" + "/d" * 31)["cpu_ns"] > 0
    assert row_of(rows, row_kind="other")["cpu_ns"] == 0 < client.health()["totals_full"]
    guest.run(f"find {CGROUPS}/test/d -depth -type d -delete")
    eventually(lambda: "nr_dying_descendants 0" in
               guest.run(f"cat {CGROUPS}/test/cgroup.stat").stdout)


@pytest.mark.parametrize("prefix", [AS_NOBODY, "unshare --pid --fork"])
def test_totals_are_refused_to_others_and_in_a_pid_namespace(guest, prefix):
    guest.load()
    client = Client(guest, prefix)
    reply = client.send(client.request("total_get", encode(grouping="name"), dump=True))
    assert reply.error == errno.EPERM and not reply.payloads
