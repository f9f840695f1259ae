// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <stdlib.h>

#include "statistics.h"

static int compare_numbers(const void *a, const void *b)
{
	double first = *(const double *)a, second = *(const double *)b;

	return (first > second) - (first < second);
}

void sort_numbers(double *numbers, size_t count)
{
	if (count)
		qsort(numbers, count, sizeof(*numbers), compare_numbers);
}

double quantile_of_sorted(const double *numbers, size_t count, double part)
{
	double place = part * (double)(count - 1);
	size_t below = (size_t)place;

	if (below + 1 >= count)
		return numbers[count - 1];
	return numbers[below] + (place - (double)below) * (numbers[below + 1] - numbers[below]);
}

struct spread spread_of(const double *values, size_t count)
{
	struct spread spread = { NAN, NAN, NAN, NAN };
	double sum = 0, squares = 0;

	for (size_t i = 0; i < count; i++)
		sum += values[i];
	if (!count || isnan(sum))
		return spread;

	spread.mean = sum / (double)count;
	for (size_t i = 0; i < count; i++) {
		squares += (values[i] - spread.mean) * (values[i] - spread.mean);
		spread.min = fmin(spread.min, values[i]);
		spread.max = fmax(spread.max, values[i]);
	}
	if (count > 1)
		spread.stddev = sqrt(squares / (double)(count - 1));
	return spread;
}

double spread_percent(struct spread spread)
{
	return spread.mean > 0 ? 100 * spread.stddev / spread.mean : NAN;
}
