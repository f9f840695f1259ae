// SPDX-License-Identifier: GPL-2.0
#include <linux/cache.h>
#include <linux/moduleparam.h>
#include <linux/printk.h>

#include "../uapi/geryon.h"
#include "params.h"

#define MAX_ROWS 65536
#define MAX_VCPU_MW 1000000

struct params params __read_mostly = {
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

struct regression_settings model_settings = REGRESSION_DEFAULTS;

static int set_counters(const char *text, const struct kernel_param *parameter)
{
	params.counters_given = true;
	return param_set_bool(text, parameter);
}

static const struct kernel_param_ops counters_ops = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = set_counters,
	.get = param_get_bool,
};

module_param_cb(counters, &counters_ops, &params.counters, 0444);
__MODULE_PARM_TYPE(counters, "bool");
MODULE_PARM_DESC(counters, "Use hardware counters (default: unless a hypervisor makes them slow)");
module_param_named(events, params.events, charp, 0444);
MODULE_PARM_DESC(events, "Up to three more counters, by perf's generic names: NAME,NAME");
module_param_named(window_ms, params.window_ms, uint, 0444);
MODULE_PARM_DESC(window_ms, "Time between energy readings, 2 to 1000 (default 20)");
module_param_named(static_mw, params.static_mw, int, 0444);
MODULE_PARM_DESC(static_mw, "Each package's idle power (default -1: learn it)");
module_param_named(source, params.source, charp, 0444);
MODULE_PARM_DESC(source, "auto (default), rapl-msr, rapl-perf, tdp-model or feed");
module_param_named(tdp_mw, params.tdp_mw, uint, 0444);
MODULE_PARM_DESC(tdp_mw, "With no RAPL: each package's TDP, to model its energy from");
module_param_named(vcpu_mw, params.vcpu_mw, uint, 0444);
MODULE_PARM_DESC(vcpu_mw, "Instead of tdp_mw: what one busy CPU draws at the top frequency");
module_param_named(voltages, params.voltages, charp, 0444);
MODULE_PARM_DESC(voltages, "For that model: MHZ:MILLIVOLTS,... (default: constant)");
module_param_named(calibration, params.calibration, charp, 0444);
MODULE_PARM_DESC(calibration, "Static levels, as 'geryonctl calibrate' stores them");
module_param_named(interrupts, params.interrupts, bool, 0444);
MODULE_PARM_DESC(interrupts, "Book interrupt work apart from the tasks it interrupts (default 1)");
module_param_named(model_memory_ms, model_settings.memory_ms, uint, 0444);
MODULE_PARM_DESC(model_memory_ms, "The regression's memory, 1000 to 3600000 (default 20000)");
module_param_named(model_threshold_ppm, model_settings.error_threshold_ppm, uint, 0444);
MODULE_PARM_DESC(model_threshold_ppm, "Refit while its error is above this (default 5000)");
module_param_named(model_ridge_ppm, model_settings.ridge_ppm, uint, 0444);
MODULE_PARM_DESC(model_ridge_ppm, "Its L2 penalty (default 25)");
module_param_named(model_lasso_ppm, model_settings.lasso_ppm, uint, 0444);
MODULE_PARM_DESC(model_lasso_ppm, "Its L1 penalty (default 3)");
module_param_named(gid, params.gid, long, 0444);
MODULE_PARM_DESC(gid, "The group whose members may read (default -1: none)");
module_param_named(max_tasks, params.max_tasks, uint, 0444);
MODULE_PARM_DESC(max_tasks, "Most threads tracked at once, 16 to 4194304 (default 262144)");
module_param_named(max_names, params.max_names, uint, 0444);
MODULE_PARM_DESC(max_names, "Most program names with a total, 1 to 65536 (default 8192)");
module_param_named(max_users, params.max_users, uint, 0444);
MODULE_PARM_DESC(max_users, "Most users with a total, 1 to 65536 (default 4096)");
module_param_named(max_cgroups, params.max_cgroups, uint, 0444);
MODULE_PARM_DESC(max_cgroups, "Most cgroups with a total, 1 to 65536 (default 16384)");
module_param_named(max_exits, params.max_exits, uint, 0444);
MODULE_PARM_DESC(max_exits, "Most exit records kept, 1 to 65536 (default 4096)");
module_param_named(max_measurements, params.max_measurements, uint, 0444);
MODULE_PARM_DESC(max_measurements, "Most measurements at once, 1 to 65536 (default 1024)");

static bool in_bounds(const char *name, long value, long lowest, long highest)
{
	if (value >= lowest && value <= highest)
		return true;
	pr_err("%s=%ld is out of range: use %ld to %ld\n", name, value, lowest, highest);
	return false;
}

int params_check(void)
{
	if (in_bounds("window_ms", params.window_ms, 2, 1000) &&
	    in_bounds("static_mw", params.static_mw, PARAM_UNSET, GERYON_MAX_STATIC_MW) &&
	    in_bounds("tdp_mw", params.tdp_mw, 0, GERYON_MAX_STATIC_MW) &&
	    in_bounds("vcpu_mw", params.vcpu_mw, 0, MAX_VCPU_MW) &&
	    in_bounds("model_memory_ms", model_settings.memory_ms, GERYON_MIN_MODEL_MEMORY_MS,
		      GERYON_MAX_MODEL_MEMORY_MS) &&
	    in_bounds("model_threshold_ppm", model_settings.error_threshold_ppm, 0,
		      GERYON_MAX_MODEL_PPM) &&
	    in_bounds("model_ridge_ppm", model_settings.ridge_ppm, 0, GERYON_MAX_MODEL_PPM) &&
	    in_bounds("model_lasso_ppm", model_settings.lasso_ppm, 0, GERYON_MAX_MODEL_PPM) &&
	    in_bounds("gid", params.gid, PARAM_UNSET, U32_MAX - 1) &&
	    in_bounds("max_names", params.max_names, 1, MAX_ROWS) &&
	    in_bounds("max_users", params.max_users, 1, MAX_ROWS) &&
	    in_bounds("max_cgroups", params.max_cgroups, 1, MAX_ROWS) &&
	    in_bounds("max_exits", params.max_exits, 1, MAX_ROWS) &&
	    in_bounds("max_measurements", params.max_measurements, 1, MAX_ROWS) &&
	    in_bounds("max_tasks", params.max_tasks, 16, 4194304))
		return 0;
	return -EINVAL;
}
