# SPDX-License-Identifier: GPL-2.0-or-later
"""geryonctl record: what its rows add up to, and what is left when it is cut short."""
import csv
import io
import json
import re
from collections import Counter

import pytest
from pytest import approx

from support import AS_NOBODY, STATIC_MW, load, on_steady_clock, work
from test_geryonctl import HOSTILE_NAMES

TABLES = ("host", "packages", "processes")
PARTS = ("static_uj", "tasks_uj", "interrupts_uj", "unattributed_uj")
PLACE = ("cgroup", "unit", "container", "container_name", "pod_uid", "pod_name", "namespace")
OWN_FAILURE = 125
RECORD = "rm -rf out; geryonctl record -o out"
# Returns once the recording has its first row.
STARTED = "& until [ -e out/host.csv ] && [ $(wc -l <out/host.csv) -gt 1 ]; do sleep .05; done"


def cell(key, text):
    if key in PLACE:
        return text or None
    return text if key == "name" else json.loads(text or "null")


def read(guest, directory="out"):
    """The three tables, each of which must have nothing but whole rows."""
    texts = guest.run("; ".join(f"cat {directory}/{table}.csv; echo -n '#~#'"
                                for table in TABLES)).stdout_bytes.decode().split("#~#")
    tables = []
    for text in texts[:-1]:
        assert text.endswith("\n")
        keys, *rows = csv.reader(io.StringIO(text, newline=""), strict=True)
        tables.append([{key: cell(key, field) for key, field in zip(keys, row, strict=True)}
                       for row in rows])
    assert {row["time_s"] for row in tables[2]} <= {row["time_s"] for row in tables[0]}
    return tables


def total(rows, key, **where):
    return sum(row[key] for row in rows if where.items() <= row.items())


def test_rows_add_up_and_every_process_is_counted_once(guest):
    client = load(guest, static_mw=STATIC_MW, events="branch-misses")
    old = work(guest, "-n old spin 50")
    guest.run(f"{RECORD} -I 50ms -- sh -c 'workload jobs 20 2; workload -n long spin 300'")
    host, packages, processes = read(guest)

    for earlier, row in zip(host, host[1:]):
        assert row["time_s"] - row["interval_s"] == approx(earlier["time_s"], abs=2e-6)
    for row in host:
        assert row["package_uj"] + row["dram_uj"] == sum(row[part] for part in PARTS)
        assert (row["gpu_uj"], row["meter_uj"], row["external_uj"]) == (None, None, None)
    for key in ("package_uj", "dram_uj", "cpu_ns", "cycles", "branch_misses"):
        assert total(host, key) == total(packages, key) > 0
    assert max(host, key=lambda row: row["cpu_ns"])["frequency_mhz"] == approx(2400, rel=0.05)

    ended = {row["id"]: row for row in client.exits() if row["name"] in ("compute-job", "long")}
    assert len(ended) == 21 and old not in {row["pid"] for row in processes}
    for number, record in ended.items():
        *earlier, last = rows = [row for row in processes if row["id"] == number]
        assert total(rows, "cpu_ns") == record["cpu_ns"]
        assert total(rows, "energy_uj") == sum(domain["energy_uj"]
                                               for domain in record["energy"].values())
        assert all(row["end_s"] is None and row["start_s"] == last["start_s"] for row in earlier)
        assert last["end_s"] - last["start_s"] == approx(
            (record["end_ns"] - record["start_ns"]) / 1e9, abs=2e-6)
    assert Counter(row["name"] for row in processes if row["end_s"])["sh"] == 1

    about = guest.json("cat out/recording.json")
    assert (about["format"], about["version"], about["source"], about["interval_s"]) == (
        "geryon-recording", 1, "rapl-msr", 0.05)
    assert about["counters"] == ["cycles", "instructions", "cache_misses", "branch_misses"]
    assert about["kernel"] == guest.kernel.release and about["cpu"] and about["cpus"] == 4


@on_steady_clock
def test_power_is_right_in_every_row_and_the_meter_agrees(guest):
    guest.load_silicon(wall=1, noise_permille=0)
    guest.load(static_mw=STATIC_MW)
    guest.start("workload -n compute spin 0")
    guest.run(f"{RECORD} -I 100ms -D 1 --meter hwmon:silicon_wall "
              "--meter 'command:echo 10'")
    host, _, _ = read(guest)
    assert len(host) > 5
    mean_w = total(host, "package_uj") / total(host, "interval_s") / 1e6
    for row in host:
        assert row["package_uj"] / row["interval_s"] / 1e6 == approx(mean_w, rel=0.1)
        assert row["meter1_uj"] == approx(
            (row["package_uj"] + row["dram_uj"]) / 0.85 + 45e6 * row["interval_s"], rel=0.05)
        assert row["meter_uj"] == row["meter1_uj"] + row["meter2_uj"]
    assert total(host, "meter2_uj") == approx(10e6 * total(host, "interval_s"), rel=0.02)


