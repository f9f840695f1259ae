# SPDX-License-Identifier: GPL-2.0-or-later
"""Meters, with no module: each kind against a stand-in, and stat around them."""
import csv
import itertools
import json
import os
import select
import socket
import struct
import subprocess
import threading
import time
import tty
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest
from pytest import approx

from test_command_line import complete

# Longer than a busy machine will keep a thread waiting.
PATIENT = "timeout=20s"


@pytest.fixture
def ctl(geryonctl, tmp_path):
    def run(*arguments, **environment):
        return subprocess.run([geryonctl, *map(str, arguments)], cwd=tmp_path, text=True,
                              capture_output=True, timeout=60, env={**os.environ, **environment})
    return run


@pytest.fixture
def meters(ctl):
    def run(*specs, **environment):
        result = ctl("meters", "--json", *specs, **environment)
        assert result.stdout, result.stderr
        return json.loads(result.stdout)["meters"]
    return run


@pytest.fixture
def stat(ctl, tmp_path):
    def run(specs, script, *options):
        """Gives the only run, and standard error."""
        result = ctl("stat", "--json", "-o", "report", *(f"--meter={spec}" for spec in specs),
                     *options, "sh", "-c", script)
        assert result.returncode == 0, result.stderr
        [run] = json.loads((tmp_path / "report").read_text())["runs"]
        return run, result.stderr
    return run


def watts(rows):
    return [row["power_w"] for row in rows]


def about(*powers_w):
    return approx(list(powers_w), rel=0.1)


def tree(directory, **files):
    directory.mkdir(parents=True)
    for name, value in files.items():
        (directory / name).write_text(f"{value}\n")
    return directory


def wait_until(condition):
    for _ in range(400):
        if condition():
            return
        time.sleep(0.05)
    raise AssertionError("it never came about")


def test_stat_adds_up_scaled_meters_with_no_module(stat):
    run, messages = stat([f"command,{PATIENT}:echo 100; echo >>calls",
                          f"command,scale=2,{PATIENT}:echo 12500 mW"],
                         "until [ $(wc -l <calls) -gt 15 ]; do sleep 0.2; done",
                         "--meter-interval=20ms")
    assert run["meter_power_w"] == approx(125, rel=0.05)
    assert run["meter_uj"] == sum(meter["energy_uj"] for meter in run["meters"])
    assert run["meters"][0]["energy_uj"] == approx(4 * run["meters"][1]["energy_uj"], rel=0.001)
    assert run["meters"][0]["enough_readings"] and f"command,{PATIENT}:echo" not in messages
    assert run["meter_ns"] >= run["elapsed_ns"]
    assert [run[key] for key in ("energy_uj", "cpu_ns", "machine_uj")] == [None] * 3


@pytest.mark.parametrize("command", ["echo 5 # hunter2", "PASSWORD=hunter2 echo 5"])
def test_a_commands_arguments_stay_out_of_reports(ctl, command):
    meter = ["--meter", f"command,{PATIENT}:{command}"]
    for arguments in (["stat", *meter], ["stat", "--json", *meter], ["record", "--json", *meter]):
        result = ctl(*arguments, "--", "true")
        printed = result.stdout + result.stderr
        assert result.returncode == 0 and f"{PATIENT}:{command[:4]}" in printed
        assert "hunter2" not in printed


def test_stat_warns_of_a_short_run_and_passes_the_status_on(ctl):
    result = ctl("stat", "--meter", "command:echo 5 #\033[2J", "sh", "-c", "exit 7")
    assert result.returncode == 7
    assert "under 10" in result.stderr and "by meters alone" in result.stderr
    assert "\033" not in result.stderr


def test_the_gate_does_not_pass_on_meters_alone(ctl):
    result = ctl("stat", "--meter", "command:echo 5", "--max-joules", "1kJ", "echo", "ran")
    assert (result.returncode, result.stdout) == (125, "")


