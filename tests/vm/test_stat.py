# SPDX-License-Identifier: GPL-2.0-or-later
"""geryonctl stat: what it counts, what it passes through, and what its gate refuses."""
import csv
import json
import re
import shlex

import pytest
from pytest import approx

from support import (AS_NOBODY, CGROUPS, DRAM_STATIC_MW, STATIC_MW, in_cgroup, job, load,
                     on_steady_clock, outweighing_start_up)

OWN_FAILURE = 125
OVER_BUDGET = 6
CANNOT_TELL = 8


def stat(guest, arguments, status=0):
    """Gives the JSON report and standard error."""
    result = guest.run(f"""status=0; geryonctl stat --json -o report.json {arguments} || status=$?
                           cat report.json; exit $status""", check=False)
    assert result.status == status, result.stderr
    return json.loads(result.stdout), result.stderr


def refusal(guest, command):
    """The command that stat was given must not have run."""
    result = guest.run(f"{command} -- echo ran", check=False)
    assert (result.status, result.stdout) == (OWN_FAILURE, ""), result.stderr
    return result.stderr


def truth(guest, name, *fields):
    return sum(row[field] for row in guest.truth("names") if row["name"] == name
               for field in fields)


def forget_truth(guest):
    guest.run("echo >/sys/kernel/debug/silicon/forget")


@on_steady_clock
def test_a_busy_neighbour_is_not_billed_to_the_command(guest):
    load(guest, static_mw=STATIC_MW).set_static(domain="dram", static_mw=DRAM_STATIC_MW)
    guest.start("workload -n vector spin 0")
    # A module that has just been loaded takes a second or so to tell the two apart.
    guest.run("workload -n light bursty 2000 30 60")
    forget_truth(guest)
    work_ms = outweighing_start_up(guest, 2000)
    report, _ = stat(guest, f"-r 2 -- workload -n light bursty {work_ms} 30 60")

    energy_uj, machine_uj = (sum(run[field] for run in report["runs"])
                             for field in ("energy_uj", "machine_uj"))
    assert energy_uj == approx(truth(guest, "light", "package_uj", "dram_uj"), rel=0.08)
    assert machine_uj > energy_uj + truth(guest, "vector", "package_uj") / 2
    assert report["summary"]["energy_uj"]["mean"] == approx(energy_uj / 2, abs=1)


@on_steady_clock
def test_a_daemon_is_counted_and_one_that_stays_is_mentioned(guest):
    guest.load(static_mw=STATIC_MW)
    forget_truth(guest)
    work_ms = outweighing_start_up(guest, 300)
    report, messages = stat(
        guest, f"--after {work_ms * 8 // 3}ms -- setsid --fork workload -n compute spin {work_ms}")
    [run] = report["runs"]
    # Two programs start up before the workload takes its name.
    assert 1 < run["cpu_ns"] / truth(guest, "compute", "run_ns") < 1.3
    assert run["elapsed_ns"] < run["cpu_ns"] < run["machine_ns"]
    assert run["processes_left"] == 0 and "still running" not in messages

    report, messages = stat(guest, "-- setsid --fork sleep 100")
    assert report["runs"][0]["processes_left"] == 1 and "still running" in messages


@on_steady_clock
def test_measurements_nest_and_run_side_by_side(guest):
    guest.load(static_mw=STATIC_MW)
    forget_truth(guest)
    inner = "geryonctl stat -J -o {0}.json workload -n {0} spin {1}"
    work_ms = outweighing_start_up(guest, 200)
    script = f"{inner.format('compute', 3 * work_ms)} & {inner.format('memory', work_ms)}; wait"
    [outer] = stat(guest, f"sh -c {shlex.quote(script)}")[0]["runs"]

    runs = {name: guest.json(f"cat {name}.json")["runs"][0] for name in ("compute", "memory")}
    for name, run in runs.items():
        assert 1 < run["cpu_ns"] / truth(guest, name, "run_ns") < 1.3
    assert outer["energy_uj"] > sum(run["energy_uj"] for run in runs.values()) > 0


