/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns lists of live processes, and exit records, into a recording's rows. */
#ifndef GERYONCTL_RECORD_PROCESSES_H
#define GERYONCTL_RECORD_PROCESSES_H

#include "record_row.h"

struct process_log {
	const GRegex *filter; /* of names; NULL keeps all */
	uint64_t began_ns;
	GHashTable *known; /* by id */
	unsigned int nr_ended; /* since the last rows */
};

/* @live was listed just after @began_ns. What those processes have used so far is left out. */
void process_log_init(struct process_log *log, const GRegex *filter, uint64_t began_ns,
		      struct geryon_task **live);
void process_log_clear(struct process_log *log);

/* Takes live processes or exit records, in the order in which they were read. */
void process_log_note(struct process_log *log, struct geryon_task **tasks);

/* Adds a row to @batch, whose host row is filled in, for each that has run or ended since. */
void process_log_rows(struct process_log *log, struct record_batch *batch);

#endif /* GERYONCTL_RECORD_PROCESSES_H */
