# SPDX-License-Identifier: GPL-2.0-or-later
"""geryonctl profile on saved profiles: formats, comparisons, and the flame graph in Chromium."""
import gzip
import json
import re
import shlex
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from browser import Browser

SAMPLE = Path(__file__).with_name("profile-v1.json")
HOSTILE = "]]></script><img src=x onerror=alert(1)>&amp;\"'"
SAVED = {
    "version": 1, "subject": HOSTILE, "event": "cycles", "frequency_hz": 99, "lost_samples": 3,
    "frames": ["app", "main", "parse", "hash", HOSTILE, "a;b\x1b[2J\u202e\uffff"],
    "nodes": [[-1, -1, 0, 0, 0], [0, 0, 0, 0, 0], [1, 1, 0, 0, 0],
              [2, 2, 20_000_000, 2 * 10**9, 200], [3, 2, 10_000_000, 10**9, 100],
              [2, 3, 60_000_000, 3 * 10**9, 300], [2, 4, 6_000_000, 4 * 10**8, 40],
              [2, 5, 4_000_000, 3 * 10**8, 30]]}


@pytest.fixture
def profile(geryonctl, tmp_path):
    (tmp_path / "saved.json").write_text(json.dumps(SAVED))

    def run(line, status=0):
        result = subprocess.run([geryonctl, "profile", *shlex.split(line)], cwd=tmp_path,
                                capture_output=True, text=True, env={"LANG": "C.UTF-8"})
        assert result.returncode == status, result.stderr
        return result.stderr if status else result.stdout
    return run


@pytest.mark.parametrize("line, cause", [
    ("", "name a command"),
    ("-a -p 1", "exclude each other"),
    ("-p nginx", "--pid must be"),
    ("-p 2147483647", "there is no process"),
    ("-a -F 0", "--frequency must be"),
    ("-a --stack-size 64", "--stack-size must be"),
    ("-a -e instructions", "not 'instructions'"),
    ("-a -D soon", "not 'soon'"),
    ("-a -u nobody", "needs a command"),
    ("-a --folded --pprof", "exclude each other"),
    ("-i saved.json -- true", "samples nothing"),
    ("-i missing", "No such file"),
    ("-i /dev/zero", "over 256 MiB"),
    ("-i saved.json -o /dev/full", "No space left"),
])
def test_misuse_names_its_cause(profile, line, cause):
    assert cause in profile(line, 125)


@pytest.mark.parametrize("content, cause", [
    ("", "no stacks"),
    ("a;b 1\na;b\n", "line 2"),
    ("a -1\n", "line 1"),
    (f"a {2**61}\nb {2**61}\n", "more energy than can be counted"),
    ("a;" * 512 + "a 1\n", "512 deep"),
    ("\x1f\x00", "not text"),
    (json.dumps(SAVED)[:-9], "line 1"),
    ("{}", "not a profile"),
    (json.dumps({**SAVED, "version": 2}), "newer"),
    (json.dumps({**SAVED, "nodes": [[-1, -1, 0, 0, 0], [1, 0, 0, 0, 0]]}), "node 1 names no"),
    (json.dumps({**SAVED, "nodes": [[-1, -1, -5, 0, 0]]}), "negative"),
], ids=range(11))
def test_a_bad_file_is_refused(profile, tmp_path, content, cause):
    (tmp_path / "bad").write_text(content)
    assert cause in profile("-i bad", 125)


def test_the_table_has_joules_seconds_and_watts(profile):
    table = profile("-i saved.json")
    assert "100.0 J in 6.70 s of CPU time; 670 samples by cycles at 99 Hz" in table
    assert re.search(r"60.00 J +60.0 +3.00 s +20.00 W +300 +60.00 J +hash\n"
                     r" *30.00 J +30.0 +3.00 s +10.00 W +300 +30.00 J +parse\n", table)
    assert "\x1b" not in table and "\u202e" not in table
    assert "parse" not in profile("-i saved.json --limit 1")


