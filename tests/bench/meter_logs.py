# SPDX-License-Identifier: GPL-2.0-or-later
"""How reading a meter's log grows with its length."""
import random
import subprocess
import tempfile
from pathlib import Path

from scoreboard import Scoreboard

ANALYZE = Path(__file__).resolve().parents[2] / "build/bin/geryon-analyze"
DAY_S = 86400


def cost_of_reading(samples: int) -> tuple[float, float]:
    """CPU seconds and peak megabytes, the least of three runs."""
    noise = random.Random(1)
    with tempfile.NamedTemporaryFile("w") as log:
        log.write("time,watts\n")
        log.writelines(f"{1700000000 + i},{noise.uniform(60, 200):.2f}\n" for i in range(samples))
        log.flush()
        # A child of this process would inherit its peak memory, so time(1) stands between.
        runs = [subprocess.run(["/usr/bin/time", "-f", "%U %S %M", str(ANALYZE), "meter", log.name],
                               capture_output=True, text=True, check=True).stderr.split()
                for _ in range(3)]
    return (min(float(user) + float(system) for user, system, _ in runs),
            min(int(kib) for _, _, kib in runs) * 1024 / 1e6)


def measure_meter_logs(board: Scoreboard) -> None:
    board.heading("Reading a meter's log at 1 Hz")
    day_s, day_mb = cost_of_reading(DAY_S)
    ten_s, ten_mb = cost_of_reading(10 * DAY_S)
    board.report("a day, CPU time", day_s, "s", at_most=1)
    board.report("a day, memory", day_mb, "MB", at_most=50)
    board.report("ten days, CPU time", ten_s, "s", at_most=10)
    board.report("ten days, memory", ten_mb, "MB", at_most=10 * day_mb)
