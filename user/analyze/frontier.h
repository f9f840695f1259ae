/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The Frontier policy: a meter's power, shared among jobs by their starts and stops alone. */
#ifndef GERYON_ANALYZE_FRONTIER_H
#define GERYON_ANALYZE_FRONTIER_H

#include "frontier_program.h"
#include "job_list.h"
#include "power_series.h"

struct frontier_request {
	const GArray *samples;
	const GArray *jobs;
	double static_w; /* NAN for the mean while no job runs */
	bool literal; /* a step for each sample, not for each time between starts and stops */
	bool stamped_at_start; /* which end of a sample has the time that the meter wrote */
};

/* A job, placed among the samples. */
struct placement {
	size_t first_sample;
	size_t end_sample;
	struct span *span; /* NULL if it has no sample */
};

struct frontier {
	struct frontier_request request;
	double static_w;
	double variation_w; /* the program's optimum */
	size_t nr_groups;
	size_t nr_steps;
	size_t nr_spans;
	size_t *step_starts; /* the first sample of each step, then the number of samples */
	bool *is_mixed; /* for each sample: it may hold power from both sides of a start or stop */
	struct placement *placements; /* for each job */
	struct span *spans;
	double *span_jobs_s; /* how long the jobs of each span last, together */
};

struct job_share {
	size_t job;
	double running_s;
	double energy_j;
};

/* Some samples in which the same jobs run. measured_j = static_j + the shares, if there are any. */
struct portion {
	size_t first_sample;
	double start_s;
	double end_s;
	double measured_j;
	double static_j; /* less than the static level gives, where the meter reads less */
	double shortfall_j; /* by so much */
	const struct job_share *shares;
	size_t nr_shares;
};

/* Exits if static power is needed, or if the program is too large. */
struct frontier *frontier_solve(const struct frontier_request *request);
void frontier_free(struct frontier *frontier);

/*
 * Scales the solution onto the samples, in order. A portion has no gap, and does not reach across
 * a sample for which @breaks is set. If that is NULL, each sample is a portion.
 */
void frontier_each_portion(const struct frontier *frontier, const bool *breaks,
			   void (*take)(const struct portion *portion, void *context),
			   void *context);

#endif /* GERYON_ANALYZE_FRONTIER_H */
