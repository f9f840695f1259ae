/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of 'geryonctl selftest'. */
#ifndef GERYON_SELFTEST_H
#define GERYON_SELFTEST_H

#include <stdint.h>
#include <time.h>
#include <sys/types.h>

#include <glib.h>
#include <libgeryon.h>

#include "client.h"
#include "quantity.h"
#include "report.h"

/*
 * findings.c: the rows of a self-test's report. People paste it in public, so no text here may
 * come from a task, a user, a cgroup, a path or another program's error message.
 */

enum verdict {
	VERDICT_NOT_CHECKED,
	VERDICT_PASS,
	VERDICT_FAIL,
	NR_VERDICTS,
};

struct finding {
	const char *check;
	char *subject; /* NULL if it is the whole check */
	enum verdict verdict;
	GString *detail;
	json_t *figures;
};

struct findings {
	GPtrArray *rows;
	const char *check; /* the one that is running */
};

extern const struct column finding_columns[];

void findings_init(struct findings *findings);
void findings_clear(struct findings *findings);
unsigned int findings_count(const struct findings *findings, enum verdict verdict);
void findings_print(const struct findings *findings, struct report *report);

/* A finding is not checked until it is concluded otherwise. */
struct finding *finding_add(struct findings *findings, const char *subject);
struct finding *finding_add_for(struct findings *findings, enum geryon_domain domain,
				uint64_t package, uint64_t die);

/* Each of these adds a clause to the detail. A note leaves the verdict as it is. */
#define finding_note(finding, ...) finding_conclude(finding, NR_VERDICTS, __VA_ARGS__)
void finding_conclude(struct finding *finding, enum verdict verdict, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

/* For JSON, rounded. @key ends in the unit. */
void finding_set_figure(struct finding *finding, const char *key, double value);

/*
 * load.c: a child that works on request, on one CPU, and otherwise sleeps so that its figures
 * hold still.
 */

struct load {
	pid_t pid;
	int cpu;
	int requests[2];
	int reply_fd;
};

/* These exit if they fail. The child ends when this process does, however that is. */
void load_start(struct load *load);
void load_stop(struct load *load);

/* Returns when the child has worked for so long. */
void load_run(const struct load *load, uint8_t work_ms);

/* Moves the caller to the child's CPU, for good. */
void load_join(const struct load *load);

/*
 * selftest.c: the checks of 'geryonctl selftest', and what they share. Each adds at least one
 * finding.
 */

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

/* Sorts @numbers, of double and not empty. */
double selftest_median(GArray *numbers);

/* books.c: the rules that any two readings of the books obey. */

/* Each book adds up, has only grown since @before, and has a working counter. */
void books_judge_balance(struct finding *finding, struct geryon_book **before,
			 struct geryon_book **after);

/* @users_uj, the package energy of all users, was read between @before and @after. */
void books_judge_users(struct finding *finding, struct geryon_book **before, uint64_t users_uj,
		       struct geryon_book **after);

/* powercap.c: the kernel's own reading of RAPL, zone by zone. */

struct zone {
	enum geryon_domain domain;
	uint64_t package;
	uint64_t die; /* GERYON_UNKNOWN unless the zone's name has one */
	double range_uj;
	double count_uj; /* what one count of the register is worth */
	int fd;
	bool failed; /* a read did, so the total falls short */
	uint64_t shown_uj;
	double total_uj; /* since it was opened, through wraps */
};

/* Of struct zone; or NULL, with a constant text in *@why_not. */
GPtrArray *zones_open(const char **why_not);

/* Brings the total up to date. It has to be called more often than the counter wraps. */
void zone_read(struct zone *zone);

/* Whether the two read the same register. */
bool zone_matches(const struct zone *zone, const struct geryon_book *book);

/* comparison.c: Geryon's totals and powercap's, over one interval. */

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

/* machine.c: the heading of a self-test's report: what kind of machine this is, and never whose. */

/* Prints it above a table, or adds it to the JSON. @status is NULL if the module gave none. */
void describe_machine(struct report *report, const struct geryon_status *status);

#endif /* GERYON_SELFTEST_H */
