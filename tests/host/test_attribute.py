# SPDX-License-Identifier: GPL-2.0-or-later
"""geryon-analyze attribute: its bills, and traces that are damaged or saved another way."""
import csv
import json
import lzma
import random
import subprocess

import pytest

WINDOWS = "window,package,duration_ns,cpus,nominal_khz,package_uj,dram_uj,temperature_mc"
ACTIVITY = "window,package,tid,name,cgroup,cpu_ns,shared_ns,cycles,instructions,cache_misses"
MS = 1_000_000
STATIC_W, DRAM_STATIC_W = 30, 5
# tid, name, cgroup, and watts while it runs
THREADS = [(10, "hot", "/a", 12), (11, "cool", "/a", 4), (12, "mild", "/b", 8)]


@pytest.fixture
def attribute(geryon_analyze, tmp_path):
    def run(windows, activity, *options):
        for name, text in (("windows.csv", windows), ("activity.csv", activity)):
            (tmp_path / name).write_bytes(text.encode())
        return subprocess.run([geryon_analyze, "attribute", "--json", *options, tmp_path],
                              capture_output=True, text=True)
    return run


def trace(count=1500, packages=(0,), seed=1):
    """An idle second, and then threads that come and go. Also gives what each truly drew."""
    chance = random.Random(seed)
    windows = [WINDOWS] + [f"0,{package},{1000 * MS},4,2000000,{STATIC_W * 10**6},"
                           f"{DRAM_STATIC_W * 10**6},40000" for package in packages]
    activity, truth_uj = [ACTIVITY], {name: 0 for _, name, _, _ in THREADS}
    for window in range(1, count):
        if window % 10 == 1:
            loads_ms = [chance.randrange(1, 21) for _ in THREADS]
        for package in packages:
            energy_uj = STATIC_W * 20_000
            for (tid, name, cgroup, watts), ms in zip(THREADS, loads_ms):
                energy_uj += watts * ms * 1000
                truth_uj[name] += watts * ms * 1000
                activity.append(f"{window},{package},{tid + 100 * package},{name},{cgroup},"
                                f"{ms * MS},0,{ms * 2 * MS},{ms * watts * MS // 4},{ms * 1000}")
            windows.append(f"{window},{package},{20 * MS},4,2000000,{energy_uj},"
                           f"{DRAM_STATIC_W * 20_000},50000")
    return "\n".join(windows) + "\n", "\n".join(activity) + "\n", truth_uj


def parsed(result):
    assert (result.returncode, result.stderr) == (0, "")
    bills = json.loads(result.stdout)
    assert bills["total_uj"] == sum(bills[f"{part}_uj"] for part in
                                    ("static", "tasks", "interrupts", "unattributed"))
    assert bills["tasks_uj"] == sum(row["energy_uj"] for row in bills["rows"])
    return bills


def energies(result, key):
    return {row[key]: row["energy_uj"] for row in parsed(result)["rows"]}


def with_cells(text, columns, value):
    header, *rows = (line.split(",") for line in text.splitlines())
    return "".join(",".join(row) + "\n" for row in [header] + [
        [value if name in columns else cell for name, cell in zip(header, row)] for row in rows])


def with_column(text, name, value):
    header, *rows = text.splitlines()
    return "".join([f"{header},{name}\n"] + [f"{row},{value}\n" for row in rows])


def test_bills_follow_the_truth_and_not_cpu_time(attribute):
    windows, activity, truth_uj = trace()
    result = attribute(windows, activity, "--by", "name")
    assert energies(result, "name") == pytest.approx(truth_uj, rel=0.1)
    assert parsed(result)["tasks_uj"] == pytest.approx(sum(truth_uj.values()), rel=0.001)
    assert all(0 < row["uncertainty_uj"] < row["energy_uj"] for row in parsed(result)["rows"])


def test_groupings_divide_the_same_bills(attribute):
    windows, activity, _ = trace(200)
    names = energies(attribute(windows, activity, "--by", "name"), "name")
    assert energies(attribute(windows, activity, "--by", "thread"), "tid") == {
        tid: names[name] for tid, name, _, _ in THREADS}
    assert energies(attribute(windows, activity), "cgroup") == {
        "/a": names["hot"] + names["cool"], "/b": names["mild"]}


def test_no_bill_depends_on_a_later_window(attribute):
    windows, activity, _ = trace(300)
    before = energies(attribute(windows, activity, "--by", "thread"), "tid")
    for window in range(300, 600):
        windows += f"{window},0,{20 * MS},4,2000000,{500_000 + window * 2000},150000,70000\n"
        activity += f"{window},0,99,hot,/a,{20 * MS},0,{40 * MS},{10 * MS},900000\n"
    after = energies(attribute(windows, activity, "--by", "thread"), "tid")
    assert after.pop(99) > 0
    assert after == before


