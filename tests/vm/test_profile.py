# SPDX-License-Identifier: GPL-2.0-or-later
"""geryonctl profile: the stacks add up to the bill, and each function gets what it drew."""
import json
import re
import subprocess
from collections import Counter

import pytest

from harness import CHECKOUT
from support import AS_NOBODY, CGROUPS, DRAM_STATIC_MW, STATIC_MW, in_cgroup, load, row_of

STACKS = CHECKOUT / "tests/vm/programs/stacks.c"
long = pytest.mark.long


def loaded(guest, **parameters):
    client = load(guest, static_mw=STATIC_MW, **parameters)
    guest.run(f"geryonctl static --domain dram {DRAM_STATIC_MW}mW")
    return client


def folded(text):
    stacks = Counter()
    for line in text.splitlines():
        stack, energy_uj = line.rsplit(" ", 1)
        stacks[stack] += int(energy_uj)
    return stacks


def profile(guest, arguments):
    guest.run(f"geryonctl profile -o stacks.folded {arguments}", timeout_s=120)
    return folded(guest.run("cat stacks.folded").stdout)


def energy_of(stacks, pattern):
    return sum(energy_uj for stack, energy_uj in stacks.items() if re.search(pattern, stack))


def billed_uj(row):
    return sum(row["energy"][domain]["energy_uj"] for domain in ("package", "dram"))


def drawn_uj(guest, name):
    return sum(row["package_uj"] + row["dram_uj"] for row in guest.truth("names")
               if row["name"] == name)


def error_in_points(guest, stacks):
    """How far the costly function's share of the two is from its true share."""
    costly, cheap = drawn_uj(guest, "vector-phase"), drawn_uj(guest, "light-phase")
    assert 1.8 < costly / cheap < 2.8
    both = energy_of(stacks, ";(costly|cheap)(;|$)")
    assert both > 0.9 * energy_of(stacks, "^phases;")
    error = 100 * (energy_of(stacks, ";costly(;|$)") / both - costly / (costly + cheap))
    print(f"true share {100 * costly / (costly + cheap):.1f}%, error {error:+.1f} points")
    return abs(error)


@pytest.mark.parametrize("pmu, neighbour", [
    pytest.param(1, None, marks=long),
    pytest.param(0, None, marks=long),
    (1, "-n compute spin 100000"),
    pytest.param(1, "-n vector spin 100000", marks=long),
    pytest.param(0, "-n memory bursty 0 70 40", marks=long),
])
def test_each_function_gets_what_it_drew(guest, pmu, neighbour):
    guest.load_silicon(pmu=pmu)
    client = loaded(guest)
    if neighbour:
        guest.start(f"workload -c 1 {neighbour}")
    stacks = profile(guest, "--no-kernel -- taskset -c 0 phases 6 300")
    assert error_in_points(guest, stacks) < 5
    assert energy_of(stacks, "^phases;") == billed_uj(row_of(client.totals("name"), name="phases"))
    assert not energy_of(stacks, r"^(?!phases;|taskset;|geryonctl;)")
    assert energy_of(stacks, "^phases;.*;take_turns;descend;costly$")


@long
@pytest.mark.parametrize("option, low, high", [("", 0.8, 1.2), ("--as-billed", 0, 0.8)])
def test_with_no_counters_sharpening_finds_the_gap_in_watts(guest, option, low, high):
    """Beside a neighbour that never sleeps, the program's bill is a guess, and so are shares."""
    guest.load_silicon(pmu=0)
    loaded(guest)
    guest.start("workload -c 1 -n vector spin 100000")
    saved = guest.json(f"geryonctl profile --no-kernel -J {option} -- taskset -c 0 phases 6 300")
    costly, cheap = (row_of(saved["functions"], name=name)["power_w"]
                     for name in ("costly", "cheap"))
    true_gap_w = (drawn_uj(guest, "vector-phase") - drawn_uj(guest, "light-phase")) / (6 * 300e3)
    print(f"gap {costly - cheap:.1f} W, and in truth {true_gap_w:.1f} W")
    assert low < (costly - cheap) / true_gap_w < high


