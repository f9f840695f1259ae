# SPDX-License-Identifier: GPL-2.0-or-later
"""The machine turns against the module. The books stay exact, nothing falls and nothing spikes."""
import json
from contextlib import contextmanager

import pytest
from pytest import approx

from harness.client import Client, decode, decode_book, encode
from harness.netlink import parse_replies
from support import (STATIC_MW, assert_only_grew, energy_uj, eventually, load, set_online, total,
                     work)

# A paused register creeps by a count a second.
CREEP_UJ = 20000


def shown_uj(packages, domain):
    return sum(row["shown_uj"][domain] for row in packages)


@contextmanager
def audited(guest, silicon=None, *, offline=(), **parameters):
    """Holds the books against the registers. Client.books() sees that they balance."""
    guest.load_silicon(**silicon or {}, paused=1)
    set_online(guest, 0, *offline)
    client = load(guest, **{"static_mw": STATIC_MW, **parameters})
    before = client.books()
    guest.set_silicon(paused=0)
    yield client
    guest.set_silicon(paused=1)

    after, packages = client.books(), guest.truth("packages")
    assert_only_grew(before, after)
    for domain in ("package", "dram"):
        assert total(after, "total_uj", domain) == approx(shown_uj(packages, domain), abs=CREEP_UJ)
    assert client.health()["discarded_readings"] == 0


def assert_charged(guest, client, cpu):
    task = client.task(work(guest, f"-c {cpu} spin 200"))
    assert energy_uj(task) > 0
    return task


def test_the_cpu_that_reads_the_registers_goes_offline(guest):
    with audited(guest) as client:
        for reader, other in ((2, 3), (3, 2)):
            set_online(guest, 0, reader)
            assert_charged(guest, client, other)
            set_online(guest, 1, reader)


def stoppers(tasks):
    """The last task that a CPU runs on its way down, by name."""
    return {task["name"]: task for task in tasks if task["name"].startswith("migration/")}


@pytest.mark.parametrize("down, up, cpus", [
    ("echo 0 >cpu1/online", "echo 1 >cpu1/online", [1]),
    ("echo off >smt/control", "echo on >smt/control", [1, 3]),
    ("echo 0 | tee cpu[23]/online", "echo 1 | tee cpu[23]/online", [2, 3]),
], ids=["cpu", "smt", "package"])
def test_an_offline_cpu_is_idle(guest, down, up, cpus):
    def uptime_ns():
        return float(guest.run("cat /proc/uptime").stdout.split()[0]) * 1e9

    guest.load_silicon()
    client = load(guest, static_mw=STATIC_MW)
    guest.run(f"cd /sys/devices/system/cpu; {down}")
    before, began_ns = stoppers(client.tasks()), uptime_ns()
    pid = work(guest, "-c 0 -n vector spin 500")
    guest.run("sleep 1.5")
    offline_ns = uptime_ns() - began_ns
    # A package's figures are brought up to date only when it is back.
    if cpus != [2, 3]:
        during = stoppers(client.tasks())
        for name in (f"migration/{cpu}" for cpu in cpus):
            assert during[name]["cpu_ns"] == before[name]["cpu_ns"]
            assert energy_uj(during[name]) == energy_uj(before[name])
    guest.run(f"cd /sys/devices/system/cpu; {up}")

    after, truth = stoppers(client.tasks()), guest.truth("tasks")
    for name in (f"migration/{cpu}" for cpu in cpus):
        assert after[name]["cpu_ns"] - before[name]["cpu_ns"] < offline_ns / 2
        drawn_ns = sum(row["run_ns"] for row in truth if row["name"] == name)
        assert drawn_ns < after[name]["cpu_ns"] + offline_ns / 2
    # Were its sibling taken for busy, the task would have to share with it.
    drawn_uj = sum(row["package_uj"] for row in truth if row["pid"] == pid)
    assert energy_uj(client.task(pid)) == approx(drawn_uj, rel=0.2)


def test_a_cpu_is_offline_at_load(guest):
    with audited(guest, offline=[2]) as client:
        assert client.book(package=1)["cpus"] == 1
        assert_charged(guest, client, 3)
        set_online(guest, 1, 2)
        assert assert_charged(guest, client, 2)["counter"][0] > 0


def test_only_dram_wraps(guest):
    with audited(guest, {"far_from_wrap": "package", "wrap_after_j": 2}) as client:
        eventually(lambda: client.book(package=1, domain="dram")["total_uj"] > 4e6)