def test_packages_are_billed_apart_in_whatever_order_their_rows_come(attribute):
    windows, activity, truth_uj = trace(packages=(0, 3))
    header, *rows = activity.splitlines(keepends=True)
    rows.sort(key=lambda row: (int(row.split(",")[0]), row.split(",")[2][-1]))
    result = attribute(windows, activity, "--by", "name")
    assert energies(result, "name") == pytest.approx(truth_uj, rel=0.1)
    assert attribute(windows, header + "".join(rows), "--by", "name").stdout == result.stdout


def test_a_busy_neighbour_does_not_raise_the_static_level(attribute):
    windows = (f"{WINDOWS}\n0,0,{1000 * MS},4,2000000,30000000,,\n"
               f"0,1,{1000 * MS},4,2000000,30000000,,\n1,0,{1000 * MS},4,2000000,38000000,,\n"
               f"1,1,{1000 * MS},4,2000000,40000000,,\n")
    bills = parsed(attribute(windows, f"{ACTIVITY}\n1,1,5,a,/,{1000 * MS},0,,,\n"))
    assert (bills["static_uj"], bills["unattributed_uj"]) == (120_000_000, 8_000_000)


@pytest.mark.parametrize("columns", [
    ["dram_uj"], ["temperature_mc"], ["cache_misses"], ["cycles", "instructions", "cache_misses"]])
def test_empty_cells_are_not_known(attribute, columns):
    windows, activity, truth_uj = trace()
    result = attribute(with_cells(windows, columns, ""), with_cells(activity, columns, ""),
                       "--by", "name")
    assert energies(result, "name") == pytest.approx(truth_uj, rel=0.2)


def test_a_cgroup_that_is_not_known_is_null(attribute):
    windows, activity, _ = trace(20)
    assert list(energies(attribute(windows, with_cells(activity, ["cgroup"], "")),
                         "cgroup")) == [None]


def test_a_recorded_static_level_is_followed(attribute):
    windows, activity, _ = trace(51)
    windows = with_column(with_cells(windows, ["dram_uj"], ""), "package_static_uw", 10**7)
    assert parsed(attribute(windows, activity))["static_uj"] == 2 * 10**7


def test_interrupts_are_in_the_books_and_in_no_row(attribute):
    windows, activity, truth_uj = trace(20)
    bills = parsed(attribute(windows, with_column(activity, "kind", "interrupts")))
    assert bills["rows"] == []
    assert bills["interrupts_uj"] == pytest.approx(sum(truth_uj.values()), rel=0.001)


def test_a_thread_that_was_forgotten_keeps_its_row(attribute):
    windows = WINDOWS + "\n" + "".join(f"{i},0,{40_000 * MS},4,2000000,{10**9},,\n"
                                       for i in range(5))
    activity = ACTIVITY + "\n" + "".join(f"{i},0,7,a,/,{MS},0,,,\n" for i in (0, 4))
    row, = parsed(attribute(windows, activity, "--by", "thread"))["rows"]
    assert row["cpu_ns"] == 2 * MS


def test_missed_windows_are_reported(attribute):
    windows, activity, _ = trace(3)
    result = attribute(with_column(windows, "missed", 2), activity)
    assert json.loads(result.stdout)["missed_windows"] == 6
    assert "missed 6 windows" in result.stderr


def test_names_stay_text(attribute):
    windows, activity, _ = trace(20)
    result = attribute(windows, activity.replace("hot", '"a,""b\n\x1b"'), "--by", "name")
    assert set(energies(result, "name")) == {'a,"b\n\x1b', "cool", "mild"}


@pytest.mark.parametrize("change", [
    lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    lambda text: text.replace(",", ";"),
    lambda text: text.replace(",", " , "),
    lambda text: "A title\n\n" + text.replace("\n", "\n\n# it's 5\" long\n", 3),
    lambda text: "".join('"' + '","'.join(reversed(line.split(","))) + '"\n'
                         for line in text.splitlines()),
    lambda text: with_column(text, "remark", "fine"),
])
def test_a_trace_saved_another_way_gives_the_same(attribute, change):
    windows, activity, _ = trace(20)
    assert parsed(attribute(change(windows), change(activity))) == parsed(
        attribute(windows, activity))


