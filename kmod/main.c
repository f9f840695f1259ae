// SPDX-License-Identifier: GPL-2.0
/*
 * Geryon: per-task energy accounting.
 *
 *   slice.c    records who ran, at every context switch, on each CPU's own sheet
 *   window.c   reads the energy registers and collects the sheets
 *   settle.c   shares the window's energy among the tasks that ran in it, by model/
 *   netlink.c  answers questions from the settled figures
 *
 * Locks nest in this order:
 *
 *   ledger_lock -> package.lock -> (the scheduler's) -> recorder.lock -> core_meter.lock
 *               -> table_lock
 *               -> total_table.lock
 *               -> ring_lock
 *
 * external.c's model_lock and rapl_perf.c's power_events_lock come before them all.
 * stream.c's lifetime_lock comes before its ring_lock, and meets no other.
 */
#include <linux/module.h>

#include "adopt.h"
#include "calibration.h"
#include "capture.h"
#include "cgroups.h"
#include "counters.h"
#include "debugfs.h"
#include "exits.h"
#include "external.h"
#include "gather.h"
#include "hotplug.h"
#include "measurements.h"
#include "netlink.h"
#include "package.h"
#include "params.h"
#include "probes.h"
#include "rapl_perf.h"
#include "sensor.h"
#include "sheet.h"
#include "slice.h"
#include "source.h"
#include "stream.h"
#include "tdp.h"
#include "temperature.h"
#include "thread.h"
#include "totals.h"
#include "window.h"
#include "worker.h"

static const struct stage {
	int (*init)(void);
	void (*exit)(void);
} stages[] = {
	{ params_check },
	{ calibration_init },
	{ tdp_init },
	{ source_init, rapl_perf_exit },
	{ sensors_init, sensors_exit },
	{ temperature_init },
	{ counters_init },
	{ totals_init, totals_exit },
	{ cgroups_init, cgroups_exit },
	{ exits_init, exits_exit },
	{ NULL, measurements_exit },
	{ threads_init, threads_exit },
	{ slices_init },
	{ sheets_init, sheets_exit },
	{ gather_init, gather_exit },
	{ packages_init, packages_exit },
	{ NULL, external_exit },
	{ NULL, stream_exit },
	{ NULL, capture_exit },
	{ windows_init, windows_exit },
	{ worker_init, worker_exit },
	{ probes_init, probes_exit },
	{ adopt_init },
	{ hotplug_init, hotplug_exit },
	{ geryon_debugfs_init, geryon_debugfs_exit },
	{ syncs_init, syncs_exit },
	{ geryon_netlink_init, geryon_netlink_exit },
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
		nr_lanes, nr_counters, params.window_ms);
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
