# SPDX-License-Identifier: GPL-2.0-or-later
"""Each of the README's commands, as an ordinary user with sudo types it on a fresh Debian 12.

A machine that has been kept hides whatever a script forgets to install.
"""
import re
import shlex
from contextlib import contextmanager

import pytest

from debian_root import AS_MEMBER, add_stock_modules, booted, clean_root, inside, on_host, traces
from harness import CHECKOUT
from support import eventually

pytestmark = pytest.mark.long

README = (CHECKOUT / "README.md").read_text()
# Each line of a shell block, and what its comment offers instead.
COMMANDS = [command.strip()
            for block in re.findall(r"^```sh\n(.*?)^```", README, re.M | re.S)
            for line in block.splitlines()
            for command in [line.split("#")[0], *re.findall(r"# or (make [\w-]+)", line)]
            if command.strip()]
INSTALL, = (command for command in COMMANDS if "make install" in command)
NEED_THE_MODULE = [command for command in COMMANDS if re.match(r"(sudo )?geryon", command)]
STAND_ALONE = [command for command in COMMANDS if command not in (INSTALL, *NEED_THE_MODULE)]
# What a user types to end those that run on.
LAST_KEYS = {"top": "q", "record": r"\003"}
SOURCE = "/home/user/source"


def as_user(command):
    return f"su --login user --session-command {shlex.quote(f'cd {SOURCE} && {command}')}"


@contextmanager
def fresh_machine(directory):
    with clean_root("bare", directory) as root:
        names = on_host("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        (root / SOURCE[1:]).mkdir(parents=True)
        on_host("cp", "-a", "--parents", *filter(lambda name: (CHECKOUT / name).is_file(),
                                                 names.split("\0")), root / SOURCE[1:])
        inside(root, f"""
            useradd --shell /bin/bash user
            chown -R user: {SOURCE}/..
            printf '%s\\n' 'user ALL=(ALL) NOPASSWD: ALL' 'Defaults !fqdn' >/etc/sudoers.d/user
            [ -z "$http_proxy" ] || echo "Acquire::http::Proxy \\"$http_proxy\\";" \\
                >/etc/apt/apt.conf.d/proxy""")
        yield root


@pytest.mark.parametrize("command", STAND_ALONE)
def test_a_command_needs_nothing_before_it(command, tmp_path):
    with fresh_machine(tmp_path) as root:
        inside(root, as_user(command))


def test_install_from_source_then_ask_then_uninstall(tmp_path):
    with fresh_machine(tmp_path) as root:
        inside(root, as_user(INSTALL))
        inside(root, "apt-get install -y systemd udev")
        add_stock_modules(root, "6.1")
        with booted(root, "6.1") as (guest, run):
            run(f"""
                printf 'all:\\n\\tworkload spin 100\\n' >{SOURCE}/Makefile
                until [ -d /proc/1234 ]; do
                    echo 1233 >/proc/sys/kernel/ns_last_pid
                    sleep infinity &>/dev/null &
                done""")
            assert NEED_THE_MODULE
            for command in NEED_THE_MODULE:
                key = next((LAST_KEYS[word] for word in command.split() if word in LAST_KEYS), "")
                keys = f"sleep 20; printf '{key}'" if key else "true"
                terminal = f"TERM=linux script -qec {shlex.quote(as_user(command))} /dev/null"
                assert run(f"({keys}) | {terminal}").strip(), command

            run(f"{AS_MEMBER} geryonctl pid 1; systemctl start geryon-exporter")
            eventually(lambda: "\ngeryon_up 1\n" in guest.run(
                "/boot/busybox wget -qO- http://127.0.0.1:9873/metrics", check=False).stdout)

        inside(root, as_user("sudo make uninstall"))
        assert {name for name in traces(root) if not name.startswith("home/")} == set()
