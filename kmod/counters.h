/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_COUNTERS_H
#define GERYON_COUNTERS_H

#include <linux/perf_event.h>

#include "../uapi/geryon.h"

#define NR_DEFAULT_COUNTERS 3

/* The counters that this machine has, of those asked for. Fixed at load. */
extern unsigned int nr_counters;
const char *counter_name(unsigned int index);
const char *counters_note(void);

/* Where the models' inputs are among a slot's counts. A missing one is where none counts. */
extern struct model_counters {
	unsigned int cycles, instructions, misses;
} model_counters;

static inline bool counters_include_cycles(void)
{
	return model_counters.cycles < nr_counters;
}

struct counter {
	struct perf_event *event;
	u64 last;
};

/*
 * What the unexported perf_event_read_local() does. Call it on the event's CPU,
 * with interrupts off. Returns false if perf has taken the event off the PMU.
 */
static __always_inline bool counter_read(struct counter *counter, u64 *sum)
{
	struct perf_event *event = counter->event;
	u64 count;

	if (unlikely(event->oncpu < 0))
		return false;
	event->pmu->read(event);
	count = local64_read(&event->count);
	*sum += count - counter->last;
	counter->last = count;
	return true;
}

int counters_init(void);
int counters_choose(void);
struct perf_event *counter_create(unsigned int index, unsigned int cpu);

/* Returns the CPU's nr_counters events, or NULL if it cannot have them all. */
struct perf_event **counters_open(unsigned int cpu);
void counters_close(unsigned int cpu);

/* For the worker alone. */
void counters_note_outage(void);
void counters_revive(void);

#endif