@pytest.mark.parametrize("trouble, cause", [
    ("sleep 1000", "no reading for"),
    ("echo unplugged >&2; exit 1", "status 1: unplugged"),
    ("echo busy", "'busy', which is no number"),
])
def test_trouble_leaves_a_marked_gap_in_one_meter(stat, tmp_path, trouble, cause):
    flaky = f"""command,timeout=1s:if [ -e broken ]; then echo >>tries; {trouble}
                else echo >>mended; echo 10; fi"""
    run, messages = stat(
        [flaky, f"command,{PATIENT}:echo 20"],
        """await() { : >$1; until [ $(wc -l <$1) -ge $2 ]; do sleep 0.1; done; }
           touch broken; await tries 2; rm broken; await mended 2; sleep 0.3""",
        "--meter-interval=100ms", "--series=series.csv")
    broken, sound = run["meters"]
    assert run["meter_uj"] is None and broken["energy_uj"] is None
    assert 0 < broken["gap_ns"] < run["meter_ns"] and cause in broken["problem"]
    assert "had a gap" in messages and cause in messages
    assert sound["energy_uj"] == approx(20 * run["meter_ns"] / 1000, rel=0.05)
    with open(tmp_path / "series.csv") as series:
        powers = [row["meter_power_w"] for row in csv.DictReader(series)]
    assert "" in powers and any(powers[powers.index(""):])


def test_a_read_that_never_returns_stalls_nothing(stat, tmp_path):
    chip = tree(tmp_path / "chip", name="ina260", power1_input=5000000)
    run, _ = stat([f"hwmon:{chip}", f"command,{PATIENT}:echo 20"],
                  "mkfifo pipe; mv pipe chip/power1_input; sleep 1.3")
    assert [meter["gap_ns"] > 0 for meter in run["meters"]] == [True, False]


def test_a_device_that_vanishes_may_come_back(stat, tmp_path):
    chip = tree(tmp_path / "chip", name="ina260", power1_input=5000000)
    run, _ = stat([f"hwmon,interval=10ms:{chip}"], "mv chip away; sleep .5; mv away chip; sleep .5")
    [meter] = run["meters"]
    assert "No such file" in meter["problem"]
    assert meter["covered_uj"] == approx(5 * (run["meter_ns"] - meter["gap_ns"]) / 1000, rel=0.1)
    assert meter["readings"] > 1


def is_running(marker):
    return subprocess.run(["pgrep", "-f", f"^sleep {marker}"], capture_output=True).returncode == 0


@pytest.mark.parametrize("killed", [False, True])
def test_no_process_is_left_behind(geryonctl, killed):
    marker = f"100.{uuid.uuid4().int}"
    spec = f"stream,{PATIENT}:trap '' TERM; sleep {marker} & echo 1; wait"
    with subprocess.Popen([geryonctl, "stat", "--meter", spec, "cat"], stdin=subprocess.PIPE,
                          stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: is_running(marker))
        if killed:
            process.kill()
    wait_until(lambda: not is_running(marker))


def test_commands_print_watts_or_joules(meters):
    rows = meters("--time=1s",
                  f"stream,{PATIENT}:echo power.draw; sleep .1; while sleep .1; do echo 7; done",
                  f"command,unit=kJ,interval=100ms,{PATIENT}:date +%s.%N",
                  'command:[ "$LC_ALL" = C ] && printf "\\n3,5\\r\\n\\n"', LC_ALL="de_DE.UTF-8")
    assert watts(rows) == [approx(7, rel=0.1), approx(1000, rel=0.5), approx(3.5, rel=0.1)]


@pytest.mark.parametrize("spec, cause", [
    ("", "no kind of meter"),
    ("snmpget -v2c pdu", "the kinds are hwmon"),
    ("command", "name the meter's command"),
    ("command,scale=0,5:echo 1", "scale="),
    ("command,scale=nan:echo 1", "scale="),
    ("command,interval=1ms:echo 1", "from 10ms"),
    ("command,interval=5,timeout=1:echo 1", "longer than its interval"),
    ("command,unit=V:echo 1", "not 'V'"),
    ("command,channel=1:echo 1", "no option 'channel'"),
    ("command:true", "status 0 and no reading"),
    ("command:no-such-program", "not found"),
    ("command:echo 1; echo 2", "several lines"),
    ("command:echo 1,250", "decimals or thousands"),
    ("command:echo -3", "below zero"),
    ("command:yes 1", "more than 4096 bytes"),
    ("stream:echo busy", "'busy'"),
    ("hwmon:/", "no such device"),
    ("powercap:.", "energy_uj"),
    ("nvml:first", "not 'first'"),
    ("mcp39f511n,channel=3:port", "from 1 to 2"),
    ("mcp39f511n:port", "No such file"),
    ("ipmi:bmc", "ipmi_devintf"),
])
def test_a_wrong_meter_is_refused_before_the_command_runs(ctl, spec, cause):
    result = ctl("stat", "--meter", spec, "echo", "ran")
    assert (result.returncode, result.stdout) == (125, "")
    assert cause in result.stderr


