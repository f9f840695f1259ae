# SPDX-License-Identifier: GPL-2.0-or-later
"""geryon-analyze replay: its predictions, and files as people save them."""
import csv
import io
import random
import statistics
import subprocess
from pathlib import Path
from typing import Callable

import pytest

HEADER = "time_s,interval_s,package,package_uj,cycles,instructions,cache_misses"
Replay = Callable[..., "subprocess.CompletedProcess[str]"]


@pytest.fixture
def replay(geryon_analyze: Path) -> Replay:
    def run(text: str, *options: str) -> "subprocess.CompletedProcess[str]":
        return subprocess.run([geryon_analyze, "replay", *options, "-"], input=text,
                              capture_output=True, encoding="utf-8")
    return run


def rows(result: "subprocess.CompletedProcess[str]") -> list[dict[str, str]]:
    assert result.returncode == 0, result.stderr
    return list(csv.DictReader(io.StringIO(result.stdout)))


def mean_error_w(predictions: list[dict[str, str]]) -> float:
    return statistics.mean(abs(float(row["measured_w"]) - float(row["predicted_w"]))
                           for row in predictions)


def trace(package: int = 0, cpu_w: float = 5, start_s: int = 1700000000) -> list[str]:
    """30 W, and cpu_w for each busy CPU."""
    loads = random.Random(package).choices(range(1, 17), k=60)
    return [f"{start_s + 1.5 * i},1.5,{package},{round((30 + cpu_w * cpus) * 1.5e6)},"
            f"{cpus * 3600000000},{cpus * 5000000000},{cpus * 1000000}"
            for i, cpus in enumerate(loads)]


def sheet(lines: list[str]) -> str:
    return "\n".join([HEADER, *lines, ""])


CLEAN = sheet(trace())


def each_line(change: Callable[[list[str]], list[str]], separator: str = ",") -> str:
    return "".join(separator.join(change(line.split(","))) + "\n" for line in CLEAN.splitlines())


def test_coremark_is_predicted_within_the_target(replay: Replay, checkout: Path) -> None:
    """The trace is by Sunyanan Choochotkaew and the Kepler authors (kepler-model-server)."""
    path = checkout.parent / "shared/data/coremark/packages.csv"
    if not path.exists():
        pytest.skip(f"{path} is absent")
    predictions = rows(replay(path.read_text()))
    assert len(predictions) == 187
    assert mean_error_w(predictions[10:]) <= 8.6


def test_a_linear_machine_is_learned(replay: Replay) -> None:
    result = replay(CLEAN)
    assert result.stdout.splitlines()[0] == "time_s,package,measured_w,predicted_w"
    predictions = rows(result)
    assert [row["predicted_w"] == "" for row in predictions] == [True] + [False] * 59
    assert float(predictions[1]["time_s"]) == 1700000001.5
    assert mean_error_w(predictions[10:]) < 0.5


def test_a_row_is_predicted_from_earlier_rows_only(replay: Replay) -> None:
    steady, changed = (
        [row["predicted_w"] for row in rows(replay(sheet(trace()[:30] + trace(cpu_w=cpu_w)[30:])))]
        for cpu_w in (5, 9))
    assert steady[:31] == changed[:31]
    assert steady[31] != changed[31]


def test_packages_learn_apart(replay: Replay) -> None:
    traces = {0: trace(), 7: trace(package=7, cpu_w=11)}
    together = rows(replay(sheet([line for pair in zip(*traces.values()) for line in pair])))
    for package, lines in traces.items():
        assert [row for row in together if row["package"] == str(package)] == rows(
            replay(sheet(lines)))


@pytest.mark.parametrize("option", ["--memory=1h", "--threshold-ppm=900000", "--ridge-ppm=100000",
                                    "--lasso-ppm=100000"])
def test_each_setting_takes_effect(replay: Replay, option: str) -> None:
    text = sheet(trace()[:20] + trace(cpu_w=9)[20:])
    assert mean_error_w(rows(replay(text, option))[45:]) > mean_error_w(rows(replay(text))[45:])


SAVED = {
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted commas": each_line(lambda cells: [f'"{cell.replace(".", ",")}"' for cell in cells]),
    "headings": CLEAN.upper().replace("CACHE_", "Cache "),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,,\n"),
    "title": '"Rack 4, 19 inch; package\n\n' + CLEAN,
    "reordered": each_line(lambda cells: cells[::-1]),
    "extra columns": each_line(lambda cells: ["x", *cells, '"two\nlines, quoted"']),
    "padded": each_line(lambda cells: cells, " , "),
    "joined": sheet([*trace()[:9], "# restarted", HEADER, *trace()[9:]]),
    "no final newline": CLEAN.rstrip(),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_saved_gives_the_same_result(replay: Replay, form: str) -> None:
    result = replay(SAVED[form])
    assert (rows(result), result.stderr) == (rows(replay(CLEAN)), "")


FAULTS = {
    "has no header": "",
    "has no rows": HEADER,
    "line 1: the header lacks cycles": CLEAN.replace("cycles", "ticks"),
    "line 1: two columns are called package": HEADER + ",Package\n",
    "UTF-16": "\0".join(HEADER),
    "line 62: the row ends before its cycles": CLEAN + "1800000000,1,0,5",
    "line 2: 8 fields, but the header has 7": sheet(["1,1,5,0,1,1,1,1"]),
    "no closing quote": sheet(['1,1,0,"1,1,1,1', "2,1,0,1,1,1,1"]),
    "line 2: a quote is out of place": sheet(['1,1,0,1",1,1,1']),
    "line 2: time_s '#REF!' is not a plain number": sheet(["#REF!,1,0,1,1,1,1"]),
    "line 2: interval_s '0' is shorter": sheet(["1,0,0,1,1,1,1"]),
    "line 2: interval_s 'nan' is not a plain number": sheet(["1,nan,0,1,1,1,1"]),
    "line 2: time_s '1700000000000' is not a Unix time": sheet(["1700000000000,1,0,1,1,1,1"]),
    "line 2: package '1024' is not between": sheet(["1,1,1024,1,1,1,1"]),
    "line 2: cycles '-1' is not between": sheet(["1,1,0,1,-1,1,1"]),
    "line 2: cache_misses '12.345' is ambiguous": sheet(["1,1,0,1,1,1,12.345"]),
    "line 2: package_uj '1e12' is more than 20000 W": sheet(["1,1,0,1e12,1,1,1"]),
    "line 2: cycles '1e15' is more than 1024 CPUs": sheet(["1,1,0,1,1e15,1,1"]),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_is_named(replay: Replay, cause: str) -> None:
    result = replay(FAULTS[cause])
    assert (result.returncode, result.stdout) == (1, "")
    assert cause in result.stderr


def test_unknown_figures_stay_unknown_and_teach_nothing(replay: Replay) -> None:
    gaps = ["1,1,0,,2400000000,1,1", "2,1,0,900000000,,,"]
    result = replay(sheet(trace()[:30] + gaps + trace()[30:]))
    predictions = rows(result)
    no_counts, no_energy = predictions.pop(31), predictions.pop(30)

    assert (no_energy["measured_w"], float(no_energy["predicted_w"]) > 0) == ("", True)
    assert (float(no_counts["measured_w"]), no_counts["predicted_w"]) == (900, "")
    assert predictions == rows(replay(CLEAN))
    assert "line 32: the row lacks its energy or a count (2 in all)" in result.stderr
    assert "line 32: time_s does not advance" in result.stderr
