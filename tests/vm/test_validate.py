# SPDX-License-Identifier: GPL-2.0-or-later
"""The validation experiment, in its short form."""
import csv

import pytest

from harness.build import CHECKOUT
from support import STATIC_MW, load
from test_record import read

VALIDATE = f"rm -rf results; {CHECKOUT}/scripts/geryon-validate results --short --gap 0"
PARAMETERS = "grep -r . /sys/module/geryon/parameters | sort"


def rows(guest, path):
    return list(csv.DictReader(guest.run(f"cat results/{path}").stdout.splitlines()))


def test_the_short_form_records_scores_reports_and_restores_the_module(guest):
    guest.load_silicon(wall=1)
    client = load(guest, static_mw=STATIC_MW, max_exits=999)
    client.set_static(domain="dram", static_mw=4321)
    parameters = guest.run(PARAMETERS).stdout
    result = guest.run(f"""{VALIDATE} --module {guest.module_path} -r 1 -m hwmon:silicon_wall \
                           --only 'idle|load-100|own' -c 'own=workload -n vector spin 300'""",
                       timeout_s=180)

    phases = rows(guest, "recording/phases.csv")
    host, _, processes = read(guest, "results/recording")
    assert [phase["name"] for phase in phases] == ["idle", "cpu-load-100", "own"]
    assert host[0]["time_s"] <= float(phases[0]["start"])
    assert float(phases[-1]["stop"]) <= host[-1]["time_s"]
    [own] = [row for row in processes if row["name"] == "vector" and row["end_s"]]
    assert float(phases[2]["start"]) < own["start_s"] < own["end_s"] < float(phases[2]["stop"])
    assert "regression" in guest.run("cat results/score.txt").stdout
    assert "cpu-load-100" in guest.run("cat results/report.html").stdout

    runs = rows(guest, "overhead.csv")
    assert [run["module"] for run in runs] == ["loaded", "unloaded"]
    assert all(float(run["power_w"]) > 100 and float(run["bogo_ops_per_s"]) > 0 for run in runs)
    assert "resets all its totals" in result.stderr and "bogo-ops/s" in result.stdout
    assert guest.run(PARAMETERS).stdout == parameters
    assert "dram 4.32 W" in " ".join(
        guest.run("geryonctl static -n -o domain,level").stdout.split())


def test_by_default_a_loaded_module_keeps_its_totals_and_the_results_are_private(guest):
    client = load(guest, static_mw=STATIC_MW)
    loaded_ns = client.status()["loaded_ns"]
    result = guest.run(f"""export SUDO_UID=1234 SUDO_GID=99
                           {VALIDATE} --module {guest.module_path} --only load-100""",
                       timeout_s=120)
    assert client.status()["loaded_ns"] == loaded_ns and "--rounds 4" in result.stderr
    assert guest.run("stat -c '%a %u' results; find results ! -uid 1234").stdout == "700 1234\n"


@pytest.mark.long
def test_every_load_runs_a_failure_is_marked_and_an_absent_module_stays_so(guest):
    result = guest.run(f"{VALIDATE} --module {guest.module_path} -c bad=false", check=False,
                       timeout_s=300)
    assert result.status == 1 and "bad failed" in result.stderr
    assert [phase["name"] for phase in rows(guest, "recording/phases.csv")] == [
        "idle", "cpu-load-100", "cpu-load-50", "cpu-workers-2", "cpu-workers-1", "memory", "disk",
        "udp", "bad (failed)"]
    assert {run["power_w"] for run in rows(guest, "overhead.csv")} == {""}
    guest.run("[ ! -d /sys/module/geryon ]")


@pytest.mark.long
def test_it_unloads_only_what_it_can_put_back_and_does_so_when_interrupted(guest):
    guest.load(max_exits=999)
    assert "--rounds 0" in guest.run(f"{VALIDATE} -r 1", check=False).stderr
    result = guest.run(f"""{VALIDATE} --module {guest.module_path} -r 1 --only idle -t 3 &
                           while [ -d /sys/module/geryon ]; do sleep .1; done
                           kill $!; wait $!""", check=False, timeout_s=120)
    assert result.status == 143
    assert guest.run("cat /sys/module/geryon/parameters/max_exits; ! pidof stress-ng").stdout == (
        "999\n")
