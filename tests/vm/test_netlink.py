# SPDX-License-Identifier: GPL-2.0-or-later
"""The netlink contract, spoken byte by byte: validation, dumps, permissions and namespaces."""
import errno

import pytest

from harness import netlink
from harness.client import ATTRIBUTES, COMMANDS, Client, decode, encode, raw
from support import AS_NOBODY, eventually, load, work

# One CPU is enough here, and is the quickest to emulate.
pytestmark = pytest.mark.machine("steady")

READS = [("status_get", {}, False), ("books_get", {}, True), ("task_get", {"pid": 1}, False),
         ("task_get", {}, True), ("sync", {}, False), ("package_get", {}, True),
         ("external_get", {}, False), ("model_get", {}, True), ("exit_get", {}, True),
         ("total_get", {"grouping": "name"}, True), ("measure_start", {"pid": 1}, False)]
CHANGES = [("static_set", {"domain": "package", "static_mw": 1000}), ("model_set", {}),
           ("external_unload", {}), ("external_load", {}), ("feed", {"timeout_ms": 1})]
INVALID = (errno.EINVAL, errno.ERANGE)  # the kernel's policy check gives ERANGE for a range


def test_bad_requests_are_refused_with_a_reason(guest):
    client = load(guest)
    unknown = netlink.attribute(max(ATTRIBUTES.values()) + 1, bytes(4))
    cases = {
        "no pid": ("task_get", b"", False),
        "short pid": ("task_get", raw("pid", b"\1"), False),
        "long pid": ("task_get", raw("pid", b"\1" + bytes(7)), False),
        "bad scope": ("task_get", encode(pid=1, scope=99), False),
        "bad scope in a dump": ("task_get", encode(scope=99), True),
        "unknown attribute": ("task_get", encode(pid=1) + unknown, False),
        "unknown attribute in a dump": ("task_get", unknown, True),
        "another command's attribute": ("task_get", encode(pid=1, static_mw=1), False),
        "a reply's attribute": ("task_get", encode(pid=1) + raw("cpu_ns", bytes(8)), False),
        "trailing bytes": ("task_get", encode(pid=1) + b"\xff" * 4, False),
        "an attribute for status": ("status_get", encode(pid=1), False),
        "an attribute for books": ("books_get", encode(pid=1), True),
        "an attribute for sync": ("sync", encode(pid=1), False),
        "no domain": ("static_set", encode(static_mw=1), False),
        "bad domain": ("static_set", encode(domain=99, static_mw=1), False),
        "absurd level": ("static_set", encode(domain="package", static_mw=2**32 - 1), False),
    }
    replies = client.send_all(*(client.request(command, payload, dump=dump)
                                for command, payload, dump in cases.values()))

    assert {case: reply for case, reply in zip(cases, replies, strict=True)
            if reply.error not in INVALID or not reply.message or reply.payloads} == {}
    for absent in ({"domain": "gpu"}, {"domain": "package", "package": 9}):
        reply = client.send(client.request("static_set", encode(**absent, static_mw=1)))
        assert reply.error == errno.ENOENT and reply.message
    assert all(book["static_method"] != "set" for book in client.books())


def test_bad_headers_are_refused(guest):
    client = load(guest)
    unknown, wrong_kind, reserved = client.send_all(
        netlink.request(max(COMMANDS.values()) + 1),
        client.request("sync", dump=True),
        netlink.request(COMMANDS["status_get"], reserved=1))

    assert (unknown.error, wrong_kind.error) == (errno.EOPNOTSUPP, errno.EOPNOTSUPP)
    # Generic netlink has checked the reserved field since Linux 6.1.
    assert reserved.error == (0 if guest.kernel.name == "5.10" else errno.EINVAL)


@pytest.mark.parametrize("scope", ["process", "thread"])
def test_no_such_pid(guest, scope):
    client = load(guest)
    for reply in client.send_all(*(client.request("task_get", encode(pid=pid, scope=scope))
                                   for pid in (31999, 2**31 - 1))):
        assert reply.error == errno.ESRCH and reply.message


def test_a_paged_dump_lists_each_surviving_task_once(guest):
    client = load(guest)
    doomed, survivor = work(guest, "sleepers 150"), work(guest, "sleepers 150")
    tids = guest.run(f"ls /proc/{survivor}/task").stdout.split()

    (reply,) = client.send_all(
        client.request("task_get", encode(scope="thread"), dump=True),
        after_first_page=f"kill -KILL {doomed}; workload -H sleepers 50 >/dev/null")
    rows = [decode(payload) for payload in reply.check().payloads]

    assert reply.pages > 5
    assert sorted(row["tid"] for row in rows if row["pid"] == survivor) == sorted(map(int, tids))
    assert len({row["id"] for row in rows}) == len(rows)


def test_an_unfinished_dump_pins_the_module_until_it_is_abandoned(guest):
    client = load(guest)
    work(guest, "sleepers 150")
    result = guest.run(client.relay_command(
        client.request("task_get", encode(scope="thread"), dump=True),
        after_first_page="rmmod geryon"), check=False)

    assert "in use" in result.stderr
    eventually(lambda: guest.run("rmmod geryon", check=False).status == 0)


