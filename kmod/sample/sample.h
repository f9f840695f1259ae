/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_SAMPLE_SAMPLE_H
#define GERYON_SAMPLE_SAMPLE_H

#include <linux/irq_work.h>
#include <linux/sched.h>

#include "acct/usage.h"
#include "hw/core_energy.h"

struct perf_event;
struct thread;

/* One task's slices on one CPU in one window, under one owner. */
struct cpu_sample {
	const struct task_struct *key;
	struct thread *thread; /* holds a reference */
	/* While these three are the task's own, so is the owner. None is followed. */
	const void *cgroups;
	const void *credentials;
	int generation;
	s32 shifted_ns; /* what a late swap brought from the last buffer, less what it sent on */
	u64 cpu_ns;
	s64 shared_ns; /* while the SMT sibling was busy; clock skew can make it negative */
	u64 counts[GERYON_MAX_COUNTERS];
	u64 interrupt_ns;
	struct owner owner;
	struct cpu_sample **indexed_at;
};

/* One CPU's record of one window. Its CPU writes it while open; then settlement owns it. */
struct cpu_buffer {
	struct cpu_sample **index;
	unsigned int used;
	unsigned int overflows;
	bool counted; /* the CPU had counters throughout */
	bool outage; /* but perf took one off the PMU */
	bool saw_untracked;
	bool on_efficiency_core;
	u64 busy_ns; /* Geryon's own worker aside */
	u64 idle_io_ns; /* of the idle sample's interrupts, those that devices caused */
	struct core_energy core_energy;
	struct cpu_sample idle;
	struct cpu_sample untracked; /* tasks with no record, or for which the buffer had no room */
	struct cpu_sample samples[];
};

/* This much I/O on one idle CPU, in a quiet package's window, is work and not housekeeping. */
#define INTERRUPT_WORK_NS (36 * NSEC_PER_MSEC)

int gy_samples_init(void);
void gy_samples_exit(void);

/* From the tracepoints. */
void gy_sample_switch(const struct task_struct *next);
void gy_sample_enter_interrupt(bool for_io);
void gy_sample_leave_interrupt(void);
/* The calling task has a new owner, and its bill splits here. */
void gy_sample_split(void);

/*
 * On the CPU itself, as it comes online. Recording goes on until the module
 * unloads. @kick, if any, is queued when the buffer fills or a watched CPU changes.
 */
int gy_sample_start(struct irq_work *kick);
/* From another CPU. Tracepoints do not fire on an offline one, so its last switch went unseen. */
void gy_sample_note_cpu_death(unsigned int cpu);
void gy_sample_use_counters(struct perf_event **events);
void gy_sample_pair_siblings(unsigned int cpu, unsigned int sibling);
void gy_sample_ignore(const struct task_struct *worker);

bool gy_sample_cpu_is_busy(unsigned int cpu);
/* Kicks on each change between idle and busy. Returns whether the CPU is busy. */
bool gy_sample_watch(unsigned int cpu, bool watched);

/*
 * Closes the open buffer and opens the other, which must be clean. Returns NULL if
 * only the CPU itself can do that now, and @may_refuse is set.
 */
struct cpu_buffer *gy_buffer_swap(unsigned int cpu, bool may_refuse);
/* Of the calling CPU's open buffer. Both need its package's lock, so that it is not swapped. */
bool gy_buffer_is_filling(void);
u64 gy_buffer_idle_io_ns(void);

struct cpu_buffer *gy_buffer_closed(unsigned int cpu);
/* Drops the samples' references. */
void gy_buffer_clean(struct cpu_buffer *buffer);

#endif
