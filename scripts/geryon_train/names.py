# SPDX-License-Identifier: GPL-2.0-or-later
"""What a model's inputs are called."""
import re

CPU_USE = "cpu_use"  # in CPUs
FREQUENCY = "frequency"  # in MHz
# As kmod/model/event_names.h has them; in events a second.
COUNTERS = ("cycles", "instructions", "cache-references", "cache-misses", "branches",
            "branch-misses", "bus-cycles", "stalled-cycles-frontend", "stalled-cycles-backend",
            "ref-cycles")
KNOWN_INPUTS = (CPU_USE, FREQUENCY, *COUNTERS)

ALIASES = {"cpu_use": CPU_USE, "cpu_ns": CPU_USE, "frequency_mhz": FREQUENCY,
           "cpu_cycles": "cycles", "branch_instructions": "branches"}


def column_key(heading: str) -> str:
    """Case, spaces and punctuation do not tell columns apart."""
    return re.sub(r"[\W_]+", "_", heading.casefold()).strip("_")


def input_name(heading: str) -> str:
    key = column_key(heading)
    return ALIASES.get(key, key.replace("_", "-"))
