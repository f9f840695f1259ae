# SPDX-License-Identifier: GPL-2.0-or-later
"""Simulated GPUs beside the module: containers, the bill, the exporter and top."""
import re
import subprocess

import pytest
from pytest import approx

from harness import CHECKOUT
from harness.scraping import UID, Exporter
from support import AS_NOBODY, in_cgroup, load, row_of
from test_top import terminal  # noqa: F401

pytestmark = pytest.mark.long

CONTAINER = "a" * 64
SCOPE = f"/test.slice/docker-{CONTAINER}.scope"
CARDS = "SIMULATED_GPUS=/run/cards LD_LIBRARY_PATH=/run/sim"
SYSTEMD = """unshare -pfmC --mount-proc sh -c 'mount --rbind /run /run
    umount /sys/fs/cgroup; mount -t cgroup2 none /sys/fs/cgroup
    container=test exec /lib/systemd/systemd --unit=geryond.service' """
SIM = f"env {CARDS} /run/sim/gpu-sim"


@pytest.fixture
def cards(guest):
    subprocess.run(["make", "-s", "gpu-sim"], cwd=CHECKOUT, check=True)
    guest.run(f"cp -r {CHECKOUT}/build/gpu /run/sim; {SIM} 1 add")
    yield
    guest.run("rm -rf /run/sim /run/cards /run/geryond /var/lib/geryon")


def books(guest, options=""):
    return guest.json(f"geryonctl gpu --json {options}")


def final_rows(guest, count):
    """A slow guest's readings are seconds apart, and a job's tail is paid after it has gone."""
    for _ in range(60):
        found = books(guest)
        if ([row["power_w"] for row in found["rows"]] == [0] * count
                and not any(device["pending_uj"] for device in found["devices"])):
            return found["rows"]
        guest.run("sleep 1")
    pytest.fail(f"the books do not settle: {found}")


def start_daemon(guest):
    guest.run(f"{CARDS} geryond >/dev/null 2>&1 & "
              "until [ -e /run/geryond/gpu ]; do sleep 0.2; done")


def test_a_containers_joules_are_the_same_everywhere(guest, cards, test_cgroups):
    load(guest, gid=UID)
    start_daemon(guest)
    exporter = Exporter(guest)
    exporter.scrape()
    guest.run(f"mkdir -p /sys/fs/cgroup{SCOPE}; {in_cgroup(SCOPE, f'{SIM} 1 1 0 300 0 3')}")
    # This one has gone by the time that it is read, so only the module knows who it was.
    guest.run(f"{in_cgroup(SCOPE, f'{SIM} 0 1 0 300 0 0.1')}")
    rows = final_rows(guest, 2)
    assert [(row["device"], row["name"], row["container"]) for row in rows] == [
        (1, "gpu-sim", CONTAINER), (0, "gpu-sim", CONTAINER)]
    energy_uj = sum(row["energy_uj"] for row in rows)
    assert energy_uj > 900e6

    bill = guest.json("geryonctl bill --by container --json")
    assert row_of(bill["rows"], kind="container")["gpu_uj"] == energy_uj
    assert sum(row["total_uj"] for row in bill["rows"]) == bill["measured_uj"] > 0
    exporter.scrape()
    page = exporter.scrape()
    page.check()
    assert page.value("geryon_container_gpu_joules_total", kind="docker") == approx(energy_uj / 1e6)
    assert sum(page.values("geryon_gpu_joules_total", part="processes")) == approx(energy_uj / 1e6)
    assert page.value("geryon_gpu_up") == 1
    assert guest.run(f"{AS_NOBODY} cat /run/geryond/gpu", check=False).status == 1


def test_top_has_a_column_of_watts(guest, cards, test_cgroups, terminal):  # noqa: F811
    load(guest)
    start_daemon(guest)
    guest.run(f"mkdir -p /sys/fs/cgroup{SCOPE}")
    guest.run(f"{in_cgroup(SCOPE, f'{SIM} 1 1 0 300 0 600')} >/dev/null 2>&1 &")
    busy = r" 3\d\d\.\d W "
    screen = terminal("'geryonctl top' Enter '>' '>'", rf"GPU +NAME\n.*{busy} gpu-sim$")
    assert re.search(r"^GPUs .* W +- ", terminal("", r"^GPUs +4\d\d\.\d W"), re.M), screen
    for keys, name in (("g g '>' '>'", "gpu-sim"), ("g", "root"), ("g", "/test.slice"),
                       ("g g", CONTAINER[:12])):
        terminal(keys, rf"{busy}.* {name}$")
    guest.run("kill $(pidof gpu-sim); while pidof gpu-sim; do sleep 0.1; done")


@pytest.mark.parametrize("for_amd", [False, True])
def test_the_unit_reaches_nvidias_devices_and_other_users_processes(spare_guest, for_amd):
    """Under a real systemd. No driver has either device, so what is allowed fails otherwise."""
    guest = spare_guest
    subprocess.run(["make", "-s", "gpu-sim"], cwd=CHECKOUT, check=True)
    manual = (CHECKOUT / "Documentation/gpu.md").read_text()
    drop_in = re.search("```ini\n(.*?)```", manual, re.S)[1] if for_amd else ""
    guest.run(f"""
        cp -r {CHECKOUT}/build/gpu /run/sim; {SIM} 0 add; chmod 666 /run/cards
        mknod -m 666 /dev/nvidiactl c 195 255; mknod -m 666 /dev/other c 194 0
        mkdir -p /etc/systemd/system/geryond.service.d /sys/fs/cgroup/system; cd /etc/systemd/system
        systemd-machine-id-setup
        systemd-sysusers {CHECKOUT}/scripts/boot/service-users.conf
        sed 's|@BINDIR@|/run/build/bin|' {CHECKOUT}/scripts/systemd/geryond.service >geryond.service
        printf '%s\\n' '[Service]' 'Environment={CARDS}' Standard{{Output,Error}}=append:/run/log \\
            Restart=no 'ExecStartPre=-/usr/bin/cat /dev/nvidiactl /dev/other /proc/1/fdinfo/0' \\
            >geryond.service.d/test.conf
        echo '{drop_in}' >geryond.service.d/override.conf
        {in_cgroup("/system", SYSTEMD)} >/run/systemd.log 2>&1 &
        until [ -e /run/geryond/gpu ] || ((SECONDS > 60)); do sleep 1; done
        cat /run/systemd.log /run/log >&2; [ -e /run/geryond/gpu ]""", timeout_s=150)
    log = guest.run("cat /run/log").stdout
    assert "nvidiactl: No such device" in log and "other: Operation not permitted" in log
    assert ("mnt_id:" in log) == for_amd
    inside = "nsenter -p -m -t $(pidof systemd)"
    guest.run(f"{inside} {AS_NOBODY} {SIM} 0 1 0 300 0 600 >/run/job.log 2>&1 &")
    guest.run("until geryonctl gpu -n -o pid | grep .; do sleep 1; cat /run/job.log >&2; done")
    row, = books(guest)["rows"]
    assert (row["name"], row["uid"]) == ("gpu-sim", 65534)
    assert guest.run("stat -c '%a %G' /run/geryond/gpu").stdout == "640 geryon\n"
    guest.run(f"systemd-analyze security --offline=yes --threshold {25 if for_amd else 20} "
              "/etc/systemd/system/geryond.service")
    guest.check_log()
