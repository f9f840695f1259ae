/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads an earlier report of 'stat --json', to compare with. */
#ifndef GERYONCTL_STAT_BASELINE_H
#define GERYONCTL_STAT_BASELINE_H

#include "stat_result.h"

#define STAT_FORMAT "geryonctl-stat"
#define STAT_FORMAT_VERSION 1

struct baseline {
	struct conditions conditions;
	struct spread energy_uj; /* by its own estimator */
};

/* Returns NULL, or what is wrong with the file. The caller frees that, and the conditions. */
char *baseline_read(struct baseline *baseline, const char *path);

#endif /* GERYONCTL_STAT_BASELINE_H */
