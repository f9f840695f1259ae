# SPDX-License-Identifier: GPL-2.0-or-later
"""How fast, and in how much memory, a window trace is replayed."""
import random
import subprocess
import tempfile
from pathlib import Path

from scoreboard import Scoreboard

ANALYZE = Path(__file__).resolve().parents[2] / "build/bin/geryon-analyze"
THREADS = 128
WINDOWS_PER_MINUTE = 3000
WINDOWS_PER_THREAD = 50


def write_trace(directory: Path, windows: int) -> None:
    """64 busy CPUs and 60 services, whose threads each last a second."""
    noise = random.Random(1)
    with (open(directory / "windows.csv", "w") as frames,
          open(directory / "activity.csv", "w") as activity):
        frames.write("window,package,duration_ns,cpus,nominal_khz,package_uj,dram_uj,"
                     "temperature_mc\n0,0,1000000000,64,2000000,52000000,7000000,42000\n")
        activity.write("window,package,tid,name,cgroup,cpu_ns,shared_ns,cycles,instructions,"
                       "cache_misses\n")
        for window in range(1, windows + 1):
            energy_uj = 1040000
            for slot in range(THREADS):
                tid = 1000 + (window + slot) // WINDOWS_PER_THREAD * THREADS + slot
                service, cpu_ns = slot % 60, noise.randrange(1000000, 19000000)
                energy_uj += cpu_ns * (100 + service) // 40000
                activity.write(f"{window},0,{tid},program{service % 7},"
                               f"/system.slice/service{service}.service,{cpu_ns},{cpu_ns // 2},"
                               f"{cpu_ns * 5 // 2},{cpu_ns * (2 + service % 3)},{cpu_ns // 100}\n")
            frames.write(f"{window},0,20000000,64,2000000,{energy_uj},{energy_uj // 12},60000\n")


def cost_of_replay(windows: int) -> tuple[float, float]:
    """CPU seconds and peak megabytes, the least of three runs."""
    with tempfile.TemporaryDirectory() as directory:
        write_trace(Path(directory), windows)
        # A child of this process would inherit its peak memory, so time(1) stands between.
        command = ["/usr/bin/time", "-f", "%U %S %M", str(ANALYZE), "attribute", directory]
        runs = [subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
                for _ in range(3)]
    return (min(float(user) + float(system) for user, system, _ in runs),
            min(int(kib) for _, _, kib in runs) * 1024 / 1e6)


def measure_attribute(board: Scoreboard) -> None:
    board.heading(f"Replaying a window trace with {THREADS} threads in each window")
    _, short_mb = cost_of_replay(2 * WINDOWS_PER_MINUTE)
    long_s, long_mb = cost_of_replay(8 * WINDOWS_PER_MINUTE)
    board.report("CPU time for a million rows", long_s * 1e6 / (8 * WINDOWS_PER_MINUTE * THREADS),
                 "s", at_most=1)
    board.report("two minutes, memory", short_mb, "MB", at_most=50)
    board.report("eight minutes, memory", long_mb, "MB", at_most=1.2 * short_mb)
