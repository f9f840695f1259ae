# SPDX-License-Identifier: GPL-2.0-or-later
"""A client of 'geryonctl share' that gets one thing wrong. Prints what the service says to each."""
import ctypes
import json
import os
import socket
import struct
import threading
import time
from typing import Any, Callable

PR_SET_NO_NEW_PRIVS = 38
PLACES = 8


def connect() -> socket.socket:
    service = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    service.settimeout(30)
    service.connect("/run/geryon-share/socket")
    return service


def receive(service: socket.socket) -> Any:
    try:
        return json.loads(service.recv(1024))
    except ConnectionResetError:
        return receive(service)


def answer(service: socket.socket) -> Any:
    service.send(service.recv(1024))
    return receive(service)


def wrong_answer() -> Any:
    with connect() as service:
        service.recv(1024)
        service.send(b'{"pid": 1}')
        return receive(service)


def properly() -> Any:
    with connect() as service:
        return answer(service)


def from_another_process() -> Any:
    with connect() as service:
        if not os.fork():
            service.send(service.recv(1024))
            os._exit(0)
        os.wait()
        return receive(service)


def totals_at_once() -> float:
    """Gives the seconds from asking for three to having them."""
    services = [connect() for _ in range(3)]
    assert all(answer(service)["started"] for service in services)
    start = time.monotonic()
    for service in services:
        service.send(b".")
    assert all("energy_uj" in receive(service) for service in services)
    return time.monotonic() - start


def with_two_threads() -> Any:
    threading.Thread(target=time.sleep, args=[1000], daemon=True).start()
    return properly()


def slow_to_close(listener: socket.socket) -> socket.socket:
    slow = socket.create_connection(listener.getsockname())
    slow.setblocking(False)
    slow.send(bytes(1 << 24))
    slow.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 1000))
    return slow


def too_many() -> Any:
    """One of them leaves a descriptor for the service to close, while it is stopped."""
    held = [connect() for _ in range(PLACES)]
    for service in held:
        service.recv(1024)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        print('"stop"', flush=True)
        input()
        with connect() as service, slow_to_close(listener) as slow:
            socket.send_fds(service, [b"."], [slow.fileno()])
        print('"go on"', flush=True)
        with connect() as service:
            return receive(service)


def say(attempt: Callable[[], Any]) -> None:
    print(json.dumps({attempt.__name__: attempt()}), flush=True)


if __name__ == "__main__":
    print(json.dumps({"with_privileges": properly()}), flush=True)
    ctypes.CDLL(None).prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    for each in (wrong_answer, from_another_process, properly, totals_at_once, with_two_threads):
        say(each)
    time.sleep(1)
    say(too_many)
