# SPDX-License-Identifier: GPL-2.0-or-later
"""Generic netlink on the wire, with no library between a test and the kernel."""
import os
import struct
from dataclasses import dataclass, field
from typing import Iterator

REQUEST, ACK, DUMP = 0x1, 0x4, 0x300
NESTED = 0x8000

_ERROR, _DONE = 2, 3
_EXTENDED_ACK_MESSAGE = 1
_HEADER = struct.Struct("=IHHII")
_GENERIC_HEADER = struct.Struct("=BBH")
_ATTRIBUTE_HEADER = struct.Struct("=HH")


def _aligned(length: int) -> int:
    return (length + 3) & ~3


def attribute(kind: int, payload: bytes) -> bytes:
    length = _ATTRIBUTE_HEADER.size + len(payload)
    return (_ATTRIBUTE_HEADER.pack(length, kind) + payload).ljust(_aligned(length), b"\0")


def attributes(payload: bytes) -> Iterator[tuple[int, bytes]]:
    """Each type keeps its NESTED flag."""
    while payload:
        length, kind = _ATTRIBUTE_HEADER.unpack_from(payload)
        yield kind, payload[_ATTRIBUTE_HEADER.size:length]
        payload = payload[_aligned(length):]


def request(command: int, payload: bytes = b"", *, dump: bool = False, reserved: int = 0) -> bytes:
    """The relay fills in the family."""
    body = _GENERIC_HEADER.pack(command, 1, reserved) + payload
    flags = REQUEST | (DUMP if dump else ACK)
    return _HEADER.pack(_HEADER.size + len(body), 0, flags, 1, 0) + body


@dataclass
class Reply:
    payloads: list[bytes] = field(default_factory=list)
    pages: int = 0
    flags: int = 0  # of all its messages together
    error: int = 0
    message: str = ""  # the extended ack

    def check(self) -> "Reply":
        if self.error:
            raise OSError(self.error, f"{os.strerror(self.error)}: {self.message}")
        return self


def parse_replies(relay_output: str) -> list[Reply]:
    """Parses what netlink-relay printed, into one reply for each request."""
    replies = [Reply()]
    for line in relay_output.split():
        datagram = bytes.fromhex(line)
        replies[-1].pages += 1
        while datagram:
            length, kind, flags, *_ = _HEADER.unpack_from(datagram)
            replies[-1].flags |= flags
            body, datagram = datagram[_HEADER.size:length], datagram[_aligned(length):]
            if kind not in (_ERROR, _DONE):
                replies[-1].payloads.append(body[_GENERIC_HEADER.size:])
                continue
            replies[-1].error = -struct.unpack_from("=i", body)[0]
            details = dict(attributes(body[4 + (_HEADER.size if kind == _ERROR else 0):]))
            replies[-1].message = details.get(_EXTENDED_ACK_MESSAGE, b"").rstrip(b"\0").decode()
            replies.append(Reply())
    return replies[:-1]
