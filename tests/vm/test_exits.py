# SPDX-License-Identifier: GPL-2.0-or-later
"""The ring of exit records."""
import errno
import signal

from harness.client import Client, decode_task, encode
from harness.netlink import parse_replies
from support import AS_NOBODY, STATIC_MW, energy_uj, eventually, load, work


def record_of(client, pid):
    def attempt():
        _, reply = client.send_all(client.request("sync"),
                                   client.request("task_get", encode(pid=pid, exited=True)))
        row = decode_task(reply.payloads[0]) if reply.payloads else {}
        return "exited" in row and row
    return eventually(attempt)


def test_a_record_has_the_final_figures_and_says_how_the_process_ended(guest):
    client = load(guest, static_mw=STATIC_MW)
    pid = work(guest, "-n vector threads 3 30")
    alive = client.task(pid)
    guest.run(f"kill -KILL {pid}")

    record = record_of(client, pid)
    assert (record["id"], record["name"], record["uid"]) == (alive["id"], "vector", 0)
    assert (record["wait_status"], record["cgroup"]) == (signal.SIGKILL, "/programs")
    assert record["cpu_ns"] > alive["cpu_ns"] and energy_uj(record) >= energy_uj(alive) > 0
    assert record["end_ns"] - record["start_ns"] > 90 * 10**6
    assert client.send(client.request("task_get", encode(pid=pid))).error == errno.ESRCH

    pid = int(guest.run("(exit 7) & echo $!; wait").stdout)
    assert record_of(client, pid)["wait_status"] == 7 << 8


def test_readers_follow_by_cursor_and_a_slow_one_is_told_what_it_missed(guest):
    client = load(guest, max_exits=64)
    guest.run("workload jobs 10 1")
    first = client.exits()
    assert [row["sequence"] for row in first] == list(range(1, len(first) + 1))
    assert sum(row["name"] == "compute-job" for row in first) == 10
    assert not any("missed" in row for row in first)
    assert client.exits(5)[0]["sequence"] == 5

    cursor = first[-1]["sequence"] + 1
    guest.run("workload forks 100")
    late = client.exits(cursor)
    assert late[0]["missed"] == late[0]["sequence"] - cursor > 100 - 64
    assert client.exits(2**63) == []


def test_a_reader_overtaken_in_mid_dump_is_told(guest):
    client = load(guest, max_exits=64)
    guest.run("workload forks 64")
    sync = client.relay_command(client.request("sync"))
    _, reply = client.send_all(client.request("sync"), client.request("exit_get", dump=True),
                               after_first_page=f"workload forks 80; {sync} >/dev/null")

    rows = [decode_task(payload) for payload in reply.check().payloads]
    missed = sum(row.get("missed", 0) for row in rows[1:])
    assert missed and len(rows) + missed == rows[-1]["sequence"] - rows[0]["sequence"] + 1


def test_a_pid_namespace_sees_only_its_own_exits(guest):
    client = load(guest)
    guest.run("unshare --pid --fork bash -c 'workload -n earlier spin 1; true'")
    relay = client.relay_command(*[client.request("sync")] * 3,
                                 client.request("exit_get", dump=True))
    output = guest.run(f"unshare --pid --fork bash -c 'workload -n inside spin 1; {relay}'").stdout

    rows = [decode_task(payload) for payload in parse_replies(output)[-1].check().payloads]
    assert [(row["name"], row["pid"], "cgroup" in row) for row in rows] == [("inside", 2, False)]
    nobody = Client(guest, AS_NOBODY)
    assert nobody.send(nobody.request("exit_get", dump=True)).error == errno.EPERM