@pytest.mark.long
@pytest.mark.machine("sub-numa")
def test_more_numa_nodes_than_sockets(guest):
    assert guest.run("cat /sys/devices/system/node/online").stdout == "0-3\n"
    with audited(guest) as client:
        for cpu in range(4):
            assert_charged(guest, client, cpu)
        assert [(book["package"], book["cpus"]) for book in client.books()
                if book["domain"] == "package"] == [(0, 2), (1, 2)]


def test_a_level_far_too_high_for_a_night_leaves_no_debt(guest):
    # At 10 kW, three seconds run up what eight hours at a watt too much would.
    night_uj = 8 * 3600 * 10**6
    with audited(guest, static_mw=10**7) as client:
        assert energy_uj(client.task(work(guest, "-c 2 spin 200"))) == 0
        eventually(lambda: client.book(package=1)["static_excess_uj"] > night_uj)
        client.set_static(domain="package", static_mw=STATIC_MW)
        task = assert_charged(guest, client, 2)
    drawn_uj = sum(row["package_uj"] for row in guest.truth("tasks") if row["pid"] == task["pid"])
    assert energy_uj(task) == approx(drawn_uj, rel=0.3)


def test_another_user_takes_the_counters_and_gives_them_back(guest):
    with audited(guest) as client:
        before = assert_charged(guest, client, 2)
        # Opening an event makes perf seat all of a CPU's events again, and ours then do not fit.
        guest.set_silicon(pmu_counters=0)
        guest.run("workload -c 2 take-counter")
        during = assert_charged(guest, client, 2)
        guest.set_silicon(pmu_counters=8)
        eventually(lambda: assert_charged(guest, client, 2)["counter"].get(0))

    assert before["counter"][0] > 0 and before.get("uncounted_ns", 0) == 0
    assert during["uncounted_ns"] > 0.9 * during["cpu_ns"]
    assert client.health()["counter_outages"] > 0


def test_a_real_time_task_hogs_the_cpu_that_settlement_ran_on(guest):
    with audited(guest) as client:
        hog = work(guest, "-r -c 3 spin 0")
        ask = client.request("sync"), client.request("task_get", encode(pid=hog))
        replies = parse_replies(guest.run(f"""
            taskset -p 1 $BASHPID >/dev/null
            worker=$(pgrep -x geryon)
            taskset -p 8 $worker >/dev/null
            {client.relay_command(client.request("sync"))} >/dev/null
            throttle=/proc/sys/kernel/sched_rt_runtime_us
            trap "kill -KILL {hog}; echo $(<$throttle) >$throttle" EXIT
            echo -1 >$throttle
            chrt --fifo -p 50 {hog}
            kill -CONT {hog}
            sleep 0.3
            taskset -p f $worker >/dev/null
            {client.relay_command(*ask * 5)}""").stdout)

    first, *_, last = (decode(reply.check().payloads[0]) for reply in replies[1::2])
    assert last["settled_ns"] > first["settled_ns"]
    assert last["energy"][0]["energy_uj"] > first["energy"][0]["energy_uj"]


@pytest.mark.nohz_full
@pytest.mark.machine("isolated")
def test_an_isolated_task_is_charged_and_not_interrupted(guest):
    with audited(guest) as client:
        pid = work(guest, "-r -c 1 spin 0")
        guest.run(f"kill -CONT {pid}")
        ask = client.request("sync"), client.request("task_get", encode(pid=pid))

        def undisturbed_interval():
            # Each sync waits a second for package 1, and package 0 ends fifty windows meanwhile.
            before, replies, after = guest.run(f"""
                before=$(</proc/interrupts)
                replies=$({client.relay_command(*ask * 3)})
                echo "$before@$replies@$(</proc/interrupts)" """).stdout.split("@")
            counts = [[line.split()[2:3] for line in table.splitlines()[1:]]
                      for table in (before, after)]
            return counts[0] == counts[1] and parse_replies(replies)[1::2]

        first, *_, last = (decode(reply.check().payloads[0])
                           for reply in eventually(undisturbed_interval, attempts=10))
    assert last["energy"][0]["energy_uj"] > first["energy"][0]["energy_uj"]


@pytest.mark.nohz_full
@pytest.mark.machine("isolated")
def test_settlement_keeps_off_cpus_with_no_tick(guest):
    load(guest).books()
    assert guest.run("taskset -p $(pgrep -x geryon)").stdout.endswith("mask: 1\n")


