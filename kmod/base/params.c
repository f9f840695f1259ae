// SPDX-License-Identifier: GPL-2.0
#include <linux/cache.h>
#include <linux/kernel.h>
#include <linux/moduleparam.h>
#include <linux/printk.h>

#include "base/params.h"

#define MAX_ROWS 65536
#define MAX_VCPU_MW 1000000

struct params gy_params __read_mostly = {
	.counters = true,
	.interrupts = true,
	.source = "auto",
	.window_ms = 20,
	.static_mw = PARAM_UNSET,
	.gid = PARAM_UNSET,
	.max_tasks = 262144,
	.max_names = 8192,
	.max_users = 4096,
	.max_cgroups = 16384,
	.max_exits = 4096,
	.max_measurements = 1024,
};

struct regression_settings gy_model_settings = REGRESSION_DEFAULTS;

static int set_counters(const char *text, const struct kernel_param *parameter)
{
	gy_params.counters_given = true;
	return param_set_bool(text, parameter);
}

static const struct kernel_param_ops counters_ops = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = set_counters,
	.get = param_get_bool,
};

module_param_cb(counters, &counters_ops, &gy_params.counters, 0444);
__MODULE_PARM_TYPE(counters, "bool");
MODULE_PARM_DESC(counters, "Use hardware counters (default: unless a hypervisor makes them slow)");

struct bounded_param {
	u32 *value;
	long lowest, highest;
};

static int set_bounded(const char *text, const struct kernel_param *parameter)
{
	const struct bounded_param *bounded = parameter->arg;
	long value;

	if (kstrtol(text, 0, &value))
		return -EINVAL;
	if (value < bounded->lowest || value > bounded->highest) {
		pr_err("%s=%ld is out of range: use %ld to %ld\n", parameter->name, value,
		       bounded->lowest, bounded->highest);
		return -EINVAL;
	}
	*bounded->value = value;
	return 0;
}

static int get_bounded(char *buffer, const struct kernel_param *parameter)
{
	const struct bounded_param *bounded = parameter->arg;
	u32 value = READ_ONCE(*bounded->value);

	return sprintf(buffer, "%ld\n", value == PARAM_UNSET ? -1L : value);
}

static const struct kernel_param_ops bounded_ops = { .set = set_bounded, .get = get_bounded };

#define BOUNDED_PARAM(name, variable, lowest, highest, description)                   \
	static struct bounded_param name##_bounds = { &(variable), lowest, highest }; \
	module_param_cb(name, &bounded_ops, &name##_bounds, 0444);                    \
	__MODULE_PARM_TYPE(name, "long");                                             \
	MODULE_PARM_DESC(name, description)

#define PLAIN_PARAM(name, type, description)                  \
	module_param_named(name, gy_params.name, type, 0444); \
	MODULE_PARM_DESC(name, description)

PLAIN_PARAM(events, charp, "Up to three more counters, by perf's generic names: NAME,NAME");
BOUNDED_PARAM(window_ms, gy_params.window_ms, 2, 1000,
	      "Time between energy readings, 2 to 1000 (default 20)");
BOUNDED_PARAM(static_mw, gy_params.static_mw, -1, GERYON_MAX_STATIC_MW,
	      "Each package's idle power (default -1: learn it)");
PLAIN_PARAM(source, charp, "auto (default), rapl-msr, rapl-perf, tdp-model or feed");
BOUNDED_PARAM(tdp_mw, gy_params.tdp_mw, 0, GERYON_MAX_STATIC_MW,
	      "With no RAPL: each package's TDP, to model its energy from");
BOUNDED_PARAM(vcpu_mw, gy_params.vcpu_mw, 0, MAX_VCPU_MW,
	      "Instead of tdp_mw: what one busy CPU draws at the top frequency");
PLAIN_PARAM(voltages, charp, "For that model: MHZ:MILLIVOLTS,... (default: constant)");
PLAIN_PARAM(calibration, charp, "Static levels, as 'geryonctl calibrate' stores them");
PLAIN_PARAM(interrupts, bool, "Book interrupt work apart from the tasks it interrupts (default 1)");
BOUNDED_PARAM(model_memory_ms, gy_model_settings.memory_ms, GERYON_MIN_MODEL_MEMORY_MS,
	      GERYON_MAX_MODEL_MEMORY_MS,
	      "The regression's memory, 1000 to 3600000 (default 20000)");
BOUNDED_PARAM(model_threshold_ppm, gy_model_settings.error_threshold_ppm, 0, GERYON_MAX_MODEL_PPM,
	      "Refit while its error is above this (default 5000)");
BOUNDED_PARAM(model_ridge_ppm, gy_model_settings.ridge_ppm, 0, GERYON_MAX_MODEL_PPM,
	      "Its L2 penalty (default 25)");
BOUNDED_PARAM(model_lasso_ppm, gy_model_settings.lasso_ppm, 0, GERYON_MAX_MODEL_PPM,
	      "Its L1 penalty (default 3)");
BOUNDED_PARAM(gid, gy_params.gid, -1, U32_MAX - 1,
	      "The group whose members may read (default -1: none)");
BOUNDED_PARAM(max_tasks, gy_params.max_tasks, 16, 4194304,
	      "Most threads tracked at once, 16 to 4194304 (default 262144)");
BOUNDED_PARAM(max_names, gy_params.max_names, 1, MAX_ROWS,
	      "Most program names with a total, 1 to 65536 (default 8192)");
BOUNDED_PARAM(max_users, gy_params.max_users, 1, MAX_ROWS,
	      "Most users with a total, 1 to 65536 (default 4096)");
BOUNDED_PARAM(max_cgroups, gy_params.max_cgroups, 1, MAX_ROWS,
	      "Most cgroups with a total, 1 to 65536 (default 16384)");
BOUNDED_PARAM(max_exits, gy_params.max_exits, 1, MAX_ROWS,
	      "Most exit records kept, 1 to 65536 (default 4096)");
BOUNDED_PARAM(max_measurements, gy_params.max_measurements, 1, MAX_ROWS,
	      "Most measurements at once, 1 to 65536 (default 1024)");