def test_each_format_holds_the_same_stacks(profile, tmp_path):
    profile("-i saved.json -o a.folded -o a.json -o a.pb.gz -o a.svg")
    stacks = (tmp_path / "a.folded").read_text()
    assert stacks.splitlines() == [
        "app;main;parse 20000000", "app;main;parse;parse 10000000", "app;main;hash 60000000",
        f"app;main;{HOSTILE.replace(';', ':')} 6000000",
        "app;main;a:b\\x1b[2J\\u202e\ufffd 4000000"]
    assert profile("-i a.json --folded") == profile("-i a.folded --folded") == stacks
    assert json.loads(profile("-i a.folded -J"))["functions"][0] == {
        "name": "hash", "energy_uj": 60_000_000, "energy_percent": 60, "total_uj": 60_000_000,
        "cpu_ns": None, "power_w": None, "samples": None}
    assert b"microjoules" in gzip.decompress((tmp_path / "a.pb.gz").read_bytes())
    assert "lost samples: at least 3" in "".join(ElementTree.parse(tmp_path / "a.svg").getroot()
                                                 .itertext())
    assert (tmp_path / "a.svg").stat().st_mode & 0o077 == 0


def test_a_comparison_puts_the_largest_change_first(profile, tmp_path):
    (tmp_path / "old").write_text("app;main;hash 55000000\napp;main;gone 70000000\n")
    table = profile("-i saved.json --baseline old -o diff.folded -o diff.svg")
    assert "100.0 J, -25.00 J on the baseline's 125.0 J" in table
    assert [(words[0], words[-1]) for words in map(str.split, table.splitlines()[3:5])] == [
        ("-70.00", "gone"), ("+30.00", "parse")]
    assert {"app;main;hash 55000000 60000000", "app;main;gone 70000000 0"} < set(
        (tmp_path / "diff.folded").read_text().splitlines())
    colours = dict(re.findall(r'(\w+)</title><rect[^>]*fill="#(\w+)"',
                              (tmp_path / "diff.svg").read_text()))
    assert colours["parse"][:2] > colours["parse"][4:] and colours["main"][:2] < colours["main"][4:]


def test_a_large_profile_draws_only_what_a_browser_can_show(profile, tmp_path):
    (tmp_path / "wide").write_text("".join(f"app;a{i};b;c;d {1000 + i}\n" for i in range(8000)))
    profile("-i wide -o wide.svg")
    assert 2 <= (tmp_path / "wide.svg").read_text().count('<svg class="box') <= 20001


def test_version_1_opens_whole(profile):
    """The sample is from a guest."""
    assert json.loads(profile(f"-i {SAMPLE} --json")).items() >= json.loads(
        SAMPLE.read_text()).items()


def test_the_flame_graph_zooms_and_searches_in_chromium(profile, tmp_path):
    profile("-i saved.json -o flame.svg -o flame.html")
    browser = Browser(tmp_path / "browser")

    def boxes():
        return {box["name"]: box for box in reversed(browser.evaluate("""
            [...document.querySelectorAll(".box")].map(box => {
                const rect = box.querySelector("rect"), place = rect.getBoundingClientRect();
                return {name: box.querySelector("text").textContent, x: place.x, y: place.y,
                        width: place.width, colour: getComputedStyle(rect).fill};
            })"""))}

    def part(name):
        shown = boxes()
        return round(shown[name]["width"] / shown["all"]["width"], 2)

    def status():
        return browser.evaluate('document.getElementById("status").textContent')

    try:
        for name in ("flame.svg", "flame.html"):
            browser.open(tmp_path / name)
            first = boxes()
            assert (part("hash"), part("parse"), part(HOSTILE.replace(";", ":"))) == (.6, .3, .06)
            assert (first["hash"]["colour"], first["parse"]["colour"]) == (
                "rgb(240, 96, 70)", "rgb(255, 243, 176)")
            assert browser.evaluate('document.getElementById("subject").textContent') == HOSTILE
            assert browser.evaluate('document.querySelectorAll("img, script").length') == 1

            browser.click(first["parse"]["x"] + 5, first["parse"]["y"] + 5)
            assert (part("parse"), part("hash")) == (1, 0)
            assert status() == "30.00 J (30.0%) in 3.00 s at 10.0 W: parse"
            browser.press("Escape")
            assert boxes() == first

            browser.press(*"/PARS")
            assert [name for name, box in boxes().items() if box != first[name]] == ["parse"]
            assert status() == "30 J matches, 30.0% of all"
    finally:
        browser.close()
