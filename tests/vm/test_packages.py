# SPDX-License-Identifier: GPL-2.0-or-later
"""The packages, in a clean Debian root that a guest then boots.

These need root, and Debian's mirror. DKMS runs on the host, in a chroot that cannot load modules.
"""
import json
import shutil

import pytest

from debian_root import (AS_MEMBER, add_stock_modules, booted, build_packages, clean_root, inside,
                         on_host, traces)
from harness import CHECKOUT, find_kernel
from support import eventually

pytestmark = pytest.mark.long

VERSION = (CHECKOUT / "VERSION").read_text().strip()
NAMES = "geryon geryon-dkms libgeryon1 libgeryon-dev"
MODEL = {"format": "geryon-model", "version": 1, "name": "kept", "interval_ms": 100, "limit_w": 400,
         "inputs": [{"name": "cpu_use", "low": 0, "high": 4}],
         "layers": [{"weights": [[40]], "biases": [50]}]}
CAP_PERFMON = 1 << 38


def assert_gives_joules_for_a_pid(guest, run):
    pid = int(run("workload -H -n vector spin 1500"))
    row, = json.loads(run(f"{AS_MEMBER} geryonctl pid {pid} --domain package --json"))["rows"]
    drawn_uj = sum(task["package_uj"] for task in guest.truth("tasks") if task["pid"] == pid)
    assert row["energy_uj"] == pytest.approx(drawn_uj, rel=0.2)


def scrape(guest):
    return guest.run("/boot/busybox wget -qO- http://127.0.0.1:9000/metrics", check=False).stdout


def loaded_model(run):
    return (json.loads(run("geryonctl model --json"))["external"] or {}).get("name")


def set_up_as_a_user_would(root):
    files = {
        "etc/modprobe.d/geryon-local.conf": "options geryon window_ms=40\n",
        "etc/modprobe.d/geryon-calibration.conf": "options geryon calibration=v1,0:package:30000\n",
        "etc/geryon/geryon.conf": "[exporter]\nlisten = 127.0.0.1:9000\n",
        "var/lib/geryon/model.json": json.dumps(MODEL),
    }
    for name, text in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    return files


@pytest.fixture(scope="module")
def packages():
    return build_packages()


@pytest.fixture(scope="module")
def installed(packages, tmp_path_factory):
    """A root with the packages, and with a second kernel's headers that came after them."""
    with clean_root("server", tmp_path_factory.mktemp("packages")) as root:
        shutil.copytree(packages, root / "tmp/packages")
        inside(root, f"""
            apt-get update -qq
            for name in {NAMES}; do files+=(/tmp/packages/"$name"_*.deb); done
            apt-get install -y pkg-config "${{files[@]}}"
            dpkg -i /later-kernel/no-image_*.deb
            apt-get install -y /later-kernel/linux-*.deb""")
        assert not list(root.glob("boot/vmlinuz*"))
        for kernel in ("6.1", "6.12"):
            add_stock_modules(root, kernel)
        set_up_as_a_user_would(root)
        yield root


def test_lintian_finds_no_error(packages):
    on_host("lintian", "--fail-on", "error", *packages.glob("*.changes"))


def test_a_program_builds_with_the_packaged_library(installed):
    assert "libgeryon.so.1 => /lib/" in inside(installed, """
        cc -o /tmp/region /usr/share/doc/libgeryon-dev/examples/region.c \\
            $(pkg-config --cflags --libs libgeryon)
        ldd /tmp/region""")


def test_a_later_kernel_gets_the_module_too(installed):
    for kernel in ("6.1", "6.12"):
        status = inside(installed, f"dkms status -m geryon -k {find_kernel(kernel).release}")
        assert status.endswith(": installed\n")
    with booted(installed, "6.12") as (guest, run):
        assert_gives_joules_for_a_pid(guest, run)


def test_the_group_may_read_after_a_load_from_the_initramfs(installed):
    module = f"/run/root/usr/lib/modules/{find_kernel('6.1').release}/updates/dkms/geryon.ko"
    with booted(installed, "6.1", in_initramfs=f"insmod {module} window_ms=30") as (guest, run):
        run("udevadm settle")
        assert json.loads(run(f"{AS_MEMBER} geryonctl status --json"))["window_ns"] == 30_000_000


def test_the_module_and_the_services_start_at_boot(installed):
    with booted(installed, "6.1") as (guest, run):
        assert_gives_joules_for_a_pid(guest, run)
        eventually(lambda: loaded_model(run) == "kept")

        eventually(lambda: "\ngeryon_up 1\n" in scrape(guest))
        assert 'unit="geryon-exporter.service"' in scrape(guest)
        exporter = dict(line.split(":\t", 1) for line in run(
            "grep : /proc/$(systemctl show -P MainPID geryon-exporter)/status").splitlines())
        assert "0" not in exporter["Uid"].split()
        assert int(exporter["CapEff"], 16) == int(exporter["CapBnd"], 16) == CAP_PERFMON

        run("""
            cp /usr/bin/dash /tmp/qemu-kvm
            /tmp/qemu-kvm -c 'while sleep 1; do :; done' -name web >/dev/null 2>&1 &
            systemctl start geryon-guests
            until grep -s '^[1-9]' /run/geryon/guests/web/intel-rapl:0/energy_uj; do sleep 1; done
            systemctl stop geryon-guests
            test "$(stat -c %G:%a /run/geryon/guests)" = geryon:750""")

        run("""
            rmmod geryon
            modprobe geryon source=feed
            mkdir -p /run/geryon-host/energy/intel-rapl:0
            cd /run/geryon-host/energy/intel-rapl:0
            while sleep 1; do echo $((++j))000000 >new; mv new energy_uj; done &>/dev/null &
            systemctl start geryon-feed""")
        eventually(lambda: json.loads(run("geryonctl status --json"))["domains"][0]["total_uj"])
        eventually(lambda: loaded_model(run) == "kept")


def test_an_upgrade_keeps_the_users_files_and_a_purge_leaves_nothing(installed, tmp_path):
    root = tmp_path / "root"
    on_host("cp", "-a", installed, root)
    files = set_up_as_a_user_would(root)
    inside(root, f"""
        cd /tmp
        for name in {NAMES}; do
            dpkg-deb --raw-extract packages/"$name"_*.deb "$name"
            sed -i 's/{VERSION}/&+next/g' "$name/DEBIAN/control"
            dpkg-deb --build "$name" >/dev/null
        done
        apt-get install -y ./*.deb""")
    assert inside(root, f"dpkg-query -Wf '${{Version}} ' {NAMES}") == f"{VERSION}+next " * 4
    assert {name: (root / name).read_text() for name in files} == files
    assert ": installed" in inside(root, "dkms status -m geryon")

    inside(root, f"apt-get purge -y {NAMES}")
    assert traces(root) == {"etc/modprobe.d/geryon-local.conf"}
    shutil.rmtree(root)
