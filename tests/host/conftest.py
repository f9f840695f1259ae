# SPDX-License-Identifier: GPL-2.0-or-later
"""Tests that need no module, run on the host."""
import os
import subprocess
from pathlib import Path
from typing import Callable

import pytest


@pytest.fixture(scope="session")
def checkout() -> Path:
    return Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def make(checkout: Path) -> Callable[..., None]:
    # The jobserver of a calling make is not passed down to us.
    environment = {name: value for name, value in os.environ.items() if name != "MAKEFLAGS"}

    def run(*arguments: str) -> None:
        subprocess.run(["make", "-s", *arguments], cwd=checkout, env=environment, check=True)
    return run


@pytest.fixture(scope="session")
def geryonctl(checkout: Path, make: Callable[..., None]) -> Path:
    make("programs")
    return checkout / "build/bin/geryonctl"


@pytest.fixture(scope="session")
def geryon_analyze(geryonctl: Path) -> Path:
    return geryonctl.with_name("geryon-analyze")
