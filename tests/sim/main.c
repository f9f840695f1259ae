// SPDX-License-Identifier: GPL-2.0
/* Stands in for RAPL and a PMU in a QEMU guest, and knows what each task really drew. */
#include <linux/module.h>

#include "silicon.h"

static int __init silicon_init(void)
{
	int error;

	error = machine_init();
	if (error)
		return error;
	error = truth_init();
	if (error)
		goto undo_machine;
	error = probes_init();
	if (error)
		goto undo_truth;
	error = registers_init();
	if (error)
		goto undo_probes;
	error = pmu_init();
	if (error)
		goto undo_registers;
	return 0;

undo_registers:
	registers_exit();
undo_probes:
	probes_exit();
undo_truth:
	truth_exit();
undo_machine:
	machine_exit();
	return error;
}

static void __exit silicon_exit(void)
{
	pmu_exit();
	registers_exit();
	probes_exit();
	truth_exit();
	machine_exit();
}

module_init(silicon_init);
module_exit(silicon_exit);
MODULE_DESCRIPTION("Simulated RAPL and PMU for Geryon's tests");
MODULE_LICENSE("GPL");
