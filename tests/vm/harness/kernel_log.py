# SPDX-License-Identifier: GPL-2.0-or-later
"""Tells a kernel's reports from its chatter."""
import re

_REPORT = re.compile("|".join((
    r"\bBUG\b", r"WARNING:", r"\bOops\b", r"Kernel panic", r"Call Trace:", r"KASAN:", r"UBSAN:",
    r"ODEBUG:", r"general protection fault", r"unchecked MSR access", r"INFO: task .* blocked",
    r"detected (expedited )?stall", r"turning off the locking correctness validator",
    r"new suspected memory leaks", r"Out of memory",
)))


def find_reports(log: str) -> list[str]:
    return [line for line in log.splitlines() if _REPORT.search(line)]
