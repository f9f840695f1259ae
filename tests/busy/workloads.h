/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef BUSY_WORKLOADS_H
#define BUSY_WORKLOADS_H

#include "loads.h"
#include "scheduler.h"

#define JOB_PROGRAMS 12

struct workloads {
	const struct load *load;
	GRand *dice;
	struct scheduler *scheduler;
	GArray *recorded_runs;

	GPtrArray *live;
	GPtrArray *groups; /* all that there ever were */
	struct program job_programs[JOB_PROGRAMS];
	int last_tid, jobs_started, job_threads;
	double traffic; /* which all services feel */
};

void workloads_start(struct workloads *all);
void workloads_start_steady(struct workloads *all, const struct program *program, int threads);
/* Between two windows. */
void workloads_advance(struct workloads *all);
void workloads_free(struct workloads *all);

#endif
