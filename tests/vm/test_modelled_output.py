# SPDX-License-Identifier: GPL-2.0-or-later
"""What geryonctl shows when joules come from a model or a feed, or from nowhere."""
import re

import pytest
from pytest import approx

from harness.client import encode
from support import eventually, load, work
from test_external import an_input, install, model, output
from test_geryonctl import csv_rows
from test_record import RECORD, read, total
from test_top import terminal  # noqa: F401


def headings(guest, arguments):
    return guest.run(f"geryonctl {arguments}").stdout.splitlines()[0].split()


def test_every_format_says_that_the_tdp_model_is_one(guest):
    guest.load(source="tdp-model", tdp_mw=65000)
    pid = work(guest, "spin 20")

    document = guest.json(f"geryonctl pid {pid} --json")
    [row] = document["rows"]
    assert (document["source"], document["measured"], row["modelled"]) == ("tdp-model", False, True)
    assert row["energy_uj"] > 0 and row["regression_uj"] is row["uncertainty_uj"] is None
    assert {row["modelled"] for row in csv_rows(guest, "list --by name")
            + csv_rows(guest, "status")} == {"true"}
    assert headings(guest, "list") == ["PID", "USER", "CPU", "ENERGY", "MODELLED", "NAME"]
    assert "modelled" in guest.run(f"geryonctl pid {pid} -n -o energy").stderr
    assert "tdp-model (modelled)" in guest.run("geryonctl").stdout
    about = guest.json("geryonctl record --json -- true | sed -n 1p")
    assert (about["source"], about["measured"]) == ("tdp-model", False)


def test_with_no_source_a_trained_models_joules_stand_in(guest):
    guest.load_silicon(domains="")
    client = load(guest)
    advice = guest.run("geryonctl pid 1").stderr
    assert all(words in advice for words in ("tdp_mw=65000", "vcpu_mw=", "feed", "model load"))

    install(client, model(an_input(high=10**5), output(2), name=b"a\x1b[2J")).check()
    guest.run(f"{RECORD} -I 200ms -- workload -n busy spin 700")
    host, _, processes = read(guest)
    assert total(processes, "external_uj", name="busy") > 0
    assert host[-1]["external_uj"] / host[-1]["interval_s"] >= 49.9e6
    assert {row["package_uj"] for row in host} == {None}

    table = guest.run("geryonctl list --by name").stdout.splitlines()
    assert table[0].split() == ["RUNS", "CPU", "EXTERNAL", "KIND", "MODELLED", "NAME"]
    document = guest.json("geryonctl list --by name --json")
    figures = [row["external_uj"] for row in document["rows"]]
    assert document["external_model"] == "a\x1b[2J"
    assert figures == sorted(figures, reverse=True) and figures[0] > 0

    status = guest.run("geryonctl")
    assert re.search(r"^Model: +a\\x1b\[2J, every 200.0 ms.* W \(modelled\)$", status.stdout, re.M)
    assert "outside its training range (cpu_use)" in status.stderr


def test_a_feed_that_has_not_started_or_has_stopped_is_flagged(guest):
    client = load(guest, source="feed")
    status = guest.run("geryonctl")
    assert "feed (has not started)" in status.stdout and "geryonctl feed" in status.stderr
    client.send(client.request("feed", encode(timeout_ms=1, energy_uj=1000))).check()
    assert "the feed has stopped" in eventually(lambda: guest.run("geryonctl pid 1").stderr)


@pytest.mark.long
@pytest.mark.machine("steady")
def test_watts_by_a_trained_model_do_not_beat_against_its_interval(guest, terminal):  # noqa: F811
    guest.load_silicon(domains="")
    install(load(guest), model(an_input(), output(20), interval_ms=300)).check()
    guest.start("workload -n vector spin 0")
    rows = csv_rows(guest, "list ^vector --watch 400ms --count 5")
    assert [float(row["external_w"]) for row in rows[1:]] == [approx(20, rel=0.1)] * 4
    screen = terminal("'geryonctl top' Enter", r"EXTERNAL +NAME\n.* W +[\d.]+ J +vector$")
    assert "modelled by by hand" in screen
