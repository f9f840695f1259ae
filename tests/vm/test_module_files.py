# SPDX-License-Identifier: GPL-2.0-or-later
"""The module's parameters and its debugfs files."""
import pytest

from support import STATIC_MW, load, work

pytestmark = pytest.mark.machine("steady")

DEBUGFS = "/sys/kernel/debug/geryon"


def test_debugfs_is_for_root_to_read(guest):
    guest.load()
    assert guest.run(f"cd {DEBUGFS}; stat -c '%n %a %u' *").stdout.splitlines() == [
        "books 400 0", "health 400 0", "tasks 400 0"]
    guest.unload()
    guest.run(f"[ ! -e {DEBUGFS} ]")


def test_debugfs_agrees_with_netlink(guest):
    client = load(guest, static_mw=STATIC_MW)
    pid = work(guest, "-n watched spin 200")
    guest.set_silicon(stuck="package,dram")
    task, books = client.task(pid), client.books()

    (line,) = guest.run(f"grep watched {DEBUGFS}/tasks").stdout.splitlines()
    assert {str(pid), str(task["cpu_ns"])} <= set(line.split())
    assert {str(book["total_uj"]) for book in books} <= set(
        guest.run(f"cat {DEBUGFS}/books").stdout.split())
    assert set(client.health()) <= set(guest.run(f"cat {DEBUGFS}/health").stdout.split())


def test_a_name_cannot_forge_a_line_in_debugfs(guest):
    client = load(guest)
    name = "x\nforged\x1b[2J\udcff"
    assert client.task(work(guest, f"-n '{name}' spin 1"))["name"] == name

    listing = guest.run(f"cat {DEBUGFS}/tasks").stdout
    assert "forged" in listing and "\nforged" not in listing and "\x1b" not in listing


@pytest.mark.parametrize("parameter", [
    "window_ms=0", "window_ms=1000000", "static_mw=20000000", "events=nonsense",
    "events=branches,branch-misses,ref-cycles,bus-cycles", "max_tasks=0"])
def test_a_bad_parameter_is_refused_by_name(guest, parameter):
    result = guest.run(f"insmod {guest.module_path} {parameter}", check=False)

    assert "Invalid" in result.stderr
    assert parameter.split("=")[0] in guest.log()
