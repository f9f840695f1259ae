/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_HW_COUNTER_EVENTS_H
#define GERYON_HW_COUNTER_EVENTS_H

struct perf_event;

/* Returns the CPU's gy_nr_counters events, or NULL if it cannot have them all. */
struct perf_event **gy_counters_open(unsigned int cpu);
void gy_counters_close(unsigned int cpu);

/* For the worker alone. */
void gy_counters_note_outage(void);
void gy_counters_revive(void);

#endif
