# SPDX-License-Identifier: GPL-2.0-or-later
"""Tables of totals that run out of room."""
import pytest

from harness.client import decode_task, encode
from support import (AS_NOBODY, CGROUPS, STATIC_MW, energy_uj, eventually, in_cgroup, job, load,
                     on_parallel_cpus, outweighing_start_up, row_of, total)

pytestmark = pytest.mark.usefixtures("test_cgroups")

DUMP_INTERRUPTED = 0x10
# Longer than a row counts as in use, and than the pause between foldings, with windows to settle.
LET_IT_FOLD = "workload spin 1500; geryonctl status >/dev/null; workload spin 1500"


def paths(rows):
    return {row["cgroup"] for row in rows if "cgroup" in row}


def tiny_jobs(first, last):
    """One shell visits each cgroup, since starting a program is slow here."""
    cgroups = f"{CGROUPS}/test/{{{first}..{last}}}"
    return (f"mkdir {cgroups}; (for each in {cgroups}; do echo 0 >$each/cgroup.procs; done); "
            f"rmdir {cgroups}")


def assert_adds_up(client, grouping):
    before, rows, after = client.books(), client.totals(grouping), client.books()
    assert total(before, "tasks_uj") <= sum(map(energy_uj, rows)) <= total(after, "tasks_uj")


def test_the_smallest_cgroups_are_folded_into_their_parent_and_counted(guest):
    client = load(guest, static_mw=STATIC_MW, max_cgroups=32)
    guest.run(f"mkdir {CGROUPS}/test")
    guest.run(job("/test/large", f"workload spin {outweighing_start_up(guest, 500)}"))
    guest.run(tiny_jobs(1, 20))
    before = client.totals("cgroup")
    assert client.health()["totals_folded"] == 0
    guest.run(f"mkdir {CGROUPS}/test/live{{1..7}}\n" + "\n".join(
        in_cgroup(f"/test/live{i}", "workload spin 200") for i in range(1, 8)) + f"\n{LET_IT_FOLD}")

    rows, health = client.totals("cgroup"), client.health()
    gone = [row_of(before, cgroup=path) for path in paths(before) - paths(rows)]
    assert row_of(rows, cgroup="/test/large")["energy"] == (
        row_of(before, cgroup="/test/large")["energy"])
    assert energy_uj(row_of(rows, cgroup="/test")) == sum(map(energy_uj, gone)) > 0
    assert health["totals_folded"] == len([row for row in gone if row["cpu_ns"]])
    assert health["totals_full"] == health["totals_unread"] == 0
    assert_adds_up(client, "cgroup")

    back = next(row for row in gone if row["cgroup"].startswith("/test/"))
    guest.run(job(back["cgroup"], "true"))
    assert row_of(client.totals("cgroup"), cgroup=back["cgroup"])["id"] != back["id"]


def test_rows_wait_for_their_reader_until_there_is_no_room(guest):
    client = load(guest, static_mw=STATIC_MW, max_cgroups=64)
    guest.run(f"mkdir {CGROUPS}/test")
    # It reads once, and then sleeps with its socket open.
    guest.run("(geryonctl list --by cgroup --watch 1h >/dev/null &); sleep 2")
    spare = 64 * 15 // 16 - len(paths(client.totals("cgroup")))
    guest.run(f"{tiny_jobs(1, spare)}; {LET_IT_FOLD}")
    assert {f"/test/{i + 1}" for i in range(spare)} <= paths(client.totals("cgroup"))

    guest.run(f"{tiny_jobs(spare + 1, spare + 2)}; {LET_IT_FOLD}")
    health = client.health()
    assert health["totals_unread"] > 0 and health["totals_full"] == 0


