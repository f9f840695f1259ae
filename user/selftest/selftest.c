// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>

#include "selftest.h"
#include "statistics.h"

bool selftest_sync(struct selftest *test)
{
	int error = geryon_sync(test->client.geryon);

	if (error != -ETIMEDOUT)
		client_check(&test->client, error);
	return !error;
}

const char *selftest_why_no_rapl(const struct selftest *test)
{
	switch (test->client.status->source) {
	case GERYON_SOURCE_RAPL_MSR:
	case GERYON_SOURCE_RAPL_PERF:
		return NULL;
	case GERYON_SOURCE_NONE:
		return "this machine has no RAPL";
	default:
		return "the module's energy does not come from RAPL";
	}
}

const struct geryon_book *selftest_find_book(struct geryon_book **books,
					     const struct geryon_book *like,
					     enum geryon_domain domain)
{
	for (; *books; books++)
		if ((*books)->package == like->package && (*books)->die == like->die &&
		    (*books)->domain == domain)
			return *books;
	return NULL;
}

double selftest_median(GArray *numbers)
{
	double *values = &g_array_index(numbers, double, 0);

	sort_numbers(values, numbers->len);
	return quantile_of_sorted(values, numbers->len, 0.5);
}
