# SPDX-License-Identifier: GPL-2.0-or-later
"""Asks the module over netlink, by the names in uapi/geryon.h and without libgeryon."""
import errno
import re
import shlex
import struct
from typing import Any, Optional, Union

from . import netlink
from .build import CHECKOUT
from .guest import Guest

Row = dict[str, Any]

_SYNC_ATTEMPTS = 10
_HEADER = (CHECKOUT / "uapi/geryon.h").read_text()


def _enum(name: str, prefix: str) -> dict[str, int]:
    body = _HEADER.split(f"enum geryon_{name} {{")[1].split("};")[0]
    values, value = {}, -1
    for member, explicit in re.findall(rf"^\tGERYON_{prefix}_(\w+)(?: = (\d+))?,", body, re.M):
        value = int(explicit) if explicit else value + 1
        values[member.lower()] = value
    return values


COMMANDS = _enum("command", "CMD")
ATTRIBUTES = _enum("attribute", "A")
ENUMS = {name: _enum(name, name.upper())
         for name in ("domain", "domain_state", "source", "static_method", "sharing", "scope",
                      "grouping", "row_kind")}
_STRINGS = {name.lower() for name in re.findall(r"GERYON_A_(\w+), /\* string", _HEADER)}
_U64S = {name.lower() for name in re.findall(r"GERYON_A_(\w+), /\* u64", _HEADER)}
_FLAGS = {name.lower() for name in re.findall(r"GERYON_A_(\w+), /\* flag", _HEADER)}
_REPEATED = {name.lower() for name in re.findall(r"GERYON_A_(\w+), /\* \w+, repeated", _HEADER)}


def _name_of(value: int, names: dict[str, int]) -> str:
    return next(name for name, known in names.items() if known == value)


def _pack(name: str, value: Union[int, str]) -> bytes:
    if name in _FLAGS:
        return b""
    return struct.pack("=Q" if name in _U64S else "=I",
                       ENUMS[name][value] if isinstance(value, str) else value)


def raw(name: str, payload: bytes) -> bytes:
    return netlink.attribute(ATTRIBUTES[name], payload)


def encode(**values: Union[int, str]) -> bytes:
    """An enumerator's name may stand for its value. A flag is sent if it is true."""
    return b"".join(raw(name, _pack(name, value))
                    for name, value in values.items() if value or name not in _FLAGS)


def decode(payload: bytes) -> Row:
    row: Row = {}
    for kind, data in netlink.attributes(payload):
        name = _name_of(kind & ~netlink.NESTED, ATTRIBUTES)
        value: Any
        if name == "pad":
            continue
        if kind & netlink.NESTED:
            value = decode(data)
        elif name in _STRINGS:
            value = data[:data.index(0)].decode(errors="surrogateescape")
        else:
            value = int.from_bytes(data, "little") if data else True
        if name in ENUMS:
            value = _name_of(value, ENUMS[name])
        if name in _REPEATED:
            row.setdefault(name, []).append(value)
        else:
            row[name] = value
    return row


def decode_task(payload: bytes) -> Row:
    row = decode(payload)
    row["energy"] = {nest["domain"]: nest for nest in row.get("energy", [])}
    row["counter"] = {nest["counter_index"]: nest.get("value_high", 0) << 64 | nest["value"]
                      for nest in row.get("counter", [])}
    return row


def decode_book(payload: bytes) -> Row:
    """Fails unless it balances exactly."""
    book = decode(payload)
    parts = [book.get(f"{part}_uj") for part in
             ("total", "static", "tasks", "interrupts", "unattributed")]
    if parts != [None] * len(parts):
        assert book["total_uj"] == sum(part or 0 for part in parts[1:]), book
        assert None not in parts, book
    return book


class Client:
    """`prefix` is a command to ask through, such as setpriv."""

    def __init__(self, guest: Guest, prefix: str = "") -> None:
        self.guest = guest
        self.prefix = prefix

    def request(self, command: str, payload: bytes = b"", *, dump: bool = False) -> bytes:
        return netlink.request(COMMANDS[command], payload, dump=dump)

    def relay_command(self, *requests: bytes, after_first_page: str = "") -> str:
        option = f"-b {shlex.quote(after_first_page)}" if after_first_page else ""
        return f"{self.prefix} netlink-relay {option} {' '.join(map(bytes.hex, requests))}"

    def send_all(self, *requests: bytes, after_first_page: str = "") -> list[netlink.Reply]:
        command = self.relay_command(*requests, after_first_page=after_first_page)
        return netlink.parse_replies(self.guest.run(command).stdout)

    def send(self, request: bytes) -> netlink.Reply:
        return self.send_all(request)[0]

    def _settled(self, command: str, payload: bytes = b"", *, dump: bool = False) -> list[bytes]:
        requests = self.request("sync"), self.request(command, payload, dump=dump)
        for _ in range(_SYNC_ATTEMPTS):
            sync, reply = self.send_all(*requests)
            if sync.error != errno.ETIMEDOUT:
                break
        sync.check()
        return reply.check().payloads

    def status(self) -> Row:
        return decode(self._settled("status_get")[0])

    def health(self) -> dict[str, int]:
        return {entry["name"]: entry["value"] for entry in self.status()["health"]}

    def books(self) -> list[Row]:
        """Fails unless every book balances exactly."""
        return [decode_book(payload) for payload in self._settled("books_get", dump=True)]

    def book(self, package: int = 0, domain: str = "package") -> Row:
        (book,) = [book for book in self.books()
                   if (book["package"], book["domain"]) == (package, domain)]
        return book

    def task(self, pid: int, scope: str = "process") -> Row:
        return decode_task(self._settled("task_get", encode(pid=pid, scope=scope))[0])

    def tasks(self, scope: str = "process") -> list[Row]:
        return [decode_task(payload)
                for payload in self._settled("task_get", encode(scope=scope), dump=True)]

    def totals(self, grouping: str) -> list[Row]:
        return [decode_task(payload)
                for payload in self._settled("total_get", encode(grouping=grouping), dump=True)]

    def exits(self, sequence: Optional[int] = None) -> list[Row]:
        cursor = b"" if sequence is None else encode(sequence=sequence)
        return [decode_task(payload) for payload in self._settled("exit_get", cursor, dump=True)]

    def models(self) -> list[Row]:
        """Each has its coefficients by name, in microwatts."""
        models = [decode(payload) for payload in self._settled("model_get", dump=True)]
        for model in models:
            model["coefficient"] = {nest["name"]: nest["value"]
                                    for nest in model.get("coefficient", [])}
        return models

    def model(self, package: int = 0, domain: str = "package") -> Row:
        (model,) = [model for model in self.models()
                    if (model["package"], model["domain"]) == (package, domain)]
        return model

    def packages(self) -> list[Row]:
        return [decode_task(payload) for payload in self._settled("package_get", dump=True)]

    def external(self) -> Row:
        """Fails unless its books balance exactly."""
        row = decode(self._settled("external_get")[0])
        parts = [row.get(f"{part}_uj", 0) for part in ("static", "tasks", "unattributed")]
        assert row.get("total_uj", 0) == sum(parts), row
        return row

    def set_model(self, **values: int) -> None:
        self.send(self.request("model_set", encode(**values))).check()

    def set_static(self, **values: Union[int, str]) -> None:
        self.send(self.request("static_set", encode(**values))).check()
