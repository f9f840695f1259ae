/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_SHEET_H
#define GERYON_SHEET_H

#include <linux/irq_work.h>
#include <linux/sched.h>

#include "../uapi/geryon.h"
#include "core_energy.h"

struct thread;

/* Whose bill a slice goes on. */
struct owner {
	u64 name_id; /* its row's */
	u64 cgroup_id;
	uid_t uid;
	uid_t maker; /* of any rows that it needs; settlement fills this in */
};

static __always_inline bool owners_match(const struct owner *a, const struct owner *b)
{
	return a->name_id == b->name_id && a->cgroup_id == b->cgroup_id && a->uid == b->uid;
}

/* One task's slices on one CPU in one window, under one owner. */
struct slot {
	const struct task_struct *key;
	struct thread *thread; /* holds a reference */
	/* While these three are the task's own, so is the owner. None is followed. */
	const void *cgroups;
	const void *credentials;
	int generation;
	s32 shifted_ns; /* what a late turn brought from the last sheet, less what it sent on */
	u64 cpu_ns;
	s64 shared_ns; /* while the SMT sibling was busy; clock skew can make it negative */
	u64 counts[GERYON_MAX_COUNTERS];
	u64 interrupt_ns;
	struct owner owner;
	struct slot **indexed_at;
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
	u64 idle_io_ns; /* of the idle slot's interrupts, those that devices caused */
	struct core_energy core_energy;
	struct slot idle;
	struct slot unknown; /* tasks with no record, or for which there was no slot */
	struct slot slots[];
};

extern unsigned int sheet_slots;
extern unsigned int sheet_index_mask; /* the index is never over half full */

static inline unsigned int sheet_filling_mark(void)
{
	return sheet_slots - sheet_slots / 4;
}

int sheets_init(void);
void sheets_exit(void);
int sheets_allocate(unsigned int cpu);

/*
 * Closes the open sheet and opens the other, which must be clean. Returns NULL if
 * only the CPU itself can do that now, and @may_refuse is set. Needs interrupts off.
 */
struct sheet *sheet_turn(unsigned int cpu, bool may_refuse);
/* Of the calling CPU's open sheet. Both need its package's lock, so that it is not turned. */
bool sheet_is_filling(void);
u64 sheet_idle_io_ns(void);

struct sheet *sheet_closed(unsigned int cpu);
/* Drops the slots' references; needs ledger_lock. */
void sheet_clean(struct sheet *sheet);

#endif
