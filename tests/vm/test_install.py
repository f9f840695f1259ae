# SPDX-License-Identifier: GPL-2.0-or-later
"""An installed Geryon: built by DKMS, loaded as at boot, open to its group, and removed."""
import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import Union

import pytest

from harness import CHECKOUT, Guest, Kernel
from support import AS_NOBODY

VERSION = (CHECKOUT / "VERSION").read_text().strip()
READERS_GID = 977
OTHER_GID = 978
DEFAULT_GID = "/sys/module/geryon/parameters/default_gid"


def on_host(*command: Union[str, Path]) -> None:
    # With no program to sign with, DKMS makes no key in the host's /var/lib/dkms.
    environment = {"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin", "sign_file": "/nonexistent"}
    subprocess.run(command, cwd=CHECKOUT, env=environment, check=True)


def build_with_dkms(kernel: Kernel, root: Path, dkms_tree: Path) -> None:
    """Stops short of 'dkms install', which needs root and may load modules on the host."""
    modules = root / "lib/modules"
    destination = modules / kernel.release / "updates/dkms"
    destination.mkdir(parents=True)
    dkms_tree.mkdir()
    on_host("dkms", "build", "-m", "geryon", "-v", VERSION, "-k", kernel.release,
            "--kernelsourcedir", kernel.headers, "--sourcetree", root / "usr/src",
            "--dkmstree", dkms_tree, "--installtree", modules)
    built, = dkms_tree.glob(f"geryon/{VERSION}/{kernel.release}/*/module/geryon.ko*")
    shutil.copy(built, destination)
    # Which of the stock modules exist decides what modprobe does.
    stock = kernel.root / "lib/modules" / kernel.release
    (modules / kernel.release / "kernel").symlink_to(stock / "kernel")
    for name in ("modules.order", "modules.builtin", "modules.builtin.modinfo"):
        shutil.copy(stock / name, modules / kernel.release)
    on_host("depmod", "-b", root, kernel.release)


def readers(guest: Guest) -> set[int]:
    """Which of two groups may read."""
    statuses = {gid: guest.run(f"setpriv --reuid 65534 --regid 65534 --groups {gid} "
                               "geryonctl status", check=False).status
                for gid in (READERS_GID, OTHER_GID)}
    assert set(statuses.values()) <= {0, 4}
    return {gid for gid, status in statuses.items() if status == 0}


def test_the_installed_tree_loads_and_answers(guest: Guest, tmp_path: Path) -> None:
    root = guest.share / "installed"
    on_host("make", "-s", "install", f"DESTDIR={root}")
    build_with_dkms(guest.kernel, root, tmp_path / "dkms")

    def in_installed_system(script: str) -> str:
        return guest.run("unshare -m bash -ec " + shlex.quote(f"""
            mount --bind /run/installed/lib/modules /lib/modules
            mount --bind /run/installed/etc /etc
            PATH=/run/installed/usr/local/bin:/usr/sbin:/usr/bin
            {script}"""), timeout_s=180).stdout

    guest.run(f"""
        mkdir -p /run/installed/usr
        cp -r {root}/{{etc,lib}} /run/installed
        cp -r {root}/usr/local /run/installed/usr
        cp -a /etc/. /run/installed/etc
        echo geryon:x:{READERS_GID}: >>/run/installed/etc/group""", timeout_s=180)

    as_at_boot = "modprobe $(grep -v '^#' /etc/modules-load.d/geryon.conf)"
    for load in (as_at_boot, "geryonctl load"):
        for option, gid in (("", READERS_GID), (f"gid={OTHER_GID}", OTHER_GID)):
            status = json.loads(in_installed_system(f"""
                echo options geryon window_ms=40 {option} >/etc/modprobe.d/geryon-local.conf
                {load}
                geryonctl status --json"""))
            assert (status["version"], status["source"]) == (VERSION, "rapl-msr")
            assert status["window_ns"] == 40_000_000
            assert readers(guest) == {gid}, load
            in_installed_system("[ -d /sys/module/rapl ]; modprobe -r geryon rapl")


def test_a_file_is_loaded_after_its_soft_dependencies(guest: Guest) -> None:
    loaded = guest.run(f"""[ ! -d /sys/module/rapl ]
                           geryonctl load --file {guest.module_path}
                           cut -d' ' -f1 /proc/modules""").stdout.split()
    assert loaded[0] == "geryon" and "rapl" in loaded


def test_the_group_can_be_named_after_the_load(guest: Guest) -> None:
    guest.load()
    for text in ("geryon", -2, 2**32 - 1, 2**32 + READERS_GID):
        assert "Invalid" in guest.run(f"echo {text} >{DEFAULT_GID}", check=False).stderr
    for caller in (AS_NOBODY, "setpriv --bounding-set=-all", "unshare --map-root-user"):
        assert guest.run(f"{caller} sh -c 'echo {READERS_GID} >{DEFAULT_GID}'", check=False).status
    assert readers(guest) == set()

    for gid in (READERS_GID, OTHER_GID):
        guest.run(f"echo {gid} >{DEFAULT_GID}")
        assert guest.json("cat /sys/module/geryon/parameters/gid") == gid
        assert readers(guest) == {gid}

    guest.unload()
    guest.load(default_gid=READERS_GID, gid=-1)
    guest.run(f"echo {READERS_GID} >{DEFAULT_GID}")
    assert readers(guest) == set()


@pytest.mark.long
def test_install_and_uninstall_on_a_running_system(guest: Guest) -> None:
    release = guest.kernel.release
    make = f"make -s -C {CHECKOUT} --old-file programs"
    # Compiling under emulation takes minutes, so here DKMS is told to copy the module instead.
    script = f"""
        rm -rf /run/etc
        cp -a /etc /run/etc
        mount --bind /run/etc /etc
        mkdir -p /var/lib/dkms /etc/dkms
        for directory in /usr/local /usr/src /lib/modules /var/lib/dkms; do
            mount -t tmpfs none $directory
        done
        mkdir -p /lib/modules/{release}/build/include
        touch /lib/modules/{release}/build/Makefile
        echo ID=debian >/etc/os-release
        printf '%s\\n' 'MAKE[0]="cp {guest.module_path} ."' CLEAN=true >/etc/dkms/geryon.conf

        {make} install >&2
        setpriv --reuid 65534 --regid 65534 --groups geryon /usr/local/bin/geryonctl pid 1 -no pid
        {make} uninstall >&2
        find /usr/local /usr/src /lib/modules /var/lib/dkms /etc/mod* /sys/module \\
            -maxdepth 4 -name 'geryon*'"""
    result = guest.run("unshare -m bash -ec " + shlex.quote(script), timeout_s=300)
    assert result.stdout.split() == ["1"], result.stderr
    assert "Geryon is loaded" in result.stderr
