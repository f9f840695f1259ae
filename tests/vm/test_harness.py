# SPDX-License-Identifier: GPL-2.0-or-later
"""The harness fails what it should."""
import pytest

from harness import GuestError


def test_a_report_in_the_kernel_log_fails_once(guest):
    guest.run("echo 'WARNING: CPU: 0 PID: 1 at nowhere.c:1' >/dev/kmsg")
    with pytest.raises(GuestError, match="nowhere.c"):
        guest.check_log()
    guest.check_log()


def test_a_command_fails_at_its_first_failure(guest):
    with pytest.raises(GuestError, match="exit status 3"):
        guest.run("(exit 3) | :\n:")


def test_a_command_that_hangs_fails_and_is_ended(guest):
    with pytest.raises(GuestError, match="timed out"):
        guest.run("echo $BASHPID >hung; exec sleep 1000", timeout_s=0.2)
    guest.run("until [ -s hung ]; do sleep 0.1; done")
    guest.reset()
    guest.run("while [ -e /proc/$(<hung) ]; do sleep 0.1; done; rm hung")