def test_processes_have_their_units_containers_and_parents(guest):
    guest.load(static_mw=STATIC_MW)
    container, pod = "ab" * 32, "068e8fa0-9213-11e7-a01f-507b9d4141fa"
    unit, inside = "/system.slice/recorded.service", f"/kubepods/pod{pod}/{container}"
    guest.run(f"""cat >script <<'END'
        echo $$ >shell
        echo $$ >/sys/fs/cgroup{unit}/cgroup.procs
        workload -n long spin 600
        echo $$ >/sys/fs/cgroup{inside}/cgroup.procs
        workload -n short spin 1\nEND
        mkdir -p /sys/fs/cgroup{unit} /sys/fs/cgroup{inside}
        unshare -m sh -ec 'mount -t tmpfs logs /var; mkdir -p /var/log/containers
            touch /var/log/containers/shop-0_prod_web-{container}.log
            {RECORD} -I 200ms -- sh script'
        find /sys/fs/cgroup/kubepods /sys/fs/cgroup{unit} -depth -type d -delete""")
    processes = read(guest)[2]
    long, short = ([row for row in processes if row["name"] == name] for name in ("long", "short"))
    assert len(long) > 1 and {(row["parent"], *map(row.get, PLACE)) for row in long} == {
        (guest.json("cat shell"), unit, "recorded.service", None, None, None, None, None)}
    assert [short[-1][key] for key in PLACE] == [
        inside, None, container, "web", pod, "shop-0", "prod"]


def test_a_long_name_is_found_and_the_recording_is_private(guest):
    guest.load(static_mw=STATIC_MW)
    guest.run(f"""ln -sf "$(command -v workload)" prometheus-node-exporter
                  export SUDO_UID=1234 SUDO_GID=99
                  {RECORD} -I 100ms -u root -f '^prometheus-node-exporter$' \
                      -- ./prometheus-node-exporter spin 500""")
    assert [row["name"] for row in read(guest)[2] if row["end_s"]] == ["prometheus-node"]
    assert guest.run("stat -c '%a %u' out out/* | sort -u").stdout == "600 1234\n700 1234\n"

    match = "out --rapl --json --match prometheus-node-exporter"
    assert guest.json(f"geryon-analyze score {match}")["rows"][0]["samples"] > 0
    jobs = guest.json(f"geryon-analyze frontier --static 1 {match}")["rows"]
    assert [job["name"] for job in jobs] == ["prometheus-node"]


def test_hostile_names_stay_text_in_both_formats_and_the_filter_selects(guest):
    guest.load()
    quoted = ["$'" + "".join(f"\\x{byte:02x}" for byte in name) + "'" for name, *_ in HOSTILE_NAMES]
    guest.run("cat >names <<'END'\n" + "".join(f"workload -n {name} spin 1\n" for name in quoted)
              + "echo chatter\nEND")
    result = guest.run(f"{RECORD} --json --filter '^(?!bash|workload|k|geryon)' -- bash names")
    lines = [json.loads(line) for line in result.stdout_bytes.decode("ascii").splitlines()]
    host, _, processes = read(guest)

    assert [row["name"] for row in processes if row["end_s"]] == [
        in_csv for _, _, in_csv in HOSTILE_NAMES]
    assert [line["name"] for line in lines if line.get("end_s")] == [
        name.decode(errors="replace") for name, *_ in HOSTILE_NAMES]
    assert (lines[0]["type"], lines[-1]) == ("recording", {"type": "host", **host[-1]})
    assert "chatter" in result.stderr and not re.search("[\0-\x09\x0b-\x1f]", result.stdout)


def test_a_full_disk_leaves_whole_intervals_and_spares_the_command(guest):
    guest.load()
    result = guest.run("""mkdir -p small; mount -t tmpfs -o size=20k none small; status=0
        geryonctl record -o small -I 20ms -- sh -c 'until grep -q space messages; do sleep .1; done
                                                    echo finished' 2>messages || status=$?
        rm -rf out; cp -r small out; umount small; cat messages; exit $status""", check=False)
    assert result.status == OWN_FAILURE
    assert result.stdout.startswith("finished") and "No space left" in result.stdout
    host, packages, _ = read(guest)
    assert total(host, "package_uj") == total(packages, "package_uj") > 0


