# SPDX-License-Identifier: GPL-2.0-or-later
"""geryonctl record with a meter alone, and its and geryon-validate's command lines."""
import csv
import json
import os
import re
import resource
import shlex
import signal
import subprocess

import pytest

METER = ["--meter", "command:echo 40", "--meter-interval", "20ms"]


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=60, **options)


def host_rows(directory):
    text = (directory / "host.csv").read_text()
    keys, *rows = csv.reader(text.splitlines())
    assert text.endswith("\n")
    return [dict(zip(keys, row, strict=True)) for row in rows]


def test_a_meter_is_recorded_and_one_that_fails_leaves_a_gap(geryonctl, tmp_path):
    watts = tmp_path / "watts"
    watts.write_text("5\n")
    script = """until [ $(wc -l <out/host.csv) -gt 2 ]; do sleep .05; done; rm watts
                until grep -q ',,$' out/host.csv; do sleep .05; done"""
    result = run(geryonctl, "record", "-o", "out", "-I", "50ms", *METER, "--meter",
                 "command:cat watts", "--", "sh", "-c", script, cwd=tmp_path)
    assert result.returncode == 0 and "only the meter is recorded" in result.stderr

    first, *_, last = rows = host_rows(tmp_path / "out")
    assert float(first["meter_uj"]) / float(first["interval_s"]) == pytest.approx(45e6, rel=0.2)
    assert last["meter1_uj"] and last["meter2_uj"] == last["meter_uj"] == ""
    assert {row["package_uj"] for row in rows} == {""}
    about = json.loads((tmp_path / "out/recording.json").read_text())
    assert (about["source"], about["module"], len(about["meters"])) == ("none", None, 2)


def test_a_write_that_is_cut_short_is_undone(geryonctl, tmp_path):
    result = run(geryonctl, "record", "-o", tmp_path, "-I", "5ms", *METER,
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert result.returncode == 1 and "File too large" in result.stderr
    assert host_rows(tmp_path)


@pytest.mark.parametrize("inherited", [signal.SIG_DFL, signal.SIG_IGN], ids=["default", "ignored"])
def test_ctrl_c_ends_a_recording(geryonctl, tmp_path, inherited):
    with subprocess.Popen([geryonctl, "record", "-o", tmp_path, "-J", "-I", "50ms", *METER],
                          stdout=subprocess.PIPE, start_new_session=True,
                          preexec_fn=lambda: signal.signal(signal.SIGINT, inherited)) as recorder:
        try:
            assert any(b'"type":"host"' in line for line in recorder.stdout)
            os.killpg(recorder.pid, signal.SIGINT)
            assert recorder.wait(20) == 0
        finally:
            recorder.kill()
    assert host_rows(tmp_path)


def test_a_stream_ends_quietly_with_its_reader(geryonctl):
    result = run("sh", "-c", f"{geryonctl} record --json -I 5ms {shlex.join(METER)} | head -3")
    assert [json.loads(line)["type"] for line in result.stdout.splitlines()] == [
        "recording", "host", "host"]
    assert "cannot write" not in result.stderr


@pytest.mark.parametrize("line, status, cause", [
    ("", 2, "--output"),
    ("out", 2, "a directory follows -o"),
    ("-o -", 2, "use --json"),
    ("-J -I soon", 2, "not 'soon'"),
    ("-J -I 2h", 2, "not '2h'"),
    ("-J -D 0", 2, "not '0'"),
    ("-J -f '('", 2, "regular expression"),
    ("-J -D 1 -- true", 125, "no --duration"),
    ("-o /dev/null --meter 'command:echo 1'", 1, "cannot use the directory"),
])
def test_record_names_what_is_wrong(geryonctl, line, status, cause):
    result = run(geryonctl, "record", *shlex.split(line))
    assert (result.returncode, result.stdout) == (status, "") and cause in result.stderr


@pytest.mark.parametrize("line, cause", [
    ("", "one directory"),
    ("out --time 1.5", "not '1.5'"),
    ("out -c ./lu.C.x", "NAME=COMMAND"),
    ("out -c 'a,b=true'", "NAME=COMMAND"),
    ("out -c idle=true", "two phases"),
    ("out --only '('", "regular expression"),
    ("out --only gpu", "no phase matches"),
])
def test_validate_names_what_is_wrong(checkout, tmp_path, line, cause):
    result = run(checkout / "scripts/geryon-validate", *shlex.split(line), cwd=tmp_path)
    assert result.returncode == 2 and cause in result.stderr and not list(tmp_path.iterdir())


def test_validates_manual_has_every_option(checkout):
    page = checkout / "Documentation/man/geryon-validate.8"
    assert run("man", "--warnings", "-l", page).stderr == ""
    options = re.findall(r"--[a-z0-9-]+", run(checkout / "scripts/geryon-validate", "-h").stdout)
    assert options and all(option.replace("-", "\\-") in page.read_text() for option in options)
