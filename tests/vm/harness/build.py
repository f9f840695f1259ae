# SPDX-License-Identifier: GPL-2.0-or-later
"""Fetches a kernel, and builds what a guest runs, once per process."""
import fcntl
import functools
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Union

CHECKOUT = Path(__file__).resolve().parents[3]
BUILD = CHECKOUT / "build"
KERNELS = ("6.1", "6.12", "5.10", "6.12-rt", "newest", "debug")


def _run(*command: Union[str, Path]) -> str:
    # The jobserver of a calling make is not passed down to us.
    environment = {name: value for name, value in os.environ.items() if name != "MAKEFLAGS"}
    return subprocess.run(command, cwd=CHECKOUT, env=environment, check=True, text=True,
                          stdout=subprocess.PIPE).stdout.strip()


@dataclass(frozen=True)
class Kernel:
    name: str
    directory: Path
    release: str

    @property
    def is_debug(self) -> bool:
        return self.name == "debug"

    @property
    def headers(self) -> Path:
        return self.directory / "build"

    @property
    def root(self) -> Path:
        return self.directory / "root"


@functools.cache
def find_kernel(name: str) -> Kernel:
    command = ["scripts/build-debug-kernel"] if name == "debug" else ["scripts/fetch-kernel", name]
    directory = Path(_run(*command)).resolve()
    return Kernel(name, directory, (directory / "release").read_text().strip())


@functools.cache
def build_modules(kernel: Kernel, source: Path) -> Path:
    """Gives the directory that holds them."""
    output = BUILD / "vm" / kernel.name / ("geryon" if source == CHECKOUT else source.name)
    _run("scripts/build-module", kernel.headers, source, output)
    return output


@functools.cache
def build_programs() -> None:
    BUILD.mkdir(exist_ok=True)
    with open(BUILD / "programs.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _run("make", "-s", f"-j{os.cpu_count()}", "programs")
        _run("make", "-s", "-C", "tests/vm/programs", f"OUTPUT={BUILD / 'vm/bin'}")
