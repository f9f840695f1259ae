# SPDX-License-Identifier: GPL-2.0-or-later
"""What the exporter costs on a crowded host."""
import statistics

from harness import Guest
from harness.scraping import AS_PROMETHEUS, PORT, Exporter
from overhead import SLEEPERS, counting_guest, loaded
from scoreboard import Scoreboard

CGROUPS = 500
STALLED_READERS = 30
ENDED_UNITS = 14000


def spent_ns(guest: Guest, pid: int) -> int:
    return int(guest.run(f"cat /proc/{pid}/schedstat").stdout.split()[0])


def peak_mb(guest: Guest, pid: int) -> float:
    return int(guest.run(f"grep VmHWM /proc/{pid}/status").stdout.split()[1]) * 1024 / 1e6


def start_crowd(guest: Guest) -> None:
    """Each is a cgroup, a unit, a named container and a program of its own."""
    guest.run(f"""
        echo {2 * SLEEPERS} >/proc/sys/kernel/threads-max; ulimit -u {2 * SLEEPERS}
        for i in $(seq {CGROUPS}); do
            printf -v id %064x $i
            cgroup=/sys/fs/cgroup/docker-$id.scope state=/var/lib/docker/containers/$id
            mkdir -p $state $cgroup
            printf '{{"ID": "%s", "Name": "/shop-%d", "Config": {{"Image": "shop/app:1"}}}}' \\
                $id $i >$state/config.v2.json
            (echo $BASHPID >$cgroup/cgroup.procs
             exec workload -H -n program$i sleepers {SLEEPERS // CGROUPS - 1}) >/dev/null
        done""", timeout_s=600)


def measure_ended_units(board: Scoreboard) -> None:
    with counting_guest() as guest, loaded(guest):
        guest.run(f"""
            cd /sys/fs/cgroup
            for batch in $(seq {ENDED_UNITS // 500}); do
                mkdir $batch-{{1..500}}.service
                (for unit in $batch-*; do echo 0 >$unit/cgroup.procs; done)
                rmdir $batch-*
            done""", timeout_s=3000)
        exporter = Exporter(guest, "--interval 1h")
        before_ns = spent_ns(guest, exporter.pid)
        page = exporter.scrape(AS_PROMETHEUS)
        cost_ns = spent_ns(guest, exporter.pid) - before_ns
        resident_mb = peak_mb(guest, exporter.pid)
        rows = guest.run("geryonctl list --by cgroup | wc -l", timeout_s=600).stdout
    if int(rows) < ENDED_UNITS or page.values("geryon_unit_dynamic_joules_total", kind="unit"):
        raise RuntimeError("the ended units must be in the module, and not on the page")
    board.report(f"instructions a scrape beside {ENDED_UNITS:,} ended units", cost_ns / 1e6, "M")
    board.report("peak resident memory beside them", resident_mb, "MB")


def measure_scrape(board: Scoreboard) -> None:
    board.heading(f"The exporter, with {SLEEPERS:,} tasks in {CGROUPS} cgroups")
    with counting_guest() as guest, loaded(guest):
        exporter = Exporter(guest, "--interval 1h")
        start_crowd(guest)
        exporter.scrape()
        first = spent_ns(guest, exporter.pid)
        costs = []
        for _ in range(5):
            before_ns = spent_ns(guest, exporter.pid)
            page = exporter.scrape(AS_PROMETHEUS)
            costs.append(spent_ns(guest, exporter.pid) - before_ns)
        scraped_mb = peak_mb(guest, exporter.pid)
        guest.run(f"""
            for i in $(seq {STALLED_READERS}); do
                exec {{reader}}<>/dev/tcp/127.0.0.1/{PORT}
                printf 'GET /metrics HTTP/1.0\\r\\n\\r\\n' >&$reader; sleep 1.2
            done""", timeout_s=600)
        stalled_mb = peak_mb(guest, exporter.pid)
    if (len(page.values("geryon_container_dynamic_joules_total", kind="docker")) != CGROUPS
            or page.value("geryon_health", figure="threads") < SLEEPERS):
        raise RuntimeError("the page does not show the crowd")
    board.report("series", len(page.samples))
    board.report("instructions to start and serve a first page", first / 1e6, "M")
    board.report("instructions a scrape, its reading included", statistics.median(costs) / 1e6,
                 "M", at_most=62.5)
    board.report("peak resident memory", scraped_mb, "MB", at_most=20)
    board.report(f"with {STALLED_READERS} stalled readers, each of another page", stalled_mb, "MB",
                 at_most=20)
    measure_ended_units(board)
