# SPDX-License-Identifier: GPL-2.0-or-later
"""The window stream: its replay against the module, who may read it, and readers that lag."""
import csv
import errno
import io
from collections import Counter

import pytest
from pytest import approx

from harness.client import Client, decode
from harness.netlink import parse_replies
from support import AS_NOBODY, STATIC_MW, eventually, load, on_parallel_cpus, set_online

RECORD = "rm -rf out; geryonctl record --windows -o out"
STARTED = """& recorder=$!
until [ -e out/windows.csv ] && [ $(wc -l <out/windows.csv) -gt 1 ]; do sleep .05; done"""
KEPT_WINDOWS, KEPT_ROWS = 4096, 16384
FOLLOWERS = 32
TEMPERATURE_MC = 50000  # of the silicon's first package


def read(guest, name):
    text = guest.run(f"cat out/{name}.csv").stdout
    keys, *rows = csv.reader(io.StringIO(text, newline=""), strict=True)
    return [{key: int(cell) if cell.isdigit() else cell or None
             for key, cell in zip(keys, row, strict=True)} for row in rows]


def sums(rows, key, figure="energy_uj"):
    totals = Counter()
    for row in rows:
        totals[row[key]] += row[figure] or 0
    return totals


def billed_uj(task):
    return sum(task["energy"][domain]["energy_uj"] for domain in ("package", "dram"))


def replay(guest, directory, key):
    bills = guest.json(f"geryon-analyze attribute {directory} --by {key} --json")
    return bills, sums(bills["rows"], key)


def record_three_programs(guest, first=""):
    """They share CPUs 2 and 3, each in a cgroup of its name. The last moves out halfway."""
    guest.run(f"""
        mkdir -p /sys/fs/cgroup/test/{{vector,memory,light}}
        taskset -pc 0 $BASHPID
        {RECORD} {STARTED}
        {first}
        taskset -pc 2,3 $BASHPID
        sleep 1.5
        for job in 2:vector 3:memory 3:light; do
            (echo 0 >/sys/fs/cgroup/test/${{job#*:}}/cgroup.procs
             exec workload -n ${{job#*:}} -c ${{job%:*}} -s $BASHPID bursty 0 30 30) &
            pids="$pids $!"
        done
        for job in $pids; do
            until read -r name </proc/$job/comm && [ -d /sys/fs/cgroup/test/$name ]; do
                sleep 0.5
            done
        done
        sleep 1.5; echo $! >/sys/fs/cgroup/test/vector/cgroup.procs; sleep 1.5
        kill $pids; wait $pids || true; sleep 0.1; kill $recorder; wait $recorder
        rmdir /sys/fs/cgroup/test/{{vector,memory,light}}""", timeout_s=300)
    return read(guest, "windows"), read(guest, "activity")


def record_package_1_from_its_start(guest, **parameters):
    """It comes online in the recording, so that its replay, in out/second, starts as it did."""
    set_online(guest, 0, 2, 3)
    client = load(guest, **parameters)
    windows, activity = record_three_programs(
        guest, "for cpu in 2 3; do echo 1 >/sys/devices/system/cpu/cpu$cpu/online; done")
    guest.run("""mkdir -p out/second; for file in windows activity; do
        awk -F, 'NR == 1 || $2 == 1' out/$file.csv >out/second/$file.csv; done""")
    return client, windows, activity


def test_the_stream_is_the_books_and_its_replay_agrees(guest):
    client, windows, activity = record_package_1_from_its_start(guest)

    first = windows[0]["window"]
    assert [(row["window"], row["missed"]) for row in windows] == [
        (first + i, 0) for i in range(len(windows))]
    assert {(row["package"], row["temperature_mc"]) for row in windows} == {
        (0, TEMPERATURE_MC), (1, TEMPERATURE_MC + 1000)}
    programs = [task for task in client.exits() if task["name"] in ("vector", "memory", "light")]
    assert len(programs) == 3
    for task in programs:
        rows = [row for row in activity if row["tid"] == task["pid"]]
        assert {row["thread_id"] for row in rows} == {task["id"]}
        assert [sum(row[key] or 0 for row in rows) for key in (
            "energy_uj", "cpu_ns", "cycles", "instructions", "cache_misses")] == [
                billed_uj(task), task["cpu_ns"], *task["counter"].values()]
    cgroups = {row["cgroup"]: billed_uj(row) for row in client.totals("cgroup")
               if row.get("cgroup", "").startswith("/test/")}
    assert len(cgroups) == 3 and cgroups.items() <= sums(activity, "cgroup").items()

    second = [row for row in activity if row["package"] == 1]
    for key, wanted in (("cgroup", cgroups), ("name", ("vector", "memory", "light"))):
        bills, replayed = replay(guest, "out/second", key)
        billed = sums(second, key)
        assert [replayed[each] for each in wanted] == approx([billed[each] for each in wanted],
                                                             rel=0.0001)
    kinds = sums(second, "kind")
    assert bills["tasks_uj"] + bills["interrupts_uj"] == approx(
        kinds["task"] + kinds["interrupts"], rel=0.001)

    bills, replayed = replay(guest, "out", "cgroup")
    assert {cgroup: replayed[cgroup] for cgroup in cgroups} == approx(cgroups, rel=0.05)
    assert bills["total_uj"] == sum((row["package_uj"] or 0) + (row["dram_uj"] or 0)
                                    for row in windows)


