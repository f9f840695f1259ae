# SPDX-License-Identifier: GPL-2.0-or-later
"""External models written by hand, as netlink attributes."""
import struct
from typing import Sequence

from harness import netlink
from harness.client import ATTRIBUTES, encode, raw

IDLE_W = 50
ONE = 2**30  # an input at the top of its range


def nest(name: str, payload: bytes) -> bytes:
    return netlink.attribute(ATTRIBUTES[name] | netlink.NESTED, payload)


def an_input(name: str = "cpu_use", low: int = 0, high: int = 10**6) -> bytes:
    return nest("input", raw("name", name.encode() + b"\0") + encode(low=low, high=high))


def layer(weights: Sequence[int], biases: Sequence[int], shift: int) -> bytes:
    return nest("layer", raw("weights", struct.pack(f"={len(weights)}i", *weights))
                + raw("biases", struct.pack(f"={len(biases)}q", *biases)) + encode(shift=shift))


def output(*watts: float) -> bytes:
    """Idle, and so many watts for each input at ONE."""
    return layer([round(each * 1e6 / 2**6) for each in watts], [IDLE_W * 10**6 << 24], 24)


def model(*parts: bytes, name: bytes = b"by hand", interval_ms: int = 200,
          limit_mw: int = 10**6) -> bytes:
    return (raw("name", name + b"\0") + encode(interval_ms=interval_ms, limit_mw=limit_mw)
            + b"".join(parts))
