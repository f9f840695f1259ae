/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Geryon's totals and powercap's, over one interval. */
#ifndef GERYONCTL_SELFTEST_COMPARISON_H
#define GERYONCTL_SELFTEST_COMPARISON_H

#include "selftest.h"

/* A book and its zone, or either one alone. */
struct pairing {
	enum geryon_domain domain;
	uint64_t package;
	uint64_t die;
	const char *why_not; /* why there are no figures of powercap's to go by, or NULL */

	bool has_book;
	bool unit_uncertain;
	uint64_t tdp_mw;
	double geryon_uj;
	double interval_ns;

	double powercap_uj;
	double margin_uj; /* powercap's figure for Geryon's interval lies within this of it */
	double count_uj;
};

struct comparison {
	const char *why_not; /* why there are no pairings, or NULL */
	GArray *pairings;
};

/* Measures at the first call. The result belongs to @test. */
const struct comparison *comparison_get(struct selftest *test);
/* @comparison may be NULL. */
void comparison_free(struct comparison *comparison);

#endif /* GERYONCTL_SELFTEST_COMPARISON_H */
