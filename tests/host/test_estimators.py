# SPDX-License-Identifier: GPL-2.0-or-later
"""The module's estimators on a simulated server. Every run is seeded."""
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "bench"))
from server import floating_point_difference, simulate  # noqa: E402


@pytest.mark.parametrize("counters, limit", [(True, 0.03), (False, 0.053)])
def test_programs_on_a_large_server_are_told_apart(counters, limit):
    outcome = simulate("200-of-12", counters=counters)
    assert outcome["misattributed"]["energy"] < limit < outcome["misattributed"]["time"]
    assert outcome["within_two_sigma"] > 0.9


def test_a_short_job_gets_the_cost_of_its_earlier_runs():
    error = simulate("short-lived", seconds=30)["misattributed"]
    assert error["energy"] < 0.053 < error["regression"]


@pytest.mark.parametrize("counters, limit", [(True, 0.045), (False, 0.073)])
def test_what_was_learned_lasts_at_a_power_cap(counters, limit):
    outcome = simulate("200-of-12-capped-later", counters=counters)
    assert outcome["misattributed"]["energy"] < limit < outcome["misattributed"]["time"]
    assert (outcome["holding"] > 0.6) == (not counters)


def test_with_no_cpu_ever_idle_programs_are_still_told_apart():
    error = simulate("always-busy", seconds=30)["misattributed"]
    assert error["energy"] < 0.065 < error["time"]


def test_with_no_idle_moment_the_bills_are_near_the_truth():
    assert simulate("200-of-12-never-idle", seconds=30)["misattributed"]["energy"] < 0.045


@pytest.mark.parametrize("scenario", ["steady", "200-unrelated-capped"])
def test_where_nothing_can_be_learned_it_is_no_worse_than_cpu_time_and_says_it_is_unsure(scenario):
    outcome = simulate(scenario, seconds=20)
    assert outcome["misattributed"]["energy"] < outcome["misattributed"]["time"] + 0.01
    assert outcome["within_two_sigma"] > 0.6


def test_a_load_that_never_changes_does_not_pass_for_knowledge():
    outcomes = [simulate("steady", seed, seconds=20) for seed in range(1, 5)]
    assert sum(outcome["within_two_sigma"] for outcome in outcomes) / len(outcomes) > 0.75


def test_flat_power_with_no_counters_does_not_pass_for_knowledge():
    assert simulate("200-of-12-capped", counters=False)["within_two_sigma"] > 0.7


def test_what_was_learned_before_the_static_level_was_known_does_not_mislead():
    errors = [simulate("2-on-2-steady-later", seed, seconds=20)["misattributed"]
              for seed in range(1, 21)]
    by_time = sum(error["time"] for error in errors)
    for method in ("regression", "energy"):
        assert sum(error[method] for error in errors) < 0.8 * by_time


def test_nor_does_it_mislead_with_no_counters():
    errors = [simulate("2-on-2-steady-later", seed, seconds=20, counters=False)["misattributed"]
              for seed in range(1, 11)]
    assert sum(error["energy"] - error["time"] for error in errors) / len(errors) < 0.01


@pytest.mark.parametrize("scenario, limit",
                         [("200-of-12-frequency", 0.03), ("12-on-8-hybrid", 0.009)])
def test_frequency_and_kinds_of_core_do_not_mislead(scenario, limit):
    assert simulate(scenario)["misattributed"]["energy"] < limit


def test_per_core_sensors_tell_apart_tasks_that_always_run_together():
    error = simulate("steady-core-sensors", seconds=10)["misattributed"]
    assert max(error["regression"], error["energy"]) < 0.012 < error["time"]


@pytest.mark.parametrize("field", ["energy_uj", "regression_uj"])
@pytest.mark.parametrize("scenario", ["200-of-12", "12-on-8"])
def test_integers_agree_with_floating_point(scenario, field):
    assert 0 < floating_point_difference(scenario, field, seconds=20) < 0.005
