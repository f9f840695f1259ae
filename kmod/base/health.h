/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_BASE_HEALTH_H
#define GERYON_BASE_HEALTH_H

#include <linux/atomic.h>

/* The module's figures about itself. Safe to update from any context. */
enum health_figure {
	HEALTH_WINDOWS,
	HEALTH_EARLY_WINDOWS,
	HEALTH_LATE_WINDOWS,
	HEALTH_BUFFER_OVERFLOWS,
	HEALTH_FAILED_ALLOCATIONS,
	HEALTH_TASK_TABLE_FULL,
	HEALTH_DISCARDED_READINGS,
	HEALTH_READ_ERRORS,
	HEALTH_COUNTER_OUTAGES,
	HEALTH_TOTALS_FULL,
	HEALTH_TOTALS_FOLDED,
	HEALTH_TOTALS_UNREAD,
	HEALTH_THREADS,
	HEALTH_PROCESSES,
	HEALTH_TOTALS,
	HEALTH_MEASUREMENTS,
	HEALTH_SETTLED_TASKS,
	HEALTH_SETTLE_NS,
	HEALTH_BYTES_PER_THREAD,
	HEALTH_BYTES_PER_PROCESS,
	HEALTH_BYTES_PER_CPU,
	HEALTH_TABLE_BYTES,

	NR_HEALTH_FIGURES
};

struct health_label {
	const char *name;
	bool means_loss;
};

extern const struct health_label gy_health_labels[NR_HEALTH_FIGURES];
extern atomic64_t gy_health_values[NR_HEALTH_FIGURES];

static inline void health_add(enum health_figure figure, s64 amount)
{
	atomic64_add(amount, &gy_health_values[figure]);
}

static inline void health_count(enum health_figure figure)
{
	health_add(figure, 1);
}

static inline u64 health_read(enum health_figure figure)
{
	return atomic64_read(&gy_health_values[figure]);
}

#endif
