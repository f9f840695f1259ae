# SPDX-License-Identifier: GPL-2.0-or-later
"""geryonctl share: an ordinary user gets a coarse total of their own command, and nothing else."""
import json

import pytest

from harness import CHECKOUT
from support import AS_NOBODY, DRAM_STATIC_MW, STATIC_MW, load, on_steady_clock

STAT = f"{AS_NOBODY} geryonctl stat"
SOCKET = "/run/geryon-share/socket"


@pytest.fixture
def service(guest):
    load(guest, static_mw=STATIC_MW).set_static(domain="dram", static_mw=DRAM_STATIC_MW)
    pid = guest.start("geryonctl share 2>&1")
    guest.run(f"until [ -S {SOCKET} ]; do sleep .1; done")
    yield pid
    guest.run(f"rm -f {SOCKET}")


def test_a_user_gets_a_rounded_total_and_nothing_else(guest, service):
    report = guest.json(f"{STAT} -J -o - workload spin 200")
    [run] = report["runs"]
    assert report["step_uj"] == 100_000 and run["energy_uj"] % 100_000 == 0 < run["energy_uj"]
    assert {name for name, figure in run.items() if name.endswith("_uj") and figure is not None
            } == {"energy_uj"}
    for option in ("--by name", "-p 1", "--unit /", "-I 1", "-d dram", "-e ratio"):
        result = guest.run(f"{STAT} {option} echo ran", check=False)
        assert (result.status, result.stdout) == (125, "") and "only the total" in result.stderr
    assert guest.run(f"{AS_NOBODY} geryonctl pid 1", check=False).status == 4


@pytest.mark.long
@on_steady_clock
def test_the_total_is_the_commands_and_serves_a_gate(guest, service):
    guest.run("echo >/sys/kernel/debug/silicon/forget")
    report = guest.json(f"{STAT} -J -o - -r 3 workload -n compute spin 1000 | tee own.json")
    drawn_uj = sum(row["package_uj"] + row["dram_uj"] for row in guest.truth("names")
                   if row["name"] == "compute")
    assert sum(run["energy_uj"] for run in report["runs"]) == pytest.approx(drawn_uj, rel=0.05)
    gate = f"{STAT} --baseline own.json --any-command workload -n compute spin"
    assert [guest.run(f"{gate} {ms}", check=False, timeout_s=300).status
            for ms in (1000, 1150)] == [0, 6]


@pytest.mark.long
def test_a_setuid_program_gains_nothing_and_a_lost_module_is_named(guest, service):
    guest.run("mkdir -p suid; mount -t tmpfs none suid; install -m 4755 /usr/bin/id suid")
    assert guest.run(f"{AS_NOBODY} suid/id -u; {STAT} suid/id -u; umount suid").stdout == (
        "0\n65534\n")
    result = guest.run(f"""{STAT} sh -c 'touch started; while [ -d /sys/module/geryon ]; do
                                             sleep .1; done' &
                           until [ -e started ]; do sleep .1; done; rmmod geryon; wait $!""",
                       check=False)
    assert result.status == 125 and "the shared service refuses" in result.stderr


@pytest.mark.long
def test_a_client_that_breaks_the_rules_is_refused(guest, service):
    lines = guest.run(f"""
        cp {CHECKOUT}/tests/vm/programs/share-client.py .; mkfifo stopped
        {AS_NOBODY} python3 share-client.py <>stopped | while read -r line; do
            case $line in
            '"stop"') kill -STOP {service}; echo >stopped ;;
            '"go on"') kill -CONT {service} ;;
            *) echo "$line" ;;
            esac
        done""", timeout_s=180).stdout.splitlines()
    said = {name: reply for line in lines for name, reply in json.loads(line).items()}

    assert said.pop("properly") == {"started": True}
    assert said.pop("totals_at_once") >= 2
    assert {name: reply.get("refusal", "").split(",")[0] for name, reply in said.items()} == {
        "with_privileges": "the process must have one thread",
        "with_two_threads": "the process must have one thread",
        "wrong_answer": "the answer to the greeting must be the greeting",
        "from_another_process": "only the process that connected can be measured",
        "too_many": "you have too many measurements at once; wait for one to end"}
    assert guest.json("sleep 1; geryonctl status --json")["health"]["measurements"] == 0
