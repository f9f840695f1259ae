# SPDX-License-Identifier: GPL-2.0-or-later
"""geryonctl against the real module: what it prints, whom it refuses, and what it then says."""
import csv
import io
import json
import re
from typing import Any

import pytest

from harness import Guest

NOBODY = "setpriv --reuid 65534 --regid 65534 --clear-groups"
READERS_GID = 977
UNUSED_PID = 4000000

# Each name as a task has it, as a table shows it, and as CSV does.
HOSTILE_NAMES = [
    (b"two\nlines", r"two\x0alines", r"two\x0alines"),
    (b"\"a\",'b'", "\"a\",'b'", "\"a\",'b'"),
    (b"\x1b[2J\xc2\x9b", r"\x1b[2J\xc2\x9b", r"\x1b[2J\x9b"),
    (b"a) R (b", "a) R (b", "a) R (b"),
    (b"bad\xffbyte", r"bad\xffbyte", "bad\ufffdbyte"),
    (b"=1+1", "=1+1", "'=1+1"),
    ("ééééééé".encode() + b"\xc3", r"ééééééé\xc3", "ééééééé\ufffd"),
]


def hold(guest: Guest, arguments: str) -> int:
    """Runs a workload to its end and leaves it stopped, so that its figures stay put."""
    return int(guest.run(f"workload -H {arguments}").stdout)


def rows(guest: Guest, arguments: str) -> Any:
    return guest.json(f"geryonctl {arguments} --json")["rows"]


def csv_rows(guest: Guest, arguments: str) -> list[dict[str, str]]:
    text = guest.run(f"geryonctl {arguments} --csv").stdout_bytes.decode()
    assert text.count("\n") == text.count("\r\n")
    return list(csv.DictReader(io.StringIO(text, newline=""), strict=True))


def refusal(guest: Guest, command: str, status: int) -> str:
    result = guest.run(command, check=False)
    assert (result.status, result.stdout) == (status, ""), result.stderr
    return result.stderr


def test_pid_asks_for_no_more_than_it_shows(guest: Guest) -> None:
    """After the family's number: a sync, and each task."""
    guest.load()
    for pids, requests in ("1", 2), ("1,2", 3):
        traffic = guest.run(f"NLCB=debug geryonctl pid {pids}").stderr
        assert traffic.count("Debug: Sent Message") == 1 + requests


def test_hostile_names_stay_text(guest: Guest) -> None:
    guest.load()
    names, in_table, in_csv = zip(*HOSTILE_NAMES)
    quoted = ["$'" + "".join(f"\\x{byte:02x}" for byte in name) + "'" for name in names]
    pids = ",".join(str(hold(guest, f"-n {name} spin 1")) for name in quoted)

    assert [row["name"] for row in rows(guest, f"pid {pids}")] == [
        name.decode(errors="replace") for name in names]
    assert tuple(row["name"] for row in csv_rows(guest, f"pid {pids}")) == in_csv
    table = guest.run(f"geryonctl pid {pids} -n -o name").stdout
    assert tuple(line.rstrip() for line in table.splitlines()) == in_table
    assert [row["name"] for row in rows(guest, "list '^bad.byte$'")] == ["bad\ufffdbyte"]

    for command in ("list -o +command", "list -o +command --csv", "list -o +command --json",
                    "debug"):
        text = guest.run(f"geryonctl {command}").stdout_bytes.decode().replace("\r\n", "\n")
        assert not re.search("[\0-\x08\x0b-\x1f\x7f-\x9f]|^lines", text, re.M), command


