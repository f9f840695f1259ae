/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A row of any of a recording's tables, and the columns that each table has. */
#ifndef GERYONCTL_RECORD_ROW_H
#define GERYONCTL_RECORD_ROW_H

#include <glib.h>
#include <libgeryon.h>

#include "column.h"
#include "estimators.h"

#define MAX_RECORDED_METERS 32

enum record_table {
	RECORD_HOST,
	RECORD_PACKAGES,
	RECORD_PROCESSES,

	NR_RECORD_TABLES
};

/* What grows. The module gives running totals of these, and a row holds the growth. */
enum record_amount {
	AMOUNT_CPU_NS,
	AMOUNT_UNCOUNTED_NS,
	AMOUNT_COUNTERS,
	AMOUNT_ESTIMATORS = AMOUNT_COUNTERS + GERYON_MAX_COUNTERS,
	NR_TASK_AMOUNTS = AMOUNT_ESTIMATORS + NR_ESTIMATORS,

	AMOUNT_DOMAINS = NR_TASK_AMOUNTS,
	AMOUNT_STATIC_UJ = AMOUNT_DOMAINS + GERYON_NR_DOMAINS,
	AMOUNT_TASKS_UJ,
	AMOUNT_INTERRUPTS_UJ,
	AMOUNT_UNATTRIBUTED_UJ,

	NR_AMOUNTS
};

#define AMOUNT_EXTERNAL_UJ (AMOUNT_ESTIMATORS + GERYON_ESTIMATOR_EXTERNAL)

/* A stretch of CLOCK_MONOTONIC. */
struct record_span {
	uint64_t begin_ns;
	uint64_t end_ns;
};

/* Any figure in these may be GERYON_UNKNOWN. Times are CLOCK_MONOTONIC. */
struct machine_row {
	struct record_span span;
	uint64_t package;
	uint64_t die;
	uint64_t cpus;
	uint64_t frequency_mhz;
	uint64_t amounts[NR_AMOUNTS];
	uint64_t missed_exits;
	uint64_t meter_uj[1 + MAX_RECORDED_METERS]; /* their sum, and then each */
};

struct process_row {
	struct record_span span;
	uint64_t id;
	uint64_t pid;
	uint64_t uid;
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t amounts[NR_TASK_AMOUNTS];
	char *name;
};

/* The rows of one interval. */
struct record_batch {
	struct machine_row host;
	GArray *packages; /* of struct machine_row */
	GArray *processes; /* of struct process_row */
};

/* With nothing known. */
void machine_row_init(struct machine_row *row);
struct record_batch *record_batch_new(void);
void record_batch_free(struct record_batch *batch);

void amounts_of_task(uint64_t *amounts, const struct geryon_task *task);
/* A total that was unknown @before has been counted only since. */
uint64_t amount_growth(uint64_t before, uint64_t now);
/* Where the counters missed all of the CPU time, their zeros are no figures. */
void amounts_mark_uncounted(uint64_t *amounts);

/* Takes note of how Unix time stands to the monotonic clock. Warns if it has been stepped. */
void record_clock_check(void);
/* As of the last such check. */
uint64_t record_unix_us(uint64_t monotonic_ns);

/* The column of a counter that has perf's @name. The caller frees it. */
char *record_counter_key(const char *name);
/* An array of struct column. @counted names the module's counters. */
GArray *record_columns(enum record_table table, char **counted, unsigned int nr_meters);

#endif /* GERYONCTL_RECORD_ROW_H */
