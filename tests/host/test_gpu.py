# SPDX-License-Identifier: GPL-2.0-or-later
"""geryond, geryonctl gpu, stat and the bill, with no module, on the cards of tests/gpu."""
import json
import os
import re
import shlex
import shutil
import sqlite3
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from pytest import approx

from histories import run_daemon_once

SHARED, OLD, MIG, MPS, HIDDEN, BRIEF, RELOADED, CROWDED = range(8)
HOSTILE = b"a\x1b[2J) \xff\""
HELD_W = 40


class Machine:
    def __init__(self, geryonctl, directory, cards):
        build = geryonctl.parents[1]
        self.directory, self.daemon, self.books_path = directory, None, directory / "run/gpu"
        self.environment = {
            **os.environ, "PATH": f"{build}/bin:{build}/gpu:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": f"{build}/gpu", "SIMULATED_GPUS": str(directory / "cards"),
            "GERYON_GPU_BOOKS": str(self.books_path)}
        (directory / "geryon.conf").touch()
        if cards:
            self.tell((cards - 1, "add"))

    def tell(self, *lines):
        with open(self.directory / "cards", "a") as log:
            log.writelines(f"{time.monotonic_ns() + 30_000_000} {gpu} {text}\n"
                           for gpu, text in lines)
        time.sleep(0.05)

    def start(self, line, **options):
        return subprocess.Popen(shlex.split(line), env=self.environment, cwd=self.directory,
                                stdout=subprocess.PIPE, text=True, **options)

    def run(self, line, status=0):
        with self.start(line, stderr=subprocess.PIPE) as process:
            output, self.complaint = process.communicate(timeout=60)
        assert process.returncode == status, self.complaint
        return json.loads(output) if "--json" in line and not status else output

    def start_daemon(self):
        self.daemon = self.start("geryond -c geryon.conf --database history.db --interval 2")

    def stop_daemon(self):
        if self.daemon:
            self.daemon.terminate()
            self.daemon.communicate(timeout=60)

    def await_readings(self, count=1):
        def version():
            return self.books_path.exists() and self.books_path.read_bytes()
        for _ in range(count):
            before, deadline = version(), time.monotonic() + 60
            while version() == before:
                assert time.monotonic() < deadline
                time.sleep(0.02)

    def books(self, options=""):
        books = self.run(f"geryonctl gpu --json {options}")
        for device in books["devices"]:
            assert device["total_uj"] == sum(device[f"{part}_uj"]
                                             for part in ("idle", "processes", "unattributed"))
            assert device["processes_uj"] == sum(row["energy_uj"] for row in books["rows"]
                                                 if row["device"] == device["device"])
        return books

    def bill(self, options=""):
        bill = self.run(f"geryonctl bill -c /dev/null --database history.db --json {options}")
        assert sum(row["gpu_uj"] for row in bill["rows"]) == bill["gpu_measured_uj"]
        return bill


@pytest.fixture(scope="module")
def new_machine(geryonctl, make, tmp_path_factory):
    make("gpu-sim")
    machines = []

    def new(cards):
        machines.append(Machine(geryonctl, tmp_path_factory.mktemp("gpus"), cards))
        return machines[-1]
    yield new
    for machine in machines:
        if machine.daemon and machine.daemon.returncode is None:
            machine.stop_daemon()


@pytest.fixture(scope="module")
def day(new_machine):
    """Each card has a story of its own, and they all take the same few seconds."""
    machine = new_machine(8)
    machine.tell((OLD, "old"), (MIG, "mig"), (MPS, "mps"), (HIDDEN, "hidden"))
    program = shutil.which("gpu-sim", path=machine.environment["PATH"])
    (machine.directory / os.fsdecode(HOSTILE)).symlink_to(program)
    machine.start_daemon()
    machine.await_readings()
    jobs = {name: machine.start(line) for name, line in {
        "large": f"gpu-sim {SHARED} 0.6 0 300 0 4", "small": f"gpu-sim {SHARED} 0.2 0 300 0 4",
        "hostile": f"{shlex.quote('./' + os.fsdecode(HOSTILE))} {RELOADED} 0.1 0 300 0 4",
        "brief": f"gpu-sim {BRIEF} 1 0 300 0 0.3",
        **{gpu: f"gpu-sim {gpu} 1 0 300 0 4" for gpu in (OLD, MIG, MPS, HIDDEN)}}.items()}
    # PIDs end at 2^22.
    machine.tell(*[(CROWDED, f"run {(1 << 22) + i} 0 0 0 0") for i in range(300)])
    machine.await_readings(2)
    during = machine.books()
    machine.tell((RELOADED, "lost"))
    machine.await_readings()
    lost = machine.books()["devices"][RELOADED]
    machine.tell((RELOADED, "reload"), (RELOADED, "sound"))
    drawn_uj = {name: float(job.communicate()[0].split()[0]) for name, job in jobs.items()}
    machine.await_readings(3)
    books = machine.books()
    yield SimpleNamespace(
        machine=machine, during=during, lost=lost, devices=books["devices"], drawn_uj=drawn_uj,
        rows={name: row for name, job in jobs.items() for row in books["rows"]
              if row["pid"] == job.pid}, all_rows=books["rows"])
    machine.stop_daemon()


