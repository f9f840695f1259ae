# SPDX-License-Identifier: GPL-2.0-or-later
"""Netlink requests and models that are valid, or nearly so."""
import struct
from random import Random

from hand_models import an_input, layer, model
from harness import netlink
from harness.client import ATTRIBUTES, COMMANDS, encode, raw

# What each command takes, with values that it accepts.
DUMPS: dict[str, dict[str, int]] = {
    "learned_get": {},
    "books_get": {}, "model_get": {}, "package_get": {}, "task_get": {"scope": 1},
    "total_get": {"grouping": 2}, "exit_get": {"sequence": 1}, "window_get": {"sequence": 1}}
DOS: dict[str, dict[str, int]] = {
    "status_get": {}, "sync": {}, "external_get": {}, "external_unload": {},
    "window_start": {}, "window_stop": {},
    "task_get": {"pid": 1, "scope": 0, "exited": 1},
    "static_set": {"domain": 0, "package": 0, "static_mw": 30000, "static_method": 3},
    "model_set": {"model_memory_ms": 1000, "model_threshold_ppm": 1, "model_ridge_ppm": 1,
                  "model_lasso_ppm": 1},
    "measure_start": {"pid": 1}, "measure_get": {"id": 1}, "measure_stop": {"id": 2},
    "feed": {"timeout_ms": 1, "energy_uj": 1000}}
WIDE = ("id", "sequence", "energy_uj")
LEARNED_COSTS_AT = 72
MAX_ATTRIBUTE_BYTES = 65531
INPUTS = ("cpu_use", "frequency", "cycles", "instructions", "cache-misses")


def _number(random: Random, bits: int) -> int:
    """Mostly beside a power of two or of ten, where the limits are."""
    base = random.choice((0, 1 << random.randint(0, bits), 10**random.randint(0, 8),
                          random.getrandbits(bits)))
    return int(base + random.choice((-1, 0, 0, 1))) % (1 << bits)


def _signed(random: Random, bits: int) -> int:
    return random.choice((-1, 1)) * random.choice((1 << bits, _number(random, bits)))


def _model(random: Random) -> bytes:
    """Within the limits, and as close to them as it can be."""
    parts = []
    for _ in range(random.randint(1, 8)):
        low = _number(random, 62)
        parts.append(an_input(random.choice(INPUTS), low, low + 1 + _number(random, 62)))
    shapes: list[list[int]] = [[], [128], [128, 80], [1, 1, 1, 1],
                               [random.randint(1, 16) for _ in range(random.randint(1, 4))]]
    inputs = len(parts)
    for outputs in [*random.choice(shapes), 1]:
        weights = [_signed(random, 23) for _ in range(8)]
        parts.append(layer(random.choices(weights, k=inputs * outputs),
                           [_signed(random, 61) for _ in range(outputs)], random.randint(0, 62)))
        inputs = outputs
    return model(*parts, name=random.randbytes(random.randint(0, 63)), interval_ms=20,
                 limit_mw=random.choice((1, 10**6, 10**8)))


def sealed(state: bytes) -> bytes:
    """A learned state with its checksum put right."""
    checksum = 0xcbf29ce484222325
    for byte in state[:-8]:
        checksum = (checksum ^ byte) * 0x100000001b3 % 2**64
    return state[:-8] + struct.pack("=Q", checksum)


def _learned(random: Random, state: bytes) -> bytes:
    """This machine's, with wild numbers in it."""
    words = [struct.pack("=Q", _number(random, 64))
             if start >= LEARNED_COSTS_AT and random.random() < 0.5 else state[start:start + 8]
             for start in range(0, len(state), 8)]
    return encode(package=0, die=0) + raw("learned", sealed(b"".join(words)))


def _reshape(random: Random, payload: bytes) -> bytes:
    """Changes one attribute, at any depth, and keeps the framing right."""
    parts = list(netlink.attributes(payload)) or [(random.choice(list(ATTRIBUTES.values())), b"")]
    index = random.randrange(len(parts))
    kind, data = parts[index]
    if kind & netlink.NESTED and random.random() < 0.7:
        parts[index] = kind, _reshape(random, data)
    else:
        changes: list[list[tuple[int, bytes]]] = [
            [], [(kind, data)] * 2, [(kind ^ netlink.NESTED, data)],
            [(random.randint(0, max(ATTRIBUTES.values()) + 1), data)],
            [(kind, data[:random.randint(0, len(data))])],
            [(kind, data + random.randbytes(random.randint(1, 8)))],
            [(kind, struct.pack("=Q", _number(random, 64))[:len(data)] + data[8:])]]
        parts[index:index + 1] = random.choice(changes)
    return b"".join(netlink.attribute(kind, data[:MAX_ATTRIBUTE_BYTES]) for kind, data in parts)


def _garble(random: Random, payload: bytes) -> bytes:
    start = random.randint(0, min(len(payload), random.choice((64, 1024, 65536))))
    end = start + random.choice((0, 1, 4, len(payload)))
    return payload[:start] + random.randbytes(random.choice((0, 1, 4))) + payload[end:]


def make_request(random: Random, learned: bytes) -> tuple[str, bytes]:
    """Gives the command's name too."""
    if random.random() < 0.25:
        name, dump, payload = "external_load", False, _model(random)
    elif random.random() < 0.05:
        name, dump, payload = "learned_set", False, _learned(random, learned)
    else:
        dump = random.random() < 0.2
        name, values = random.choice(list((DUMPS if dump else DOS).items()))
        payload = encode(**{key: value if random.random() < 0.7
                            else _number(random, 64 if key in WIDE else 32)
                            for key, value in values.items()})
    if random.random() < 0.5:
        payload = _reshape(random, payload)
    if random.random() < 0.25:
        payload = _garble(random, payload)
    return name, netlink.request(COMMANDS[name], payload, dump=dump != (random.random() < 0.02))
