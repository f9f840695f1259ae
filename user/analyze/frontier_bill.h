/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a Frontier solution comes to: for each job, for each program, and over time. */
#ifndef GERYON_ANALYZE_FRONTIER_BILL_H
#define GERYON_ANALYZE_FRONTIER_BILL_H

#include "frontier.h"

/* What marks the JSON that frontier prints and report reads. */
#define FRONTIER_FORMAT "geryon-frontier"
#define FRONTIER_VERSION 1

/* Figures are NAN if no sample covers the job. */
struct job_bill {
	const struct job *job;
	double duration_s;
	double metered_s;
	double energy_j;
	double mean_w;
	size_t group;
	size_t first_period;
	GArray *periods_w; /* its mean power in each period from that one on, as doubles */
};

/* Over the runs that have a figure. */
struct program_bill {
	const char *name;
	double runs;
	double energy_j;
	double mean_energy_j;
	double deviation_j;
	double mean_duration_s;
	double mean_w;
	double least_w;
	double most_w;
};

/* Time is cut into a few hundred of these, for plotting. */
struct period {
	double start_s;
	double end_s;
	double metered_s;
	double static_j;
	double unattributed_j;
};

/* measured_j = static_j + jobs_j + unattributed_j */
struct frontier_bill {
	struct job_bill *jobs;
	size_t nr_jobs;
	GArray *programs; /* the largest first */
	GArray *periods;
	double metered_s;
	double measured_j;
	double static_j;
	double jobs_j;
	double unattributed_j; /* above static while no job ran */
	double shortfall_j; /* below static while some job ran */
};

struct frontier_bill *frontier_bill_new(const struct frontier *frontier);
void frontier_bill_free(struct frontier_bill *bill);

#endif /* GERYON_ANALYZE_FRONTIER_BILL_H */
