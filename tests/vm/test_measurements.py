# SPDX-License-Identifier: GPL-2.0-or-later
"""The module's side of measurements. test_stat.py has them end to end."""
import errno

from harness.client import Client, decode_task, encode
from support import AS_NOBODY, STATIC_MW, energy_uj, load, work


def start(client, pid):
    return client.request("measure_start", encode(pid=pid))


def test_a_measurement_has_exactly_what_the_process_and_its_descendants_used(guest):
    client = load(guest, static_mw=STATIC_MW)
    pid = work(guest, "-r jobs 5 10")
    before = client.task(pid)
    # The relay's socket, and so both measurements, must last while the jobs run.
    replies = client.send_all(
        start(client, pid), start(client, pid), client.request("task_get", dump=True),
        *[client.request("sync")] * 3,
        *(client.request("measure_get", encode(id=number)) for number in (1, 2)),
        after_first_page=f"workload resume {pid}")

    outer, inner = (decode_task(reply.check().payloads[0]) for reply in replies[-2:])
    jobs = [row for row in client.exits() if row["name"] == "compute-job"]
    after = client.task(pid)
    assert len(jobs) == 5 and outer["processes"] == 1
    for figure in (energy_uj, lambda row: row["cpu_ns"]):
        assert figure(outer) == figure(inner) == (
            figure(after) - figure(before) + sum(map(figure, jobs)))


def test_a_measurement_ends_with_its_socket_and_is_no_other_sockets(guest):
    client = load(guest)
    pid = guest.start("sleep 1000")
    read = client.request("measure_get", encode(id=1))
    stranger = f"{client.relay_command(read)} >stranger"
    replies = client.send_all(start(client, pid), client.request("task_get", dump=True), read,
                              after_first_page=stranger)

    assert [reply.error for reply in replies] == [0, 0, 0]
    assert b"no such measurement".hex() in guest.run("cat stranger").stdout
    assert client.health()["measurements"] == 0


def test_limits_are_refused_with_their_reason(guest):
    client = load(guest, max_measurements=17)
    first, second = guest.start("sleep 1000"), guest.start("sleep 1000")
    replies = client.send_all(*[start(client, first)] * 17, *[start(client, second)] * 2,
                              client.request("measure_stop", encode(id=1)), start(client, first),
                              start(client, 2**22), client.request("measure_start"))

    assert [reply.error for reply in replies[15:]] == [
        0, errno.E2BIG, 0, errno.ENOSPC, 0, 0, errno.ESRCH, errno.EINVAL]
    nobody = Client(guest, AS_NOBODY)
    assert nobody.send(start(nobody, first)).error == errno.EPERM
