/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns readings of the module's rows, which come and go, into counters. */
#ifndef GERYON_EXPORTER_REGISTRY_H
#define GERYON_EXPORTER_REGISTRY_H

#include <libgeryon.h>

#include "config.h"
#include "series_set.h"

enum row_table {
	ROWS_OF_CGROUPS,
	ROWS_OF_USERS,
	ROWS_OF_NAMES,
	ROWS_OF_PROCESSES,
	ROWS_OF_MACHINE,

	NR_ROW_TABLES
};

/* One more set follows the breakdowns. Its labels start with the metric's name and a brace. */
#define PER_MACHINE NR_BREAKDOWNS
#define NR_SERIES_SETS (NR_BREAKDOWNS + 1)

/* One of the module's rows, as it was last read. */
struct counted_row {
	char *key;
	uint64_t parent_id; /* a cgroup's; otherwise GERYON_UNKNOWN */
	uint64_t bill_uj[NR_BILL_PARTS];
	unsigned int absences; /* readings in a row */
	struct series *series[NR_SERIES_SETS]; /* NULL until it is needed */
};

struct registry {
	const struct exporter_config *config;
	uint64_t loaded_ns; /* tells one load of the module from another */
	uint64_t next_exit;
	/* The first reading of a table that is not followed holds all that went before. */
	bool is_followed[NR_ROW_TABLES];
	/* Groups count that too. A scraper may have had it already, so this is for a look by hand. */
	bool counts_history;
	GHashTable *rows[NR_ROW_TABLES];
	struct series_set sets[NR_SERIES_SETS];
};

void registry_init(struct registry *registry, const struct exporter_config *config);
void registry_clear(struct registry *registry);
/* Starts from nothing, as the module has done or will. */
void registry_reset(struct registry *registry, uint64_t loaded_ns);

bool registry_has_set(const struct registry *registry, unsigned int per);
bool registry_needs(const struct registry *registry, enum row_table table);
/* Finds or adds a row. */
struct counted_row *registry_row(struct registry *registry, enum row_table table, const char *key);

/* A reading is any of these, and then a commit. */
void registry_take_totals(struct registry *registry, enum row_table table,
			  struct geryon_total *const *totals);
/* The exit records must have been read after the live processes. */
void registry_take_processes(struct registry *registry, struct geryon_task *const *live,
			     struct geryon_task *const *exits);
/* A figure of the whole machine, in millionths: its value so far, or else what it has gained. */
void registry_take_figure(struct registry *registry, const char *name, const char *labels,
			  uint64_t value);
void registry_add_to_figure(struct registry *registry, const char *name, const char *labels,
			    uint64_t gain);
/* Scrapers have had the final figure of any series that has not grown since @had_ns. */
void registry_commit(struct registry *registry, uint64_t now_ns, uint64_t had_ns);

#endif /* GERYON_EXPORTER_REGISTRY_H */