def test_every_table_is_full(guest):
    with audited(guest, max_tasks=16, max_names=1, max_users=1, max_cgroups=1, max_exits=1,
                 max_measurements=1) as client:
        guest.run("""for i in 1 2 3; do
            mkdir -p /sys/fs/cgroup/full$i
            (echo 0 >/sys/fs/cgroup/full$i/cgroup.procs
             exec setpriv --reuid=$i workload -n name$i spin 50)
            rmdir /sys/fs/cgroup/full$i
        done""")
        first, second = client.send_all(*[client.request("measure_start", encode(pid=1))] * 2)
        assert not first.error and "max_measurements" in second.message
        health = client.health()
        assert health["task_table_full"] > 0 and health["totals_full"] > 0
        assert total(client.books(), "unattributed_uj") > 0 and len(client.exits()) <= 1


def test_a_reader_is_killed_in_the_middle_of_a_dump(guest):
    with audited(guest) as client:
        work(guest, "sleepers 150")
        result = guest.run(client.relay_command(
            client.request("measure_start", encode(pid=1)),
            client.request("task_get", encode(scope="thread"), dump=True),
            after_first_page="kill -KILL $PPID"), check=False)
        assert result.status == 128 + 9
        eventually(lambda: client.health()["measurements"] == 0)
    eventually(lambda: guest.run("rmmod geryon", check=False).status == 0)


def test_an_open_debugfs_file_holds_off_unloading(guest):
    guest.load()
    for name in ("books", "tasks", "health"):
        result = guest.run(f"""
            exec 5</sys/kernel/debug/geryon/{name}
            read -r -n 1 -u 5
            rmmod geryon || cat <&5""")
        assert "in use" in result.stderr and result.stdout


@pytest.mark.long
def test_suspend_resets_the_counters(spare_guest):
    guest = spare_guest
    # The registers wait just under a wrap, where a reset looks like a believable step forward.
    guest.load_silicon(paused=1)
    client = load(guest, static_mw=STATIC_MW)
    asleep_s, before = 3, stoppers(client.tasks())
    ask = [client.request("task_get", encode(pid=task["pid"])) for task in before.values()]
    guest.run("cp /run/build/vm/bin/{netlink-relay,workload} /run")
    *packages, replies = guest.run_last(f"""
        cd /sys/module/silicon/parameters
        PATH=/run
        echo {asleep_s} >/sys/module/suspend/parameters/pm_test_delay
        echo core >/sys/power/pm_test
        echo deep >/sys/power/mem_sleep
        echo mem >/sys/power/state
        netlink-relay {client.request("sync").hex()} >/dev/null
        echo 0 >paused
        workload -c 0 spin 300
        workload -c 3 spin 300
        echo 1 >paused
        /boot/busybox cat /sys/kernel/debug/silicon/packages
        echo $({client.relay_command(client.request("sync"), client.request("sync"),
                                     client.request("books_get", dump=True), *ask)})""")

    books = [decode_book(payload) for payload in parse_replies(replies)[2].check().payloads]
    assert all(book["tasks_uj"] > 0 for book in books)
    for task, reply in zip(before.values(), parse_replies(replies)[3:], strict=True):
        assert decode(reply.check().payloads[0])["cpu_ns"] - task["cpu_ns"] < asleep_s * 1e9
    for domain in ("package", "dram"):
        assert total(books, "total_uj", domain) == approx(
            shown_uj(map(json.loads, packages), domain), abs=CREEP_UJ)


@pytest.mark.long
@pytest.mark.machine("steady")
def test_reading_works_under_lockdown(spare_guest):
    guest = spare_guest
    guest.load(static_mw=STATIC_MW)
    guest.run("mount -t securityfs none /sys/kernel/security\n"
              "echo confidentiality >/sys/kernel/security/lockdown")
    assert "[confidentiality]" in guest.run("cat /sys/kernel/security/lockdown").stdout

    task = assert_charged(guest, Client(guest), 0)
    assert task["counter"][0] > 0
    assert str(task["cpu_ns"]) in guest.run(f"geryonctl pid {task['pid']} --json").stdout
    assert str(task["cpu_ns"]) in guest.run("cat /sys/kernel/debug/geryon/tasks").stdout
    guest.unload()
    guest.check_log()
