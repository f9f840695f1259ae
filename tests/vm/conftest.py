# SPDX-License-Identifier: GPL-2.0-or-later
"""Gives each test a clean guest, boots as seldom as it can, and lets nothing pass unseen."""
from typing import Any, Generator, Iterator, Optional

import pytest

from harness import DEFAULT_MACHINE, KERNELS, Guest, GuestError

pytest.register_assert_rewrite("support")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--kernel", choices=KERNELS, default=KERNELS[0], help="the kernel to boot")
    parser.addoption("--long", action="store_true", help="run the tests marked long as well")
    parser.addoption("--arm64", action="store_true", help="run the arm64 tests as well")


def machine_of(item: pytest.Item) -> str:
    marker = item.get_closest_marker("machine")
    return str(marker.args[0]) if marker else DEFAULT_MACHINE


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    wanted = {"debug_kernel": config.getoption("kernel") == "debug",
              "stock_drivers": config.getoption("kernel") != "debug",
              "nohz_full": config.getoption("kernel") != "5.10",
              "long": config.getoption("long"), "arm64": config.getoption("arm64")}
    unfit = [item for item in items
             if any(item.get_closest_marker(mark) and not wanted[mark] for mark in wanted)]
    config.hook.pytest_deselected(items=unfit)
    items[:] = [item for item in items if item not in unfit]
    items.sort(key=lambda item: (machine_of(item) != DEFAULT_MACHINE, machine_of(item)))


class Guests:
    """Keeps one guest at a time, for as long as tests want its machine."""

    def __init__(self, kernel: str) -> None:
        self.kernel = kernel
        self.machine = ""
        self.running: Optional[Guest] = None

    def get(self, machine: str) -> Guest:
        if not self.running or machine != self.machine:
            self.retire()
            self.machine, self.running = machine, Guest(self.kernel, machine)
        return self.running

    def reset(self) -> None:
        if not self.running:
            return
        try:
            self.running.reset()
        except GuestError:
            # Lockdep and others report only once, so this kernel can vouch for nothing more.
            self.running.close()
            self.running = None
            raise

    def retire(self) -> None:
        guest, self.running = self.running, None
        if guest:
            with guest:
                if guest.kernel.is_debug:
                    guest.check_leaks()


@pytest.fixture(scope="session")
def guests(pytestconfig: pytest.Config) -> Iterator[Guests]:
    pool = Guests(pytestconfig.getoption("kernel"))
    yield pool
    pool.retire()


RESET_DUE = pytest.StashKey[Guests]()


def reset_after(item: pytest.Item) -> None:
    pool = item.stash.get(RESET_DUE, None)
    if pool:
        del item.stash[RESET_DUE]
        pool.reset()


@pytest.fixture
def guest(request: pytest.FixtureRequest, guests: Guests) -> Iterator[Guest]:
    """The test's machine, with its silicon loaded and Geryon not."""
    running = guests.get(machine_of(request.node))
    request.node.stash[RESET_DUE] = guests
    yield running
    reset_after(request.node)


@pytest.fixture
def test_cgroups(guest: Guest) -> Iterator[None]:
    """Removes the cgroups whose paths begin with /test."""
    yield
    guest.run("find /sys/fs/cgroup -depth -type d -path '/sys/fs/cgroup/test*' -delete")


@pytest.fixture
def spare_guest(request: pytest.FixtureRequest, guests: Guests) -> Iterator[Guest]:
    """For a test that leaves its guest unfit for another. The test checks the log itself."""
    with Guest(guests.kernel, machine_of(request.node)) as running:
        yield running


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    """Runs after a test's body has passed, so that the verdict covers unloading and the log."""
    reset_after(item)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport() -> Generator[None, Any, None]:
    fail_if_skipped((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report() -> Generator[None, Any, None]:
    fail_if_skipped((yield).get_result())


def fail_if_skipped(report: Any) -> None:
    if report.skipped:
        report.outcome = "failed"
        report.longrepr = f"a skip is not a pass: {report.longrepr}"
        vars(report).pop("wasxfail", None)
