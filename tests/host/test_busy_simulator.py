# SPDX-License-Identifier: GPL-2.0-or-later
"""Holds the busy-server simulator to what real servers do: see Documentation/simulator.md."""
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy
import pandas
import pytest

SPECHPC = ["clvleaf", "hpgmgfv", "lbm", "pot3d", "soma", "sph_exa", "sweep", "tealeaf", "weather"]
MACHINES = ["icelake", "sapphire-rapids", "zen2", "broadwell", "zen4"]


@dataclass
class Run:
    folder: Path
    summary: dict

    def __getitem__(self, name):
        return self.summary[name]

    def table(self, name):
        return pandas.read_csv(self.folder / f"{name}.csv")

    def watts(self, package=0):
        """By the time at which each window ends."""
        windows = self.table("windows").query("package == @package")
        return pandas.Series((windows.package_uj / windows.duration_ns * 1000).values,
                             windows.duration_ns.cumsum().values / 1e9)

    def own_watts(self, column="energy_uj"):
        truth = self.table("truth")
        return (truth[column] - truth.awake_uj).sum() / 1e6 / (self["seconds"] - 2)

    def ipc(self):
        activity = self.table("activity")
        return activity.instructions.sum() / activity.cycles.sum()


@pytest.fixture(scope="module")
def simulator(checkout, make):
    make("-C", "tests/busy")
    return checkout / "build/busy/simulate"


@pytest.fixture(scope="module")
def simulate(simulator, tmp_path_factory):
    def run(*flags, seconds=4, **options):
        folder = tmp_path_factory.mktemp("trace")
        return Run(folder, json.loads(subprocess.check_output(
            [simulator, "-o", folder, f"--seconds={seconds}", *flags,
             *(f"--{name}={value}" for name, value in options.items())])))
    return run


@pytest.fixture
def data(checkout):
    if not (checkout.parent / "shared/data/spechpc").exists():
        pytest.skip("../shared/data is absent")
    return checkout.parent / "shared/data"


def test_constants_are_what_the_fit_gives(checkout, data):
    assert (subprocess.check_output([checkout / "tests/busy/fit.py", data], text=True) ==
            (checkout / "tests/busy/fitted.h").read_text())


@pytest.mark.parametrize("kernel", ["sph_exa", "firestarter"])
def test_any_stressor_overshoots_for_seconds_then_holds_the_limit(simulate, kernel):
    run = simulate(kernel=kernel, threads=64, seconds=10)
    tenths = run.watts().loc[2.01:].rolling(5).mean()
    assert 2 <= tenths[tenths > 1.1 * run["tdp_w"]].index.max() - 2 <= 3
    assert tenths.max() < 1.25 * run["tdp_w"]
    assert run.watts().loc[7:].mean() == pytest.approx(run["tdp_w"], rel=0.01)


def test_frequency_gives_way_at_the_limit(simulate):
    alone, siblings = (simulate(machine="zen2", kernel="firestarter", threads=threads, ghz=2.5,
                                limit=180)["ghz"] for threads in (32, 64))
    assert alone == pytest.approx(2.10, abs=0.05)
    assert alone - siblings == pytest.approx(0.08, abs=0.04)


def test_turbo_falls_as_cores_wake_and_with_wide_vectors(simulate):
    one, many, wide = (simulate(kernel=kernel, threads=threads, limit=1000)["ghz"]
                       for kernel, threads in (("soma", 1), ("soma", 32), ("lbm", 32)))
    assert one > many + 0.2 > wide + 0.4


@pytest.mark.parametrize("machine, ghz, awake, full", [
    ("icelake", 2.4, (93, 101), (209, 247)), ("sapphire-rapids", 2, (175, 185), (297, 339))])
def test_being_awake_costs_much(simulate, machine, ghz, awake, full):
    one, all_cores = (simulate("--never-idle", machine=machine, kernel="soma", threads=threads,
                               ghz=ghz)["package_w"] for threads in (1, 32))
    core_w = (all_cores - one) / 31
    cores_of_the_real_one = {"icelake": 36, "sapphire-rapids": 52}[machine]
    assert awake[0] <= one - core_w <= awake[1]
    assert full[0] <= one + (cores_of_the_real_one - 1) * core_w <= full[1]


def test_one_thread_wakes_both_sockets(simulate):
    run = simulate("--second-socket", kernel="sqrt", ghz=2)
    own, other = run.watts(0), run.watts(1)
    assert own.loc[:2].mean() == pytest.approx(66, abs=1)
    assert own.loc[2.1:].mean() == pytest.approx(97, abs=5)
    assert other.loc[2.1:].mean() - other.loc[:2].mean() == pytest.approx(81 - 58, abs=2)


@pytest.mark.parametrize("kernel", SPECHPC)
def test_a_busy_intel_core_is_like_the_measured_one(simulate, data, kernel):
    run = simulate("--never-idle", kernel=kernel, threads=32, ghz=2.4, limit=1000)
    real = pandas.read_csv(data / "spechpc/scaling.csv").query(
        "program == @kernel and 30 <= busy_cores <= 34")
    assert run["package_w"] == pytest.approx(real.package_w.mean(), rel=0.05)
    assert run["dram_w"] == pytest.approx(real.dram_w.mean(), rel=0.2)