def load_awaiting_a_reading(guest):
    """No window ends, and so no sync, until the module is fed again."""
    client = load(guest, source="feed")
    reading = client.request("feed", encode(energy_uj=1, timeout_ms=600000))
    client.send(reading).check()
    guest.run("sleep 0.1")
    return client, reading


@pytest.mark.parametrize("command", ["sync", "external_unload"])
def test_a_request_that_waits_holds_up_no_other_family(guest, command):
    client, reading = load_awaiting_a_reading(guest)

    def family_comes_while_it_waits():
        result = guest.run(f"""
            {client.relay_command(client.request(command))} &
            sleep 0.3
            echo 1 >/sys/module/silicon/parameters/new_family
            sleep 0.1
            [ -d /proc/$! ] || exit 1
            {client.relay_command(reading)} >/dev/null
            wait $!""", check=False)
        return not result.status and not netlink.parse_replies(result.stdout)[0].error

    eventually(family_comes_while_it_waits, attempts=3)


def test_a_sync_times_out_and_keeps_its_place_in_a_batch(guest):
    client, _ = load_awaiting_a_reading(guest)
    sync = client.request("sync")
    # The relay addresses only the first message. Netlink itself acknowledges the second, at once.
    for request in (sync, sync + sync):
        reply = client.send(request)
        assert reply.error == errno.ETIMEDOUT and "feed" in reply.message


def test_a_waiting_sync_outlives_neither_its_socket_nor_the_module(guest):
    client, _ = load_awaiting_a_reading(guest)
    relay = client.relay_command(client.request("sync"))
    (reply,) = netlink.parse_replies(guest.run(f"""
        unshare --net {relay} &
        doomed=$!
        {relay} &
        sleep 0.8
        kill -KILL $doomed
        rmmod geryon
        wait $!""").stdout)
    assert reply.error == errno.ETIMEDOUT


def with_capability(name):
    return f"{AS_NOBODY} --inh-caps=+{name} --ambient-caps=+{name}"


def test_who_may_read_and_who_may_set(guest):
    guest.load(gid=4242)
    callers = {
        "": (True, True),
        with_capability("sys_admin"): (True, True),
        with_capability("perfmon"): (True, False),
        "setpriv --reuid=65534 --regid=65534 --groups=7,4242": (True, False),
        "setpriv --reuid=65534 --regid=4242 --clear-groups": (True, False),
        AS_NOBODY: (False, False),
        with_capability("net_admin"): (False, False),
        f"{AS_NOBODY} unshare --map-root-user": (False, False),
        f"{AS_NOBODY} unshare --user --map-group=4242": (False, False),
    }
    for prefix, (may_read, may_set) in callers.items():
        client = Client(guest, prefix)
        replies = client.send_all(
            *(client.request(name, encode(**values), dump=dump) for name, values, dump in READS),
            *(client.request(name, encode(**values)) for name, values in CHANGES))
        # The last two get as far as being refused for what they ask.
        errors = [0] * (len(replies) - 2) + [errno.EINVAL, errno.EOPNOTSUPP]
        rights = [may_read] * len(READS) + [may_set] * len(CHANGES)
        for reply, allowed, error in zip(replies, rights, errors, strict=True):
            assert reply.error == (error if allowed else errno.EPERM), prefix
            assert allowed or (reply.message and not reply.payloads), prefix


def test_with_no_group_given_the_root_group_is_not_enough(guest):
    guest.load()
    client = Client(guest, "setpriv --reuid=65534 --regid=0 --clear-groups")
    assert client.send(client.request("status_get")).error == errno.EPERM


def test_a_pid_namespace_sees_only_its_own_tasks_by_its_own_numbers(guest):
    outside = load(guest)
    stranger = work(guest, "spin 1")
    guest.start("unshare --pid --fork workload -n contained spin 0")
    (contained,) = eventually(lambda: [task for task in outside.tasks()
                                       if task["name"] == "contained"])
    inside = Client(guest, f"nsenter --target {contained['pid']} --pid")

    assert inside.task(1)["id"] == contained["id"]
    for scope in ("process", "thread"):
        rows = {task["name"]: task for task in inside.tasks(scope)}
        assert set(rows) == {"contained", "netlink-relay"}
        assert rows["contained"]["pid"] == rows["contained"].get("tid", 1) == 1
    for pid in (stranger, contained["pid"]):
        assert inside.send(inside.request("task_get", encode(pid=pid))).error == errno.ESRCH


def test_a_network_namespace_can_ask(guest):
    guest.load()
    assert Client(guest, "unshare --net").task(1)["pid"] == 1


def test_a_task_can_come_with_the_status_and_the_books(guest):
    client = load(guest)
    gone = int(guest.run("workload spin 20 & wait $!; echo $!").stdout)
    books, status = client.books(), client.status()
    for pid in 1, gone:
        request = client.request("task_get", encode(pid=pid, exited=True, with_machine=True))
        task = decode(client.send(request).check().payloads[0])
        assert task["pid"] == pid and task["status"].keys() == status.keys()
        assert [(book["package"], book["domain"]) for book in task["book"]] == [
            (book["package"], book["domain"]) for book in books]
    assert "status" not in client.task(1)
