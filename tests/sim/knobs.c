// SPDX-License-Identifier: GPL-2.0
/* The module's parameters. Those of mode 0644 can be turned while it runs. */
#include <linux/module.h>
#include <linux/string.h>
#include <net/genetlink.h>

#include "silicon.h"

#define MAX_POWER_MW 2000000

struct silicon_knobs knobs = {
	.domains = BIT(PHYSICS_PACKAGE),
	.physics = PHYSICS_DEFAULT_SETTINGS,
	.unit_shift = 14,
	.dram_unit_shift = -1,
	.psys_unit_shift = -1,
	.wrap_after_j = 20,
	.tdp_mw = 150000,
	.temperature_c = 50,
	.pmu_counters = 8,
	.pmu = true,
};

const char *const register_names[SILICON_NR_REGISTERS] = {
	[PHYSICS_PACKAGE] = "package", [PHYSICS_CORES] = "cores", [PHYSICS_GPU] = "gpu",
	[PHYSICS_DRAM] = "dram",       [SILICON_PSYS] = "psys",
};

static int parse_domains(const char *text, unsigned int *result)
{
	char list[64], *rest, *name;
	unsigned int mask = 0;

	if (strscpy(list, text, sizeof(list)) < 0)
		return -EINVAL;
	rest = strim(list);
	while ((name = strsep(&rest, ","))) {
		int index = match_string(register_names, SILICON_NR_REGISTERS, name);

		if (index >= 0)
			mask |= BIT(index);
		else if (*name)
			return -EINVAL;
	}
	WRITE_ONCE(*result, mask);
	return 0;
}

static int set_domains(const char *text, const struct kernel_param *parameter)
{
	return parse_domains(text, parameter->arg);
}

static int set_jump_back(const char *text, const struct kernel_param *parameter)
{
	unsigned int mask;
	int error = parse_domains(text, &mask);

	if (!error)
		registers_jump_back(mask);
	return error;
}

static int set_physics(const char *text, const struct kernel_param *parameter)
{
	bool is_noise = parameter->arg == &knobs.physics.noise_permille;
	int error = param_set_uint_minmax(text, parameter, 0, is_noise ? 1000 : MAX_POWER_MW);

	for (unsigned int i = 0; !error && i < nr_packages; i++) {
		unsigned long flags = package_lock_and_advance(&packages[i]);

		packages[i].physics.settings = knobs.physics;
		package_unlock(&packages[i], flags);
	}
	return error;
}

static int set_new_family(const char *text, const struct kernel_param *parameter)
{
	struct genl_family family = { .name = "silicon", .module = THIS_MODULE };

	return genl_register_family(&family) ?: genl_unregister_family(&family);
}

static const struct kernel_param_ops new_family_ops = { .set = set_new_family };
static const struct kernel_param_ops domains_ops = { .set = set_domains, .get = param_get_uint };
static const struct kernel_param_ops jump_back_ops = { .set = set_jump_back };
static const struct kernel_param_ops physics_ops = { .set = set_physics, .get = param_get_uint };

#define KNOB(name, type, mode, description)               \
	module_param_named(name, knobs.name, type, mode); \
	MODULE_PARM_DESC(name, description)
#define DOMAINS_KNOB(name, description)                         \
	module_param_cb(name, &domains_ops, &knobs.name, 0644); \
	MODULE_PARM_DESC(name, description)
#define PHYSICS_KNOB(name, description)                                 \
	module_param_cb(name, &physics_ops, &knobs.physics.name, 0644); \
	MODULE_PARM_DESC(name, description)

DOMAINS_KNOB(domains, "Registers that exist, of package,cores,gpu,dram,psys");
DOMAINS_KNOB(zero, "Registers that read zero");
DOMAINS_KNOB(stuck, "Registers that hold still");
DOMAINS_KNOB(faulting, "Registers whose reads fault");
module_param_cb(jump_back, &jump_back_ops, NULL, 0200);
MODULE_PARM_DESC(jump_back, "Registers to step back, once, by a sixteenth of their range");

PHYSICS_KNOB(static_mw, "An idle package's power");
PHYSICS_KNOB(uncore_mw, "Added while any CPU of a package is busy");
PHYSICS_KNOB(dram_static_mw, "Idle DRAM's power, per package");
PHYSICS_KNOB(frequency_mhz, "Every CPU's frequency");
PHYSICS_KNOB(cap_mw, "Each package's power cap, or 0");
PHYSICS_KNOB(noise_permille, "The largest error in one tick's energy");
PHYSICS_KNOB(paused, "Draw nothing, so that readers can agree; registers creep a count a second");

KNOB(unit_shift, int, 0444, "A count is 2^-n J");
KNOB(dram_unit_shift, int, 0444, "The same for DRAM, where it ignores the unit register");
KNOB(psys_unit_shift, int, 0444, "The same for psys");
KNOB(psys_package, int, 0444, "The package that shows psys; the others read zero");
KNOB(wrap_after_j, uint, 0444, "The first package's registers first wrap after this much");
module_param_cb(far_from_wrap, &domains_ops, &knobs.far_from_wrap, 0444);
MODULE_PARM_DESC(far_from_wrap, "Registers that start half their range from a wrap instead");
KNOB(tdp_mw, uint, 0444, "What the power-info register says");
KNOB(temperature_c, int, 0644, "What the thermal register says; 0 is no valid reading");
KNOB(seed, uint, 0444, "Picks the hidden factors and the noise");
KNOB(per_die, bool, 0444, "Each die has its own registers");
KNOB(pmu, bool, 0444, "There is a PMU");
KNOB(pmu_counters, uint, 0644, "How many events a CPU can count at once");
KNOB(pmu_read_us, uint, 0444, "Added to each read of a counter, as by a hypervisor's trap");
KNOB(pmu_mediated, bool, 0644, "A guest has a mediated PMU, so events must leave guests out");
KNOB(pmu_errno, byte, 0644, "The error that every new event gets, or 0");
KNOB(count_shift, uint, 0644, "Counts grow 2^n times as fast, to stand in for months of running");
KNOB(wall, bool, 0444, "There is a wall meter, as a hwmon device");
module_param_cb(power_pmu, &domains_ops, &knobs.power_pmu, 0444);
MODULE_PARM_DESC(power_pmu, "Registers that a power PMU with powercap's wrap fault shows");
KNOB(clock_only, bool, 0444, "For benchmarks: hook nothing, and count only the clock");
module_param_cb(new_family, &new_family_ops, NULL, 0200);
MODULE_PARM_DESC(new_family,
		 "A write adds and removes a generic-netlink family, as a driver would");