def zen2_core_w(simulate, kernel, threads=32, ghz=2.5, column="energy_uj"):
    return simulate(machine="zen2", kernel=kernel, threads=threads, ghz=ghz,
                    limit=1000).own_watts(column) / 32


def test_a_busy_zen2_core(simulate):
    assert zen2_core_w(simulate, "sqrt") == pytest.approx(0.5, abs=0.05)
    assert 2.8 <= zen2_core_w(simulate, "matmul") <= 3.6


def test_memory_bound_code_saturates(simulate):
    def core_w(counts):
        return numpy.polyfit(counts, [runs[threads]["package_w"] for threads in counts], 1)[0]

    runs = {threads: simulate(kernel="tealeaf", threads=threads, ghz=2.4, seconds=3)
            for threads in (1, *range(4, 33, 4))}
    assert core_w([1, 4]) == pytest.approx(6.6, rel=0.2)
    assert core_w(list(runs)) == pytest.approx(2.6, rel=0.2)
    assert runs[1].ipc() == pytest.approx(1.99, rel=0.1)
    assert runs[32].ipc() == pytest.approx(0.53, rel=0.1)


@pytest.mark.parametrize("kernel, ratio", [("memory_write", 0.99), ("compute", 1.72)])
def test_a_sibling_costs_by_program(simulate, kernel, ratio):
    assert (zen2_core_w(simulate, kernel, 64) / zen2_core_w(simulate, kernel) ==
            pytest.approx(ratio, rel=0.05))


@pytest.mark.parametrize("kernel, ratio", [("compute", 2.45), ("memory_write", 1.33)])
def test_frequency_costs_by_program(simulate, kernel, ratio):
    assert (zen2_core_w(simulate, kernel) / zen2_core_w(simulate, kernel, ghz=1.5) ==
            pytest.approx(ratio, rel=0.06))


def test_voltage_curves_differ_and_are_flat_at_the_low_end(simulate):
    def cycle_nj(machine, ghz):
        run = simulate(machine=machine, kernel="compute", threads=32, ghz=ghz, limit=1000)
        truth = run.table("truth").iloc[0]
        return (run.own_watts() - run["warmth_w"]) / (truth.cpu_ns * ghz)

    assert cycle_nj("icelake", 1.3) == pytest.approx(cycle_nj("icelake", 0.9), rel=0.001)
    rises = sorted(cycle_nj(machine, 2.7) / cycle_nj(machine, 1.2) for machine in MACHINES)
    assert all(higher > 1.02 * lower for lower, higher in zip(rises, rises[1:]))


def test_leakage_follows_temperature_over_seconds_to_minutes(simulate):
    run = simulate(kernel="soma", threads=32, ghz=2.4, seconds=120)
    watts, degrees = run.watts(), run.table("windows").temperature_mc / 1000
    assert degrees[0] + 8 < degrees[250] < degrees[1500] < degrees.iloc[-1] - 3
    assert watts.loc[90:].mean() > watts.loc[2.1:6].mean() + 4


def test_a_counted_miss_moves_several_lines_of_dram(simulate):
    run = simulate(kernel="pot3d", threads=8, ghz=2.4)
    dram_uj = run.table("windows").dram_uj
    lines = 2 * run.table("activity").cache_misses.sum()
    assert 6 <= 1000 * (dram_uj[2:].sum() - dram_uj[:2].sum()) / lines <= 7


@pytest.mark.parametrize("machine, flags, period_ms, deviation_ms", [
    ("zen2", [], 1, 0), ("icelake", [], 1, 0.27), ("sapphire-rapids", [], 1.5, None),
    ("sapphire-rapids", ["--noisy"], 3, None)])
def test_the_registers_period(simulate, machine, flags, period_ms, deviation_ms):
    register = simulate(*flags, machine=machine, kernel="sqrt", seconds=20)["register"]
    assert register["period_ms"] == pytest.approx(period_ms, rel=0.02)
    if deviation_ms is not None:
        assert register["deviation_ms"] == pytest.approx(deviation_ms, abs=0.02)
        assert register["longest_ms"] <= 3.07


@pytest.mark.parametrize("kernel, rapl_w, wall_w", [("mulpd", 1.57, 1.03),
                                                    ("memory_write", 1.28, 2.16)])
def test_amd_rapl_is_a_model(simulate, kernel, rapl_w, wall_w):
    assert zen2_core_w(simulate, kernel) == pytest.approx(rapl_w, rel=0.1)
    assert zen2_core_w(simulate, kernel, column="wall_uj") == pytest.approx(wall_w, rel=0.1)


def by_cpu_time(watts):
    """What an equal split misattributes, in per cent."""
    return 100 * (watts - watts.mean()).abs().sum() / watts.sum()


def spechpc_watts(simulate, threads):
    return pandas.Series([simulate(kernel=kernel, threads=threads, ghz=2.4).own_watts()
                          for kernel in SPECHPC])


def test_cpu_time_misattributes_spechpc_on_a_full_socket(simulate):
    assert 6 <= round(by_cpu_time(spechpc_watts(simulate, 32))) <= 8