@pytest.mark.machine("epyc")
def test_with_core_sensors_and_neither_dram_nor_temperature(guest):
    _, windows, activity = record_package_1_from_its_start(guest, static_mw=STATIC_MW)
    assert {(row["dram_uj"], row["temperature_mc"]) for row in windows} == {(None, None)}
    assert sums(activity, "name", "core_uj")["vector"] > 0
    billed = sums([row for row in activity if row["package"] == 1], "name")
    _, replayed = replay(guest, "out/second", "name")
    for name in ("vector", "memory", "light"):
        assert replayed[name] == approx(billed[name], rel=0.001)


def test_what_is_not_known_is_empty(guest):
    guest.load(counters=0)
    guest.set_silicon(temperature_c=0)
    guest.run(f"""echo 4:cpu:/a.service >v1; unshare --mount sh -c '
        mount --bind v1 /proc/$$/cgroup; {RECORD.replace("; ", "; exec ")} -- workload spin 100'""")
    assert {row["temperature_mc"] for row in read(guest, "windows")} == {None}
    assert {(row["cgroup"], row["cycles"], row["cache_misses"])
            for row in read(guest, "activity")} == {(None, None, None)}
    assert list(replay(guest, "out", "cgroup")[1]) == [None]


def test_a_thread_that_calls_exec_takes_its_leaders_id(guest):
    client = load(guest)
    guest.run(f"{RECORD} -- workload -n execer thread-exec 100")
    activity = read(guest, "activity")
    leader, heir = sorted({row["thread_id"] for row in activity if row["name"] == "execer"})
    process, = [task for task in client.exits() if task["id"] == leader]
    tids = [row["tid"] for row in activity if row["thread_id"] == heir]
    assert tids[0] != process["pid"] == tids[-1]


def test_who_may_follow(guest):
    guest.load(gid=4242)
    member = "setpriv --reuid=65534 --regid=4242 --clear-groups"
    for prefix, errors in ((member, [0, 0, 0]), (AS_NOBODY, [errno.EPERM] * 3),
                           (f"{AS_NOBODY} unshare --map-root-user", [errno.EPERM] * 3),
                           ("unshare --pid --fork", [errno.EPERM, errno.EPERM, errno.ENOENT])):
        client = Client(guest, prefix)
        start, _, get, stop = client.send_all(
            client.request("window_start"), client.request("sync"),
            client.request("window_get", dump=True), client.request("window_stop"))
        assert [start.error, get.error, stop.error] == errors, prefix
        assert bool(get.payloads) == (prefix == member)
    refused = guest.run(f"unshare --pid --fork sh -c '{RECORD}'", check=False)
    assert refused.status == 4 and "PID namespace" in refused.stderr
    assert guest.run("ls out", check=False).status


def test_the_stream_exists_only_while_it_is_followed(guest):
    client = load(guest)
    start, sync, stop = map(client.request, ("window_start", "sync", "window_stop"))
    get = client.request("window_get", dump=True)
    unfollowed = client.health()["table_bytes"]
    replies = client.send_all(get, start, start, sync, client.request("status_get"), stop, get)
    assert [reply.error for reply in replies] == [errno.ENOENT, 0, 0, 0, 0, 0, errno.ENOENT]
    followed, = [entry["value"] for entry in decode(replies[4].payloads[0])["health"]
                 if entry["name"] == "table_bytes"]
    assert 1e6 < followed - unfollowed < 4e6

    # This socket closes without a stop.
    before = decode(client.send(start).payloads[0])["sequence"]
    assert client.health()["table_bytes"] < unfollowed + 1e4
    guest.run("workload spin 300")
    assert decode(client.send(start).payloads[0])["sequence"] <= before + 4