def test_streams_statuses_and_signals_pass_through(guest):
    guest.load(static_mw=STATIC_MW)
    result = guest.run("echo in | geryonctl stat sh -c 'cat; echo err >&2; exit 3'", check=False)
    assert (result.status, result.stdout) == (3, "in\n")
    assert result.stderr.startswith("err\n") and "FAILED: exit status 3" in result.stderr

    report, _ = stat(guest, "-r 3 --max-joules 1MJ -- sh -c 'kill -SEGV $$'", 139)
    assert [(run["exit_status"], run["signal"]) for run in report["runs"]] == [(139, 11)]
    assert (report["summary"], report["gate"]["outcome"]) == (None, "refused")

    graceful = "sh -c 'trap \"exit {}\" TERM; kill $PPID; while :; do :; done'"
    assert stat(guest, graceful.format(9), 9)[0]["runs"][0]["exit_status"] == 9
    assert "cut short" in stat(guest, f"--max-joules 1MJ {graceful.format(0)}", OWN_FAILURE)[1]
    assert "cannot run 'absent'" in stat(guest, "absent", 127)[1]
    assert stat(guest, "--warmup 1 false", 1)[0]["runs"] == []


def test_the_series_covers_the_run_and_the_time_around_it(guest):
    guest.load(static_mw=STATIC_MW)
    report, _ = stat(guest, "-w 1 --before .3 --series power.csv -I 50ms -d package "
                            "sh -c 'echo >>starts; workload spin 300'")
    [run] = report["runs"]
    samples = list(csv.DictReader(guest.run("cat power.csv").stdout.splitlines()))

    assert guest.run("wc -l <starts; rm starts").stdout == "2\n"
    assert report["domains"] == ["package"] and len(samples) == len(run["series"]) > 1
    assert float(samples[0]["time_s"]) - float(samples[0]["interval_s"]) <= -0.3
    for power, energy in (("power_w", "energy_uj"), ("machine_power_w", "machine_uj")):
        assert sum(float(sample[power]) * float(sample["interval_s"])
                   for sample in samples) == approx(run[energy] / 1e6, rel=0.05)
    assert run["edp_js"] == approx(run["energy_uj"] * run["elapsed_ns"] / 1e15)


def test_the_command_runs_as_whoever_ran_sudo(guest):
    guest.load()
    under_sudo = "SUDO_UID=1234 SUDO_GID=99 geryonctl stat"
    assert guest.run(f"{under_sudo} sh -c 'id -u; id -G'").stdout == "1234\n99\n"
    assert guest.run(f"{under_sudo} --user root id -u").stdout == "0\n"
    assert guest.run("geryonctl stat -u nobody sh -c 'id -u; echo $USER'").stdout == (
        "65534\nnobody\n")
    assert "no user 'absent'" in refusal(guest, "geryonctl stat -u absent")
    assert "only root" in refusal(guest, f"{AS_NOBODY} geryonctl stat -u root")
    assert "permission denied" in refusal(guest, f"{AS_NOBODY} geryonctl stat")


def test_the_gate_passes_fails_and_refuses(guest):
    assert "not loaded" in refusal(guest, "geryonctl stat")
    load(guest, static_mw=STATIC_MW).set_static(domain="dram", static_mw=DRAM_STATIC_MW)
    guest.run("geryonctl stat -J -o base.json workload spin 150")
    assert "passes" in stat(guest, "--baseline base.json --tolerance '900 %' workload spin 150")[1]
    assert "passes" in stat(guest, "--baseline base.json --tolerance '900 %' --any-command true")[1]
    assert "over the limit of 1.00 mJ" in stat(
        guest, "--baseline base.json --max-joules 1mJ workload spin 150", OVER_BUDGET)[1]

    guest.run("jq '.cpu = \"Z80\"' base.json >z80.json")
    for options, cause in [("z80.json", "another CPU"), ("base.json -e ratio", "another estimator"),
                           ("base.json -d dram", "another set of domains"),
                           ("base.json", "another command: 'workload spin 150', not 'echo ran'"),
                           ("base.json --any-command --after 1", "another setup.after_ns"),
                           ("base.json -o base.json", "overwrite"), ("absent", "No such file")]:
        assert cause in refusal(guest, f"geryonctl stat --baseline {options}")