@pytest.mark.parametrize("file, line, text, cause", [
    ("windows", 1, WINDOWS.replace("cpus", "cores"), "the header lacks cpus"),
    ("windows", 4, "2,0,20000000,4", "cut short"),
    ("windows", 4, "2,0,20000000,4,2000000,9,9,9,9", "9 fields, but the header has 8"),
    ("windows", 4, "0,0,20000000,4,2000000,9,9,9", "must be in window order"),
    ("windows", 4, "1,0,20000000,4,2000000,9,9,9", "is on line 3 as well"),
    ("windows", 4, "2,0,0,4,2000000,9,9,9", "duration_ns '0' must be more than zero"),
    ("windows", 4, "2,0,20000000,0,2000000,9,9,9", "cpus '0' must be more than zero"),
    ("windows", 4, "2,0,,4,2000000,9,9,9", "duration_ns '' is not given"),
    ("windows", 4, "2,0,20000000,4,2000000,-9,9,9", "package_uj '-9' is negative"),
    ("windows", 4, "2,0,20000000,4,2000000,9.5,9,9", "is not a whole number"),
    ("windows", 4, "2,0,20000000,4,2000000,99000000000,9,9", "not a running total"),
    ("windows", 4, "2,0,20000000,4,2000000,9,9,warm", "temperature_mc 'warm'"),
    ("activity", 5, "2,0,10,a,/,18446744073709551617,0,,,", "is more than"),
    ("activity", 5, "2,0,10,a,/,99000000000,0,,,", "far longer than its window"),
    ("activity", 5, "2,0,10,a,/,5,6,,,", "shared_ns '6' is more than cpu_ns"),
    ("activity", 5, "2,1,10,a,/,5,0,,,", "of package 1 is not in"),
    ("activity", 5, "0,0,10,a,/,5,0,,,", "must be in window order"),
    ("activity", 5, '2,0,10,"a,/,5,0,,,', "a quote is not closed"),
    ("activity", 5, '2,0,10,"a"b,/,5,0,,,', "a quote is out of place"),
    ("activity", 5, "2,0,10,a,/,5\0\0\0", "cut short"),
    ("activity", 13, "9,0,10,a,/,5,0,,,", "window '9' of package 0 is not in"),
])
def test_damage_gets_its_line_and_cause(attribute, file, line, text, cause):
    files = dict(zip(("windows", "activity"), trace(5)))
    lines = files[file].splitlines()
    lines[line - 1] = text
    files[file] = "\n".join(lines) + "\n"
    result = attribute(**files)
    assert (result.returncode, result.stdout) == (1, "")
    assert f"{file}.csv, line {line}: " in result.stderr
    assert cause in result.stderr


@pytest.mark.parametrize("column, value, cause", [
    ("format", 2, "is not version 1"), ("rows", 1, "had 1 rows, but"),
    ("idle_ns", 10**10, "is more than duration_ns")])
def test_optional_columns_are_checked(attribute, column, value, cause):
    windows, activity, _ = trace(5)
    result = attribute(with_column(windows, column, value), activity)
    assert result.returncode == 1
    assert "windows.csv, line 2: " in result.stderr and cause in result.stderr


def test_a_trace_with_no_energy_is_refused(attribute):
    windows, activity, _ = trace(5)
    result = attribute(with_cells(windows, ["package_uj", "dram_uj"], ""), activity)
    assert result.returncode == 1
    assert "no window has a package_uj" in result.stderr


def test_a_recording_of_version_1_still_opens(geryon_analyze, checkout):
    """Eight windows that geryonctl recorded in a guest, on simulated silicon."""
    sample = checkout / "tests/host/windows-v1"
    windows, activity = (list(csv.DictReader((sample / name).read_text().splitlines()))
                         for name in ("windows.csv", "activity.csv"))
    bills = parsed(subprocess.run([geryon_analyze, "attribute", "--json", "--by=name", sample],
                                  capture_output=True, text=True))
    assert (bills["windows"], bills["total_uj"]) == (8, sum(
        int(row["package_uj"]) + int(row["dram_uj"]) for row in windows))
    assert {row["name"]: row["cpu_ns"] for row in bills["rows"]} == {
        name: sum(int(row["cpu_ns"]) for row in activity if row["name"] == name)
        for name in {row["name"] for row in activity if row["kind"] == "task"}}
    assert bills["interrupts_uj"] > 0


def test_the_busy_server_sample(geryon_analyze, checkout, tmp_path):
    sample = checkout.parent / "shared/data/busy/web"
    if not sample.exists():
        pytest.skip(f"{sample} is absent")
    for name in ("windows.csv", "activity.csv"):
        (tmp_path / name).write_bytes(lzma.decompress((sample / f"{name}.xz").read_bytes()))
    billed_uj = energies(subprocess.run([geryon_analyze, "attribute", "--json", tmp_path],
                                        capture_output=True, text=True), "cgroup")
    truth_uj = {row["cgroup"]: int(row["energy_uj"])
                for row in csv.DictReader((sample / "truth.csv").read_text().splitlines())}
    error_uj = sum(abs(billed_uj[cgroup] - true_uj) for cgroup, true_uj in truth_uj.items())
    assert error_uj / sum(truth_uj.values()) < 0.007
