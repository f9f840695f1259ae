# SPDX-License-Identifier: GPL-2.0-or-later
"""geryon-analyze join and score, on made-up recordings whose answers are known."""
import csv
import json
import random
import statistics
import subprocess

import pytest

START_S = 1700000000
LOADS = random.Random(1).choices(range(9), k=200)


@pytest.fixture
def analyze(geryon_analyze, tmp_path):
    def run(*arguments, fails=False):
        result = subprocess.run([geryon_analyze, *arguments, "--json"], cwd=tmp_path,
                                capture_output=True, encoding="utf-8")
        assert result.returncode == fails, result.stderr
        return result.stderr if fails else json.loads(result.stdout)
    return run


def write(folder, loads=LOADS, lag_s=0.0, metered=None):
    """The package draws 20 W and 10 W a CPU; the wall, 60 W and 12 W. Half the load is gzip's."""
    (folder / "run").mkdir()
    (folder / "run/recording.json").write_text('{"format": "geryon-recording", "version": 1}')
    (folder / "run/host.csv").write_text(
        "time_s,interval_s,cpus,cpu_ns,cycles,package_uj,dram_uj,meter_uj\n" + "".join(
            f"{START_S + 2 * i},2,8,{load * 2 * 10**9},{i},{(16 + 10 * load) * 2 * 10**6},8e6,\n"
            for i, load in enumerate(loads)))
    (folder / "run/processes.csv").write_text("time_s,name,cpu_ns,energy_uj\n" + "".join(
        f"{START_S + 2 * i},{name},{load * 10**9},{load * 10**7}\n"
        for i, load in enumerate(loads) if load for name in ("gzip", '"a,b"')))
    (folder / "wall.txt").write_text("".join(
        f"{START_S + 2 * i + half + lag_s} {60 + 12 * load}\n"
        for i, load in enumerate(metered or loads) for half in (-1, 0)))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("lag_s", [0, 3.4, -7200.75, -START_S + 5])
def test_join_finds_the_lag_and_fills_the_meter(analyze, tmp_path, lag_s):
    write(tmp_path, lag_s=lag_s)
    result = analyze("join", "run", "wall.txt")
    assert result["lag_s"] == pytest.approx(lag_s, abs=0.02)
    assert (result["correlation"] > 0.999, result["joined_rows"]) == (True, len(LOADS))
    rows = list(csv.DictReader((tmp_path / "run/host.csv").open()))
    assert [int(row["cycles"]) for row in rows] == list(range(len(LOADS)))
    assert [int(row["meter_uj"]) / 2e6 for row in rows] == pytest.approx(
        [60 + 12 * load for load in LOADS], abs=1)
    assert "--replace" in analyze("join", "run", "wall.txt", fails=True)


@pytest.mark.parametrize("cause, case", {
    "is weak": {"metered": random.Random(2).choices(range(9), k=200)},
    "is ambiguous": {"loads": ([0] * 5 + [8] * 5) * 20},
    "does not vary": {"loads": [4] * 200},
    "too few rows in common": {"lag_s": 300000},
}.items())
def test_a_doubtful_match_is_refused_until_the_lag_is_given(analyze, tmp_path, cause, case):
    write(tmp_path, **case)
    before = contents(tmp_path / "run")
    message = analyze("join", "run", "wall.txt", fails=True)
    assert cause in message and "--lag" in message
    assert analyze("join", "run", "wall.txt", "--lag", str(case.get("lag_s", 0)),
                   "-o", "new")["joined_rows"] == 200
    assert contents(tmp_path / "run") == before
    assert contents(tmp_path / "new")["processes.csv"] == before["processes.csv"]


def test_a_gap_stays_empty_and_a_cut_row_is_left_out(analyze, tmp_path):
    write(tmp_path)
    lines = (tmp_path / "wall.txt").read_text().splitlines(keepends=True)
    (tmp_path / "wall.txt").write_text("".join(lines[:100] + lines[140:]))
    with (tmp_path / "run/host.csv").open("a") as host:
        host.write(f"{START_S + 400},2,8,1")
    assert analyze("join", "run", "wall.txt")["rows"] == 200
    rows = csv.DictReader((tmp_path / "run/host.csv").open())
    assert [i for i, row in enumerate(rows) if not row["meter_uj"]] == list(range(50, 70))


def test_coremark_joins_its_own_meter(analyze, tmp_path, checkout):
    """The trace is by Sunyanan Choochotkaew and the Kepler authors (kepler-model-server)."""
    data = checkout.parent / "shared/data/coremark"
    if not data.exists():
        pytest.skip(f"{data} is absent")
    (tmp_path / "host.csv").write_bytes((data / "packages.csv").read_bytes())
    result = analyze("join", ".", data / "meter.csv")
    assert abs(result["lag_s"]) < 3 and result["correlation"] > 0.9


def figures(errors, truths):
    lower, median, upper = statistics.quantiles(errors, method="inclusive")
    squared = statistics.fmean(error ** 2 for error in errors)
    return pytest.approx({"mae_w": statistics.fmean(map(abs, errors)), "rmse_w": squared ** 0.5,
                          "r2": 1 - squared / statistics.pvariance(truths),
                          "median_error_w": median, "iqr_w": upper - lower}, abs=1e-4)


@pytest.mark.parametrize("options, share, watts, offset_w", [
    (["--meter", "wall.txt"], 1, 12, 0),
    (["--meter", "wall.txt", "--match", "^gz", "--idle", "50"], 0.5, 12, 10),
    (["--rapl"], 1, 10, 0),
])
def test_scores_equal_an_independent_calculation(analyze, tmp_path, options, share, watts,
                                                 offset_w):
    write(tmp_path, lag_s=3600)
    scores = {row["estimator"]: row for row in analyze("score", "run", *options)["rows"]}
    loads = [load for load in LOADS if load]
    truths = [watts * load + offset_w for load in loads]
    for name, formula in {"energy": lambda load: 10 * load,
                          "scaphandre": lambda load: (20 + 10 * load) * load / 8,
                          "powerjoular": lambda load: 20 + 10 * load}.items():
        errors = [share * formula(load) - truth for load, truth in zip(loads, truths)]
        median = statistics.median(errors)
        assert scores[name]["samples"] == len(loads)
        assert scores[name]["raw"] == figures(errors, truths)
        assert scores[name]["shifted"] == figures([error - median for error in errors], truths)
    assert (scores["external"]["samples"], scores["external"]["raw"]["mae_w"]) == (0, None)


def test_score_says_what_it_lacks(analyze, tmp_path):
    write(tmp_path)
    assert "--meter FILE, or --rapl" in analyze("score", "run", fails=True)
    direct = analyze("score", "run", "--meter", "wall.txt")
    analyze("join", "run", "wall.txt")
    assert analyze("score", "run")["rows"] == direct["rows"]
    assert "no process" in analyze("score", "run", "--match", "xz", fails=True)
    (tmp_path / "run/recording.json").write_text('{"format": "geryon-recording", "version": 2}')
    assert "has version 2" in analyze("score", "run", fails=True)