def test_each_hwmon_driver(meters, tmp_path):
    ina3221 = tree(tmp_path / "a", name="ina3221", in1_input=19000, curr1_input=500,
                   in2_input=5000, curr2_input=400, in2_label="VDD_CPU", in3_input=5000,
                   curr3_input=-8, in4_input=2500, curr4_input=892)
    jetson = tree(tmp_path / "iio:device0", in_power0_input=3200, rail_name_0="VDD_IN",
                  in_power1_input=700, rail_name_1="VDD_GPU")
    ina260 = tree(tmp_path / "b", name="ina260", power1_input=4250000, in1_input=5, curr1_input=8)
    ltc2991 = tree(tmp_path / "c", name="ltc2991", in0_input=3300, in1_input=1000, in2_input=900,
                   in3_input=12000, curr2_input=1500)
    tree(tmp_path / "d/device", name="power_meter", power1_average=182000000,
         power1_average_interval=1000, power1_oem_info="Module Power Socket 0")
    amdgpu = tree(tmp_path / "e", name="amdgpu", power1_average=41000000, power1_cap=200000000)
    rows = meters(f"hwmon,channel=1:{ina3221}", f"hwmon,channel=vdd_cpu:{ina3221}",
                  f"hwmon,channel=curr3:{ina3221}", f"hwmon,channel=VDD_IN:{jetson}",
                  f"HWMON:{ina260}", f"hwmon:{ltc2991}",
                  f"hwmon,channel=Module Power Socket 0:{tmp_path}/d", f"hwmon:{amdgpu}")
    assert watts(rows) == about(9.5, 2, 0, 3.2, 4.25, 18, 182, 41)


def test_channels_are_never_added_up_unasked(ctl, tmp_path):
    chip = tree(tmp_path / "chip", name="ina3221", in1_label="VDD_IN",
                **{f"{kind}{n}_input": 1 for kind in ("in", "curr") for n in range(1, 5)})
    result = ctl("meters", f"hwmon:{chip}")
    assert result.returncode == 1
    assert f"hwmon,channel=curr1:{chip}  VDD_IN" in result.stderr
    assert "curr3" in result.stderr and "curr4" not in result.stderr


def test_a_slow_sensor_is_read_no_faster_than_it_measures(meters, tmp_path):
    chip = tree(tmp_path / "chip", name="power_meter", power1_average=1,
                power1_average_interval=300000)
    slow, hurried = meters("--time=500ms", f"hwmon:{chip}", f"hwmon,interval=10ms:{chip}")
    assert slow["readings"] == 0 < hurried["readings"]


def test_nvml(meters, tmp_path):
    subprocess.run(["cc", "-shared", "-fPIC", "-o", tmp_path / "libnvidia-ml.so.1",
                    Path(__file__).with_name("fake_nvml.c")], check=True)
    found = [row for row in meters("--time=500ms", LD_LIBRARY_PATH=str(tmp_path))
             if row["meter"].startswith("nvml")]
    assert [(row["meter"], row["description"]) for row in found] == [
        ("nvml:0", "New"), ("nvml:1", "Old"), ("nvml:2", "Lost")]
    assert watts(found[:2]) == about(250, 75)
    assert found[2]["power_w"] is None and "GPU is lost" in found[2]["problem"]

    by_uuid, *wrong = meters("nvml:GPU-01d", "nvml", "nvml:3", LD_LIBRARY_PATH=str(tmp_path))
    assert watts([by_uuid]) == about(75)
    assert all("has 3 GPUs" in row["problem"] for row in wrong)


def frame(first_w, second_w):
    body = struct.pack("<BBII", 0x06, 11, round(first_w * 100), round(second_w * 100))
    return body + bytes([sum(body) % 256])


@contextmanager
def mcp39f511n(replies):
    """A pseudo-terminal that answers each well-formed request with the next reply."""
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    done = threading.Event()

    def answer():
        while not done.is_set():
            if select.select([ours], [], [], 0.05)[0]:
                if os.read(ours, 8) == bytes.fromhex("A5 08 41 00 16 4E 08 5A"):
                    reply = next(replies)
                    os.write(ours, reply[:5])
                    time.sleep(0.002)
                    os.write(ours, reply[5:])

    thread = threading.Thread(target=answer)
    thread.start()
    try:
        yield os.ttyname(theirs)
    finally:
        done.set()
        thread.join()
        os.close(ours)
        os.close(theirs)


