// SPDX-License-Identifier: GPL-2.0
/*
 * Geryon: per-task energy accounting. A microjoule goes one way:
 *
 *   sample/  records who ran, at every context switch, in each CPU's own buffer
 *   window/  reads the energy registers and swaps the buffers
 *   settle/  shares the window's energy, by model/, and adds the shares to acct/
 *   api/     answers questions from the settled figures
 *
 * Documentation/architecture.md has the rest.
 */
#include <linux/module.h>

#include "acct/adopt.h"
#include "acct/cgroups.h"
#include "acct/exits.h"
#include "acct/measurements.h"
#include "acct/threads.h"
#include "acct/totals.h"
#include "api/debugfs.h"
#include "api/netlink.h"
#include "api/reply.h"
#include "base/calibration.h"
#include "base/params.h"
#include "hotplug.h"
#include "hw/counters.h"
#include "hw/source.h"
#include "hw/tdp.h"
#include "probes.h"
#include "sample/sample.h"
#include "settle/external.h"
#include "settle/gather.h"
#include "settle/stream.h"
#include "settle/worker.h"
#include "window/package.h"
#include "window/window.h"

static const struct stage {
	int (*init)(void);
	void (*exit)(void);
} stages[] = {
	{ gy_calibration_init },
	{ gy_tdp_init },
	{ gy_source_init, gy_source_exit },
	{ gy_counters_init },
	{ gy_totals_init, gy_totals_exit },
	{ gy_cgroups_init, gy_cgroups_exit },
	{ gy_exits_init, gy_exits_exit },
	{ NULL, gy_measurements_exit },
	{ gy_threads_init, gy_threads_exit },
	{ gy_samples_init, gy_samples_exit },
	{ gy_gather_init, gy_gather_exit },
	{ gy_packages_init, gy_packages_exit },
	{ NULL, gy_external_exit },
	{ NULL, gy_stream_exit },
	{ gy_windows_init, gy_windows_exit },
	{ gy_worker_init, gy_worker_exit },
	{ gy_probes_init, gy_probes_exit },
	{ gy_adopt_init },
	{ gy_hotplug_init, gy_hotplug_exit },
	{ gy_debugfs_init, gy_debugfs_exit },
	{ gy_replies_init, gy_replies_exit },
	{ gy_netlink_init, gy_netlink_exit },
};

static void unwind(unsigned int stages_done)
{
	while (stages_done--) {
		if (stages[stages_done].exit)
			stages[stages_done].exit();
	}
}

static int __init geryon_init(void)
{
	unsigned int i;
	int error;

	for (i = 0; i < ARRAY_SIZE(stages); i++) {
		error = stages[i].init ? stages[i].init() : 0;
		if (error) {
			unwind(i);
			return error;
		}
	}
	pr_info("version %s: %u energy domains, %u counters, %u ms windows\n", GERYON_VERSION,
		gy_nr_domains, gy_nr_counters, gy_params.window_ms);
	return 0;
}

static void __exit geryon_exit(void)
{
	unwind(ARRAY_SIZE(stages));
}

module_init(geryon_init);
module_exit(geryon_exit);
MODULE_DESCRIPTION("Per-task energy accounting");
MODULE_LICENSE("GPL");
MODULE_VERSION(GERYON_VERSION);
