/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A bounded set of counters. What finds no room is counted by one of them, "other". */
#ifndef GERYON_EXPORTER_SERIES_SET_H
#define GERYON_EXPORTER_SERIES_SET_H

#include <stdbool.h>
#include <stdint.h>

#include <glib.h>

#include "quantity.h"

/* Two scrapes at Prometheus's longest useful interval, and to spare. */
#define FAREWELL_NS (300 * NS_PER_S)

enum bill_part {
	BILL_DYNAMIC,
	BILL_STATIC,
	BILL_EXTERNAL,

	NR_BILL_PARTS
};

enum series_rank {
	SERIES_ORDINARY,
	SERIES_KEPT, /* takes no room, so it always has some */
	SERIES_PERMANENT, /* the same, and listed even at zero */
};

enum series_state {
	SERIES_UNLISTED,
	SERIES_LISTED,
	SERIES_LEAVING, /* holds still until every scraper has its final figure */
};

/* Times are CLOCK_MONOTONIC. */
struct series {
	char *labels;
	enum series_rank rank;
	enum series_state state;
	unsigned int rows; /* that point here */
	bool lives; /* in this reading */
	bool is_promised; /* in this reading: a place that another is leaving */
	uint64_t pending_uj[NR_BILL_PARTS]; /* of this reading */
	uint64_t held_uj[NR_BILL_PARTS]; /* of earlier ones, until it has that place */
	uint64_t counted_uj[NR_BILL_PARTS];
	uint64_t opening_uj[NR_BILL_PARTS]; /* counted_uj at listed_ns */
	uint64_t listed_ns;
	uint64_t grown_ns;
	uint64_t lived_ns;
	double recent_uj; /* fades with time */
};

struct series_set {
	GHashTable *by_labels;
	struct series *other; /* NULL if none is ordinary */
	unsigned int limit;
	uint64_t linger_ns;
	uint64_t committed_ns;
	uint64_t known_ns[NR_BILL_PARTS]; /* since when; GERYON_UNKNOWN if not yet */
	bool is_known[NR_BILL_PARTS];
	uint64_t evictions; /* series that gave up their place before they had lingered */
	uint64_t overflow_uj; /* dynamic energy that went to "other" for want of a place */
};

/* Takes @other_labels, which may be NULL. */
void series_set_init(struct series_set *set, char *other_labels, unsigned int limit,
		     uint64_t linger_ns);
void series_set_clear(struct series_set *set);

/* Finds or adds a series, and takes @labels. It is good until a commit finds it without rows. */
struct series *series_set_get(struct series_set *set, char *labels, enum series_rank rank);
/* Any part may be GERYON_UNKNOWN. A series that @lives is not ended, even if it uses nothing. */
void series_set_add(struct series_set *set, struct series *series, const uint64_t *bill_uj,
		    bool lives);
/*
 * Ends a reading. Only series that have not grown since @had_ns may leave. If it @is_history,
 * scrapers may know its series already, so none is new.
 */
void series_set_commit(struct series_set *set, uint64_t now_ns, uint64_t had_ns, bool is_history);
bool series_is_holding(const struct series *series);

/* The listed series, sorted by their labels. */
GPtrArray *series_set_listed(const struct series_set *set);
/* What to show a scraper who may not have seen the series listed after @seen_ns. */
uint64_t series_shown_uj(const struct series_set *set, const struct series *series,
			 enum bill_part part, uint64_t seen_ns);

#endif /* GERYON_EXPORTER_SERIES_SET_H */
