# SPDX-License-Identifier: GPL-2.0-or-later
"""geryonctl selftest: it passes good silicon, fails bad, and says what it could not check."""
import json

import pytest
from pytest import approx

from support import AS_NOBODY, STATIC_MW, load, on_steady_clock, work

FAILED, NOT_LOADED, NO_PERMISSION, INCOMPLETE = 1, 3, 4, 7
MODULE_CHECKS = ["totals", "units", "updates", "counters", "books"]
# How fast an emulator switches is not under test.
ANY_COST = "--max-cost 1000000000"


def load_with_powercap(guest, **parameters):
    guest.run("modprobe intel_rapl_msr")
    return load(guest, **{"static_mw": STATIC_MW, **parameters})


def selftest(guest, arguments, *statuses, prefix=""):
    """The rows by check and subject."""
    result = guest.run(f"{prefix} geryonctl selftest --json --duration 1 {arguments}", check=False)
    assert result.status in statuses and not result.stderr, result.stdout + result.stderr
    report = json.loads(result.stdout)
    for count, word in (("passed", "pass"), ("failed", "fail"), ("not_checked", "not-checked")):
        assert report[count] == sum(row["result"] == word for row in report["checks"])
    return {(row["check"], row["subject"]): row for row in report["checks"]}


def assert_row(row, result, words=""):
    assert row["result"] == result and words in row["detail"], row


@on_steady_clock
def test_good_silicon_passes_every_check(guest):
    load_with_powercap(guest)
    rows = selftest(guest, ANY_COST, 0)

    assert list(rows) == [
        *((check, f"{domain} 0") for check in ("totals", "units")
          for domain in ("package", "dram")),
        ("updates", "package 0"),
        *(("counters", name) for name in ("cpu-time", "cycles", "instructions", "cache-misses")),
        *(("books", rule) for rule in ("bill", "balance", "users", "losses")),
        ("switch", None)]
    for row in rows.values():
        assert_row(row, "pass")
    assert rows["units", "package 0"]["geryon_count_nj"] == approx(1e9 / 2**14, rel=0.03)
    assert rows["units", "dram 0"]["geryon_count_nj"] == approx(1e9 / 2**16, rel=0.03)
    assert rows["updates", "package 0"]["period_ns"] == approx(976_000, rel=0.1)


def test_a_stuck_counter_fails(guest):
    load_with_powercap(guest)
    guest.set_silicon(stuck="package")
    rows = selftest(guest, "totals updates", FAILED)

    for package in ("package 0", "package 1"):
        assert_row(rows["totals", package], "fail", "did not move")
        assert rows["updates", package]["result"] != "pass"


@pytest.mark.long
@pytest.mark.parametrize("subjects", [
    pytest.param(subjects, marks=pytest.mark.machine(machine), id=machine)
    for machine, subjects in {
        "icelake": ["package 0", "dram 0", "package 1", "dram 1"],
        "sapphire-rapids": ["package 0", "dram 0", "package 1", "dram 1", "psys 1"],
        "client": ["package 0", "cores 0", "gpu 0", "dram 0", "psys 0"],
        "epyc": ["package 0", "cores 0", "package 1", "cores 1"],
        "multi-die": [f"{domain} 0 die {die}" for die in (0, 1) for domain in ("package", "dram")],
    }.items()])
def test_each_book_meets_its_own_zone(guest, subjects):
    load_with_powercap(guest)
    # Packages that draw alike could be mixed up unseen.
    guest.start("workload -c 1 -n vector spin 0")
    rows = selftest(guest, "totals units --duration 3", 0, INCOMPLETE)

    assert set(rows) == {(check, subject) for check in ("totals", "units") for subject in subjects}
    for (_, subject), row in rows.items():
        if "EPYC" in guest.machine.cpu and subject.startswith("cores"):
            assert_row(row, "not-checked", "per-core")
        elif row["result"] != "pass":
            assert_row(row, "not-checked", "too rough")  # a busy host widens the margin


@pytest.mark.long
@on_steady_clock
def test_a_unit_that_differs_from_powercaps_fails(guest):
    # The driver keeps the unit that it found when it was loaded.
    guest.run("modprobe intel_rapl_msr")
    guest.load_silicon(unit_shift=15)
    load(guest)
    rows = selftest(guest, "totals units", FAILED)

    assert_row(rows["totals", "package 0"], "fail", "apart")
    assert_row(rows["units", "package 0"], "fail", "one of them is wrong")
    assert_row(rows["totals", "dram 0"], "pass")
    assert_row(rows["units", "dram 0"], "pass")


@pytest.mark.long
@on_steady_clock
def test_a_unit_that_both_get_wrong_fails_by_the_tdp(guest):
    guest.load_silicon(dram_unit_shift=24)
    load_with_powercap(guest)
    rows = selftest(guest, "units", FAILED)

    assert_row(rows["units", "dram 0"], "fail", "TDP of 150 W")
    assert_row(rows["units", "package 0"], "pass")


@pytest.mark.long
@on_steady_clock
def test_a_domain_that_geryon_lacks_fails(guest):
    guest.load_silicon(zero="dram")
    load(guest)
    guest.set_silicon(zero="")
    guest.run("modprobe intel_rapl_msr")

    assert_row(selftest(guest, "totals", FAILED)["totals", "dram 0"], "fail", "Geryon lacks")


@pytest.mark.long
@on_steady_clock
@pytest.mark.parametrize("silicon, words", [
    ({"unit_shift": 1}, "too seldom"),  # half a joule takes over 10 ms
    ({"stuck": "package"}, "stood still"),
], ids=["slow", "stuck"])
def test_a_counter_that_moves_too_seldom_fails(guest, silicon, words):
    guest.load_silicon(**silicon)
    load_with_powercap(guest)

    assert_row(selftest(guest, "updates", FAILED)["updates", "package 0"], "fail", words)