def test_the_formats_agree_and_the_default_is_package_plus_dram(guest: Guest) -> None:
    guest.load(static_mw=1000)
    pid = hold(guest, "-n memory spin 300")

    row, = rows(guest, f"pid {pid}")
    assert (row["pid"], row["name"], row["threads"]) == (pid, "memory", 1)
    assert min(row[key] for key in ("energy_uj", "usage_uj", "ratio_uj", "cycles", "instructions",
                                    "cache_misses", "cpu_ns")) > 0
    assert min(row["regression_uj"], row["uncertainty_uj"]) > 0
    assert 0 < row["interrupt_ns"] < row["cpu_ns"]
    assert row["external_uj"] is None

    package, dram = (rows(guest, f"pid {pid} --domain {name}")[0] for name in ("Package", "DRAM"))
    assert dram["ratio_uj"] > 0
    for key in ("energy_uj", "usage_uj", "ratio_uj", "regression_uj", "uncertainty_uj"):
        assert row[key] == package[key] + dram[key]

    record, = csv_rows(guest, f"pid {pid}")
    assert list(record) == list(row)
    assert (record["energy_uj"], record["external_uj"]) == (str(row["energy_uj"]), "")

    number, unit = guest.run(f"geryonctl pid {pid} -n -o energy").stdout.split()
    assert float(number) * {"mJ": 1e3, "J": 1e6}[unit] == pytest.approx(row["energy_uj"], rel=0.01)

    assert re.search(r"J +±[\d.]+ .?J ", guest.run("geryonctl list ^memory").stdout)
    assert " +/-" in guest.run(f"LC_ALL=C geryonctl pid {pid}").stdout
    assert guest.run("geryonctl list --estimators").stdout.splitlines()[0].split()[3:] == [
        "ENERGY", "UNCERTAINTY", "REGRESSION", "USAGE", "RATIO", "EXTERNAL", "NAME"]

    absent = guest.run(f"geryonctl pid {pid} --domain gpu -n -o energy")
    assert absent.stdout.split() == ["-"]
    assert "no gpu energy" in absent.stderr


def test_list_selects_and_sorts(guest: Guest) -> None:
    guest.load(static_mw=1000)
    short, long = hold(guest, "-n job-short spin 20"), hold(guest, "-n job-long spin 400")
    crowd = hold(guest, "-n crowd sleepers 300")

    def pids(arguments: str) -> list[int]:
        return [row["pid"] for row in rows(guest, f"list {arguments}")]

    assert pids("^job-") == [long, short]
    assert pids("^job- --reverse") == [short, long]
    assert pids("^JOB- -i --limit 1") == [long]
    assert pids("^JOB-") == []
    assert pids("'^job-|^crowd' --sort PID") == [short, long, crowd]
    assert pids("'^job-|^crowd' --sort name") == [crowd, long, short]
    assert pids("'sleepers 300'") == []
    assert pids("'sleepers 300' --full") == [crowd]

    everything = rows(guest, "list")
    assert {1, 2, short, long, crowd} <= {row["pid"] for row in everything}
    energies = [row["energy_uj"] for row in everything]
    assert energies == sorted(energies, reverse=True)

    tids = [row["tid"] for row in rows(guest, "list ^crowd --by thread --sort tid")]
    assert tids == sorted(map(int, guest.run(f"ls /proc/{crowd}/task").stdout.split()))
    assert rows(guest, f"pid {tids[-1]} -o pid,threads") == [{"pid": crowd, "threads": 301}]
    assert rows(guest, f"pid {tids[-1]} --by thread -o tid,user") == [
        {"tid": tids[-1], "user": "root"}]
    assert [row["tid"] for row in rows(guest, f"pid {crowd} {short} --by thread")] == [*tids, short]
    assert "no such process" in refusal(guest, f"geryonctl pid {UNUSED_PID} --by thread", 5)


def test_watch_gives_the_power_of_each_interval(guest: Guest) -> None:
    guest.load(static_mw=1000)
    stopped = hold(guest, "-n job-done spin 100")
    busy = guest.start("workload -n job-busy -c 0 spin 0")

    lines = guest.run("geryonctl list ^job- --watch 400ms --count 2 --json").stdout.splitlines()
    (before, _), (now, idle) = (json.loads(line)["rows"] for line in lines)
    assert (now["pid"], idle["pid"], idle["power_w"]) == (busy, stopped, 0)
    assert idle["energy_uj"] > 0
    assert now["interval_ns"] >= 200e6
    assert now["cpu_percent"] == pytest.approx(100, abs=20)
    assert now["power_w"] > 1
    assert now["power_w"] == pytest.approx(
        (now["energy_uj"] - before["energy_uj"]) * 1e3 / now["interval_ns"], rel=1e-4)

    records = csv_rows(guest, "list --watch 0.1 --count 2 job-busy")
    assert [int(record["pid"]) for record in records] == [busy, busy]

    ended = guest.run("""geryonctl list --watch 0.2 >/tmp/watched &
                         until [ -s /tmp/watched ]; do sleep 0.1; done
                         until rmmod geryon; do sleep 0.05; done
                         wait $!""", check=False)
    assert ended.status == 3


