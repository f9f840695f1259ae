# SPDX-License-Identifier: GPL-2.0-or-later
"""Seeded, mangled requests and models. Every refusal has a reason, and the books still balance."""
import errno
from random import Random

import pytest

from fuzz_requests import make_request
from harness.client import ATTRIBUTES, COMMANDS, encode
from harness.netlink import attributes, parse_replies
from support import assert_only_grew, load

REQUESTS_PER_SEED = 500


def fuzz(guest, seeds, **parameters):
    """Gives the commands that were accepted, and those that were refused."""
    client = load(guest, **parameters)
    guest.start("workload -n memory bursty 0 10 10")
    books, accepted, refused = client.books(), set(), set()
    states = client.send(client.request("learned_get", dump=True)).payloads
    learned = dict(attributes(states[0]))[ATTRIBUTES["learned"]] if states else b""
    for seed in seeds:
        random = Random(seed)
        names, requests = zip(*(make_request(random, learned) for _ in range(REQUESTS_PER_SEED)))
        (guest.share / "requests").write_text("".join(f"{each.hex()}\n" for each in requests))
        replies = parse_replies(
            guest.run(f"netlink-relay -q <{guest.share}/requests", timeout_s=600).stdout)

        for name, request, reply in zip(names, requests, replies, strict=True):
            # Generic netlink itself turns away a dump of what has none, without a word.
            assert reply.message or reply.error in (0, errno.EOPNOTSUPP), (seed, request.hex())
            (refused if reply.error else accepted).add(name)
        client.send(client.request("feed", encode(timeout_ms=1)))
        earlier, books = books, client.books()
        assert_only_grew(earlier, books)
        client.external()
    assert client.external()["total_uj"] > 0
    return accepted, refused


def test_a_quick_round(guest):
    accepted, refused = fuzz(guest, [0])
    assert refused == set(COMMANDS) and accepted >= set(COMMANDS) - {"feed", "measure_stop"}


@pytest.mark.long
@pytest.mark.debug_kernel
@pytest.mark.parametrize("parameters, seeds", [
    ({}, range(1, 13)), ({"source": "tdp-model", "tdp_mw": 10**7}, range(13, 17)),
    ({"source": "feed"}, range(17, 21))], ids=["rapl", "tdp", "feed"])
def test_many_rounds(guest, parameters, seeds):
    accepted, refused = fuzz(guest, seeds, **parameters)
    assert refused == set(COMMANDS)
    assert accepted >= set(COMMANDS) - {"feed", "measure_stop", "learned_set"}
    assert ("feed" in accepted) == (parameters.get("source") == "feed")
    assert ("learned_set" in accepted) == (parameters.get("source") != "tdp-model")
