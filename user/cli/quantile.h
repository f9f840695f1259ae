/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef GERYON_CLI_QUANTILE_H
#define GERYON_CLI_QUANTILE_H

#include <stddef.h>

void sort_numbers(double *numbers, size_t count);
/* Interpolates between neighbours, as NumPy and R do by default. @count is not zero. */
double quantile_of_sorted(const double *numbers, size_t count, double part);

#endif /* GERYON_CLI_QUANTILE_H */
