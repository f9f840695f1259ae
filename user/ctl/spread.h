/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The mean and spread of a few values. What is not known is NAN, and so is all that it enters. */
#ifndef GERYONCTL_SPREAD_H
#define GERYONCTL_SPREAD_H

#include <stddef.h>

struct spread {
	double mean;
	double stddev; /* of the sample, so it takes two values */
	double min;
	double max;
};

struct spread spread_of(const double *values, size_t count);
/* The standard deviation, as a percentage of the mean. */
double spread_percent(struct spread spread);

#endif /* GERYONCTL_SPREAD_H */
