/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names with start and stop times, from a CSV file or a recording's processes. */
#ifndef GERYON_ANALYZE_INPUT_JOB_LIST_H
#define GERYON_ANALYZE_INPUT_JOB_LIST_H

#include <glib.h>

#include "recording.h"

struct job {
	char *name; /* any bytes */
	double start_s;
	double stop_s;
};

/* Arrays of struct job, not empty, of those that match @names if it is given. Exit on any fault. */
GArray *job_list_read(const char *path, const GRegex *names);
GArray *job_list_of_processes(const struct recording *recording, const GRegex *names);

#endif /* GERYON_ANALYZE_INPUT_JOB_LIST_H */
