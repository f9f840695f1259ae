// SPDX-License-Identifier: GPL-2.0
/* Stands in for RAPL and a PMU in a QEMU guest, and knows what each task really drew. */
#include <linux/module.h>

#include "silicon.h"

static const struct part {
	int (*init)(void);
	void (*exit)(void);
} parts[] = {
	{ machine_init, machine_exit }, { truth_init, truth_exit },
	{ probes_init, probes_exit },	{ registers_init, registers_exit },
	{ pmu_init, pmu_exit },		{ power_devices_init, power_devices_exit },
	{ wall_init, wall_exit },
};

static unsigned int nr_started;

static void silicon_exit(void)
{
	lock_watch_exit();
	while (nr_started)
		parts[--nr_started].exit();
}

static int __init silicon_init(void)
{
	int error = 0;

	while (nr_started < ARRAY_SIZE(parts) && !(error = parts[nr_started].init()))
		nr_started++;
	if (error)
		silicon_exit();
	return error;
}

module_init(silicon_init);
module_exit(silicon_exit);
MODULE_DESCRIPTION("Simulated RAPL and PMU for Geryon's tests");
MODULE_LICENSE("GPL");