def test_status_and_static(guest: Guest) -> None:
    guest.load(events="branches,ref-cycles")
    hold(guest, "spin 50")

    status = guest.json("geryonctl --json")
    assert (status["source"], status["measured"]) == ("rapl-msr", True)
    assert status["counters"] == ["cycles", "instructions", "cache-misses", "branches",
                                  "ref-cycles"]
    assert re.search(r"rapl-msr \(measured\).*\n +1  dram +\d", guest.run("geryonctl").stdout, re.S)
    assert len(csv_rows(guest, "status")) == len(status["domains"])

    row, = rows(guest, "pid 1")
    assert None not in (row["branches"], row["ref_cycles"])
    assert "branch_misses" not in row

    def levels(arguments: str) -> dict[tuple[int, str], int]:
        return {(book["package"], book["domain"]): book["static_mw"]
                for book in guest.json(f"geryonctl static {arguments} --json")["domains"]
                if book["static_method"] == "set"}

    assert levels("12.5W") == {(0, "package"): 12500, (1, "package"): 12500}
    assert levels("900mw --domain dram --package 1") == {(1, "dram"): 900}
    assert levels("LEARN") == {(1, "dram"): 900}
    assert "geryonctl status" in refusal(guest, "geryonctl static 1 --package 7", 1)


def test_model_shows_what_was_learned_and_takes_settings(guest: Guest) -> None:
    guest.load(static_mw=30000, model_lasso_ppm=7, interrupts=0)
    pid = hold(guest, "-c 2 spin 600")

    document = guest.json("geryonctl model --memory 1.5min --ridge-ppm 0 --json")
    assert [document[key] for key in ("memory_ms", "ridge_ppm", "lasso_ppm")] == [90000, 0, 7]
    model, = [model for model in document["models"]
              if (model["package"], model["domain"]) == (1, "package")]
    assert model["samples"] > model["fits"] > 0
    assert 1 < model["dynamic_w"] < 100 and model["regression_error_w"] > 0
    assert model["sharing"] in ("learning", "holding", "cpu-time")
    assert {"time", "cycles"} < set(model["coefficients_w"])
    assert sum(model["coefficients_w"].values()) > 1
    assert re.search(r"Memory: +1m 30s\n.*\n +1  package +time +[\d.]+ .?W  busy CPU",
                     guest.run("geryonctl model").stdout, re.S)

    assert rows(guest, f"pid {pid}")[0]["interrupt_ns"] is None
    assert guest.json("geryonctl --json")["interrupts"] is False
    assert re.search(r"Interrupts: +billed to the tasks.*\nSharing: .* 1  package .* 30.00 W  set",
                     guest.run("geryonctl").stdout, re.S)


def test_status_warns_of_lost_detail(guest: Guest) -> None:
    guest.load(max_tasks=16)
    assert "detail was lost" in guest.run("geryonctl status").stderr


def test_a_missing_pid_does_not_hide_the_others(guest: Guest) -> None:
    guest.load()
    assert f"no such process: {UNUSED_PID}" in refusal(guest, f"geryonctl pid {UNUSED_PID}", 5)
    result = guest.run(f"geryonctl pid {UNUSED_PID} 1 -n -o pid", check=False)
    assert (result.status, result.stdout.split()) == (5, ["1"])


def test_without_the_module(guest: Guest) -> None:
    for command in ("", "pid 1 --json", "list --csv", "static", "model", "calibrate", "debug"):
        assert "sudo geryonctl load" in refusal(guest, f"geryonctl {command}", 3)
    assert "not loaded" in refusal(guest, "geryonctl unload", 3)