def test_followers_are_limited(guest):
    client = load(guest)
    start = client.request("window_start")
    follower = client.relay_command(start, client.request("task_get", dump=True),
                                    after_first_page="echo $PPID >>held; exec sleep 1000")
    guest.run(f"""echo -n >held
        for i in $(seq {FOLLOWERS}); do {follower} >/dev/null 2>&1 & done
        until [ $(wc -l <held) = {FOLLOWERS} ]; do sleep 0.2; done""", timeout_s=180)
    assert client.send(start).error == errno.ENOSPC
    guest.run("kill $(head -1 held)")
    eventually(lambda: client.send(start).error == 0)


@pytest.mark.parametrize("figure, kept, threads", [
    ("settled_tasks", KEPT_ROWS, 24),
    pytest.param("windows", KEPT_WINDOWS, 2, marks=pytest.mark.long)])
def test_slow_readers_hold_nothing_up_and_learn_what_they_missed(guest, figure, kept, threads):
    """The recorder is stopped, and the relay stalls in a reply, until all they had is gone."""
    client = load(guest, window_ms=20 if threads > 2 else 2)
    guest.run(f"""for i in $(seq {threads}); do
        workload -s $i -c $((i % 2 * 2)) bursty 0 0 10 >/dev/null 2>&1 & done""")
    (guest.share / "stall").write_text(f"""
        count() {{ geryonctl status --json | sed 's/.*"{figure}": *//; s/[,}}].*//'; }}
        [ -e pid ] || exit 0
        kill -STOP $(cat pid); rm pid
        goal=$(($(count) + {kept} * 11 / 10))
        until [ $(count) -gt $goal ]; do sleep 1; done""")
    get = client.request("window_get", dump=True)
    relay = client.relay_command(
        client.request("window_start"), *[client.request("sync")] * 30, get,
        after_first_page=f"sh {guest.share}/stall")
    result = guest.run(f"""{RECORD} {STARTED}
        echo $recorder >pid; {relay}
        kill $recorder; kill -CONT $recorder; wait $recorder""", timeout_s=600)

    messages = [decode(each) for each in parse_replies(result.stdout)[-1].check().payloads]
    sent = [each["sequence"] for each in messages if "activity_kind" not in each]
    assert 0 < len(sent) < 30 and sent == list(range(sent[0], sent[0] + len(sent)))

    windows = guest.run("awk -F, 'NR > 1 { print $1, $12 }' out/windows.csv").stdout.split()
    numbers, missed = (list(map(int, windows[i::2])) for i in (0, 1))
    assert missed[1:] == [later - earlier - 1 for earlier, later in zip(numbers, numbers[1:])]
    assert sum(missed) > 0 and f"missed {sum(missed)} windows" in result.stderr
    assert (len(numbers) + sum(missed) < KEPT_WINDOWS) == (figure == "settled_tasks")
    assert replay(guest, "out", "name")[0]["missed_windows"] == sum(missed)


def test_unloading_ends_a_recording_whole(guest):
    guest.load()
    guest.start("workload bursty 0 5 5")
    result = guest.run(f"""{RECORD} {STARTED}
        until rmmod geryon; do sleep 0.05; done; wait $recorder""", check=False)
    assert result.status == 3 and "not loaded" in result.stderr
    assert replay(guest, "out", "name")[1]["workload"] > 0


@on_parallel_cpus
def test_followers_come_and_go_while_windows_are_settled(guest):
    client = load(guest, window_ms=2)
    guest.start("workload thread-bursts 0 2 1")
    start, sync, stop = map(client.request, ("window_start", "sync", "window_stop"))
    get = client.request("window_get", dump=True)
    relay = client.relay_command(*[start, get, stop, start, sync, get, stop] * 10, start)
    outputs = guest.run(f"""for i in 1 2; do {relay} >replies$i & done; wait
        cat replies1 replies2""", timeout_s=300).stdout
    replies = parse_replies(outputs)
    assert {reply.error for reply in replies} <= {0, errno.ETIMEDOUT}
    assert sum(len(reply.payloads) for reply in replies) > len(replies)
    assert sum(book["tasks_uj"] for book in client.books()) > 0
