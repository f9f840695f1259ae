/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_SLICE_H
#define GERYON_SLICE_H

#include <linux/irq_work.h>
#include <linux/sched.h>

struct perf_event;

int slices_init(void);

void slice_on_switch(void *unused, bool preempt, struct task_struct *prev,
		     struct task_struct *next MORE_SWITCH_ARGUMENTS);

/*
 * On the CPU itself, as it comes online. Recording goes on until the module
 * unloads. @nudge, if any, is queued when the sheet fills or a watched CPU changes.
 */
void slice_start(struct irq_work *nudge);
/* From another CPU. Tracepoints do not fire on an offline one, so its last switch went unseen. */
void slice_note_death(unsigned int cpu);
void slice_use_counters(struct perf_event **events);
void slice_pair_siblings(unsigned int cpu, unsigned int sibling);
void slice_ignore(const struct task_struct *worker);

/* The calling task has a new owner, and its bill splits here. */
void slice_split(void);

bool slice_is_busy(unsigned int cpu);
/*
 * Nudges on each change between idle and busy. Returns whether the CPU is busy.
 * Needs interrupts off.
 */
bool slice_watch(unsigned int cpu, bool watched);

#endif
