# SPDX-License-Identifier: GPL-2.0-or-later
"""geryon-train, and how it speaks to its user."""
import sys


class Refusal(Exception):
    """The input cannot be used. The message says why, and what to do."""


def printable(text: str) -> str:
    """Messages quote files, which may hold a terminal's control characters."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def warn(message: str) -> None:
    print(f"geryon-train: {printable(message)}", file=sys.stderr)
