# SPDX-License-Identifier: GPL-2.0-or-later
"""Boots Debian's kernels under QEMU, on simulated silicon. See Documentation/testing.md."""
from .build import CHECKOUT, KERNELS, Kernel, find_kernel
from .guest import Guest, GuestError, Result
from .machines import DEFAULT_MACHINE, MACHINES, Machine

__all__ = ["CHECKOUT", "DEFAULT_MACHINE", "KERNELS", "MACHINES", "Guest", "GuestError", "Kernel",
           "Machine", "Result", "find_kernel"]
