# SPDX-License-Identifier: GPL-2.0-or-later
"""geryonctl model load, unload and restore; and the whole path from a wall meter to a bill."""
import json
import subprocess
from itertools import combinations
from typing import Any, Iterator

import pytest

from harness import CHECKOUT, Guest
from support import AS_NOBODY, eventually, work

STORED = "/var/lib/geryon/model.json"


@pytest.fixture(autouse=True)
def nothing_stays_stored(guest: Guest) -> Iterator[None]:
    yield
    guest.run("rm -rf /var/lib/geryon")


def write_model(guest: Guest, name: str, cpu_w: float, of: str = "cpu_use", high: float = 4,
                **members: Any) -> str:
    """50 W, and cpu_w for each busy CPU."""
    path = guest.share / f"{name}.json"
    path.write_text(json.dumps({
        "format": "geryon-model", "version": 1, "name": name, "interval_ms": 100, "limit_w": 400,
        "inputs": [{"name": of, "low": 0, "high": high}],
        "layers": [{"weights": [[cpu_w * high]], "biases": [50]}], **members}))
    return str(path)


def loaded(guest: Guest) -> Any:
    return guest.json("geryonctl model --json")["external"]


def figures(guest: Guest, pid: int) -> Any:
    return guest.json(f"geryonctl pid {pid} --json")["rows"][0]


def test_a_model_is_swapped_under_load_and_a_refusal_keeps_the_old_one(guest: Guest) -> None:
    guest.load(counters=0)
    guest.run(f"geryonctl model load {write_model(guest, 'first', 10)}")
    spinner = guest.start("workload -c 0 spin 0")
    before_uj = eventually(lambda: figures(guest, spinner)["external_uj"])

    other = write_model(guest, "second", 30, cpu="Abacus")
    assert "another CPU" in guest.run(f"geryonctl model load {other}").stderr
    for path, cause in ((write_model(guest, "counted", 1, "cache-misses"), "cache-misses"),
                        (write_model(guest, "newer", 1, version=2), "version 2")):
        refusal = guest.run(f"geryonctl model load {path}", check=False)
        assert (refusal.status, cause in refusal.stderr) == (1, True), refusal.stderr
    assert guest.run(f"cp {other} m; {AS_NOBODY} geryonctl model load m", check=False).status == 4
    guest.run(f"cmp {other} {STORED}")

    pid = work(guest, "-c 2 spin 500")
    samples = loaded(guest)["samples"]
    eventually(lambda: loaded(guest)["samples"] > samples + 2)
    task, model = figures(guest, pid), loaded(guest)
    own_ns = task["cpu_ns"] - task["interrupt_ns"]
    assert task["external_uj"] == pytest.approx(30 * own_ns / 1000, rel=0.05)
    assert figures(guest, spinner)["external_uj"] > before_uj
    assert model["name"] == "second"
    assert model["total_uj"] == model["static_uj"] + model["tasks_uj"] + model["unattributed_uj"]


def test_the_stored_model_comes_back_and_its_range_is_watched(guest: Guest) -> None:
    reload = f"geryonctl unload; geryonctl load --file {guest.module_path}"
    assert guest.run("geryonctl model restore").stderr == ""
    guest.load()
    guest.run(f"geryonctl model load {write_model(guest, 'kept', 10, high=0.1)}\n"
              f"geryonctl model load --no-store {write_model(guest, 'trial', 20)}\n{reload}")
    assert loaded(guest)["name"] == "kept"
    guest.run("geryonctl model unload --no-store")
    assert loaded(guest) is None

    guest.run("geryonctl model restore")
    guest.start("workload spin 0")
    eventually(lambda: loaded(guest)["inputs"][0]["out_of_range"])
    assert loaded(guest)["power_w"] <= 50 + 10 * 0.125 + 0.001
    shown = guest.run("geryonctl model")
    assert "kept" in shown.stdout and "cpu_use was far outside" in shown.stderr

    assert "not restored" in guest.run(f"echo '{{' >{STORED}; {reload}").stderr
    guest.run(f"geryonctl model unload; [ ! -e {STORED} ]")


# The silicon's "compute" looks like "vector" to every counter; models.md has what that costs.
PROGRAMS = ("branchy", "vector", "memory")
TRAINING_SHAPES = ((300, 20), (30, 70), (100, 100), (20, 10), (200, 400), (100, 50))


def side_by_side(jobs: list[str]) -> str:
    return "".join(f"workload {job} & " for job in jobs) + "wait\n"


@pytest.mark.long
@pytest.mark.machine("client")
def test_a_model_of_the_wall_meter_bills_a_new_load(guest: Guest) -> None:
    guest.load_silicon(wall=1, domains="")
    guest.load()
    assert guest.json("geryonctl status --json")["source"] == "none"
    script = guest.share / "training.sh"
    # Each program alone and in company, in rounds, so that any span of time has them all.
    mixes = [mix for size in (1, 2, 3) for mix in combinations(PROGRAMS, size)]
    script.write_text("sleep 5\n" + "".join(
        side_by_side([f"-s {10 * round_ + seed} -n {name} bursty 3000 {burst_ms} {gap_ms}"
                      for seed, name in enumerate(mix, 1)])
        for round_, (burst_ms, gap_ms) in enumerate(TRAINING_SHAPES) for mix in mixes))
    recording, model = guest.share / "recording", guest.share / "wall.json"
    # Long rows, as a busy host parts the meter's reading from the module's by milliseconds.
    guest.run(f"geryonctl record -o {recording} --interval 500ms --meter hwmon:silicon_wall "
              f"-- bash {script}", timeout_s=240)
    subprocess.run([CHECKOUT / "scripts/geryon-train", "-q", "-o", model, recording], check=True)
    assert guest.run(f"geryonctl model load {model}").stderr == ""

    shapes = ("-c 0 spin 6000", "-s 8 bursty 10000 40 60", "-s 9 bursty 10000 500 900")
    # Each task has a hidden factor, and its bursts fall by chance. Over several, both average out.
    guest.run("echo >/sys/kernel/debug/silicon/forget")
    billed_uj = dict.fromkeys(PROGRAMS, 0)
    for _ in range(4):
        jobs = [f"-H -n {name} {shape}" for name, shape in zip(PROGRAMS, shapes)]
        for pid in guest.run(side_by_side(jobs) + "sleep 1").stdout.split():
            task = figures(guest, int(pid))
            billed_uj[task["name"]] += task["external_uj"]
    truth = guest.truth("tasks")
    ratios = {name: billed_uj[name] / sum(row["wall_uj"] for row in truth if row["name"] == name)
              for name in PROGRAMS}
    print("external_uj over the truth:", ratios)
    assert ratios == pytest.approx(dict.fromkeys(PROGRAMS, 1), rel=0.1)
    assert "wall" in guest.run("geryonctl model").stdout
