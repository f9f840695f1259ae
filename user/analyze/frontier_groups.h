/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Jobs that starts and stops cannot tell apart, and the rule that shares power among them. */
#ifndef GERYON_ANALYZE_FRONTIER_GROUPS_H
#define GERYON_ANALYZE_FRONTIER_GROUPS_H

#include "frontier_program.h"

/*
 * Numbers the groups from 1, and evens out the solved power within each, which changes neither
 * a step's sum nor a job's variation. Returns how many groups there are.
 */
size_t frontier_level_groups(struct span *spans, size_t nr_spans, const double *edges_s,
			     size_t nr_steps);

#endif /* GERYON_ANALYZE_FRONTIER_GROUPS_H */
