// SPDX-License-Identifier: GPL-2.0
/* Keeps a pinned perf event for each chosen counter on every CPU. */
#include <linux/mutex.h>

#include "../uapi/geryon.h"
#include "base/health.h"
#include "hw/counter_events.h"
#include "hw/counters.h"

#define REVIVAL_INTERVAL HZ

struct cpu_events {
	struct perf_event *list[GERYON_MAX_COUNTERS];
};

static DEFINE_MUTEX(events_lock);
static DEFINE_PER_CPU(struct cpu_events, cpu_events); /* events_lock */

static bool outage_seen;
static unsigned long next_revival = INITIAL_JIFFIES;

void gy_counters_close(unsigned int cpu)
{
	struct perf_event **events = per_cpu_ptr(&cpu_events, cpu)->list;
	unsigned int i;

	mutex_lock(&events_lock);
	for (i = 0; i < gy_nr_counters; i++) {
		if (events[i])
			perf_event_release_kernel(events[i]);
		events[i] = NULL;
	}
	mutex_unlock(&events_lock);
}

struct perf_event **gy_counters_open(unsigned int cpu)
{
	struct perf_event **events = per_cpu_ptr(&cpu_events, cpu)->list;
	struct perf_event *event;
	unsigned int i;

	/* Reading an isolated CPU's counters at a window's edge would interrupt it. */
	if (!gy_nr_counters || cpu_is_nohz_full(cpu))
		return NULL;

	mutex_lock(&events_lock);
	for (i = 0; i < gy_nr_counters; i++) {
		event = gy_counter_create(i, cpu);
		if (IS_ERR(event))
			break;
		events[i] = event;
	}
	mutex_unlock(&events_lock);
	if (i == gy_nr_counters)
		return events;

	pr_info_ratelimited("CPU %u has no counters: perf gives error %pe for %s\n", cpu, event,
			    gy_counter_name(i));
	health_count(HEALTH_COUNTER_OUTAGES);
	gy_counters_close(cpu);
	return NULL;
}

void gy_counters_note_outage(void)
{
	health_count(HEALTH_COUNTER_OUTAGES);
	outage_seen = true;
}

/* A pinned event that lost its counter stays in error until it is enabled again. */
void gy_counters_revive(void)
{
	struct perf_event *event;
	unsigned int cpu, i;

	if (!outage_seen || time_before(jiffies, next_revival) || !mutex_trylock(&events_lock))
		return;
	for_each_possible_cpu(cpu) {
		for (i = 0; i < gy_nr_counters; i++) {
			event = per_cpu_ptr(&cpu_events, cpu)->list[i];
			if (event && READ_ONCE(event->state) == PERF_EVENT_STATE_ERROR)
				perf_event_enable(event);
		}
	}
	mutex_unlock(&events_lock);
	outage_seen = false;
	next_revival = jiffies + REVIVAL_INTERVAL;
}
