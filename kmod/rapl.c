// SPDX-License-Identifier: GPL-2.0
/* Finds and reads the RAPL registers. No CPU flag announces them reliably, so they are tried. */
#include <linux/cpu.h>
#include <linux/smp.h>
#include <linux/suspend.h>
#include <linux/topology.h>
#include <asm/msr.h>
#include <asm/processor.h>

#include "arith/rapl_units.h"
#include "health.h"
#include "rapl.h"

#define PACKAGE_LIMIT_W 2000
#define PLATFORM_LIMIT_W 20000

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

static const char *const domain_names[GERYON_NR_DOMAINS] = {
	[GERYON_DOMAIN_PACKAGE] = "package", [GERYON_DOMAIN_CORES] = "cores",
	[GERYON_DOMAIN_GPU] = "gpu",	     [GERYON_DOMAIN_DRAM] = "dram",
	[GERYON_DOMAIN_PSYS] = "psys",
};

unsigned int nr_lanes __read_mostly;
enum geryon_domain lane_domains[GERYON_NR_DOMAINS] __read_mostly;

static const struct registers *registers __read_mostly;
static struct rapl_cpu identity;
static bool per_die;
static const char *note;
static bool suspending;

/* A register that is missing or faults reads as zero, as it does under KVM. */
static u64 read_or_zero(u32 address)
{
	u64 value;

	return !address || rdmsrl_safe(address, &value) ? 0 : value;
}

void sensor_probe(struct sensor *sensor, enum geryon_domain domain)
{
	u64 units = read_or_zero(registers->units);

	*sensor = (struct sensor){
		.domain = domain,
		.present = units && (u32)read_or_zero(registers->energy[domain]),
		.odometer = {
			.unit = rapl_energy_unit(&identity, units, domain),
			.limit_w = domain == GERYON_DOMAIN_PSYS ? PLATFORM_LIMIT_W : PACKAGE_LIMIT_W,
			.may_rest = domain == GERYON_DOMAIN_GPU,
		},
	};
}

bool sensor_read(struct sensor *sensor, u64 now_ns, u64 *energy_uj)
{
	bool had_baseline = sensor->odometer.has_baseline;
	u64 count;

	if (!sensor->present)
		return true;
	sensor->faulty = rdmsrl_safe(registers->energy[sensor->domain], &count);
	if (sensor->faulty) {
		health_count(HEALTH_READ_ERRORS);
		odometer_forget(&sensor->odometer);
		return false;
	}
	/* Sleep resets the registers, or runs them on while the clock stands still. */
	if (READ_ONCE(suspending))
		odometer_forget(&sensor->odometer);
	else if (odometer_advance(&sensor->odometer, count, now_ns, energy_uj))
		return had_baseline;
	health_count(HEALTH_DISCARDED_READINGS);
	return false;
}

u32 rapl_read_tdp_mw(void)
{
	return rapl_tdp_mw(&identity, read_or_zero(registers->units),
			   read_or_zero(registers->power_info));
}

static void find_domains(void *found)
{
	enum geryon_domain domain;
	struct sensor sensor;

	for (domain = 0; domain < GERYON_NR_DOMAINS; domain++) {
		sensor_probe(&sensor, domain);
		if (sensor.present)
			__set_bit(domain, found);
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

static const char *explain(void)
{
	bool is_guest = boot_cpu_has(X86_FEATURE_HYPERVISOR);

	if (!nr_lanes)
		return is_guest ?
			       "the hypervisor does not pass on the RAPL registers" :
			       "this CPU has no RAPL registers, or the firmware has turned them off";
	if (is_guest)
		return "in a virtual machine the counters may be the host's, or made up";
	if (identity.intel &&
	    (read_or_zero(MSR_IA32_ARCH_CAPABILITIES) & CAPABILITY_ENERGY_FILTERING) &&
	    (read_or_zero(MSR_PACKAGE_CONTROLS) & CONTROL_ENERGY_FILTERING))
		return "energy filtering is on, so microcode distorts the readings";
	if (boot_cpu_has(X86_FEATURE_SGX))
		return "SGX is on, so microcode may distort the readings";
	return NULL;
}

static int on_power_event(struct notifier_block *block, unsigned long event, void *unused)
{
	WRITE_ONCE(suspending, event == PM_SUSPEND_PREPARE || event == PM_HIBERNATION_PREPARE ||
				       event == PM_RESTORE_PREPARE);
	return NOTIFY_OK;
}

static struct notifier_block power_notifier = { .notifier_call = on_power_event };

int rapl_init(void)
{
	unsigned long found = 0;
	unsigned int cpu, domain;

	identity.intel = boot_cpu_data.x86_vendor == X86_VENDOR_INTEL;
	identity.family = boot_cpu_data.x86;
	identity.model = boot_cpu_data.x86_model;
	registers = identity.intel ? &intel_registers : &amd_registers;

	/* Psys answers on one package only, and that need not be the first. */
	cpus_read_lock();
	for_each_online_cpu(cpu) {
		if (cpu == cpumask_first(topology_die_cpumask(cpu)))
			smp_call_function_single(cpu, find_domains, &found, true);
	}
	per_die = found && identity.intel && dies_count_apart();
	cpus_read_unlock();

	for_each_set_bit(domain, &found, GERYON_NR_DOMAINS)
		lane_domains[nr_lanes++] = domain;
	note = explain();
	return register_pm_notifier(&power_notifier);
}

void rapl_exit(void)
{
	unregister_pm_notifier(&power_notifier);
}

const char *rapl_note(void)
{
	return note;
}

const char *domain_name(enum geryon_domain domain)
{
	return domain_names[domain];
}

int lane_of(enum geryon_domain domain)
{
	unsigned int lane;

	for (lane = 0; lane < nr_lanes; lane++) {
		if (lane_domains[lane] == domain)
			return lane;
	}
	return -ENOENT;
}

bool rapl_counts_per_die(void)
{
	return per_die;
}

bool rapl_counts_per_core(void)
{
	return !identity.intel && lane_of(GERYON_DOMAIN_CORES) >= 0;
}

bool rapl_domain_is_uncertain(enum geryon_domain domain)
{
	return rapl_unit_is_uncertain(&identity, domain);
}