def test_cpu_time_misattributes_spechpc_on_four_cores(simulate, data):
    real = pandas.read_csv(data / "spechpc/scaling.csv").query("busy_cores <= 4")
    core_w = real.groupby("program").apply(
        lambda rows: numpy.polyfit(rows.busy_cores, rows.package_w + rows.dram_w, 1)[0])
    assert by_cpu_time(spechpc_watts(simulate, 4)) == pytest.approx(by_cpu_time(core_w), abs=4)


def test_cpu_time_misattributes_zen2_kernels(simulate):
    watts = pandas.Series([zen2_core_w(simulate, kernel) for kernel in
                           ("sqrt", "compute", "mulpd", "matmul", "memory_write")])
    assert by_cpu_time(watts) == pytest.approx(35, abs=5)


def test_cycles_and_instructions_alone_add_little(simulate):
    def mean_error_w(*terms):
        known = runs[list(terms)].assign(one=1).values
        return abs(known @ numpy.linalg.lstsq(known, runs.watts, rcond=None)[0] - runs.watts).mean()

    def measure(kernel, threads):
        run = simulate("--vectors", kernel=kernel, threads=threads, ghz=2.4, seconds=3)
        return {"watts": run["package_w"], **run.table("activity").sum(numeric_only=True) / 1e9}

    runs = pandas.DataFrame(measure(kernel, threads) for kernel in SPECHPC
                            for threads in (4, 16, 32))
    by_cores = mean_error_w("cpu_ns")
    assert by_cores == pytest.approx(6.73, rel=0.25)
    assert mean_error_w("cycles", "instructions") > 0.9 * by_cores
    assert mean_error_w("cycles", "instructions", "cache_misses", "vector_ops") < 0.75 * by_cores


@pytest.mark.parametrize("machine", MACHINES)
def test_loads_are_at_the_limit_or_under_it_and_the_truth_adds_up(simulate, machine):
    for load, limited in (("services", False), ("packed", True), ("capped", True), ("jobs", True)):
        run = simulate("--never-idle", machine=machine, load=load)
        assert run["limited"] > 0.8 if limited else run["limited"] < 0.05, load
        measured_uj = run.table("windows")[["package_uj", "dram_uj"]].sum().sum()
        assert run.table("truth").energy_uj.sum() == pytest.approx(
            measured_uj - run["static_w"] * run["seconds"] * 1e6, rel=0.005), load


def test_workloads_share_names_change_restart_and_end(simulate):
    activity = simulate(load="capped", seconds=150).table("activity")
    lives = activity.groupby("cgroup").window.agg(["min", "max"])
    late, last = lives[lives["min"] > 500].index, activity.window.max()
    assert activity.query("name == 'java'").cgroup.nunique() >= 3
    assert late.str.contains("job_").any() and late.str.contains("docker-").any()
    assert (lives["max"] < last - 500).any()
    units = activity[activity.cgroup.str.endswith(".service")]
    assert (units.groupby("tid").window.min() > 500).any()

    job = activity[(activity.cgroup == "/batch.slice/job_1") & (activity.shared_ns == 0)]
    misses = (job.cache_misses / job.instructions).groupby(job.tid)
    assert (misses.max() / misses.min()).min() > 1.1
    assert misses.mean().max() > 1.02 * misses.mean().min()


def test_never_idle_means_no_empty_window(simulate):
    for load in ("never-idle", "steady"):
        run = simulate(load=load)
        assert set(run.table("activity").window) == set(run.table("windows").window)


def test_real_runs_keep_their_counters(simulate, data):
    real = pandas.read_csv(data / "spechpc/scaling.csv")
    activity = simulate(load="spechpc", spechpc=data / "spechpc/scaling.csv").table("activity")
    assert activity.cgroup.nunique() > 1
    for _, job in activity.groupby("cgroup"):
        rows = real[(real.program == job.name.iloc[0]) & (real.busy_cores == job.tid.nunique())]
        ipc = job.instructions.sum() / job.cycles.sum()
        assert (rows.instructions_per_s / rows.cycles_per_s - ipc).abs().min() < 1e-5


def test_a_seed_gives_one_trace_with_or_without_counters(simulate):
    first, again, other = (simulate(load="packed", seed=seed) for seed in (7, 7, 8))
    blind = simulate("--no-pmu", load="packed", seed=7)
    for name in ("windows", "activity", "truth"):
        assert first.table(name).equals(again.table(name))
        assert not first.table(name).equals(other.table(name))
    assert blind.table("truth").equals(first.table("truth"))
    assert blind.table("activity").cycles.isna().all()


@pytest.mark.parametrize("options, cause", [
    (["--load=none"], "no load is named none"), (["--kernel=lbm", "--ghz=0.1"], "at least 0.8"),
    (["--load=spechpc", f"--spechpc={__file__}"], "line 2 is not a row")])
def test_bad_input_is_named(simulator, tmp_path, options, cause):
    result = subprocess.run([simulator, "-o", tmp_path, *options], capture_output=True, text=True)
    assert result.returncode and cause in result.stderr
