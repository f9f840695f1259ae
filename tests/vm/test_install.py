# SPDX-License-Identifier: GPL-2.0-or-later
"""An installed Geryon: built by DKMS, loaded as at boot, open to its group, and removed."""
import os
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import Union

import pytest

from harness import CHECKOUT, Guest, Kernel

VERSION = (CHECKOUT / "VERSION").read_text().strip()
READERS_GID = 977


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
    on_host("depmod", "-b", root, kernel.release)


def test_the_installed_tree_loads_and_answers(guest: Guest, tmp_path: Path) -> None:
    root = guest.share / "installed"
    on_host("make", "-s", "install", f"DESTDIR={root}")
    build_with_dkms(guest.kernel, root, tmp_path / "dkms")

    def in_installed_system(script: str) -> str:
        return "unshare -m bash -ec " + shlex.quote(f"""
            mount --bind /run/installed/lib/modules /lib/modules
            mount --bind /run/installed/etc /etc
            PATH=/run/installed/usr/local/bin:/usr/sbin:/usr/bin
            {script}""")

    guest.run(f"""
        mkdir -p /run/installed/usr
        cp -r {root}/{{etc,lib}} /run/installed
        cp -r {root}/usr/local /run/installed/usr
        cp -a /etc/. /run/installed/etc
        echo geryon:x:{READERS_GID}: >>/run/installed/etc/group
        echo options geryon window_ms=40 >/run/installed/etc/modprobe.d/geryon-local.conf""")

    as_at_boot = "modprobe $(grep -v '^#' /etc/modules-load.d/geryon.conf)"
    for load in (as_at_boot, "geryonctl load"):
        status = guest.json(in_installed_system(f"""
            {load}
            setpriv --reuid 65534 --regid 65534 --groups {READERS_GID} geryonctl status --json
            geryonctl unload"""))
        assert (status["version"], status["source"]) == (VERSION, "rapl-msr")
        assert status["window_ns"] == 40_000_000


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
