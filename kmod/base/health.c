// SPDX-License-Identifier: GPL-2.0
#include "base/health.h"

const struct health_label gy_health_labels[NR_HEALTH_FIGURES] = {
	[HEALTH_WINDOWS] = { "windows" },
	[HEALTH_EARLY_WINDOWS] = { "early_windows" },
	[HEALTH_LATE_WINDOWS] = { "late_windows" },
	[HEALTH_BUFFER_OVERFLOWS] = { "slot_overflows", true },
	[HEALTH_FAILED_ALLOCATIONS] = { "failed_allocations", true },
	[HEALTH_TASK_TABLE_FULL] = { "task_table_full", true },
	[HEALTH_DISCARDED_READINGS] = { "discarded_readings", true },
	[HEALTH_READ_ERRORS] = { "read_errors", true },
	[HEALTH_COUNTER_OUTAGES] = { "counter_outages", true },
	[HEALTH_TOTALS_FULL] = { "totals_full", true },
	[HEALTH_TOTALS_FOLDED] = { "totals_folded", true },
	[HEALTH_TOTALS_UNREAD] = { "totals_unread", true },
	[HEALTH_THREADS] = { "threads" },
	[HEALTH_PROCESSES] = { "processes" },
	[HEALTH_TOTALS] = { "totals" },
	[HEALTH_MEASUREMENTS] = { "measurements" },
	[HEALTH_SETTLED_TASKS] = { "settled_tasks" },
	[HEALTH_SETTLE_NS] = { "settle_ns" },
	[HEALTH_BYTES_PER_THREAD] = { "bytes_per_thread" },
	[HEALTH_BYTES_PER_PROCESS] = { "bytes_per_process" },
	[HEALTH_BYTES_PER_CPU] = { "bytes_per_cpu" },
	[HEALTH_TABLE_BYTES] = { "table_bytes" },
};

atomic64_t gy_health_values[NR_HEALTH_FIGURES];
