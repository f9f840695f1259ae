# SPDX-License-Identifier: GPL-2.0-or-later
"""Prints each figure beside its target, and remembers the misses."""
from typing import Optional


class Scoreboard:
    def __init__(self) -> None:
        self.missed: list[str] = []

    def heading(self, title: str) -> None:
        print(f"\n{title}", flush=True)

    def report(self, name: str, value: float, unit: str = "", *,
               at_most: Optional[float] = None) -> None:
        verdict = ""
        if at_most is not None:
            verdict = f"at most {at_most:.4g}: {'met' if value <= at_most else 'MISSED'}"
            if not value <= at_most:
                self.missed.append(name)
        is_whole = abs(value) >= 100 or value == int(value)
        digits = 0 if is_whole else 2 if abs(value) > 0.01 else 4
        print(f"  {name:<58} {value:>10,.{digits}f} {unit:<6} {verdict}".rstrip(), flush=True)