def test_a_baseline_from_another_tdp_is_refused(guest):
    guest.load(source="tdp-model", tdp_mw=200000)
    guest.run("geryonctl stat -J -o base.json -- echo ran")
    guest.unload()
    guest.load(source="tdp-model", tdp_mw=20000)
    assert "another setup.tdp_mw" in refusal(guest, "geryonctl stat --baseline base.json")


def test_new_files_are_for_whoever_ran_sudo_alone(guest):
    guest.load()
    assert guest.run("""rm -f new series; install -m 644 /dev/null old; seq 9999 >old
                        export SUDO_UID=1234 SUDO_GID=99
                        geryonctl stat -o new --series series true
                        geryonctl stat -J -o old true; jq -e .complete old
                        stat -c '%a %u' new series old""").stdout == (
        "true\n600 1234\n600 1234\n644 0\n")


def test_without_rapl_energy_is_null_and_the_gate_refuses(guest):
    guest.load_silicon(domains="")
    guest.load()
    [run] = stat(guest, "workload spin 20")[0]["runs"]
    assert run["energy_uj"] is None and run["machine_uj"] is None and run["cpu_ns"] > 0
    assert "no energy figure" in refusal(guest, "geryonctl stat --max-joules 1kJ")


def rows_by_name(run):
    """They add up to the whole."""
    for figure in ("energy_uj", "cpu_ns"):
        assert sum(row[figure] for row in run["rows"]) == run[figure]
    return {row["name"]: row for row in run["rows"]}


def test_a_commands_energy_is_split_among_its_processes_and_no_others(guest):
    guest.load(static_mw=STATIC_MW)
    guest.start("workload jobs 0 5")
    script = ("sh -c 'workload -n memory jobs 12 2; workload -H -n $0 spin 5 >/dev/null; true' "
              "$'orphan\\033'")
    rows = rows_by_name(stat(guest, f"--by name {script}")[0]["runs"][0])
    assert {name: row["processes"] for name, row in rows.items() if row["kind"] == "program"} == {
        "sh": 1, "memory": 1, "compute-job": 12, "workload": 1, "orphan\033": 1}

    [run] = stat(guest, "--by process workload jobs 3 20")[0]["runs"]
    assert "other" not in rows_by_name(run) and len({row["pid"] for row in run["rows"]}) == 4
    text = guest.run(f"geryonctl stat -r 2 --by name {script}").stderr
    assert re.search(r"^ +12 .* program +compute-job$", text, re.M) and "\033" not in text


@pytest.mark.long
@on_steady_clock
@pytest.mark.parametrize("caller", [AS_NOBODY, "unshare --pid --fork --mount-proc"])
def test_a_member_and_a_container_can_split_it_too(guest, caller):
    guest.load(static_mw=STATIC_MW, gid=65534)
    forget_truth(guest)
    report = guest.json(f"{caller} geryonctl stat -J -o - --by name "
                        "sh -c 'workload jobs 4 100; workload -n memory threads 3 100'")
    rows = rows_by_name(report["runs"][0])
    assert (rows["compute-job"]["processes"], rows["memory"]["processes"]) == (4, 1)
    assert rows["compute-job"]["cpu_ns"] == approx(truth(guest, "compute-job", "run_ns"), rel=0.05)


def test_a_running_family_is_measured_and_summed(guest):
    guest.load(static_mw=STATIC_MW)
    root = guest.start("""sh -c 'workload -n memory -r -S spin 100 &
                                 workload -n light -r -S jobs 3 30 & wait'""")
    guest.start("workload -n vector bursty 0 20 60")
    stopped = guest.run(f"until [ $(pgrep -c -P {root} -r T) = 2 ]; do sleep .1; done\n"
                        f"pgrep -P {root}").stdout.split()

    def rows(arguments):
        return guest.json(f"geryonctl pid --json {arguments}")["rows"]

    [before] = rows(f"--tree {root}")
    resume = "; ".join(f"workload resume {pid}" for pid in stopped)
    [run] = stat(guest, f"-p {root} --by process sh -c '{resume}'")[0]["runs"]
    [after], apart = rows(f"--tree {root}"), rows(f"{root} {' '.join(stopped)}")

    assert (after["pid"], after["processes"]) == (root, 3)
    assert after["energy_uj"] == sum(row["energy_uj"] for row in apart)
    assert "vector" not in rows_by_name(run)
    assert sum(row["name"] == "compute-job" for row in run["rows"]) == 3
    family = {row["pid"] for row in apart}
    assert sum(row["energy_uj"] for row in run["rows"] if row["pid"] in family) == (
        after["energy_uj"] - before["energy_uj"]) > 0


