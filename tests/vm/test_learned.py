# SPDX-License-Identifier: GPL-2.0-or-later
"""What the module has learned outlives it, on the same hardware."""
import base64
import json
from pathlib import Path

from pytest import approx

from fuzz_requests import sealed
from harness.client import Client
from support import AS_NOBODY, STATIC_MW, eventually, load

STORED = "/var/lib/geryon/learned.json"
VERSION_1 = Path(__file__).with_name("learned-v1.json")


def learn_idle_level(guest):
    client = load(guest)
    eventually(lambda: client.book()["static_method"] == "idle")
    guest.run("workload -c 0 -n vector bursty 1500 20 30")
    return client.book()["static_mw"]


def keep_package_0_busy(guest):
    guest.start("workload -c 0 -n compute spin 0")


def stored(guest):
    return guest.json(f"cat {STORED}")


def restore(guest, document):
    path = guest.share / "learned.json"
    path.write_text(document if isinstance(document, str) else json.dumps(document))
    return guest.run(f"install -D -m 600 {path} {STORED}; geryonctl model restore").stderr


def test_the_idle_level_and_the_programs_survive_a_reload_on_a_busy_machine(guest):
    level_mw = learn_idle_level(guest)
    programs = Client(guest).model()["programs"]
    keep_package_0_busy(guest)
    reload = guest.run(f"geryonctl unload; geryonctl load --file {guest.module_path}")

    book = Client(guest).book()
    assert reload.stderr == "" and guest.run(f"stat -c %a {STORED}").stdout == "600\n"
    assert (book["static_method"], book["static_mw"]) == ("idle", approx(level_mw, rel=0.02))
    assert book["static_mw"] == approx(STATIC_MW, rel=0.05)
    assert Client(guest).model()["programs"] > programs > 0

    # Nor does a module that was never given the file replace it with its own ignorance.
    guest.unload()
    guest.load(counters=0)
    guest.run(f"geryonctl unload; geryonctl load --file {guest.module_path}")
    assert Client(guest).book()["static_mw"] == approx(level_mw, rel=0.02)


def test_a_file_that_does_not_fit_is_named_and_set_aside(guest):
    learn_idle_level(guest)
    guest.run("geryonctl model save")
    whole = stored(guest)
    for prefix in (AS_NOBODY, "unshare --pid --fork"):
        assert guest.run(f"{prefix} geryonctl model save", check=False).status != 0
    keep_package_0_busy(guest)
    guest.unload()
    client = load(guest)

    def with_state(change):
        state = change(base64.b64decode(whole["packages"][0]["state"]))
        return whole | {"packages": [{"package": 0, "die": 0,
                                      "state": base64.b64encode(state).decode()}]}

    for document, cause in (
            (whole | {"machine": "another"}, "other hardware"),
            (whole | {"memory_mib": 2 * whole["memory_mib"]}, "other hardware"),
            (whole | {"packages": [whole["packages"][0] | {"package": 7}]}, "no such package"),
            (whole | {"version": 2}, "newer Geryon"),
            (with_state(lambda state: b"\2" + state[1:]), "newer module"),
            (with_state(lambda state: state[:100] + bytes([state[100] ^ 1]) + state[101:]),
             "damaged"),
            (with_state(lambda state: state[:-8]), "damaged"),
            (json.dumps(whole)[:200], "premature end")):
        assert cause in restore(guest, document)
    assert client.book()["static_method"] != "idle"

    guest.run(f"geryonctl model save; cmp {guest.share}/learned.json {STORED}.old")
    assert stored(guest)["version"] == 1


def test_version_1_opens(guest):
    keep_package_0_busy(guest)
    client = load(guest)
    guest.run("geryonctl model save")
    here, sample = stored(guest), json.loads(VERSION_1.read_text())
    # The sample is of this machine, but for the host's frequency, which the guest inherits.
    frequency = base64.b64decode(here["packages"][0]["state"])[16:20]
    for package in sample["packages"]:
        state = base64.b64decode(package["state"])
        package["state"] = base64.b64encode(sealed(state[:16] + frequency + state[20:])).decode()

    assert restore(guest, sample | {"memory_mib": here["memory_mib"]}) == ""
    book = client.book()
    assert (book["static_method"], book["static_mw"]) == ("idle", approx(STATIC_MW, rel=0.05))
