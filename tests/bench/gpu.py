# SPDX-License-Identifier: GPL-2.0-or-later
"""What reading eight GPUs costs, and how well one is shared, on the cards of tests/gpu."""
import json
import os
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from harness import CHECKOUT
from scoreboard import Scoreboard

GPUS, JOBS_EACH, ENDED = 8, 4, 512
WARM_UP_S, MEASURED_S = 30, 60
# Busy part, memory's part of that, watts, and the length of a burst.
JOBS = {"compute": "1 0.15 300 0", "memory": "1 0.9 150 0", "bursty": "0.3 0.3 220 0.7"}


def environment(directory: str) -> dict[str, str]:
    build = CHECKOUT / "build"
    return {**os.environ, "PATH": f"{build}/bin:{build}/gpu:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": f"{build}/gpu", "SIMULATED_GPUS": f"{directory}/cards",
            "GERYON_GPU_BOOKS": f"{directory}/gpu"}


def spent_ns(pid: int) -> int:
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))


def cost_of_daemon(delay_us: int) -> tuple[float, float]:
    """Gives all of geryond's percentage of a CPU, and the seconds between its readings."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory, ExitStack() as stack:
        def start(*command: str) -> int:
            process = stack.enter_context(subprocess.Popen(
                command, env=environment(directory), stderr=subprocess.DEVNULL))
            stack.callback(process.terminate)
            return process.pid

        def tell(lines: list[str], after_s: int = 0) -> None:
            with open(f"{directory}/cards", "a") as log:
                log.writelines(f"{time.monotonic_ns() + after_s * 10**9} {line}\n"
                               for line in lines)

        tell([f"{GPUS - 1} add", *(f"{gpu} delay {delay_us}" for gpu in range(GPUS))])
        tell([f"{gpu} run {start('sleep', f'{1000 + job}')} 0.25 0.3 {150 + 50 * job} 0"
              for gpu in range(GPUS) for job in range(JOBS_EACH)])
        gone = [(index % GPUS, (1 << 22) + index) for index in range(ENDED)]
        tell([f"{gpu} run {pid} 0 0 0 0" for gpu, pid in gone])
        tell([f"{gpu} end {pid}" for gpu, pid in gone], after_s=3)
        daemon = start("geryond", "--config", "/dev/null", "--database", f"{directory}/history.db")
        time.sleep(WARM_UP_S)
        before_ns, start_ns, versions = spent_ns(daemon), time.monotonic_ns(), set()
        while time.monotonic_ns() - start_ns < MEASURED_S * 1e9:
            versions.add(Path(directory, "gpu").stat().st_mtime_ns)
            time.sleep(0.4)
        percent = 100 * (spent_ns(daemon) - before_ns) / (time.monotonic_ns() - start_ns)
        rows = json.loads(subprocess.check_output(["geryonctl", "gpu", "--json"],
                                                  env=environment(directory),
                                                  stderr=subprocess.DEVNULL))["rows"]
    if (sum(row["power_w"] > 0 for row in rows), len(rows)) != (GPUS * JOBS_EACH,
                                                                GPUS * JOBS_EACH + ENDED):
        raise RuntimeError("the books do not show the crowd")
    return percent, MEASURED_S / (len(versions) - 1)


def measure_gpu_cost(board: Scoreboard) -> None:
    board.heading(f"geryond on this host, with {GPUS} GPUs, {GPUS * JOBS_EACH} processes at work "
                  f"and {ENDED} ended")
    for delay_us in (0, 200):
        percent, interval_s = cost_of_daemon(delay_us)
        board.report(f"of a CPU, if a call to NVML takes {delay_us} us", percent, "%", at_most=0.2)
        board.report("  between readings", interval_s, "s")


def measure_gpu_accuracy(board: Scoreboard) -> None:
    board.heading("Three jobs on one GPU, by geryon-validate-gpu")
    with tempfile.TemporaryDirectory() as directory:
        subprocess.run(["gpu-sim", "0", "add"], env=environment(directory), check=True)
        result = json.loads(subprocess.run(
            [str(CHECKOUT / "scripts/geryon-validate-gpu"), "--json", "--rest=6",
             *(f"--job={name}=gpu-sim 0 {shape} 25" for name, shape in JOBS.items())],
            env=environment(directory), capture_output=True).stdout)
    for key, title in (("unseen", "never seen apart"), ("seen", "once seen alone")):
        baseline = 100 * result[key]["utilisation_error"]
        board.report(f"misattributed by utilisation, {title}", baseline, "%")
        board.report(f"misattributed by Geryon, {title}", 100 * result[key]["geryon_error"], "%",
                     at_most=baseline / 2 if key == "seen" else None)
    board.report("the books, from the counter", 100 * abs(result["total_error"]), "%", at_most=1)
