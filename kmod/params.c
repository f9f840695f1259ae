// SPDX-License-Identifier: GPL-2.0
#include <linux/cache.h>
#include <linux/moduleparam.h>
#include <linux/printk.h>

#include "../uapi/geryon.h"
#include "params.h"

struct params params __read_mostly = {
	.counters = true,
	.window_ms = 20,
	.static_mw = PARAM_UNSET,
	.gid = PARAM_UNSET,
	.max_tasks = 262144,
};

module_param_named(counters, params.counters, bool, 0444);
MODULE_PARM_DESC(counters, "Use hardware counters (default 1)");
module_param_named(events, params.events, charp, 0444);
MODULE_PARM_DESC(events, "Up to three more counters, by perf's generic names: NAME,NAME");
module_param_named(window_ms, params.window_ms, uint, 0444);
MODULE_PARM_DESC(window_ms, "Time between energy readings, 2 to 1000 (default 20)");
module_param_named(static_mw, params.static_mw, int, 0444);
MODULE_PARM_DESC(static_mw, "Each package's idle power (default -1: learn it)");
module_param_named(gid, params.gid, long, 0444);
MODULE_PARM_DESC(gid, "The group whose members may read (default -1: none)");
module_param_named(max_tasks, params.max_tasks, uint, 0444);
MODULE_PARM_DESC(max_tasks, "Most threads tracked at once, 16 to 4194304 (default 262144)");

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
	    in_bounds("gid", params.gid, PARAM_UNSET, U32_MAX - 1) &&
	    in_bounds("max_tasks", params.max_tasks, 16, 4194304))
		return 0;
	return -EINVAL;
}
