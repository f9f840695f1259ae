/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef BUSY_LOADS_H
#define BUSY_LOADS_H

#include <stdbool.h>

struct load {
	const char *name, *description;
	double service_cpus; /* what the services want in all, on average */
	double cap; /* the limit, as a share of the way from being awake to TDP; or zero */
	int services;
	int job_cpus; /* jobs start while they fit in these */
	int fewest_threads, most_threads; /* of a job */
	int steady_tasks;
	bool recorded; /* the jobs are real runs */
	bool noisy;
	bool never_idle;
};

/* Ends with a nameless one. */
extern const struct load loads[];

const struct load *find_load(const char *name);

#endif
