# SPDX-License-Identifier: GPL-2.0-or-later
"""Meters beside the module: a hwmon device, what is found in sysfs, sudo, and IPMI."""
import json
import socket
import struct
import threading

import pytest
from pytest import approx

from harness import Guest, qemu
from support import AS_NOBODY, on_steady_clock


def report(guest, command):
    return guest.json(f"{command} >/dev/null 2>messages; cat report")


@pytest.mark.long
@on_steady_clock
def test_stat_reads_a_hwmon_device_with_and_without_the_module(guest):
    guest.load_silicon(wall=1)
    listed = [row["meter"] for row in guest.json("geryonctl meters --json")["meters"]]
    assert listed == [f"hwmon,channel={name}:silicon_wall" for name in ("energy1", "power1")]

    command = ("geryonctl stat --json -o report --meter hwmon:silicon_wall "
               f"--meter {listed[1]} -- workload -n compute spin 1500")
    [alone] = report(guest, command)["runs"]
    guest.load()
    [beside] = report(guest, command)["runs"]
    assert alone["energy_uj"] is None
    for run in alone, beside:
        counted, sampled = run["meters"]
        assert sampled["energy_uj"] == approx(counted["energy_uj"], rel=0.1)
        assert sampled["enough_readings"]
    assert 0 < beside["energy_uj"] < beside["machine_uj"] < beside["meters"][0]["energy_uj"]
    assert alone["meter_power_w"] == approx(beside["meter_power_w"], rel=0.05)


def test_meters_lists_specs_that_tell_devices_apart(guest):
    rows = json.loads(guest.run("""unshare --mount bash -e <<'END'
        mount -t tmpfs none /sys
        device() { mkdir -p "/sys/$1"; for pair in "${@:2}"; do
                       echo "${pair#*=}" >"/sys/$1/${pair%=*}"; done; }
        device class/hwmon/hwmon0 name=coretemp temp1_input=40000
        device class/hwmon/hwmon1 name=amdgpu power1_average=30000000 power1_label=PPT
        device class/hwmon/hwmon2 name=amdgpu power1_input=40000000
        device class/hwmon/hwmon3/device name=power_meter power1_average=200000000
        device bus/i2c/drivers/ina3221x/0-0040/iio:device0 name=ina3221x \\
            in_power0_input=5000 rail_name_0=VDD_IN in_power1_input=1000
        geryonctl meters --json\nEND""").stdout)["meters"]
    assert {row["meter"]: (row["description"], row["power_w"]) for row in rows} == {
        "hwmon:/sys/class/hwmon/hwmon1": ("PPT", approx(30, rel=0.2)),
        "hwmon:/sys/class/hwmon/hwmon2": (None, approx(40, rel=0.2)),
        "hwmon:power_meter": (None, approx(200, rel=0.2)),
        "hwmon,channel=in_power0:ina3221x": ("VDD_IN", approx(5, rel=0.2)),
        "hwmon,channel=in_power1:ina3221x": (None, approx(1, rel=0.2)),
    }


def test_a_meters_command_runs_as_whoever_ran_sudo(guest):
    guest.load()
    [run] = report(guest, """SUDO_UID=65534 SUDO_GID=65534 geryonctl stat --json -o report \\
        --meter 'command,timeout=30s:id -u' \\
        --meter 'command,timeout=30s,user=root:id -u' true""")["runs"]
    assert [meter["energy_uj"] > 0 for meter in run["meters"]] == [True, False]

    text = guest.run(f"{AS_NOBODY} geryonctl stat --meter 'command,timeout=30s:echo 5' true").stderr
    assert "by meters alone" in text


def test_every_output_of_stat_says_what_is_modelled(guest):
    guest.load_silicon(domains="")
    guest.load(tdp_mw=100000)
    text = guest.run("""geryonctl stat --series series --max-joules 1kJ workload spin 100 2>&1
                        geryonctl stat --json -o report true""").stdout
    assert "(modelled by tdp-model" in text and "limit of 1.00 kJ; modelled by tdp-model" in text
    assert guest.run("cat series").stdout.split()[1].endswith(",tdp-model")
    assert guest.json("cat report")["modelled_by"] == "tdp-model"


class Bmc(threading.Thread):
    """Answers QEMU's ipmi-bmc-extern, so that the kernel's own driver lies between."""

    END_OF_MESSAGE, END_OF_COMMAND, ESCAPE = 0xA0, 0xA1, 0xAA
    FIXED = {(0x06, 0x01): bytes([0, 0x20, 0, 1, 0, 0x02, 0, 0, 0, 0, 0, 0])}  # Get Device ID

    def __init__(self, link):
        super().__init__(daemon=True)
        self.link = link
        self.power_reply = b""

    def answer(self, sequence, function, command, *data):
        reply = self.FIXED.get((function >> 2, command), b"\xc1")
        if (function >> 2, command, bytes(data)) == (0x2C, 0x02, b"\xdc\x01\0\0"):
            reply = self.power_reply
        message = bytes([sequence, function | 0x04, command]) + reply
        special = (self.END_OF_MESSAGE, self.END_OF_COMMAND, self.ESCAPE)
        self.link.sendall(b"".join(bytes([self.ESCAPE, byte | 0x10] if byte in special else [byte])
                                   for byte in message + bytes([-sum(message) % 256]))
                          + bytes([self.END_OF_MESSAGE]))

    def run(self):
        message = []
        stream = iter(lambda: self.link.recv(1), b"")
        for byte, in stream:
            if byte == self.END_OF_MESSAGE:
                self.answer(*message[:-1])
            if byte in (self.END_OF_MESSAGE, self.END_OF_COMMAND):
                message = []
            else:
                message.append(next(stream)[0] & ~0x10 if byte == self.ESCAPE else byte)


def power_reply(watts, state=0x40):
    return struct.pack("<BBHHHHIIB", 0, 0xDC, watts, 90, 700, 250, 1700000000, 1000, state)


@pytest.mark.long
def test_ipmi_through_the_kernels_driver(pytestconfig, monkeypatch, tmp_path):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(tmp_path / "bmc"))
        listener.listen()
        plain = qemu.command_line
        # Without reconnect=, QEMU 7.2 crashes as it starts.
        monkeypatch.setattr(qemu, "command_line", lambda *given, **named: [
            *plain(*given, **named), "-chardev", f"socket,id=bmc,path={tmp_path}/bmc,reconnect=1",
            "-device", "ipmi-bmc-extern,id=bmc,chardev=bmc", "-device", "isa-ipmi-kcs,bmc=bmc"])
        with Guest(pytestconfig.getoption("kernel"), "plain-vm") as guest:
            bmc = Bmc(listener.accept()[0])
            bmc.start()
            guest.run("modprobe -a ipmi_si ipmi_devintf")

            bmc.power_reply = power_reply(0x1A0)
            [row] = guest.json("geryonctl meters --json --time 2s")["meters"]
            assert (row["meter"], row["power_w"]) == ("ipmi", approx(416, rel=0.02))
            for bmc.power_reply, cause in [(power_reply(300, state=0), "not measuring"),
                                           (power_reply(0), "not measuring"),
                                           (power_reply(300)[:9], "is no DCMI"),
                                           (b"\xc1", "has no DCMI"), (b"\xd4", "code 0xd4")]:
                result = guest.run("geryonctl meters ipmi", check=False)
                assert result.status == 1 and cause in result.stdout
            guest.check_log()
