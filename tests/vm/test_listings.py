# SPDX-License-Identifier: GPL-2.0-or-later
"""geryonctl's totals and exit records, and libgeryon's example, against the real module."""
import csv
import io
import json
import os
import re
import subprocess
from typing import Any, Iterator

import pytest

from harness import CHECKOUT, Guest
from support import AS_NOBODY, STATIC_MW, load, total

CONTAINER = "0123456789abcdef" * 4

# `inside PATH COMMAND...` runs a command in a cgroup, which it makes.
INSIDE = """
inside() (
    mkdir -p "/sys/fs/cgroup/$1"
    echo 0 >"/sys/fs/cgroup/$1/cgroup.procs"
    exec "${@:2}"
)
"""


@pytest.fixture
def guest(guest: Guest, guests: Any) -> Iterator[Guest]:
    yield guest
    if guests.running is guest:
        guest.run("[ ! -d /sys/fs/cgroup/t.slice ] || "
                  "find /sys/fs/cgroup/t.slice -depth -type d -delete")


def listings(guest: Guest, *arguments: str) -> list[Any]:
    script = "\n".join(f"geryonctl list {each} --json" for each in arguments)
    return [json.loads(line)["rows"] for line in guest.run(script).stdout_bytes.splitlines()]


def only(rows: Any, **wanted: Any) -> Any:
    row, = [row for row in rows if wanted.items() <= row.items()]
    return row


def test_each_grouping_names_its_rows_and_adds_up(guest: Guest) -> None:
    client = load(guest, static_mw=STATIC_MW)
    guest.run(INSIDE + rf"""
        inside 't.slice/a\x2db.service' workload -n idle spin 60
        rmdir '/sys/fs/cgroup/t.slice/a\x2db.service'
        inside 't.slice/a\x2db.service' workload -n idle spin 60
        inside 't.slice/a\x2db.service/worker' {AS_NOBODY} workload -n idle spin 60
        inside t.slice/docker-{CONTAINER}.scope workload -n boxed spin 60
        rmdir /sys/fs/cgroup/t.slice/docker-*""")

    before = total(client.books(), "tasks_uj")
    names, users, cgroups, units, containers = groupings = listings(guest, *(
        f"--by {by} --domain package" for by in ("name", "user", "cgroup", "unit", "container")))
    books = client.books()
    for rows in groupings:
        own = "own_" if rows is cgroups else ""
        assert before <= sum(row[f"{own}energy_uj"] for row in rows) <= total(books, "tasks_uj")
        assert 0 < only(rows, kind="idle")["static_uj"] < total(books, "static_uj")
        assert only(rows, kind="other")["energy_uj"] == 0

    program = only(names, name="idle", kind="program")
    assert program["runs"] == 3
    assert min(program[f"{key}_uj"] for key in ("usage", "ratio", "regression", "static")) > 0
    assert program["mean_w"] == pytest.approx(program["energy_uj"] * 1e3 / program["cpu_ns"], 1e-4)
    assert only(names, kind="idle")["mean_w"] is None
    assert only(users, uid=65534, user="nobody")["energy_uj"] > 0

    path = r"/t.slice/a\x2db.service"
    live = only(cgroups, cgroup=path)
    worker = only(cgroups, cgroup=f"{path}/worker")
    assert live["energy_uj"] == live["own_energy_uj"] + worker["energy_uj"] > worker["energy_uj"]
    unit = only(units, name="a-b.service", kind="unit", cgroup=path, removed=False)
    assert unit["energy_uj"] == live["energy_uj"] and not live["removed"]
    boxed = only(containers, kind="docker", container=CONTAINER, name=CONTAINER[:12], removed=True)
    assert only(cgroups, cgroup="/t.slice")["energy_uj"] == unit["energy_uj"] + boxed["energy_uj"]
    assert only(containers, kind="none")["energy_uj"] > unit["energy_uj"]
    assert sorted(row["kind"] for row in containers) == ["docker", "idle", "none", "other"]

    by_runs, by_path = listings(guest, "--by name '^(idle|boxed)$' --sort runs --limit 2",
                                "--by unit --full ^/t.slice/ --sort name")
    assert [(row["name"], row["runs"]) for row in by_runs] == [("idle", 3), ("boxed", 1)]
    assert [row["name"] for row in by_path] == ["a-b.service", f"docker-{CONTAINER}.scope"]

    refused = guest.run("unshare -pf geryonctl list --by user", check=False)
    assert refused.status == 4 and "on the host" in refused.stderr


def test_a_name_is_found_by_more_of_it_than_is_kept(guest: Guest) -> None:
    guest.load()
    exporter, _ = map(int, guest.run(INSIDE + f"""
        for name in exporter importer; do
            ln -sf "$(command -v workload)" prometheus-node-$name
            ./prometheus-node-$name -H spin 1
        done
        inside t.slice/docker-{CONTAINER}.scope ./prometheus-node-exporter spin 1
        """).stdout.split())

    whole, end, threads, names, exits, containers, others = listings(
        guest, "prometheus-node-exporter", "'node-exporter$'", "--by thread node-exporter",
        "--by name '^prometheus-node-exporter$'", "--exited prometheus-node-exporter",
        f"--by container {CONTAINER}", "--by name '.*sql'")
    assert [[row["pid"] for row in rows] for rows in (whole, end, threads)] == [[exporter]] * 3
    assert [row["name"] for row in names] == ["prometheus-node"]
    assert {row["name"] for row in exits} == {"prometheus-node"}
    assert {row["container"] for row in containers} == {CONTAINER} and not others
    assert "first 15 bytes" in guest.run("geryonctl list --by name node-exporter").stderr


