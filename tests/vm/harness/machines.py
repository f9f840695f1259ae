# SPDX-License-Identifier: GPL-2.0-or-later
"""The machines that a guest can be: a QEMU CPU, a topology and the silicon's parameters."""
from dataclasses import dataclass
from typing import Mapping, Optional, Union

Parameters = Mapping[str, Union[int, str]]


@dataclass(frozen=True)
class Machine:
    cpu: str
    topology: str
    silicon: Optional[Parameters]  # None leaves the guest the plain virtual machine that it is
    kernel_arguments: str = ""
    steady_clock: bool = False  # time goes by instructions, so a busy host cannot stretch it
    parallel: bool = False  # CPUs run at once, not in turns; on a small host, mostly to spin
    memory_mb: int = 1024
    numa_nodes: int = 0  # each has an equal part of the memory and the CPU of its number
    plugin: str = ""  # for QEMU's -plugin


# QEMU's own model number for this name is an Atom's. Five-level paging only slows emulation.
ICE_LAKE = "Icelake-Server,model=106,-hypervisor,-la57"
ICE_LAKE_SILICON: Parameters = {"domains": "package,dram", "dram_unit_shift": 16}

# CPUs 0 and 1 are package 0, and CPUs 2 and 3 are package 1.
TWO_SOCKETS_SMT = "4,sockets=2,cores=1,threads=2"

MACHINES = {
    "icelake": Machine(ICE_LAKE, TWO_SOCKETS_SMT, ICE_LAKE_SILICON),
    "parallel": Machine(ICE_LAKE, TWO_SOCKETS_SMT, ICE_LAKE_SILICON, parallel=True),
    "sapphire-rapids": Machine(
        "Icelake-Server,model=143,-hypervisor,-la57", TWO_SOCKETS_SMT,
        {"domains": "package,dram,psys", "psys_unit_shift": 0, "psys_package": 1}),
    "client": Machine(
        "Skylake-Client,model=158,-hypervisor", "2,sockets=1,cores=2,threads=1",
        {"domains": "package,cores,gpu,dram,psys"}),
    "epyc": Machine(
        "EPYC-Rome,-hypervisor", "4,sockets=2,cores=2,threads=1",
        {"domains": "package,cores", "unit_shift": 16}),
    "multi-die": Machine(
        "Cascadelake-Server,-hypervisor", "4,sockets=1,dies=2,cores=2,threads=1",
        {**ICE_LAKE_SILICON, "per_die": 1}),
    # With no tick, nothing would end a busy CPU's turn. Without isolcpus, 7.3 runs its own
    # threads on nohz_full CPUs.
    "isolated": Machine(ICE_LAKE, TWO_SOCKETS_SMT, ICE_LAKE_SILICON,
                        "nohz_full=1-3 isolcpus=domain,1,3", parallel=True),
    # Under PREEMPT_RT the load balancer wakes a thread on idle CPUs at every tick. Emulated,
    # that draws 3% of the static level.
    "unbalanced": Machine(ICE_LAKE, TWO_SOCKETS_SMT, ICE_LAKE_SILICON, "isolcpus=domain,1-3"),
    "sub-numa": Machine(ICE_LAKE, "4,sockets=2,cores=2,threads=1", ICE_LAKE_SILICON, numa_nodes=4),
    "one-cpu": Machine(ICE_LAKE, "1", ICE_LAKE_SILICON),
    "steady": Machine(ICE_LAKE, "1", ICE_LAKE_SILICON, steady_clock=True),
    "plain-vm": Machine("Skylake-Client", "2", None),
    "vm-with-pmu": Machine("Skylake-Client", "1", {"domains": ""}, steady_clock=True),
    # QEMU's PMU counts instructions only while they are its clock.
    "arm64": Machine("cortex-a72", "2", None, steady_clock=True),
}

DEFAULT_MACHINE = "icelake"
