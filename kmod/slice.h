/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_SLICE_H
#define GERYON_SLICE_H

#include <linux/irq_work.h>
#include <linux/sched.h>

#include "../uapi/geryon.h"
#include "core_energy.h"

struct perf_event;
struct thread;

/* One task's slices on one CPU in one window. */
struct slot {
	const struct task_struct *key;
	struct thread *thread; /* holds a reference */
	u64 cpu_ns;
	s64 shared_ns; /* while the SMT sibling was busy; clock skew can make it negative */
	u64 counts[GERYON_MAX_COUNTERS];
	struct slot **indexed_at;

	/* Filled by settlement. */
	u64 uncounted_ns;
	struct slot *next;
};

/* One CPU's record of one window. Its CPU writes it while open; then settlement owns it. */
struct sheet {
	struct slot **index;
	unsigned int used;
	unsigned int overflows;
	bool counted; /* the CPU had counters throughout */
	bool outage; /* but perf took one off the PMU */
	bool saw_stray;
	u64 busy_ns; /* Geryon's own worker aside */
	struct core_energy core_energy;
	struct slot idle;
	struct slot unknown; /* tasks with no record, or for which there was no slot */
	struct slot slots[];
};

int slices_init(void);
void slices_exit(void);

void slice_on_switch(void *unused, bool preempt, struct task_struct *prev, struct task_struct *next,
		     unsigned int prev_state);

/*
 * On the CPU itself, as it comes online. Recording goes on until the module
 * unloads. @nudge, if any, is queued when the sheet fills or a watched CPU changes.
 */
int slice_start(unsigned int cpu, struct irq_work *nudge);
void slice_use_counters(struct perf_event **events);
void slice_pair_siblings(unsigned int cpu, unsigned int sibling);
void slice_ignore(const struct task_struct *worker);

/* These need interrupts off. */
bool slice_is_busy(unsigned int cpu);
bool slice_is_filling(void);
/* Nudges on each change between idle and busy. Returns whether the CPU is busy. */
bool slice_watch(unsigned int cpu, bool watched);
/*
 * Closes the open sheet and opens the other, which must be clean. Returns NULL
 * if only the CPU itself can do that now, and @may_refuse is set.
 */
struct sheet *slice_turn_sheet(unsigned int cpu, bool may_refuse);

struct sheet *slice_closed_sheet(unsigned int cpu);
/* Drops the slots' references; needs ledger_lock. */
void sheet_clean(struct sheet *sheet);

#endif
