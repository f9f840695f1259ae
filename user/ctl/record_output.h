/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A recording as a directory of CSV files, as JSON Lines on standard output, or both. */
#ifndef GERYONCTL_RECORD_OUTPUT_H
#define GERYONCTL_RECORD_OUTPUT_H

#include <jansson.h>

#include "record_append.h"
#include "record_row.h"
#include "record_windows.h"

struct record_output {
	/* Set these before opening. */
	const char *directory; /* or NULL */
	bool replaces;
	bool streams;
	bool has_windows; /* needs a directory */
	GArray *columns[NR_RECORD_TABLES];

	int directory_lock;
	struct appender appender;
};

/* Exits if a recording is in the way. If it streams, others' output goes to standard error. */
void record_output_open(struct record_output *output, json_t *description);
void record_output_write(struct record_output *output, struct record_batch *batch);
void record_output_write_windows(struct record_output *output, struct window_log *log);
void record_output_close(struct record_output *output);

#endif /* GERYONCTL_RECORD_OUTPUT_H */
