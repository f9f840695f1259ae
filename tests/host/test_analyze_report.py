# SPDX-License-Identifier: GPL-2.0-or-later
"""geryon-analyze report: its figures, and the page as a browser shows it."""
import csv
import html
import json
import os
import re
import subprocess

import pytest

START_S, ROWS = 1700000000, 120
HOSTILE = ["<script>alert(1)</script>", "`touch pwned`", "a_b^{c}'\"&amp;", "\x1b[2J"]
# name, first row, last row, watts
JOBS = [("gzip", 10, 69, 20), ("gzip", 80, 99, 20), ("make", 40, 109, 10),
        *[(name, 20 + 5 * i, 29 + 5 * i, 4 - i) for i, name in enumerate(HOSTILE)]]
TASKS_J = sum((last - first + 1) * watts for _, first, last, watts in JOBS)


def write_sheet(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def record(directory, meter=True, source=True, external=False, **facts):
    """30 W static. The meter reads 100 W and the tasks' power, with a gap of 5 s at the end."""
    host, processes = [], []
    for row in range(ROWS):
        time = {"time_s": START_S + row + 1, "interval_s": 1}
        running = [(i, job) for i, job in enumerate(JOBS) if job[1] <= row <= job[2]]
        tasks_uj = sum(job[3] for _, job in running) * 10**6
        books = {"package_uj": 31 * 10**6 + tasks_uj, "static_uj": 30 * 10**6,
                 "tasks_uj": tasks_uj, "interrupts_uj": 10**6, "unattributed_uj": 0}
        host.append({**time, "cpus": 8, "cpu_ns": len(running) * 10**9,
                     **(books if source else dict.fromkeys(books)),
                     "external_uj": 10**8 + tasks_uj if external else None,
                     "meter_uj": 10**8 + tasks_uj if meter and not 112 <= row < 117 else None})
        processes += [{**time, "id": i, "pid": 100 + i, "name": name, "uid": 0,
                       "start_s": START_S + first, "cpu_ns": 10**9,
                       "end_s": time["time_s"] if row == last else None,
                       "energy_uj": watts * 10**6 if source else None,
                       "ratio_uj": (watts + 30 / len(running)) * 10**6 if source else None,
                       "external_uj": watts * 10**6 if external else None}
                      for i, (name, first, last, watts) in running]
    directory.mkdir()
    write_sheet(directory / "host.csv", host)
    write_sheet(directory / "processes.csv", processes)
    (directory / "recording.json").write_text(json.dumps(
        {"format": "geryon-recording", "version": 1, "cpu": "<b>Xeon</b>", "kernel": "6.1",
         "source": "rapl-msr", "measured": True, **facts}))
    return directory


def add_phases(recording):
    write_sheet(recording / "phases.csv", [
        {"name": HOSTILE[1], "start": START_S + 10, "stop": START_S + 20},
        {"name": "late", "start": START_S + 80.5, "stop": START_S + 100}])
    return recording


@pytest.fixture
def analyze(geryon_analyze, tmp_path):
    def run(*arguments, status=0, **options):
        result = subprocess.run([geryon_analyze, *arguments], capture_output=True,
                                encoding="utf-8", cwd=tmp_path, **options)
        assert result.returncode == status, result.stderr
        return result.stderr if status else result.stdout
    return run


def table(page, name):
    body = re.search(f'<table id="{name}">(.*?)</table>', page, re.S)[1]
    headings, *rows = [[html.unescape(cell) for cell in re.findall("<t[dh]>(.*?)</t[dh]>", row)]
                       for row in body.split("<tr>")[1:]]
    return {row[0]: dict(zip(headings, row)) for row in rows}


def test_figures_of_a_recording(analyze, tmp_path):
    page = analyze("report", add_phases(record(tmp_path / "r")), "--price", "36", "--currency",
                   "€", "--co2", "3600", "--top", "2")
    meter = table(page, "totals")["Meter"]
    assert 115 * 100 + TASKS_J == 13900
    assert [meter[key] for key in ("Time covered", "Energy", "kWh", "Cost", "CO₂")] == [
        "1m 55s", "13.90 kJ", "0.00386", "0.139 €", "13.90 g"]
    assert [(name, row["Processes"], row["Energy"])
            for name, row in table(page, "consumers").items()] == [
        ("gzip", "2", "1.60 kJ"), ("make", "1", "700.0 J"), ("(4 more)", "4", "100.0 J")]
    assert [row["Mean power"] for row in table(page, "books").values()] == [
        "30.0 W", "20.0 W", "1.0 W", "0.0 W", "51.0 W"]
    scores = table(page, "estimators")
    assert scores["energy"]["MAE"] == "0.00 W" and "regression" not in scores
    assert (scores["ratio"]["Median error"], scores["ratio"]["MAE, shifted"]) == ("30.00 W",
                                                                                  "0.00 W")
    assert table(page, "phases")["2. late"]["Meter"] == "130.0 W"
    assert page.count("<svg") == 3 and "modelled" not in page


def add_places(recording):
    """gzip has a pod and make a unit. Of the rest, two have containers and one is not known."""
    keys = ("cgroup", "unit", "container", "container_name", "pod_uid", "pod_name", "namespace")
    places = {"gzip": ("/pod/a", "", "a" * 64, "web", "1", "shop-0", "prod"),
              "make": ("/ci.service", "ci.service"),
              HOSTILE[0]: ("/b", "", "b" * 64, HOSTILE[0]),
              HOSTILE[1]: ("/pod/c", "", "c" * 64, "", "2"), HOSTILE[2]: ("/",)}
    with (recording / "processes.csv").open(encoding="utf-8") as file:
        rows = [row | dict.fromkeys(keys) | dict(zip(keys, places.get(row["name"], ())))
                for row in csv.DictReader(file)]
    write_sheet(recording / "processes.csv", rows)
    return recording


@pytest.mark.parametrize("by, energies", [
    ("unit", {"(none)": "1.69 kJ", "ci.service": "700.0 J"}),
    ("container", {"prod/shop-0/web": "1.60 kJ", "(none)": "720.0 J", HOSTILE[0]: "40.00 J",
                   "c" * 12: "30.00 J"}),
    ("pod", {"prod/shop-0": "1.60 kJ", "(none)": "760.0 J", "2": "30.00 J"}),
    ("cgroup", {"/pod/a": "1.60 kJ", "/ci.service": "700.0 J", "/b": "40.00 J",
                "/pod/c": "30.00 J", "/": "20.00 J"})])
def test_consumers_by_place(analyze, tmp_path, by, energies):
    page = analyze("report", add_places(record(tmp_path / "r", meter=False)), "--by", by)
    assert {row[by.title()]: row["Energy"] for row in table(page, "consumers").values()} == {
        **energies, "(unknown)": "10.00 J"}
    assert "<script" not in page


def test_places_need_a_recording_that_has_them(analyze, tmp_path):
    old = record(tmp_path / "r")
    assert "needs the processes' cgroups" in analyze("report", old, "--by", "unit", status=1)
    assert "choose from name|unit" in analyze("report", old, "--by", "team", status=2)
    assert "needs a recording" in analyze("report", "-", "--by", "pod", status=2)


def test_no_meter_and_no_rates(analyze, tmp_path):
    page = analyze("report", record(tmp_path / "r", meter=False))
    assert "has no meter" in page and page.count("<svg") == 1
    assert {name: list(row)[-1] for name, row in table(page, "totals").items()} == {
        "Package and DRAM": "kWh"}


def test_a_meter_from_a_file(analyze, tmp_path):
    recording = record(tmp_path / "r", meter=False)
    log = "".join(f"{START_S + i} 90\n" for i in range(ROWS + 1))
    page = analyze("report", recording, "--meter", "-", input=log)
    assert table(page, "totals")["Meter"]["Energy"] == "10.80 kJ" and 'id="estimators"' in page
    assert "covers no row" in analyze("report", recording, "--meter", "-", input="1 9\n2 9\n",
                                      status=1)


def test_the_package_can_stand_in_for_a_meter(analyze, tmp_path):
    page = analyze("report", record(tmp_path / "r", meter=False), "--rapl")
    assert table(page, "estimators")["energy"]["MAE"] == "0.00 W"
    assert "Estimators against the package" in page


@pytest.mark.parametrize("meter", [True, False])
def test_with_no_source_energy_is_absent_not_zero(analyze, tmp_path, meter):
    page = analyze("report", record(tmp_path / "r", meter=meter, source=False))
    gzip = table(page, "consumers")["gzip"]
    assert (gzip["CPU time"], gzip["Energy"], gzip["kWh"]) == ("1m 20s", "-", "-")
    assert "Busy CPUs" in page and 'id="books"' not in page


@pytest.mark.parametrize("options", [{"measured": False}, {"source": False, "external": True}])
def test_what_is_modelled_says_so(analyze, tmp_path, options):
    page = analyze("report", record(tmp_path / "r", **options))
    assert re.search('class="notice">[^<]*modelled', page)
    assert table(page, "consumers")["gzip"]["Energy"] == "1.60 kJ"


def test_a_frontier_result(analyze, tmp_path):
    recording = record(tmp_path / "r", measured=False)
    page = analyze("report", "-", input=analyze("frontier", recording, "--json"))
    assert table(page, "consumers")["gzip"]["Energy"] == "1.60 kJ"
    assert table(page, "books")["Static"]["Mean power"] == "100.0 W"
    assert page.count("<svg") == 1 and "modelled" not in page
    assert "modelled" in analyze("report", "-",
                                 input=analyze("frontier", recording, "--rapl", "--json"))


def test_groups_are_listed(analyze, tmp_path):
    (tmp_path / "jobs.csv").write_text(f"name,start,stop\na,{START_S + 10},{START_S + 20}\n"
                                       f"b,{START_S + 10},{START_S + 20}\n")
    result = analyze("frontier", record(tmp_path / "r"), "--tasks", "jobs.csv", "--static", "100",
                     "--json")
    assert table(analyze("report", "-", input=result), "groups")["a, b"]["Energy"] == "200.0 J"


@pytest.mark.parametrize("change, message", [
    ({"version": 2}, "has version 2"), ({"format": 1}, "is no Frontier result"),
    ({"periods": []}, "'periods' is missing or wrong"), ({"static_j": "1"}, "'static_j'"),
    ({"rows": [{"name": "x", "power_w": [1], "first_period": 1e9}]}, "'first_period'")])
def test_a_faulty_result_leaves_the_old_page(analyze, tmp_path, change, message):
    result = json.loads(analyze("frontier", record(tmp_path / "r"), "--json"))
    (tmp_path / "page.html").write_text("old")
    assert message in analyze("report", "-", "-o", "page.html", status=1,
                              input=json.dumps({**result, **change}))
    assert (tmp_path / "page.html").read_text() == "old"


def test_faults_name_their_cause(analyze, tmp_path):
    recording = record(tmp_path / "r")
    assert "install it" in analyze("report", recording, status=1, env={"PATH": str(tmp_path)})
    assert "recording's directory" in analyze("report", recording / "host.csv", status=1)
    assert "cannot create" in analyze("report", recording, "-o", "absent/page.html", status=1)
    assert "such as 0.25" in analyze("report", recording, "--price", "0,25", status=2)


def test_the_page_in_chromium(analyze, tmp_path):
    analyze("report", add_phases(record(tmp_path / "r")), "-o", "page.html", "--title", HOSTILE[0],
            "--price", "1", "--currency", HOSTILE[0])
    page = (tmp_path / "page.html").read_text()
    assert not (tmp_path / "pwned").exists()
    assert not re.search(r"""(src|href)=["'](?!#)""", page)
    # The page's own policy would stop the probe as well.
    probed, removed = re.subn('<meta http-equiv="Content-Security-Policy"[^>]*>', "", page)
    assert removed == 1
    (tmp_path / "probed.html").write_text(probed + """<script>
        const all = selector => [...document.querySelectorAll(selector)];
        document.body.textContent = JSON.stringify({
            scripts: all("script").length, title: document.title, bold: all("b").length,
            overflows: document.documentElement.scrollWidth > innerWidth,
            charts: all("svg").map(svg => svg.getBoundingClientRect().height),
            layers: all("figure:first-of-type polygon").map(each => each.getBBox().width),
            legend: all("figure:first-of-type span").map(each => each.textContent)});
        </script>""")
    shown = subprocess.run(
        ["chromium", "--headless", *(["--no-sandbox"] if os.geteuid() == 0 else []),
         "--disable-gpu", "--disable-background-networking",
         "--host-resolver-rules=MAP * ~NOTFOUND",
         f"--user-data-dir={tmp_path / 'profile'}", "--window-size=1100,900", "--dump-dom",
         (tmp_path / "probed.html").as_uri()],
        capture_output=True, encoding="utf-8", check=True, timeout=300).stdout
    seen = json.loads(html.unescape(re.search("<body>(.*)</body>", shown, re.S)[1]))
    assert (seen["scripts"], seen["bold"], seen["title"]) == (1, 0, HOSTILE[0])
    assert len(seen["charts"]) == 3 and min(seen["charts"]) > 200 and not seen["overflows"]
    assert seen["legend"] == ["Static", "gzip", "make", *HOSTILE[:3], r"\x1b[2J", "Interrupts",
                              "Meter"]
    assert sum(width > 700 for width in seen["layers"]) == 8
