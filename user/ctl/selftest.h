/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The checks of 'geryonctl selftest', and what they share. Each adds at least one finding. */
#ifndef GERYONCTL_SELFTEST_H
#define GERYONCTL_SELFTEST_H

#include <time.h>

#include "client.h"
#include "quantity.h"
#include "selftest_findings.h"
#include "selftest_load.h"

#define SELFTEST_UNSETTLED "the module did not settle its figures in time"

struct selftest {
	struct findings findings;
	struct client client; /* open only if the module can be asked */
	struct geryon_status *first_status; /* from before the load started */
	struct load load;
	struct comparison *comparison; /* made by the first check that needs it */
	uint64_t duration_ns;
	uint64_t baseline_ns; /* GERYON_UNKNOWN if none was given */
	uint64_t max_cost_ns;
};

void check_totals(struct selftest *test);
void check_units(struct selftest *test);
void check_updates(struct selftest *test);
void check_counters(struct selftest *test);
void check_books(struct selftest *test);
/* The only one that needs no module. */
void check_switch(struct selftest *test);

static inline uint64_t selftest_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static inline uint64_t selftest_now_ns(void)
{
	return selftest_clock_ns(CLOCK_MONOTONIC);
}

/* Returns false if the figures lag, and so can be held against nothing. */
bool selftest_sync(struct selftest *test);
/* NULL if the module reads RAPL. */
const char *selftest_why_no_rapl(const struct selftest *test);

/* The book of @domain among @books with the package and die of @like, or NULL. */
const struct geryon_book *selftest_find_book(struct geryon_book **books,
					     const struct geryon_book *like,
					     enum geryon_domain domain);
/* Zero for a figure that is absent because it has never moved. */
uint64_t selftest_or_zero(uint64_t figure);
/* Sorts @numbers, of double and not empty. */
double selftest_median(GArray *numbers);

#endif /* GERYONCTL_SELFTEST_H */