def test_mcp39f511n_gets_past_broken_frames(meters):
    # Its bytes include CR, LF and XOFF, which a terminal that is not raw would change.
    good = frame(0x0D0A / 100, 0x1311 / 100)
    wrong = frame(9000, 9000)
    broken = [wrong[:-1] + b"\0", wrong[:7], b"\x15", b"", b"\x06\x0c" + wrong[2:]]
    replies = [reply for bad in broken for reply in (bad, b"\x06\x0b\xff" + good, good)]
    with mcp39f511n(itertools.cycle(replies)) as port:
        rows = meters("--time=1500ms", *(f"mcp39f511n,{PATIENT}{channel}:{port}"
                                         for channel in (",channel=1", ",channel=2", "")))
    assert watts(rows) == approx([33.38, 48.81, 82.19], rel=0.02)


@pytest.mark.parametrize("reply, cause", [(b"", "does not answer"), (b"\x51", "broken frames")])
def test_mcp39f511n_that_stays_broken(meters, reply, cause):
    with mcp39f511n(itertools.repeat(reply)) as port:
        [row] = meters("--time=10ms", f"mcp39f511n,{PATIENT}:{port}")
    assert row["power_w"] is None and cause in row["problem"]


def test_a_pdu_by_snmpget(meters, tmp_path):
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    oid = ".1.3.6.1.4.1.8072.9999.9999"
    (tmp_path / "snmpd.conf").write_text(
        f"rocommunity public 127.0.0.1\noverride {oid}.1.0 uinteger 2345\n")
    environment = {"SNMP_PERSISTENT_DIR": str(tmp_path / "state"), "MIBS": ""}
    get = f"snmpget -v2c -c public {address} {oid}"
    with subprocess.Popen(["/usr/sbin/snmpd", "-f", "-C", "-c", tmp_path / "snmpd.conf", "-Lf",
                           tmp_path / "log", "-I", "override,vacm_conf", f"udp:{address}"],
                          env=environment) as agent:
        try:
            wait_until(lambda: subprocess.run(f"{get}.1.0", shell=True, capture_output=True,
                                              env={**os.environ, **environment}).returncode == 0)
            rows = meters(f"command,scale=0.1,{PATIENT}:{get}.1.0",
                          f"command,{PATIENT}:{get}.1.0 -Oqv", f"command,{PATIENT}:{get}.2.0",
                          **environment)
        finally:
            agent.terminate()
    assert watts(rows[:2]) == about(234.5, 2345)
    assert rows[2]["power_w"] is None and "No Such" in rows[2]["problem"]


@pytest.mark.parametrize("arguments, status, cause", [
    ([], 2, "either"),
    (["host", "--meter=command:echo 1"], 2, "either"),
    (["--meter=command,interval=1h:echo 1"], 2, "at most 600 s"),
    (["."], 1, "has no intel-rapl:0"),
    (["host"], 3, "not loaded"),
])
def test_feed_names_what_is_wrong(ctl, tmp_path, arguments, status, cause):
    tree(tmp_path / "host/intel-rapl:0", energy_uj=1)
    result = ctl("feed", *arguments)
    assert result.returncode == status and cause in result.stderr


@pytest.mark.parametrize("words, offers", [
    (["stat", "--meter", "h"], ["hwmon:"]),
    (["meters", "n"], ["nvml:"]),
    (["feed", "k"], ["kmod"]),
    (["feed", "dkms"], []),
    (["record", "-o", "k"], ["kmod"]),
    (["record", "--", "sha256su"], ["sha256sum"]),
    (["record", "--", "cat", "dkms.c"], ["dkms.conf"]),
    (["model", ""], ["check", "load", "restore", "save", "unload"]),
    (["model", "load", "dkms.c"], ["dkms.conf"]),
])
def test_completion(geryonctl, checkout, words, offers):
    assert complete(geryonctl, checkout, words) == offers


def test_completion_knows_every_kind_of_meter(ctl, geryonctl, checkout):
    kinds = ctl("meters", "?").stderr.splitlines()[0].split("the kinds are ")[1].split(", ")
    offers = complete(geryonctl, checkout, ["meters", ""])
    assert [offer.rstrip(":") for offer in offers] == sorted(kinds)
