/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The Frontier policy's linear program: share each step's power so that jobs vary least. */
#ifndef GERYON_ANALYZE_FRONTIER_PROGRAM_H
#define GERYON_ANALYZE_FRONTIER_PROGRAM_H

#include <stddef.h>

/* The jobs that run in steps [first, end). They are one to the program. */
struct span {
	size_t first;
	size_t end;
	size_t nr_jobs;
	double duration_s;
	double *power_w; /* of them all, in each of those steps */
	size_t group; /* shared by spans that can trade power unseen; else 0 */
};

/*
 * Adds a best solution to the power_w of @spans, which are distinct and sorted by first step.
 * @edges_s has the time at which each step begins, and at which the last ends.
 */
void frontier_program_solve(struct span *spans, size_t nr_spans, const double *demand_w,
			    const double *edges_s);

/* How many spans, from the first, are linked by overlap, and the step at which they end. */
size_t spans_in_stretch(const struct span *spans, size_t nr_spans, size_t *end);

#endif /* GERYON_ANALYZE_FRONTIER_PROGRAM_H */
