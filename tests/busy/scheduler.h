/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef BUSY_SCHEDULER_H
#define BUSY_SCHEDULER_H

#include "machines.h"
#include "threads.h"

struct scheduler {
	GRand *dice;
	GPtrArray *threads; /* all that live, by tid */
	GQueue queue;
	struct thread *running[CPUS]; /* CPU n and CPU n + CORES are siblings */
	long tick;
};

void scheduler_add(struct scheduler *scheduler, struct thread *thread);
void scheduler_remove(struct scheduler *scheduler, struct thread *thread);
void schedule(struct scheduler *scheduler);

#endif
