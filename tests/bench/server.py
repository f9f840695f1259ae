# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs the module's arithmetic on the host, over a simulated package of server size."""
import functools
import json
import subprocess
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).resolve().parents[2]


@functools.cache
def _program(arithmetic: str) -> Path:
    subprocess.run(["make", "-s", "-j2", "-C", CHECKOUT / "tests/server"], check=True)
    return CHECKOUT / "build/server" / arithmetic


def scenarios() -> list[str]:
    return list(json.loads(subprocess.check_output([_program("integer")])))


def run(program: Path, scenario: str, seed: int, *, seconds: int, counters: bool) -> Any:
    return json.loads(subprocess.check_output(
        [program, scenario, str(seed), str(seconds), str(int(counters))]))


def simulate(scenario: str, seed: int = 1, *, seconds: int = 60, counters: bool = True,
             arithmetic: str = "integer") -> Any:
    return run(_program(arithmetic), scenario, seed, seconds=seconds, counters=counters)


def floating_point_difference(scenario: str, field: str, *, seconds: int = 60,
                              counters: bool = True) -> float:
    """The sum over tasks of |integer - floating|, over the sum of floating."""
    integer, floating = (
        simulate(scenario, seconds=seconds, counters=counters, arithmetic=arithmetic)[field]
        for arithmetic in ("integer", "floating"))
    return float(sum(abs(ours - exact) for ours, exact in zip(integer, floating)) / sum(floating))
