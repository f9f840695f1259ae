# SPDX-License-Identifier: GPL-2.0-or-later
"""Whatever becomes of geryon-exporter's state, Prometheus counts nothing twice."""
import pytest
from pytest import approx

from harness.scraping import AS_PROMETHEUS, STATE, UID, Exporter, Page
from support import STATIC_MW, load
from test_exporter import JOB, UNIT, unit_joules

ELSEWHERE = "/run/elsewhere"


@pytest.fixture
def guest(guest):
    guest.run(f"install -d -o {UID} {ELSEWHERE}")
    yield guest
    guest.run(f"rm -rf {ELSEWHERE} /run/copy; rmdir /sys/fs/cgroup/x.slice")


class Bill:
    """What increase() makes of web.service's samples, without its extrapolation."""

    def __init__(self, guest, options=""):
        load(guest, static_mw=STATIC_MW)
        self.guest, self.last, self.joules = guest, None, 0
        self.exporter = Exporter(guest, f"--by unit {options}")

    def note(self, page):
        for value in page.values(UNIT, unit="web.service"):
            if self.last is not None:
                self.joules += value - (self.last if value >= self.last else 0)
            self.last = value

    def work(self):
        self.guest.run(JOB + "job x.slice/web.service spin 30")
        for _ in range(2):
            self.note(self.exporter.scrape(AS_PROMETHEUS))
        assert self.joules == approx(unit_joules(self.guest)["web.service"], abs=1e-5)

    def restart(self, meanwhile=":", options=""):
        self.exporter.kill()
        self.guest.run(meanwhile)
        self.exporter.options = f"--by unit {options}"
        self.exporter.start()

    def log(self):
        return self.guest.run("cat exporter.log").stdout


def test_a_state_that_is_passed_over_by_a_setting(guest):
    bill = Bill(guest)
    bill.work()
    bill.restart(options="--state-directory none")
    bill.work()
    bill.restart()
    bill.work()
    assert "other figures have been served since" in bill.log()


@pytest.mark.long
def test_a_state_that_is_lost_damaged_or_put_back(guest):
    bill = Bill(guest)
    bill.work()
    for harm, said in (
            (f"rm {STATE}/*", ""),
            (f"printf x | dd of={STATE}/state bs=1 seek=48 conv=notrunc", "it is damaged"),
            (f"cp -a /run/copy/state {STATE}", "served since"),
            (f"cp -a /run/copy/* {STATE}", "served since")):
        guest.run(f"rm -rf /run/copy; kill -STOP {bill.exporter.pid}; cp -a {STATE} /run/copy\n"
                  f"kill -CONT {bill.exporter.pid}")
        bill.work()
        bill.restart(f"sleep 1; {harm}")
        bill.work()
        assert said in bill.log()


@pytest.mark.long
def test_a_state_that_cannot_be_written(guest):
    options = f"--state-directory {ELSEWHERE}"
    bill = Bill(guest, options)
    bill.work()
    guest.run(f"chmod 500 {ELSEWHERE}")
    bill.work()
    assert bill.exporter.scrape().value("geryon_exporter_state_saved") == 0
    bill.restart(options=options)
    bill.work()
    assert "served since" in bill.log()

    # With no way to tell a later exporter that the state is old, it holds its figures back.
    guest.run(f"chmod 500 {STATE}")
    page = bill.exporter.scrape(AS_PROMETHEUS)
    assert page.value("geryon_down_info", reason="state") and b"joules" not in page.body
    guest.run(f"chmod 700 {STATE}; rm -r {ELSEWHERE}; install -d -o {UID} {ELSEWHERE}")
    bill.work()
    assert bill.exporter.scrape().value("geryon_exporter_state_saved") == 1


@pytest.mark.long
def test_a_textfile_that_another_exporter_writes_too(guest):
    def work():
        guest.run(JOB + "job x.slice/web.service spin 30")
        bill.exporter.scrape()
        bill.note(Page(guest.run(f"sleep 2; cat {ELSEWHERE}/a.prom").stdout_bytes))

    guest.run(f"printf '[exporter]\\ninterval=1\\ntextfile_hold=0\\ntextfile={ELSEWHERE}/a.prom' "
              ">/run/geryon.conf")
    bill = Bill(guest, "-c /run/geryon.conf")
    work()
    first = bill.last
    assert "another exporter" in guest.run("! geryon-exporter --once -c /run/geryon.conf").stderr
    guest.run(f"""kill -STOP {bill.exporter.pid}
        geryon-exporter --once -c /run/geryon.conf --state-directory none
        kill -CONT {bill.exporter.pid}""")
    bill.exporter.scrape()
    work()
    assert bill.last == approx(unit_joules(guest)["web.service"] - first, abs=1e-5)
