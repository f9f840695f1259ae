# SPDX-License-Identifier: GPL-2.0-or-later
"""libgeryon as another project meets it: installed, and found through pkg-config."""
import re
import subprocess
from pathlib import Path
from typing import Callable

import pytest


def shell(command: str, root: Path) -> str:
    environment = {"PATH": "/usr/bin", "PKG_CONFIG_SYSROOT_DIR": str(root),
                   "PKG_CONFIG_LIBDIR": str(root / "opt/lib/pkgconfig")}
    return subprocess.run(command, shell=True, cwd=root, env=environment, check=True, text=True,
                          stdout=subprocess.PIPE).stdout


@pytest.fixture(scope="module")
def root(make: Callable[..., None], tmp_path_factory: pytest.TempPathFactory) -> Path:
    staged = tmp_path_factory.mktemp("staged")
    make("install", f"DESTDIR={staged}", "PREFIX=/opt")
    return staged


@pytest.fixture(scope="module")
def functions(root: Path) -> set[str]:
    return set(re.findall(r"\b(geryon_\w+)\(", shell("cc -E opt/include/libgeryon.h", root)))


def test_the_api_and_nothing_else_is_exported(root: Path, functions: set[str]) -> None:
    symbols = shell("nm -D --defined-only --format=just-symbols opt/lib/libgeryon.so", root)
    exported = dict(symbol.split("@@") for symbol in symbols.split()
                    if not symbol.startswith("LIBGERYON_"))
    assert set(exported) == functions
    assert set(exported.values()) == {"LIBGERYON_1", "LIBGERYON_2", "LIBGERYON_3"}


@pytest.mark.parametrize("standard", ["c99", "c11"])
def test_the_example_builds_and_links(root: Path, checkout: Path, standard: str) -> None:
    shell(f"cc -std={standard} -Wall -Wextra -Wpedantic -Werror -o region "
          f"'{checkout}/Documentation/examples/region.c' $(pkg-config --cflags --libs libgeryon)",
          root)
    assert "[libgeryon.so.1]" in shell("readelf --dynamic region", root)
    assert shell("pkg-config --modversion libgeryon", root) == (checkout / "VERSION").read_text()


def test_the_manual_has_every_function_and_the_example(root: Path, checkout: Path,
                                                       functions: set[str]) -> None:
    page = checkout / "Documentation/man/libgeryon.3"
    rendered = subprocess.run(["man", "--warnings", "-l", page], capture_output=True, check=True)
    assert rendered.stderr == b""

    source = page.read_text().replace("\\-", "-").replace("\\e", "\\")
    assert functions <= set(re.findall(r"geryon_\w+", source))
    example = (checkout / "Documentation/examples/region.c").read_text()
    assert " ".join(example[example.index("#include"):].split()) in " ".join(source.split())