def test_processes_pay_for_what_they_drew_and_for_holding_the_card(day):
    held_uj = HELD_W * 5e6
    assert day.devices[SHARED]["idle_w"] == approx(60, rel=0.1)
    assert day.rows["large"]["energy_uj"] == approx(day.drawn_uj["large"] + held_uj * 0.75, rel=0.1)
    assert day.rows["large"]["energy_uj"] / day.rows["small"]["energy_uj"] == approx(3, rel=0.1)
    assert (day.rows["large"]["name"], day.rows["large"]["uid"]) == ("gpu-sim", os.getuid())
    assert day.rows["large"]["exited"]


def test_a_card_with_no_counter_is_read_by_its_power(day):
    # Its first and last seconds are known only by their ends.
    assert day.rows[OLD]["energy_uj"] == approx(day.drawn_uj[OLD] + HELD_W * 5e6, abs=340e6)


@pytest.mark.parametrize("gpu, word", [(MIG, "MIG"), (MPS, "MPS"), (HIDDEN, None)])
def test_work_that_nvml_gives_to_no_process_is_unattributed(day, gpu, word):
    problem = day.during["devices"][gpu]["problem"]
    assert word in problem if word else problem is None
    assert day.devices[gpu]["processes_uj"] == 0
    assert day.devices[gpu]["unattributed_uj"] > 0.9 * day.drawn_uj[gpu]


def test_a_process_that_ends_between_readings_is_billed(day):
    assert day.drawn_uj["brief"] < day.rows["brief"]["energy_uj"] < day.drawn_uj["brief"] + 80e6


def test_a_card_that_is_lost_and_reloaded_is_counted_again(day):
    assert "GPU is lost" in day.lost["problem"] and day.lost["power_w"] is None
    device = day.devices[RELOADED]
    assert (device["problem"], device["resets"]) == (None, 1)
    assert day.lost["total_uj"] < device["total_uj"] < day.lost["total_uj"] + 1000e6


def test_hundreds_of_idle_contexts_share_the_cost_of_holding_a_card(day):
    shares = [row["energy_uj"] for row in day.all_rows if row["device"] == CROWDED]
    assert len(shares) == 300 and min(shares) == approx(max(shares), abs=20)
    assert day.devices[CROWDED]["held_w"] == approx(100, rel=0.1)
    assert sum(shares) / day.devices[CROWDED]["measured_ns"] * 1e3 == approx(HELD_W, rel=0.2)


def test_names_stay_text_and_groups_add_up(day):
    assert day.rows["hostile"]["name"] == HOSTILE.decode(errors="replace")
    table = day.machine.run("geryonctl gpu")
    assert r"a\x1b[2J) \xff" in table and "\x1b" not in table
    for by in ("name", "user", "cgroup", "unit", "container", "pod"):
        assert 0 < len(day.machine.books(f"--by {by}")["rows"]) < 12
    assert day.machine.books_path.stat().st_mode & 0o007 == 0