def test_rows_that_their_reader_has_had_go_before_the_table_is_full(guest):
    client = load(guest, static_mw=STATIC_MW, max_cgroups=64)
    guest.run(f"mkdir {CGROUPS}/test")
    guest.start("geryonctl list --by cgroup --watch 500ms")
    guest.run(tiny_jobs(1, 64 * 15 // 16 - len(paths(client.totals("cgroup")))))

    health = eventually(lambda: (health := client.health())["totals_folded"] and health)
    assert health["totals_unread"] == health["totals_full"] == 0


def test_a_dump_that_stalls_while_rows_are_folded_is_told(guest):
    client = load(guest, static_mw=STATIC_MW, max_cgroups=32)
    guest.run(f"mkdir {CGROUPS}/test; {tiny_jobs(1, 20)}")

    dump = client.request("total_get", encode(grouping="cgroup"), dump=True)
    (reply,) = client.send_all(
        dump, after_first_page=f"mkdir $(seq -f {CGROUPS}/test/new%g 11); {LET_IT_FOLD}")
    assert reply.flags & DUMP_INTERRUPTED and [*map(decode_task, reply.payloads)]


def test_a_user_who_keeps_taking_new_names_crowds_nobody_out(guest):
    limit = 256 if guest.kernel.is_debug else 8192
    client = load(guest, static_mw=STATIC_MW, max_names=limit)
    guest.run("workload -n earlier spin 1")
    earlier = row_of(client.totals("name"), name="earlier")
    guest.start(f"{AS_NOBODY} workload -c 3 new-names 0")
    eventually(lambda: client.health()["totals"] > limit * 7 // 8)

    guest.run("workload -n short spin 5; workload -n busy spin 1500")
    rows = {row["name"]: row for row in guest.json(
        "geryonctl list --by name --json '^(earlier|short|busy)$'")["rows"]}
    assert rows["earlier"]["cpu_ns"] == earlier["cpu_ns"] > 0
    assert rows["short"]["runs"] == rows["busy"]["runs"] == 1
    assert rows["busy"]["cpu_ns"] > 0.99 * sum(
        row["run_ns"] for row in guest.truth("names") if row["name"] == "busy")


def test_idle_processes_hold_no_names_row_and_get_one_when_they_wake(guest):
    client = load(guest, static_mw=STATIC_MW, max_names=32)
    pids = guest.run("for i in {1..40}; do workload -H -r -n idle$i spin 300; done").stdout.split()
    # Rows that were never used go first and are no loss, and a round takes only a few of them.
    for batch in range(20):
        if client.health()["totals_folded"]:
            break
        guest.run(f"for i in {{1..6}}; do workload -H -r -n late{batch}-$i spin 300; done\n"
                  "workload spin 1200")
    guest.run(f"{LET_IT_FOLD}; workload -n newcomer spin 3000; workload resume {pids[0]}")

    rows = client.totals("name")
    assert row_of(rows, name="newcomer")["runs"] == row_of(rows, name="idle1")["runs"] == 1
    assert row_of(rows, row_kind="other")["cpu_ns"] > 0 < client.health()["totals_folded"]
    assert_adds_up(client, "name")


def test_a_range_of_user_ids_crowds_nobody_out(guest):
    client = load(guest, static_mw=STATIC_MW, max_users=64)
    guest.run("setpriv --reuid=1001 true")
    earlier = row_of(client.totals("user"), uid=1001)
    guest.run("workload new-users 500; setpriv --reuid=1002 workload spin 100")
    assert energy_uj(row_of(client.totals("user"), uid=1002)) > 0
    guest.run(LET_IT_FOLD)

    assert row_of(client.totals("user"), uid=1001)["id"] == earlier["id"]
    assert client.health()["totals_folded"] > 0
    assert_adds_up(client, "user")


def test_names_that_are_kept_in_use_lock_nobody_out(guest):
    client = load(guest, static_mw=STATIC_MW, max_names=64)
    guest.start(f"{AS_NOBODY} workload -c 3 warm-names 64")
    eventually(lambda: len(client.totals("name")) > 56)
    # More than the reserve holds.
    guest.run("for i in {1..4}; do workload -n new$i spin 1500; done")

    assert {f"new{i}" for i in range(1, 5)} <= {row.get("name") for row in client.totals("name")}


def test_a_deep_tree_with_another_users_leaves_is_folded_too(guest):
    client = load(guest, static_mw=STATIC_MW, max_cgroups=64)
    trunks = f"{CGROUPS}/test/{{a,b}}" + "/d" * 28
    guest.run(f"mkdir -p {trunks}; chmod a+w {trunks}; for trunk in {trunks}; do "
              f"{AS_NOBODY} mkdir $trunk/leaf; done; "
              f"find {CGROUPS}/test -depth -type d -delete; {LET_IT_FOLD}")

    eventually(lambda: len(paths(client.totals("cgroup"))) <= 56)


@on_parallel_cpus
def test_cgroups_gain_and_lose_children_while_they_are_folded(guest):
    client = load(guest, static_mw=STATIC_MW, max_cgroups=64)
    guest.run(f"""
        mkdir -p {CGROUPS}/test/{{1..60}}
        while [ $SECONDS -lt 6 ]; do
            mkdir {CGROUPS}/test/{{1..60}}/child
            rmdir {CGROUPS}/test/{{1..60}}/child
        done""")

    assert_adds_up(client, "cgroup")