@on_steady_clock
def test_the_hint_names_this_machines_powercap_driver(guest):
    guest.load_silicon(power_pmu="package")
    load(guest)
    has_tpmi = not guest.run("[ -d /sys/bus/auxiliary ]", check=False).status

    assert_row(selftest(guest, "totals", INCOMPLETE)["totals", "package 0"], "not-checked",
               f"modprobe intel_rapl_{'tpmi' if has_tpmi else 'msr'}")


@pytest.mark.long
def test_counters_that_geryon_has_lost_fail(guest):
    guest.load_silicon(pmu_counters=0)
    load(guest)

    assert_row(selftest(guest, "counters", FAILED)["counters", "cycles"], "fail", "no room")


@pytest.mark.long
def test_counters_that_differ_from_perfs_fail(guest):
    load(guest)
    # perf watches the load on CPU 0, and Geryon wherever it runs. It is moved during the totals.
    rows = selftest(guest, "totals counters --duration 3", FAILED, prefix="""
        with_load_moved() {
            taskset -c 0 "$@" &
            while [ -d /proc/$! ]; do
                taskset -pc 1 $(</proc/$!/task/$!/children) || true
                sleep 0.2
            done &>/dev/null
            wait $!
        }
        with_load_moved""")

    assert_row(rows["counters", "cache-misses"], "fail", "apart")


@pytest.mark.long
def test_books_with_no_bill_and_a_faulting_counter_fail(guest):
    load(guest, static_mw=1_000_000)
    guest.set_silicon(faulting="dram")
    rows = selftest(guest, "books", FAILED)

    assert_row(rows["books", "bill"], "fail", "billed nothing")
    assert_row(rows["books", "balance"], "fail", "dram 0 cannot be read")
    assert_row(rows["books", "losses"], "fail", "read_errors")


@pytest.mark.long
@on_steady_clock
def test_the_switch_is_held_against_a_baseline_from_without_the_module(guest):
    def switch(arguments, status):
        return selftest(guest, f"switch {arguments}", status)["switch", None]

    baseline_ns = switch("", NOT_LOADED)["whole_switch_ns"]
    load(guest)

    row = switch(f"--baseline {baseline_ns} {ANY_COST}", 0)
    assert row["added_ns"] == approx(row["whole_switch_ns"] - baseline_ns, abs=1)
    assert_row(switch(f"--baseline {baseline_ns} --max-cost 1", FAILED), "fail", "Geryon adds")
    assert_row(switch("--max-cost 1", INCOMPLETE), "not-checked", "needs --baseline")
    assert_row(switch(f"--baseline {100 * baseline_ns}", INCOMPLETE), "not-checked", "comparable")


@pytest.mark.long
def test_without_the_module_or_permission_nothing_passes(guest):
    rows = selftest(guest, "", NOT_LOADED)
    guest.run("[ ! -d /sys/module/geryon ]")
    assert_row(rows["switch", None], "not-checked", "without Geryon")
    load(guest)
    denied = selftest(guest, "", NO_PERMISSION, prefix=AS_NOBODY)

    for check in MODULE_CHECKS:
        assert_row(rows[check, None], "not-checked", "not loaded")
        assert_row(denied[check, None], "not-checked", "denied")


@pytest.mark.long
def test_without_powercap_nothing_is_compared_and_no_driver_is_loaded(guest):
    load(guest)
    rows = selftest(guest, "totals units updates", INCOMPLETE)

    assert len(rows) == 9
    for row in rows.values():
        assert_row(row, "not-checked", "modprobe intel_rapl_msr")
    guest.run("[ ! -d /sys/module/intel_rapl_msr ]")


@pytest.mark.long
@on_steady_clock
def test_without_rapl_or_a_pmu_time_is_still_checked(guest):
    guest.load_silicon(domains="", pmu=0)
    load(guest)
    rows = selftest(guest, ANY_COST, INCOMPLETE)

    assert [key for key, row in rows.items() if row["result"] == "pass"] == [
        ("counters", "cpu-time"), ("books", "losses"), ("switch", None)]
    for check in ("totals", "units", "updates"):
        assert_row(rows[check, None], "not-checked", "no RAPL")
    assert_row(rows["counters", "hardware"], "not-checked", "no PMU")


@pytest.mark.long
def test_the_report_has_nothing_private_and_the_machine_is_as_it_was(guest):
    gid = 1987654321
    client = load_with_powercap(guest, gid=gid)
    pid = work(guest, "-n secret-task spin 100")
    machine = "cut -d' ' -f1 /proc/modules; grep . /sys/module/geryon/parameters/*; ls -A /tmp"
    before = guest.run(machine).stdout, client.task(pid)["energy"], client.status()["loaded_ns"]

    for option in ("", "--json", "--csv"):
        result = guest.run(f"""
            mkdir -p /sys/fs/cgroup/secret-cgroup
            (echo $BASHPID >/sys/fs/cgroup/secret-cgroup/cgroup.procs
             USER=secret-user unshare --uts bash -c 'hostname secret-host
                 exec -a secret-path geryonctl selftest --duration 1 {option}') || true
            rmdir /sys/fs/cgroup/secret-cgroup""")
        assert all(check in result.stdout for check in MODULE_CHECKS), result
        assert option == "--csv" or guest.kernel.release in result.stdout
        for private in ("secret", str(gid), "/sys", "/tmp"):
            assert private not in result.stdout + result.stderr

    assert before == (guest.run(machine).stdout, client.task(pid)["energy"],
                      client.status()["loaded_ns"])
    assert guest.run("pgrep -x geryonctl", check=False).status == 1
