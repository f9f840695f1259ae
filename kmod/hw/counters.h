/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_HW_COUNTERS_H
#define GERYON_HW_COUNTERS_H

#include <linux/perf_event.h>
#include <linux/static_call.h>

#define NR_DEFAULT_COUNTERS 3

/* The counters that this machine has, of those asked for. Fixed at load. */
extern unsigned int gy_nr_counters;
const char *gy_counter_name(unsigned int index);
const char *gy_counters_note(void);

/* Where the models' inputs are among a sample's counts. A missing one is where none counts. */
extern struct model_counters {
	unsigned int cycles, instructions, misses;
} gy_model_counters;

static inline bool counters_include_cycles(void)
{
	return gy_model_counters.cycles < gy_nr_counters;
}

static __always_inline void counts_add(u64 *sum, const u64 *part)
{
	unsigned int i;

#pragma GCC unroll 4
	for (i = 0; i < NR_DEFAULT_COUNTERS; i++)
		sum[i] += part[i];
	for (; unlikely(i < gy_nr_counters); i++)
		sum[i] += part[i];
}

static __always_inline u64 take_rise(u64 *last, u64 now)
{
	u64 rise = now - *last;

	*last = now;
	/* So that the caller adds it in one instruction. */
	OPTIMIZER_HIDE_VAR(rise);
	return rise;
}

struct counter {
	struct perf_event *event;
	u64 last;
};

/* The PMU's read(). An indirect call can cost more than the read itself. */
DECLARE_STATIC_CALL(gy_pmu_read, *((struct pmu *)NULL)->read);

/*
 * What the unexported perf_event_read_local() does. Call it on the event's CPU,
 * with interrupts off. Returns false if perf has taken the event off the PMU.
 */
static __always_inline bool counter_update(const struct counter *counter)
{
	if (unlikely(counter->event->oncpu < 0))
		return false;
	static_call(gy_pmu_read)(counter->event);
	return true;
}

/* What it had counted at its last update, since the last call. */
static __always_inline u64 counter_take(struct counter *counter)
{
	return take_rise(&counter->last, local64_read(&counter->event->count));
}

int gy_counters_init(void);
struct perf_event *gy_counter_create(unsigned int index, unsigned int cpu);

#endif