@long
def test_the_stacks_add_up_to_what_stat_bills(guest):
    client = loaded(guest)
    guest.run("""
        echo 'for i in 1 2 3 4 5 6 7 8; do workload spin 2; done; stacks 300 deep &
              phases 5 300; wait' >job.sh
        geryonctl stat -J -o outer.json -- geryonctl profile -o p.json -o p.folded -- \\
            geryonctl stat -J -o inner.json -- sh job.sh""", timeout_s=120)
    stacks = folded(guest.run("cat p.folded").stdout)
    inner, outer = (guest.json(f"cat {name}.json")["runs"][0]["energy_uj"]
                    for name in ("inner", "outer"))
    assert inner < sum(stacks.values()) == guest.json("cat p.json")["energy_uj"] < outer
    for name in ("workload", "stacks", "phases"):
        assert energy_of(stacks, f"^{name};") == billed_uj(row_of(client.totals("name"), name=name))
    # The inner stat also bills its child's execve(), which starts under the name geryonctl.
    assert energy_of(stacks, "^(?!geryonctl;)") == pytest.approx(inner, rel=0.01)
    assert energy_of(stacks, r"^workload;\[no sample\]$")
    assert not energy_of(stacks, r"\[not followed\]")
    assert energy_of(stacks, r"^sh;.*;do_syscall_64_\[k\];|^geryonctl;.*;do_syscall_64_\[k\];")


def test_stacks_are_whole_without_frame_pointers(guest):
    loaded(guest)
    stacks = profile(guest, "--no-kernel -- stacks 150 mangled signal deep large framed jit python")
    start = "^stacks;_start;.*;main;"
    wanted = [start + "shop::Cart::total;shop::checkout;leaf",
              start + "interrupted;.*;handler;leaf",
              start + "(deep;){101}leaf",
              r"^stacks;\[unknown\];large;large;leaf",
              "^stacks;.*main;framed_top(;framed){5}",
              start + r"run_made_code;JS:\*render:\\x1b\[2J app.js;leaf",
              start + "run_made_code;py::handle:/srv/app.py;leaf"]
    assert all(energy_of(stacks, pattern) for pattern in wanted), stacks
    assert all(re.search("|".join(wanted), stack) for stack in stacks if ";leaf" in stack), stacks


@long
@pytest.mark.parametrize("flags, place", [
    ("-Wl,--build-id=0xabcdef01", "/usr/lib/debug/.build-id/ab/cdef01.debug"),
    ("-Wl,--build-id=none -fno-asynchronous-unwind-tables", "/app/.debug/app.debug"),
])
def test_a_container_that_has_gone_is_named_from_its_own_files(guest, flags, place):
    subprocess.run(f"""
        gcc -O2 -g -static {flags} -o app {STACKS}
        objcopy --only-keep-debug app app.debug
        objcopy --strip-all --add-gnu-debuglink=app.debug app
        """, shell=True, check=True, cwd=guest.share)
    loaded(guest)
    guest.run(f"""
        mkdir -p box
        cat >box.sh <<'END'
        mount -t tmpfs none box
        mkdir box/tmp
        install -D {guest.share}/app box/app/app
        install -D {guest.share}/app.debug box{place}
        exec chroot box /app/app 1000 mangled jit\nEND""")
    stacks = profile(guest, "--no-kernel -- unshare --mount --pid --fork sh -e box.sh")
    assert guest.run("ls box").stdout == ""
    assert energy_of(stacks, "^app;_start;.*;main;shop::Cart::total;shop::checkout;leaf"), stacks
    assert energy_of(stacks, r"^app;.*;main;run_made_code;JS:\*render"), stacks


@long
def test_what_is_running_already(guest, test_cgroups):
    client = loaded(guest)
    guest.run(f"mkdir -p {CGROUPS}/test.slice/shop.service/worker; cp $(which phases) deleted")
    pid = guest.start(in_cgroup("/test.slice/shop.service/worker", "./deleted 1000 100"))
    guest.start("stacks 100000 mangled")
    guest.run("sleep 1; rm deleted")
    for target in (f"-p {pid}", "--unit shop", "--unit /test.slice"):
        stacks = profile(guest, f"--no-kernel -D 1.5 {target}")
        assert energy_of(stacks, "^deleted;.*;(costly|cheap)") > 0.9 * sum(stacks.values()), target
        assert not energy_of(stacks, "^(?!deleted;)"), target

    def machine_uj():
        return sum(book["tasks_uj"] + book["interrupts_uj"] for book in client.books())

    before_uj = machine_uj()
    stacks = profile(guest, "-a -- sleep 3")
    assert 0.3 < sum(stacks.values()) / (machine_uj() - before_uj) < 1
    for pattern in ("^deleted;.*;costly", "^stacks;.*;shop::checkout", r"^\[interrupts\]$"):
        assert energy_of(stacks, pattern), pattern
    assert not energy_of(stacks, r"\[not followed\]")

    ended = guest.run(f"(sleep 5; kill {pid}) & geryonctl profile --no-kernel -p {pid}")
    assert re.search(r"W +\d+ +[\d.]+ J +costly", ended.stdout)
    stopped = guest.run("timeout --preserve-status -s INT 5 geryonctl profile --no-kernel -a")
    assert "leaf" in stopped.stdout


