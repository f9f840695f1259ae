/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_GATHER_H
#define GERYON_GATHER_H

#include "model/workload.h"
#include "core_energy.h"

struct package;
struct window;

/* What the sheets of one window say together. Its runners last until the next is gathered. */
struct activity {
	struct workload workload;
	u64 busy_ns;
	struct core_energy core_energy;
};

int gather_init(void);
void gather_exit(void);
/* On the CPU itself. */
void gather_note_core_kind(void);

/*
 * Needs ledger_lock. Adds each thread's time and counts to its tally. Makes the
 * whole window busy if work went on in what was taken for idle time.
 */
void gather(struct activity *activity, struct package *package, struct window *window);

#endif
