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
    def is_arm64(self) -> bool:
        return self.name == "arm64"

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


@dataclass(frozen=True)
class Userland:
    root: Path  # whose /usr the guest borrows
    programs: Path  # ours, in bin and vm/bin


@functools.cache
def build_userland(is_arm64: bool) -> Userland:
    userland, cross = Userland(Path("/"), BUILD), []
    if is_arm64:
        root = Path(_run("scripts/fetch-arm64-userland")).resolve()
        userland = Userland(root, BUILD / "arm64")
        cross = ["BUILD=build/arm64", f"CC=aarch64-linux-gnu-gcc --sysroot={root}", "WERROR=1",
                 f"PKG_CONFIG=env PKG_CONFIG_SYSROOT_DIR={root} "
                 f"PKG_CONFIG_LIBDIR={root}/usr/lib/aarch64-linux-gnu/pkgconfig pkg-config"]
    BUILD.mkdir(exist_ok=True)
    with open(BUILD / "programs.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _run("make", "-s", f"-j{os.cpu_count()}", "programs", *cross)
        _run("make", "-s", "-C", "tests/vm/programs", f"OUTPUT={userland.programs}/vm/bin", *cross)
    return userland
