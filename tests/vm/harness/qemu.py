# SPDX-License-Identifier: GPL-2.0-or-later
"""QEMU's command line: software emulation, no network, and the host's files read-only."""
from pathlib import Path

from .build import Kernel
from .machines import Machine

# A busy host stops a guest's CPUs at will, which its clock checks take for broken hardware.
KERNEL_ARGUMENTS = ("console=ttyS0 loglevel=5 panic=-1 oops=panic printk.devkmsg=on nokaslr "
                    "tsc=reliable no_timer_check cryptomgr.notests")

# These speed emulation up. A benchmark goes without, to count what a stock machine executes.
HASTY_KERNEL = "mitigations=off norandmaps init_on_alloc=0 rcupdate.rcu_expedited=1"
HASTY_CPU = ("-erms", "-fsrm")  # QEMU moves such strings a byte at a time


def _escape(path: Path) -> str:
    return str(path).replace(",", ",,")


def _clock(kernel: Kernel, machine: Machine, icount: bool) -> list[str]:
    if icount:
        return ["-icount", "shift=0,sleep=off"]
    if machine.steady_clock:
        # An instruction takes 2^shift ns. The debug kernel executes far more of them in a tick.
        return ["-icount", f"shift={1 if kernel.is_debug else 3}"]
    return []


def command_line(kernel: Kernel, machine: Machine, *, kernel_arguments: str, icount: bool,
                 initramfs: Path, console: Path, share: Path, agent_fd: int) -> list[str]:
    arguments = [KERNEL_ARGUMENTS, "" if icount else HASTY_KERNEL, machine.kernel_arguments,
                 kernel_arguments]
    cpu = [machine.cpu, "check=off", *([] if icount else HASTY_CPU)]
    return [
        "setpriv", "--pdeathsig", "KILL",
        "qemu-system-x86_64", "-accel", "tcg", "-nic", "none", "-nodefaults", "-no-user-config",
        "-display", "none", "-no-reboot", "-m", "1024",
        # The default board routes interrupts with an ACPI loop that takes KASAN a minute.
        "-machine", "q35,sata=off,smbus=off,usb=off",
        "-cpu", ",".join(cpu), "-smp", machine.topology,
        *_clock(kernel, machine, icount),
        "-kernel", str(kernel.directory / "vmlinuz"), "-initrd", str(initramfs),
        "-append", " ".join(filter(None, arguments)),
        "-chardev", f"file,id=console,path={_escape(console)}", "-serial", "chardev:console",
        "-chardev", f"socket,id=agent,fd={agent_fd}", "-serial", "chardev:agent",
        "-virtfs", "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap",
        "-virtfs", f"local,path={_escape(share)},mount_tag=share,security_model=none",
    ]