def test_hostile_names_and_paths_stay_text(guest: Guest) -> None:
    guest.load()
    guest.run(INSIDE + r"""
        inside $'t.slice/\e[2J\xff",' workload -n $'=1\n\e[2J\xff' spin 5
        inside 't.slice/x\x0alines\x1b\xff.service' workload spin 5""")

    names, cgroups, units = listings(guest, "--by name", "--by cgroup", "--by unit")
    assert only(names, name="=1\n\x1b[2J\ufffd")["runs"] == 1
    assert only(cgroups, cgroup='/t.slice/\x1b[2J\ufffd",')["cpu_ns"] > 0
    assert only(units, name="x\nlines\x1b\ufffd.service")["cpu_ns"] > 0

    for rows, name in (("--by name", r"'=1\x0a\x1b[2J" "\ufffd"),
                       ("--by unit", r"x\x0alines\x1b" "\ufffd.service"),
                       ("--exited -o +cgroup", r"'=1\x0a\x1b[2J" "\ufffd")):
        table, records = (guest.run(f"geryonctl list {rows} {style}").stdout_bytes.decode()
                          for style in ("", "--csv"))
        assert r"\x1b[2J\xff" in table
        assert not re.search("[\0-\x09\x0b-\x1f\x7f-\x9f]|^lines",
                             table + records.replace("\r\n", "\n"), re.M)
        assert name in [row["name"] for row in csv.DictReader(io.StringIO(records), strict=True)]


def test_watching_a_total_sees_jobs_that_end_between_looks(guest: Guest) -> None:
    guest.load(static_mw=STATIC_MW)
    guest.start("bash -c 'while workload -n brief spin 20; do :; done'")
    lines = guest.run("geryonctl list --by name ^brief -w 0.5 -c 2 --json").stdout.splitlines()
    (before,), (now,) = (json.loads(line)["rows"] for line in lines)
    assert now["runs"] > before["runs"]
    assert now["power_w"] > 0
    assert now["power_w"] == pytest.approx(
        (now["energy_uj"] - before["energy_uj"]) * 1e3 / now["interval_ns"], rel=1e-4)


def test_a_process_that_has_exited_is_still_answered_for(guest: Guest) -> None:
    guest.load(static_mw=STATIC_MW)
    result = guest.run("""
        bash -c 'exit 7' || true
        bash -c 'kill -KILL $$' || true
        workload -n finished spin 80 & wait $!
        geryonctl pid $! 1 --json""")
    finished, init = json.loads(result.stdout)["rows"]
    assert (finished["name"], finished["exited"], finished["exit_status"]) == ("finished", True, 0)
    assert finished["energy_uj"] > 0 and finished["elapsed_ns"] >= 80e6
    assert f"PID {finished['pid']} has exited" in result.stderr
    assert (init["exited"], init["exit_status"]) == (False, None)

    exits, = listings(guest, "--exited")
    assert [row["sequence"] for row in exits] == list(range(1, len(exits) + 1))
    assert only(exits, exit_status=7)["signal"] is None
    assert only(exits, signal=9)["exit_status"] is None
    assert only(exits, pid=finished["pid"], cgroup="/programs")["id"] == finished["id"]


def test_a_slow_follower_is_told_what_it_missed(guest: Guest) -> None:
    guest.load(max_exits=8)
    result = guest.run("""
        rm -f json table
        geryonctl list --exited --follow --json >json & json=$!
        geryonctl list --exited --follow '^(first|last)$' --limit 2 >table 2>/dev/null & table=$!
        workload -n first spin 1
        until [ -s json ] && [ -s table ]; do sleep 0.5; done
        kill -STOP $json
        workload forks 30
        workload -n last spin 1
        wait $table
        kill -CONT $json
        until grep -q '"missed": [1-9]' json; do sleep 0.3; done
        kill $json
        cat table json""")
    heading, first, last, *lines = result.stdout.splitlines()
    assert (heading.index("NAME"), heading.index("NAME")) == (first.index("first"),
                                                              last.index("last"))
    batches = [json.loads(line) for line in lines]
    for earlier, later in zip(batches, batches[1:]):
        gap = later["rows"][-1]["sequence"] - earlier["rows"][-1]["sequence"]
        assert gap == later["missed"] + len(later["rows"])
    missed = max(batch["missed"] for batch in batches)
    assert missed > 20 and f"missed {missed} exit records" in result.stderr


def test_the_example_measures_its_region(guest: Guest) -> None:
    root = guest.share / "library"
    # The debug kernel takes ten times as long to start a program, so the region does too.
    longer = "s/50000000/&0/" if guest.kernel.is_debug else ""
    subprocess.run(
        f"make -s install DESTDIR={root} PREFIX=/opt && export PKG_CONFIG_SYSROOT_DIR={root} && "
        f"sed '{longer}' Documentation/examples/region.c | "
        f"cc -o {root}/region -x c - $(pkg-config --cflags --libs libgeryon)",
        shell=True, check=True, cwd=CHECKOUT,
        env={"PATH": os.environ["PATH"],
             "PKG_CONFIG_PATH": f"{root}/opt/lib/pkgconfig"})
    example = f"LD_LIBRARY_PATH={root}/opt/lib {root}/region"
    assert "not loaded" in guest.run(example, check=False).stderr

    guest.load(static_mw=STATIC_MW)
    energy_j, cpu_s = map(float, re.findall(r"[\d.]+", guest.run(example).stdout))
    (process,), = listings(guest, "--exited ^region$")
    # The process also spent some on starting, which is no part of the region.
    assert 0.3 < energy_j * 1e6 / process["energy_uj"] < 1
    assert 0.3 < cpu_s * 1e9 / process["cpu_ns"] < 1