def test_a_kill_between_two_writes_is_undone(guest):
    """With a pipe that nobody reads, it stops after writing the files, in the same commit."""
    guest.load()
    guest.run("""rm -rf out pipe; mkfifo pipe; exec 3<>pipe
        setsid geryonctl record -o out -I 20ms --json >pipe & recorder=$!
        until grep -q pipe_write /proc/$recorder/stack; do workload forks 50; done
        cp -r out blocked
        kill -KILL -- -$recorder
        while pidof -q geryonctl geryon-keeper; do sleep .05; done
        echo end >>out/host.csv; dd if=pipe of=streamed bs=1M count=1 status=none
        sed -i '$d' out/host.csv""")
    host, _, _ = read(guest)
    assert host == read(guest, "blocked")[0][:-1]
    streamed = [json.loads(line) for line in guest.run("cat streamed; rm -r blocked")
                .stdout.splitlines()]
    assert sum(line["type"] == "host" for line in streamed) == len(host)


@pytest.mark.long
def test_kills_at_any_moment_leave_whole_rows(guest):
    guest.load()
    guest.start("workload forks 100000000")
    for attempt in range(20):
        guest.run(f"""{RECORD} -I 20ms {STARTED}; sleep 0.{attempt * 37 % 100:02}; kill -KILL $!
                      while pidof -q geryonctl geryon-keeper; do sleep .05; done""")
        assert read(guest)[0]


@pytest.mark.long
def test_missed_exits_are_reported_and_the_rest_are_recorded(guest):
    guest.load(max_exits=4)
    result = guest.run(f"{RECORD} -- workload -n brief forks 60")
    host, _, processes = read(guest)
    missed = total(host, "missed_exits")
    assert f"missed {missed} exit records" in result.stderr and missed > 0
    assert missed + sum(row["end_s"] is not None for row in processes) >= 61


@pytest.mark.long
def test_statuses_and_refusals(guest):
    def status(command, cause=""):
        result = guest.run(command, check=False)
        assert cause in result.stderr and "ran" not in result.stdout
        return result.status

    assert status(RECORD, "not loaded") == 3
    assert status(f"{RECORD} -- echo ran", "not loaded") == OWN_FAILURE
    guest.load()
    assert status(f"{AS_NOBODY} geryonctl record --json", "permission denied") == 4
    assert status(f"{RECORD} -I 10ms", "one window, which is 20 ms") == 2
    assert status(f"{RECORD} -- sh -c 'exit 7'") == 7
    assert status(f"{RECORD} -- sh -c 'kill -SEGV $$'") == 139
    before = read(guest)
    assert status("geryonctl record -o out -- echo ran", "already holds") == OWN_FAILURE
    assert read(guest) == before
    assert status("touch out/phases.csv; geryonctl record -o out --force -- absent") == 127
    assert read(guest) != before and "phases.csv" not in guest.run("ls out").stdout
    assert status(f"""{RECORD} -I 50ms {STARTED}
                      ! geryonctl record -o out --force; kill $!; wait $!""", "another rec") == 0
    assert status(f"{RECORD} -I 50ms {STARTED}; until rmmod geryon; do :; done; wait $!",
                  "not loaded") == 3
    assert read(guest)[0]


@pytest.mark.long
def test_a_package_that_goes_offline_and_a_sensor_that_sticks_leave_no_false_figure(guest):
    guest.load(static_mw=STATIC_MW)
    cpus = "/sys/devices/system/cpu/cpu[23]/online"
    guest.run(f"""{RECORD} -I 200ms {STARTED}
                  echo 0 | tee {cpus}; sleep 1; echo 1 | tee {cpus}; sleep 1; kill $!; wait $!""")
    host, packages, _ = read(guest)
    assert [host[0]["cpus"], min(row["cpus"] for row in host), host[-1]["cpus"]] == [4, 2, 4]
    assert total(host, "package_uj") == total(packages, "package_uj")

    guest.set_silicon(stuck="dram")
    guest.run(f"""until geryonctl status 2>&1 | grep -c 'dram counter is stuck' | grep -q 2; do
                      sleep 1; done; {RECORD} -I 100ms -D .3""")
    assert all(row["dram_uj"] is None and row["package_uj"] for row in read(guest)[0])
