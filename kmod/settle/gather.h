/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_SETTLE_GATHER_H
#define GERYON_SETTLE_GATHER_H

#include "acct/usage.h"
#include "hw/core_energy.h"
#include "model/activity.h"

struct batch;
struct thread;
struct window;

/* What goes with a task sample that the models do not look at. */
struct gathered_task {
	struct thread *thread; /* NULL for the interrupts, and for the untracked tasks */
	struct owner owner;
	struct batch *batch; /* once it is being paid */
	u64 interrupt_ns;
	u64 counts[GERYON_MAX_COUNTERS];
};

/* What the buffers of one window say together. It lasts until the next is gathered. */
struct gathered {
	struct activity activity; /* which has no samples if nobody is to be billed */
	struct gathered_task *tasks; /* by sample */
	unsigned int nr_tasks;
	u64 busy_ns;
	u32 frequency_khz; /* by cpufreq, where cycles are not counted; or zero */
	struct core_energy core_energy;
};

int gy_gather_init(void);
void gy_gather_exit(void);

/* Makes the whole window busy if work went on in what was taken for idle time. */
void gy_gather(struct gathered *gathered, struct window *window);
/* Cleans the buffers, whose references kept the threads until now. */
void gy_gather_release(const struct window *window);

#endif