@pytest.mark.long
def test_with_no_command_it_ends_with_the_time_the_processes_or_a_signal(guest):
    guest.load(static_mw=STATIC_MW)
    pid = guest.start("workload spin 0")
    report, _ = stat(guest, f"-p {pid} -D .3 -r 2")
    assert (report["command"], report["pids"], len(report["runs"])) == (None, [pid], 2)
    assert all(run["elapsed_ns"] > 3e8 and run["energy_uj"] > 0 for run in report["runs"])

    for victim in ("$!", pid):
        report = guest.json(f"""rm -f report; geryonctl stat -J -o report -p {pid} &
                                until [ -e report ]; do sleep .1; done; sleep 1
                                kill {victim}; wait $!; cat report""")
        assert report["complete"] and report["runs"][0]["energy_uj"] > 0
    assert "no such process" in refusal(guest, f"geryonctl stat -p {pid}")


@pytest.mark.long
@on_steady_clock
def test_the_gate_names_a_busy_unit_and_counts_it_when_asked(guest, test_cgroups):
    guest.load(static_mw=STATIC_MW)
    unit = "/test.slice/worker.service"
    guest.run(f"""mkdir {CGROUPS}/test.slice; rm -f asked done; mkfifo asked done
        while read <asked; do {job(unit, 'workload spin 1000')}; echo >done; done &>/dev/null &""")
    command = "sh -c 'echo >asked; read _ <done'"
    assert "most of it in worker.service" in stat(guest, f"--max-joules 1kJ {command}")[1]

    def unit_uj():
        return guest.json("geryonctl list --by unit --json ^worker")["rows"][0]["energy_uj"]

    before_uj = unit_uj()
    report, messages = stat(guest, f"--unit worker --by name --max-joules 1kJ {command}")
    [run] = report["runs"]
    assert run["units_uj"] == rows_by_name(run)["worker.service"]["energy_uj"] == (
        unit_uj() - before_uj) > run["energy_uj"] / 2
    assert "much else" not in messages

    assert "no unit absent.service" in stat(guest, "--unit absent --max-joules 1kJ true",
                                            OWN_FAILURE)[1]
    inside = in_cgroup("/test.slice", "geryonctl stat --unit test.slice true")
    assert "counted twice" in guest.run(inside, check=False).stderr


@pytest.mark.long
@on_steady_clock
def test_the_gate_runs_until_it_can_tell_or_says_that_it_cannot(guest):
    load(guest, static_mw=STATIC_MW).set_static(domain="dram", static_mw=DRAM_STATIC_MW)
    spin = "workload -n compute spin"
    guest.run(f"""geryonctl stat -w 1 -r 5 -J -o base.json {spin} 200
                  jq 'del(.setup, .pids, .units, .doubt, .step_uj, .runs[].others_share)' \\
                      base.json >first-release.json""")
    for gate in ("--baseline base.json --any-command", f"--against '{spin} 200'",
                 "--baseline first-release.json --any-command"):
        assert len(stat(guest, f"{gate} {spin} 200")[0]["runs"]) == 5
        report, _ = stat(guest, f"{gate} {spin} 222", OVER_BUDGET)
        assert report["gate"]["change_percent"] == approx(10, abs=2)

    erratic = f"sh -c 'echo >>runs; exec {spin} $((150 + $(wc -l <runs) % 2 * 100))'"
    report, messages = stat(guest, f"--baseline base.json --any-command --max-runs 7 {erratic}",
                            CANNOT_TELL)
    assert (len(report["runs"]), report["gate"]["outcome"]) == (7, "undecided")
    assert "the gate cannot tell" in messages

    # With half of the one CPU, the same work takes twice as long.
    guest.start("workload -n vector spin 0")
    _, messages = stat(guest, f"--baseline base.json --any-command --max-runs 5 {spin} 400",
                       CANNOT_TELL)
    assert "much else ran" in messages and "Use a quiet machine, or --against" in messages
    assert "in --against, the command failed" in stat(guest, "--against false true", OWN_FAILURE)[1]
