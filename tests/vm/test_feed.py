# SPDX-License-Identifier: GPL-2.0-or-later
"""geryonctl feed: a host's folder or a meter becomes the module's energy, and gaps stay gaps."""
import pytest
from pytest import approx

from harness.client import decode_book
from support import energy_uj, eventually, load, on_steady_clock, work

JOULE = 1000000
RANGE_J = 20


def book(client):
    """Without a sync, which would wait for the next reading until the feed had stopped."""
    return decode_book(client.send(client.request("books_get", dump=True)).check().payloads[0])


def state(client):
    return book(client)["domain_state"]


def host_counts(guest, *counts_j):
    """A host's counter takes these values in turn."""
    guest.run("\n".join(f"echo {count_j * JOULE} >zone/new; mv zone/new zone/energy_uj; sleep 0.3"
                        for count_j in counts_j))


@pytest.mark.long
@on_steady_clock
def test_a_folder_is_followed_through_a_wrap_a_restart_and_a_loss(guest):
    client = load(guest, source="feed")
    guest.run(f"""mkdir -p host/intel-rapl:0 host/intel-rapl:0:0; ln -s host/intel-rapl:0 zone
                  echo {RANGE_J * JOULE} >zone/max_energy_range_uj; echo 0 >zone/energy_uj""")
    feeder = guest.start("geryonctl feed --timeout 5s host 2>messages")
    host_counts(guest, *range(1, 9))
    before_uj = book(client)["total_uj"]
    host_counts(guest, 12, 16, 19, 2, 5)
    assert book(client)["total_uj"] - before_uj == 17 * JOULE

    # The step of a restart is lost, as is the next, which only marks the time.
    guest.run("rm zone/max_energy_range_uj")
    host_counts(guest, 1, 2, 4)
    assert book(client)["total_uj"] - before_uj == 19 * JOULE
    assert state(client) != "stuck"

    guest.run("rm zone/energy_uj")
    eventually(lambda: state(client) == "stuck")
    host_counts(guest, 5000, 5001, 5004)
    assert book(client)["total_uj"] - before_uj == 22 * JOULE
    assert state(client) != "stuck"

    eventually(lambda: state(client) == "stuck", attempts=100)
    assert book(client)["total_uj"] - before_uj == 22 * JOULE
    messages = guest.run(f"kill {feeder}; cat messages").stdout
    assert all(cause in messages for cause in ("restarted", "No such file", "is back"))


@pytest.mark.long
@on_steady_clock
def test_a_meter_gives_tasks_measured_joules(guest):
    guest.load_silicon(wall=1, domains="")
    client = load(guest, source="feed")
    feeder = guest.start("geryonctl feed --meter hwmon:silicon_wall")
    eventually(lambda: client.book().get("total_uj"))
    guest.run("sleep 3")
    pid = work(guest, "-n compute spin 2000")
    guest.run("sleep 0.3")
    [truth] = [row for row in guest.truth("names") if row["name"] == "compute"]
    assert energy_uj(client.task(pid)) == approx(truth["wall_uj"], rel=0.15)
    status = guest.json("geryonctl status --json")
    assert (status["source"], status["measured"]) == ("feed", True)

    guest.run(f"kill {feeder}")
    eventually(lambda: state(client) == "stuck")


def test_a_second_feed_is_refused_until_the_first_has_gone(guest):
    client = load(guest, source="feed")
    feed = "geryonctl feed --meter 'command,interval=100ms,timeout=10s:echo 5'"
    first = guest.start(feed)
    eventually(lambda: book(client).get("total_uj"))
    second = guest.run(f"timeout 10 {feed}", check=False)
    assert second.status == 1 and "counted twice" in second.stderr

    guest.run(f"kill -KILL {first}")
    before_uj = book(client)["total_uj"]
    guest.start(feed)
    eventually(lambda: book(client)["total_uj"] > before_uj + JOULE)


def test_feed_says_how_to_load_the_module_for_it(guest):
    guest.load()
    result = guest.run("geryonctl feed --meter 'command:echo 5'", check=False)
    assert result.status == 1 and "load source=feed" in result.stderr
