# SPDX-License-Identifier: GPL-2.0-or-later
"""Chromium with a real mouse and keys, through its DevTools pipe."""
import json
import os
import subprocess
from pathlib import Path
from typing import Any


class Browser:
    def __init__(self, directory: Path) -> None:
        self._process = subprocess.Popen(
            ["timeout", "300", "sh", "-c", 'exec chromium "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh",
             "--headless", "--disable-gpu", "--disable-background-networking",
             "--remote-debugging-pipe", "--window-size=1200,800", f"--user-data-dir={directory}",
             *([] if os.geteuid() else ["--no-sandbox"])],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self._received = b""
        self._session: dict[str, str] = {}
        self._events: list[str] = []
        page = self.call("Target.createTarget", url="about:blank")["targetId"]
        self._session = self.call("Target.attachToTarget", targetId=page, flatten=True)
        self.call("Page.enable")

    def _receive(self) -> Any:
        assert self._process.stdout
        while b"\0" not in self._received:
            more = self._process.stdout.read(1 << 16)
            assert more, "Chromium has ended"
            self._received += more
        text, self._received = self._received.split(b"\0", 1)
        message = json.loads(text)
        self._events.append(message.get("method", ""))
        return message

    def call(self, method: str, **params: Any) -> Any:
        assert self._process.stdin
        request = {"id": 1, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        while "id" not in (reply := self._receive()):
            continue
        assert "result" in reply, reply
        return reply["result"]

    def open(self, path: Path) -> None:
        self._events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while "Page.loadEventFired" not in self._events:
            self._receive()

    def evaluate(self, expression: str) -> Any:
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def click(self, x: float, y: float) -> None:
        for step in ("mouseMoved", "mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=step, x=x, y=y, clickCount=1,
                      button="none" if step == "mouseMoved" else "left")

    def press(self, *keys: str) -> None:
        for key in keys:
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key,
                      text=key if len(key) == 1 else "")

    def close(self) -> None:
        """It ends when its pipe does."""
        self._process.communicate()
