/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The threads of a trace that is being replayed, and the bills that they run up. */
#ifndef GERYON_ANALYZE_ATTRIBUTE_BILLS_H
#define GERYON_ANALYZE_ATTRIBUTE_BILLS_H

#include "attribution.h"
#include "window_trace.h"

enum bill_grouping {
	BILL_BY_CGROUP,
	BILL_BY_NAME,
	BILL_BY_THREAD,
};

/* A row of the result. The names are its latest thread's, and the cgroup may be empty. */
struct replayed_bill {
	uint64_t tid;
	GRefString *name;
	GRefString *cgroup;
	uint64_t cpu_ns;
	struct estimates domains[NR_TRACE_DOMAINS];
};

struct replayed_thread {
	uint64_t program, cgroup; /* hashes */
	struct replayed_bill *bill;
};

struct bills;

struct bills *bills_new(enum bill_grouping grouping);
void bills_free(struct bills *bills);

/* Adds the row's CPU time to the thread's bill. The thread lasts until the next bills_age(). */
struct replayed_thread *bills_find_thread(struct bills *bills, const struct trace_activity *row);
/* A trace does not say when threads end, so this forgets those that have not run for long. */
void bills_age(struct bills *bills, uint64_t now_ns);
/* In order of appearance. */
GPtrArray *bills_list(const struct bills *bills);

#endif /* GERYON_ANALYZE_ATTRIBUTE_BILLS_H */
