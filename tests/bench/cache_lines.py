# SPDX-License-Identifier: GPL-2.0-or-later
"""The cache lines that one context switch touches in Geryon, and in what Geryon calls."""
import mmap
import struct
import tempfile
from dataclasses import replace

from harness import CHECKOUT, MACHINES, Guest
from scoreboard import Scoreboard

PLUGIN = CHECKOUT / "build/vm/bin/cache-lines.so"
# The plugin's struct control.
CONTROL = struct.Struct("7Q")
USES = ("code", "data, the stack included", "of those, written")


def extent(guest: Guest, function: str) -> list[int]:
    lines = guest.run(f"grep -A1 -E ' [tT] {function}\\b' /proc/kallsyms").stdout.splitlines()
    return [int(line.split()[0], 16) for line in lines[:2]]


def measure_cache_lines(board: Scoreboard) -> None:
    with tempfile.NamedTemporaryFile() as file:
        file.truncate(CONTROL.size)
        control = mmap.mmap(file.fileno(), CONTROL.size)
        machine = replace(MACHINES["one-cpu"], plugin=f"{PLUGIN},control={file.name}")
        with Guest("6.1", machine, icount=True) as guest:
            guest.load_silicon(clock_only=1)
            for title, counters in (("time only", 0), ("three counters", 1)):
                guest.load(static_mw=30000, counters=counters)
                entry, _ = extent(guest, "on_switch\\s+.geryon")
                CONTROL.pack_into(control, 0, entry, *extent(guest, "__schedule"), 0, 0, 0, 0)
                guest.run("cost switch 5000", timeout_s=600)
                calls, *lines = CONTROL.unpack(control)[3:]
                guest.unload()
                board.heading(f"Cache lines touched by a switch, {title}")
                for use, count in zip(USES, lines):
                    board.report(use, count / calls)
