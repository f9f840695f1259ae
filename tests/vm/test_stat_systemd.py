# SPDX-License-Identifier: GPL-2.0-or-later
"""stat and the shared service as installed, under the host's own build of systemd."""
import json

import pytest

from debian_root import MACHINE, SYSTEMD_NEXT, System, on_host
from harness import Guest
from support import AS_NOBODY, STATIC_MW

pytestmark = pytest.mark.long

CAP_PERFMON = 1 << 38


@pytest.fixture(scope="module")
def server(pytestconfig, tmp_path_factory):
    staged = tmp_path_factory.mktemp("staged")
    on_host("make", "install", f"DESTDIR={staged}")
    with Guest(pytestconfig.getoption("kernel"), MACHINE,
               kernel_arguments=f"{SYSTEMD_NEXT} systemd.unit=bare.target") as guest:
        guest.load(static_mw=STATIC_MW)
        guest.run(f"""
            mkdir /run/root; mount -t tmpfs -o mode=755 none /run/root; cd /run/root
            mkdir -p usr etc/systemd/system dev proc sys run tmp var/tmp
            mount --bind /usr usr; mount -t tmpfs -o mode=755 none usr/local
            cp -r /host{staged}/usr/local usr; cp /run/build/vm/bin/workload usr/local/bin
            for name in bin sbin lib lib64; do ln -s usr/$name .; done
            cp /etc/{{passwd,group,ld.so.cache}} etc
            systemd-sysusers --root=. /run/root/usr/local/lib/sysusers.d/geryon-services.conf

            cd etc/systemd/system
            echo '[Unit]' | tee bare.target sysinit.target
            # That one leaves out the start-up of the host's own packages.
            for unit in /usr/lib/systemd/system/sysinit.target.wants/*; do
                ln -s /dev/null "${{unit##*/}}"
            done
            printf '%s\\n' '[Service]' Type=oneshot \\
                'ExecStart=/usr/local/bin/workload -n vector spin 3000' >job@.service
            """, timeout_s=300)
        yield System(guest)
        guest.check_log()


def test_the_gate_counts_a_unit_that_the_command_starts(server):
    def stat(options, instance):
        return json.loads(server(f"geryonctl stat -J -o - --max-joules 20 {options} "
                                 f"systemctl start job@{instance} || true"))

    gate = stat("", 1)["gate"]
    assert gate["outcome"] == "passed" and "most of it in job@1.service" in gate["warnings"][0]

    server.guest.run("echo >/sys/kernel/debug/silicon/forget")
    report = stat("--unit 'job@*' -d package", 2)
    drawn_uj = sum(row["package_uj"] for row in server.guest.truth("names")
                   if row["name"] == "vector")
    assert report["gate"]["outcome"] == "exceeded"
    assert report["runs"][0]["units_uj"] == pytest.approx(drawn_uj, rel=0.15)


def test_a_running_unit_is_measured(server):
    [run] = json.loads(server("""
        systemd-run -q --unit spinner workload spin 0
        geryonctl stat -J -o - --unit spinner -D 2; systemctl stop spinner"""))["runs"]
    assert run["energy_uj"] == run["units_uj"] > 0
    assert run["cpu_ns"] == pytest.approx(run["elapsed_ns"], rel=0.2)


def test_users_measure_only_while_the_administrator_lets_them(server):
    def attempt():
        return server(f"{AS_NOBODY} geryonctl stat workload spin 100 2>&1 || true")

    assert "permission denied" in attempt()
    server("systemctl enable --now geryon-share.socket")
    assert "through the shared service" in attempt()

    status = dict(line.split(":\t", 1) for line in server(
        "grep : /proc/$(systemctl show -P MainPID geryon-share)/status").splitlines())
    assert "0" not in status["Uid"].split() and status["Seccomp"] == "2"
    assert int(status["CapEff"], 16) == int(status["CapBnd"], 16) == CAP_PERFMON
    server("systemd-analyze security --threshold 20 geryon-share")

    server("systemctl disable --now geryon-share.socket; ! systemctl is-active geryon-share")
    assert "permission denied" in attempt()