def test_load_and_unload(guest: Guest) -> None:
    load = f"geryonctl load --file {guest.module_path}"
    assert "make install" in refusal(guest, "geryonctl load", 1)
    assert "No such file" in refusal(guest, "geryonctl load --file /nowhere.ko", 1)
    assert "not a readable kernel module" in refusal(guest, "geryonctl load -f /etc/passwd", 1)
    assert "NAME=VALUE" in refusal(guest, f"{load} counters", 2)
    assert "window_ms" in refusal(guest, f"{load} window=5", 2)
    assert "parameters' values" in refusal(guest, f"{load} window_ms=soon", 1)
    assert "sudo" in refusal(guest, f"{NOBODY} {load}", 4)

    guest.run(f"{load} Window-MS=50 counters=0")
    status = guest.json("geryonctl status --json")
    assert (status["window_ns"], status["counters"]) == (50_000_000, [])
    assert "already loaded" in refusal(guest, load, 1)
    assert "already loaded" in guest.run("geryonctl load").stderr

    assert "sudo" in refusal(guest, f"{NOBODY} geryonctl unload", 4)
    guest.run("geryonctl unload; [ ! -d /sys/module/geryon ]")


def test_the_group_may_read_and_no_more(guest: Guest) -> None:
    guest.run(f"""echo geryon:x:{READERS_GID}: >>/etc/group
                  trap 'sed -i /^geryon:/d /etc/group' EXIT
                  geryonctl load --file {guest.module_path}""")
    member = f"setpriv --reuid 65534 --regid 65534 --groups {READERS_GID}"

    for command in ("status", "pid 1", "list --json"):
        assert "usermod -aG geryon" in refusal(guest, f"{NOBODY} geryonctl {command}", 4)
    assert guest.json(f"{member} geryonctl pid 1 --json")["rows"][0]["pid"] == 1
    for command in ("static 10", "model --memory 5s", "debug"):
        message = refusal(guest, f"{member} geryonctl {command}", 4)
        assert "sudo" in message and "usermod" not in message


def test_debug_prints_debugfs(guest: Guest) -> None:
    guest.load()
    hold(guest, "-n marker spin 50")
    guest.run("geryonctl status")
    assert re.findall("^==> (.*) <==$", guest.run("geryonctl debug").stdout, re.M) == [
        "books", "tasks", "health"]
    assert "marker" in guest.run("geryonctl debug tasks").stdout
    assert "mount -t debugfs" in refusal(
        guest, "unshare -m sh -c 'umount /sys/kernel/debug; geryonctl debug'", 1)


@pytest.mark.machine("plain-vm")
def test_without_rapl_energy_is_unknown(guest: Guest) -> None:
    guest.load()
    pid = hold(guest, "spin 50")

    row, = rows(guest, f"pid {pid}")
    assert row["cpu_ns"] > 0
    assert [row[key] for key in ("energy_uj", "usage_uj", "ratio_uj", "cycles")] == [None] * 4
    table = guest.run(f"geryonctl pid {pid} -n -o energy")
    assert table.stdout.split() == ["-"]
    assert "without RAPL" in table.stderr

    status = guest.json("geryonctl status --json")
    assert (status["source"], status["measured"], status["domains"]) == ("none", False, [])
    assert "without RAPL" in guest.run("geryonctl").stderr
    for command in ("static 10", "model", "calibrate"):
        assert "without RAPL" in refusal(guest, f"geryonctl {command}", 1)


@pytest.mark.machine("plain-vm")
def test_an_unsigned_module_under_secure_boot(guests: Any) -> None:
    # Neither switch can be turned off again, so this guest is not shared.
    guests.retire()
    with Guest(guests.kernel, "plain-vm") as guest:
        guest.run("mount -t securityfs none /sys/kernel/security")
        # Lockdown alone answers EPERM, and enforced signatures EKEYREJECTED.
        for switch in ("integrity >/sys/kernel/security/lockdown",
                       "1 >/sys/module/module/parameters/sig_enforce"):
            message = refusal(guest, f"echo {switch}; geryonctl load -f {guest.module_path}", 1)
            assert "Secure Boot" in message and "mokutil --import" in message
        guest.check_log()
