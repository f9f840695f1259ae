// SPDX-License-Identifier: GPL-2.0
/* Keeps a pinned perf event for each chosen counter on every CPU. */
#include <linux/mutex.h>

#include "counters.h"
#include "health.h"
#include "package.h"

#define REVIVAL_INTERVAL HZ

static DEFINE_MUTEX(events_lock);
static DEFINE_PER_CPU(struct perf_event *[GERYON_MAX_COUNTERS], cpu_events); /* events_lock */

static bool outage_seen;
static unsigned long next_revival;

int counters_init(void)
{
	next_revival = jiffies;
	return counters_choose();
}

void counters_close(unsigned int cpu)
{
	struct perf_event **events = per_cpu(cpu_events, cpu);
	unsigned int i;

	mutex_lock(&events_lock);
	for (i = 0; i < nr_counters; i++) {
		if (events[i])
			perf_event_release_kernel(events[i]);
		events[i] = NULL;
	}
	mutex_unlock(&events_lock);
}

struct perf_event **counters_open(unsigned int cpu)
{
	struct perf_event **events = per_cpu(cpu_events, cpu);
	struct perf_event *event;
	unsigned int i;

	/* Reading an isolated CPU's counters at a window's edge would interrupt it. */
	if (!nr_counters || cpu_is_undisturbed(cpu))
		return NULL;

	mutex_lock(&events_lock);
	for (i = 0; i < nr_counters; i++) {
		event = counter_create(i, cpu);
		if (IS_ERR(event))
			break;
		events[i] = event;
	}
	mutex_unlock(&events_lock);
	if (i == nr_counters)
		return events;

	pr_info_ratelimited("CPU %u has no counters: perf gives error %pe for %s\n", cpu, event,
			    counter_name(i));
	health_count(HEALTH_COUNTER_OUTAGES);
	counters_close(cpu);
	return NULL;
}

void counters_note_outage(void)
{
	health_count(HEALTH_COUNTER_OUTAGES);
	outage_seen = true;
}

/* A pinned event that lost its counter stays in error until it is enabled again. */
void counters_revive(void)
{
	struct perf_event *event;
	unsigned int cpu, i;

	if (!outage_seen || time_before(jiffies, next_revival) || !mutex_trylock(&events_lock))
		return;
	for_each_possible_cpu(cpu) {
		for (i = 0; i < nr_counters; i++) {
			event = per_cpu(cpu_events, cpu)[i];
			if (event && READ_ONCE(event->state) == PERF_EVENT_STATE_ERROR)
				perf_event_enable(event);
		}
	}
	mutex_unlock(&events_lock);
	outage_seen = false;
	next_revival = jiffies + REVIVAL_INTERVAL;
}
