// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "quantile.h"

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
