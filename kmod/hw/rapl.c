// SPDX-License-Identifier: GPL-2.0
/* Finds and reads the RAPL registers. No CPU flag announces them reliably, so they are tried. */
#include <linux/cpu.h>
#include <linux/smp.h>
#include <linux/topology.h>
#include <asm/msr.h>
#include <asm/processor.h>

#include "base/domains.h"
#include "hw/rapl.h"
#include "model/rapl_units.h"

/* Microcode can add noise to the counters, against PLATYPUS. */
#define CAPABILITY_ENERGY_FILTERING BIT_ULL(11)
#define MSR_PACKAGE_CONTROLS 0xbc
#define CONTROL_ENERGY_FILTERING BIT_ULL(0)

struct registers {
	u32 units;
	u32 power_info;
	u32 energy[GERYON_NR_DOMAINS];
};

static const struct registers intel_registers = {
	.units = MSR_RAPL_POWER_UNIT,
	.power_info = MSR_PKG_POWER_INFO,
	.energy = {
		[GERYON_DOMAIN_PACKAGE] = MSR_PKG_ENERGY_STATUS,
		[GERYON_DOMAIN_CORES] = MSR_PP0_ENERGY_STATUS,
		[GERYON_DOMAIN_GPU] = MSR_PP1_ENERGY_STATUS,
		[GERYON_DOMAIN_DRAM] = MSR_DRAM_ENERGY_STATUS,
		[GERYON_DOMAIN_PSYS] = MSR_PLATFORM_ENERGY_STATUS,
	},
};

static const struct registers amd_registers = {
	.units = MSR_AMD_RAPL_POWER_UNIT,
	.energy = {
		[GERYON_DOMAIN_PACKAGE] = MSR_AMD_PKG_ENERGY_STATUS,
		[GERYON_DOMAIN_CORES] = MSR_AMD_CORE_ENERGY_STATUS,
	},
};

static const struct registers *registers __read_mostly;
static struct rapl_cpu identity;
static bool per_die;
static unsigned long domains;
static bool filtered;

/* A register that is missing or faults reads as zero, as it does under KVM. */
static u64 read_or_zero(u32 address)
{
	u64 value;

	return !address || rdmsrq_safe(address, &value) ? 0 : value;
}

static bool answers(enum geryon_domain domain)
{
	return read_or_zero(registers->units) && (u32)read_or_zero(registers->energy[domain]);
}

void gy_rapl_describe(struct sensor *sensor)
{
	sensor->present = answers(sensor->domain);
	sensor->energy_counter.unit =
		gy_rapl_energy_unit(&identity, read_or_zero(registers->units), sensor->domain);
	sensor->resolution_uj = (sensor->energy_counter.unit >> 32) + 1;
}

bool gy_rapl_read(enum geryon_domain domain, u32 *count)
{
	u64 value;

	if (rdmsrq_safe(registers->energy[domain], &value))
		return false;
	*count = value;
	return true;
}

u32 gy_rapl_read_tdp_mw(void)
{
	return gy_rapl_tdp_mw(&identity, read_or_zero(registers->units),
			      read_or_zero(registers->power_info));
}

static void find_domains(void *unused)
{
	enum geryon_domain domain;

	for (domain = 0; domain < GERYON_NR_DOMAINS; domain++) {
		if (answers(domain))
			__set_bit(domain, &domains);
	}
}

static void read_package_count(void *count)
{
	*(u32 *)count = read_or_zero(registers->energy[GERYON_DOMAIN_PACKAGE]);
}

/* One counter, read from here, there and here again, gives values in order. */
static bool share_a_counter(unsigned int cpu, unsigned int other)
{
	u32 before = 0, between = 0, after = 0;

	smp_call_function_single(cpu, read_package_count, &before, true);
	smp_call_function_single(other, read_package_count, &between, true);
	smp_call_function_single(cpu, read_package_count, &after, true);
	return between - before <= after - before;
}

/* Intel's dies have a counter each, unless they all show the package's. */
static bool dies_count_apart(void)
{
	unsigned int cpu, other;

	for_each_online_cpu(cpu) {
		other = cpumask_first(topology_core_cpumask(cpu));
		if (topology_die_id(cpu) != topology_die_id(other))
			return !share_a_counter(cpu, other);
	}
	return false;
}

void gy_rapl_probe(void)
{
	unsigned int cpu;

	identity.intel = boot_cpu_data.x86_vendor == X86_VENDOR_INTEL;
	identity.family = boot_cpu_data.x86;
	identity.model = boot_cpu_data.x86_model;
	registers = identity.intel ? &intel_registers : &amd_registers;

	/* Psys answers on one package only, and that need not be the first. */
	cpus_read_lock();
	for_each_online_cpu(cpu) {
		if (cpu == cpumask_first(topology_die_cpumask(cpu)))
			smp_call_function_single(cpu, find_domains, NULL, true);
	}
	per_die = domains && identity.intel && dies_count_apart();
	cpus_read_unlock();

	filtered = identity.intel &&
		   (read_or_zero(MSR_IA32_ARCH_CAPABILITIES) & CAPABILITY_ENERGY_FILTERING) &&
		   (read_or_zero(MSR_PACKAGE_CONTROLS) & CONTROL_ENERGY_FILTERING);
}

unsigned long gy_rapl_domains(void)
{
	return domains;
}

bool gy_rapl_knows_cpu(void)
{
	return gy_rapl_cpu_is_known(&identity);
}

const char *gy_rapl_why_missing(void)
{
	if (boot_cpu_has(X86_FEATURE_HYPERVISOR))
		return "the hypervisor does not pass on the RAPL registers";
	return "this CPU has no RAPL registers, or the firmware has turned them off";
}

const char *gy_rapl_caveat(void)
{
	if (boot_cpu_has(X86_FEATURE_HYPERVISOR))
		return "in a virtual machine the counters may be the host's, or made up";
	if (filtered)
		return "energy filtering is on, so microcode distorts the readings";
	if (boot_cpu_has(X86_FEATURE_SGX))
		return "SGX is on, so microcode may distort the readings";
	return NULL;
}

bool gy_rapl_counts_per_die(void)
{
	return per_die && source_is_rapl();
}

bool gy_rapl_counts_per_core(void)
{
	return gy_energy_source == GERYON_SOURCE_RAPL_MSR && !identity.intel &&
	       (domains & BIT(GERYON_DOMAIN_CORES));
}

bool gy_rapl_domain_is_uncertain(enum geryon_domain domain)
{
	return gy_energy_source == GERYON_SOURCE_RAPL_MSR &&
	       gy_rapl_unit_is_uncertain(&identity, domain);
}