def test_the_bill_has_the_gpus_apart(day):
    def total_uj():
        return sum(device["total_uj"] for device in day.machine.books()["devices"])

    before_uj, bill, after_uj = total_uj(), day.machine.bill("--by program --price 0.3 --pue 2"), \
        total_uj()
    rows = {row["name"]: row for row in bill["rows"]}
    assert before_uj <= bill["gpu_measured_uj"] <= after_uj
    assert rows["gpu-sim"]["gpu_uj"] == sum(row["energy_uj"] for row in day.all_rows
                                            if row["name"] == "gpu-sim")
    assert rows["idle"]["gpu_cost"] == approx(rows["idle"]["gpu_uj"] / 3.6e12 * 2 * 0.3, rel=1e-3)
    assert (bill["measured_uj"], bill["cost"]) == (0, 0)
    line = "geryonctl bill -c /dev/null --database history.db"
    assert "GPU kWh" in day.machine.run(f"{line} --html -")
    assert "GPU_POWER" in day.machine.run(f"{line} --at 3s")


def test_the_bill_is_the_counter_though_geryond_is_killed(new_machine):
    machine = new_machine(1)
    machine.tell((0, "frozen"), (0, f"run {os.getpid()} 1 0 300 0"))
    time.sleep(0.2)
    start_uj = int(machine.run("gpu-sim 0 counter"))
    machine.start_daemon()
    machine.await_readings()
    machine.tell((0, "sound"))
    machine.await_readings()
    machine.daemon.kill()
    machine.daemon.communicate()
    machine.start_daemon()
    machine.await_readings(2)
    machine.tell((0, "frozen"))
    time.sleep(0.2)
    machine.stop_daemon()
    machine.books_path.unlink()
    drawn_uj = int(machine.run("gpu-sim 0 counter")) - start_uj
    for by in ("unit", "user", "program"):
        assert machine.bill(f"--by {by}")["gpu_measured_uj"] == drawn_uj > 500e6


def test_without_geryond_it_measures_by_itself(new_machine):
    machine = new_machine(1)
    machine.tell((0, f"run {os.getpid()} 1 0 300 0"))
    machine.books_path.parent.mkdir()
    machine.books_path.write_text("GERYGPU2 from a later version")
    books = machine.books()
    assert "measures for 2s" in machine.complaint and "not been seen idle" in machine.complaint
    row, = books["rows"]
    assert (books["source"], row["pid"]) == ("geryonctl", os.getpid())
    assert row["power_w"] == approx(400, rel=0.15)


def test_stat_has_its_commands_descendants_and_no_others(new_machine):
    machine = new_machine(3)
    machine.tell((1, f"run {os.getpid()} 1 0 300 0"), (2, "mig"))
    drawn = machine.run("geryonctl stat -J -o report.json sh -c 'gpu-sim 0 1 0 200 0 1.5; true'")
    run, = json.loads((machine.directory / "report.json").read_text())["runs"]
    drawn_uj, worked_s = map(float, drawn.split())
    assert run["gpu_uj"] == approx(drawn_uj + HELD_W * worked_s * 1e6, rel=0.1)
    assert run["gpu_machine_uj"] > 3 * run["gpu_uj"] and run["energy_uj"] is None

    machine.tell((1, f"end {os.getpid()}"))
    machine.run("geryonctl stat -- gpu-sim 2 1 0 600 0 0.6")
    assert re.search(r"the command's energy +-\n", machine.complaint)
    machine.run("geryonctl stat --no-gpus -- true", status=125)


def test_with_no_gpu_nothing_is_kept(new_machine, geryonctl, monkeypatch):
    machine = new_machine(0)
    assert machine.run("geryonctl gpu --json", status=1) == ""
    assert "found no GPU" in machine.complaint and "Driver Not Loaded" in machine.complaint
    monkeypatch.setenv("GERYON_GPU_BOOKS", str(machine.books_path))
    database = machine.directory / "history.db"
    assert "GPU" not in run_daemon_once(geryonctl.with_name("geryond"), database).stderr
    assert not machine.books_path.parent.exists()
    assert not sqlite3.connect(database).execute(
        "SELECT * FROM sqlite_master WHERE name LIKE '%gpu%'").fetchall()
    assert "gpu" not in machine.run("geryonctl bill -c /dev/null --database history.db --csv")


def test_a_history_of_version_1_with_gpus_opens(new_machine):
    machine = new_machine(0)
    with sqlite3.connect(machine.directory / "history.db") as database:
        database.executescript(Path(__file__).with_name("gpu-history-v1.sql").read_text())
    rows = machine.bill("--from 2020-01-01 --to 2200-01-01 --by program")["rows"]
    assert {row["name"]: row["gpu_uj"] for row in rows} == {"gpu-sim": 350841640, "idle": 120093360}