@long
def test_a_process_of_many_threads_is_picked_out_of_whole_cpus(guest):
    loaded(guest)
    pid = int(guest.run("workload -H sleepers 2100", timeout_s=120).stdout)
    guest.start("stacks 100000 mangled")
    stacks = profile(guest, f"--no-kernel -p {pid} -- sh -c 'kill -CONT {pid}; sleep 2'")
    assert energy_of(stacks, "^workload;") and not energy_of(stacks, "^stacks;"), stacks


@long
def test_lost_samples_are_reported_and_their_energy_is_kept(guest):
    client = loaded(guest)
    result = guest.run("""
        geryonctl profile --no-kernel -o p.json -o p.folded -- taskset -c 0 sh -c '
            kill -STOP $PPID; stacks 4000 large; kill -CONT $PPID; stacks 500 deep'""")
    stacks = folded(guest.run("cat p.folded").stdout)
    assert "lost samples" in result.stderr and guest.json("cat p.json")["lost_samples"] > 100
    assert energy_of(stacks, r"^stacks;\[no sample\]") > 0.3 * sum(stacks.values())
    assert energy_of(stacks, "^stacks;") == billed_uj(row_of(client.totals("name"), name="stacks"))


@long
def test_the_command_keeps_its_output_and_its_status(guest):
    assert guest.run("geryonctl profile -- touch ran", check=False).status == 125
    loaded(guest)
    failed = guest.run("geryonctl profile -o /missing/x -- touch ran", check=False)
    assert failed.status == 125 and "cannot write /missing/x" in failed.stderr
    failed = guest.run("geryonctl profile --no-kernel -e cycles -- touch ran", check=False)
    assert failed.status == 125 and "cannot sample by cycles" in failed.stderr
    guest.run("[ ! -e ran ]")

    result = guest.run("SUDO_UID=65534 SUDO_GID=65534 geryonctl profile --no-kernel -o own.svg "
                       "-- sh -c 'id -u; exit 3'", check=False)
    assert (result.status, result.stdout) == (3, "65534\n") and "samples by" in result.stderr
    assert guest.run("stat -c '%u %a' own.svg").stdout == "65534 600\n"
    assert guest.run("geryonctl profile --no-kernel -- missing", check=False).status == 127


@long
def test_who_may_profile(guest):
    loaded(guest, gid=65534)
    paranoia = "/proc/sys/kernel/perf_event_paranoid"
    before = guest.run(f"cat {paranoia}").stdout.strip()
    try:
        guest.run(f"echo 2 >{paranoia}")
        own = guest.run(f"{AS_NOBODY} geryonctl profile -J -- sh -c 'stacks 500 deep >/dev/null'")
        assert "only root may sample the kernel" in own.stderr
        assert json.loads(own.stdout)["functions"][0]["name"] == "leaf"
        for command in (f"{AS_NOBODY} geryonctl profile -D 1 -a",
                        f"{AS_NOBODY} geryonctl profile -D 1 -p 1",
                        "setpriv --reuid=1 --regid=1 --clear-groups geryonctl profile -- true"):
            refused = guest.run(command, check=False)
            assert refused.status == 125 and "permission denied" in refused.stderr, command
    finally:
        guest.run(f"echo {before} >{paranoia}")


@long
def test_modelled_joules_say_so(guest):
    guest.load(source="tdp-model", tdp_mw=65000)
    result = guest.run("geryonctl profile --no-kernel -o p.svg -- stacks 300 deep; cat p.svg")
    assert "modelled by tdp" in result.stderr and "modelled by tdp" in result.stdout


@long
def test_pprof_reads_it(guest):
    loaded(guest)
    path = guest.share / "p.pprof"
    saved = guest.json(f"geryonctl profile -o {path} -o p.json -- phases 2 300; cat p.json")
    costly = row_of(saved["functions"], name="costly")

    def pprof(*options):
        result = subprocess.run(["go", "tool", "pprof", *options, path], capture_output=True,
                                text=True, check=True)
        assert result.stderr.replace("Main binary filename not available.\n", "") == ""
        return result.stdout

    top = pprof("-top")
    assert "Type: energy" in top and f" of {saved['energy_uj']}microjoules total" in top
    assert re.search(rf"{costly['energy_uj']}micro.* {costly['total_uj']}micro.* costly", top)
    by_time = pprof("-top", "-sample_index=cpu", "-unit=ns")
    assert re.search(rf"{costly['cpu_ns']}ns .* costly", by_time)
    assert re.search(r"costly\n +descend\n +take_turns\n(.*\n)*? +phases\n---", pprof("-traces"))
