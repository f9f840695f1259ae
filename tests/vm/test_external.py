# SPDX-License-Identifier: GPL-2.0-or-later
"""How the module shares out an external model's prediction, with models made by hand."""
import errno

from pytest import approx

from hand_models import IDLE_W, ONE, an_input, layer, model, nest, output
from harness.client import decode, encode
from support import eventually, load, on_parallel_cpus, on_steady_clock, work


def install(client, payload):
    return client.send(client.request("external_load", payload))


def watts(row):
    return 1000 * row["external_uj"] / (row["cpu_ns"] - row["interrupt_ns"])


@on_steady_clock
def test_live_tasks_exited_ones_and_totals_get_a_linear_models_figure(guest):
    guest.load_silicon(domains="")
    client = load(guest)
    assert client.external() == {} and "external_uj" not in client.task(1)
    install(client, model(an_input(), output(20))).check()
    pid = work(guest, "-n stays spin 300")
    guest.run("workload -n leaves spin 20")
    (record,) = [row for row in client.exits() if row["name"] == "leaves"]
    client.send(client.request("external_unload")).check()

    names = {row.get("name"): row for row in client.totals("name")}
    for row in (client.task(pid), record, names["stays"], names["leaves"]):
        assert watts(row) == approx(20, rel=0.01)
    books = client.external()
    for grouping in ("name", "user", "cgroup"):
        assert sum(row.get("external_uj", 0)
                   for row in client.totals(grouping)) == books["tasks_uj"]
    assert "name" not in books and books["total_uj"] == approx(books["predicted_uj"], rel=0.001)


@on_steady_clock
def test_tasks_share_what_the_whole_machine_is_predicted(guest):
    client = load(guest)
    pids = [guest.start("workload spin 0") for _ in range(2)]
    # 40 W a CPU up to 60% of it, and nothing for the rest: each of two halves would get 20 W.
    install(client, model(an_input(), layer([1, 1], [0, -ONE * 6 // 10], 0),
                          output(40, -40))).check()

    # Asking takes CPU time from the two, so first let them run alone.
    guest.run("sleep 2")
    eventually(lambda: client.external()["samples"] >= 8)
    books, *tasks = (decode(reply.payloads[0]) for reply in client.send_all(
        client.request("external_get"),
        *(client.request("task_get", encode(pid=pid)) for pid in pids)))

    seconds = books["static_uj"] / IDLE_W / 1e6
    assert books["power_uw"] == approx((IDLE_W + 24) * 1e6, rel=0.001)
    assert seconds / books["samples"] == approx(0.2, rel=0.15)
    assert books["tasks_uj"] + books["unattributed_uj"] == approx(24e6 * seconds, rel=0.03)
    for task in tasks:
        assert 0.3 * 24e6 * seconds < task["external_uj"] < 0.52 * 24e6 * seconds


@on_steady_clock
def test_inputs_far_out_of_range_are_flagged_and_held(guest):
    client = load(guest)
    guest.start("workload spin 0")
    install(client, model(an_input("instructions", high=1000), an_input(), output(8, 0))).check()
    eventually(lambda: client.external()["samples"] > 1)

    state = client.external()
    assert state["power_uw"] == approx((IDLE_W + 1.25 * 8) * 1e6, rel=0.001)
    assert [entry["out_of_range"] for entry in state["input"]] == [state["samples"], 0]
    assert state["out_of_range"] == state["samples"]


@on_steady_clock
def test_a_bad_model_is_refused_with_the_reason_and_the_old_one_stays(guest):
    client = load(guest, counters=0)
    install(client, model(an_input(), output(1), name=b"old")).check()
    cases = [
        ("needs a name", b""),
        ("needs an input", model()),
        ("counter", model(an_input("cycles"), output(1))),
        ("frequency", model(an_input("frequency"), output(1))),
        ("range", model(an_input(high=0), output(1))),
        ("range", model(an_input(low=2, high=1), output(1))),
        ("too many inputs", model(an_input() * 9, output(*[1] * 9))),
        ("do not match", model(an_input(), output(1, 1))),
        ("needs weights", model(an_input(), nest("layer", encode(shift=0)))),
        ("one output", model(an_input(), layer([1, 1], [0, 0], 0))),
        ("empty", model(an_input(), layer([], [], 0))),
        ("too large", model(an_input(), layer([1], [0], 0) * 6)),
        ("too large", model(an_input(), layer([1] * 129, [0] * 129, 0))),
        ("weight", model(an_input(), layer([2**23 + 1], [0], 0))),
        ("bias", model(an_input(), layer([1], [-2**63], 0))),
        ("shift", model(an_input(), layer([1], [0], 64))),
        ("range", model(an_input(), output(1), interval_ms=0)),
    ]
    replies = client.send_all(*(client.request("external_load", payload) for _, payload in cases))
    for (reason, _), reply in zip(cases, replies, strict=True):
        assert reply.error in (errno.EINVAL, errno.ERANGE) and reason in reply.message
    assert client.external()["name"] == "old"


@on_steady_clock
def test_the_network_never_runs_under_the_ledger_lock(guest):
    client = load(guest)
    lock = guest.run(r"grep -m 1 ' gy_ledger_lock.\[geryon' /proc/kallsyms").stdout.split()[0]

    def calls_and_locked_calls(function):
        guest.set_silicon(lock_watch=f"geryon:{function} {lock}")
        install(client, model(an_input(), output(20), interval_ms=50)).check()
        guest.run("workload -n leaves spin 20; workload spin 200")
        client.send(client.request("external_unload")).check()
        counts = guest.run("cat /sys/module/silicon/parameters/lock_watch").stdout
        return [int(count) for count in counts.split()]

    calls, locked_calls = calls_and_locked_calls("gy_network_power_uw")
    assert calls > 0 and locked_calls == 0
    calls, locked_calls = calls_and_locked_calls("gy_batches_post_apart")
    assert locked_calls == calls > 0


@on_parallel_cpus
def test_swapping_and_unloading_under_a_fork_storm(guest):
    client = load(guest)
    guest.start("bash -c 'while :; do /bin/true; done'")
    guest.start("workload spin 0")
    for watts_per_cpu in (10, 20, 30):
        install(client, model(an_input(high=4 * 10**6), output(4 * watts_per_cpu),
                              interval_ms=20)).check()
        before_uj = client.external()["tasks_uj"]
        eventually(lambda: client.external()["tasks_uj"] > before_uj)
    guest.unload()
