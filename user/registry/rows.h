/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The module's rows are not counters of anything that an operator names. A unit has many cgroups,
 * and a row that finds no room is folded into another. So each row is remembered, and only what it
 * has gained is passed on: to the exporter's series, or to the history.
 */
#ifndef GERYON_REGISTRY_ROWS_H
#define GERYON_REGISTRY_ROWS_H

#include <glib.h>
#include <libgeryon.h>

enum bill_part {
	BILL_DYNAMIC,
	BILL_STATIC,
	BILL_EXTERNAL,

	NR_BILL_PARTS
};

/* A row's figures are its bill's parts, in microjoules, and then this. */
enum {
	ROW_CPU_US = NR_BILL_PARTS,

	NR_ROW_FIGURES
};

/* One of the module's rows, as it was last read. */
struct counted_row {
	char *key;
	uint64_t parent_id; /* a cgroup's; otherwise GERYON_UNKNOWN */
	uint64_t figures[NR_ROW_FIGURES];
	unsigned int absences; /* readings in a row */
	void *binding; /* the caller's, for where its gains go */
};

/* @free_row is, or ends with, counted_row_free(). */
GHashTable *counted_rows_new(GDestroyNotify free_row);
void counted_row_free(void *row);

/* These find or add a row. */
struct counted_row *counted_row_get(GHashTable *rows, const char *key);
struct counted_row *counted_row_of_id(GHashTable *rows, uint64_t id);

/* Returns the row of each of @totals, and folds those that have gone as the module did. */
GPtrArray *counted_rows_follow(GHashTable *rows, struct geryon_total *const *totals);
/* For rows that are not totals: the caller zeroes the absences of those that it meets. */
void counted_rows_mark_absent(GHashTable *rows);
void counted_rows_drop_absent(GHashTable *rows, unsigned int absences);

/* Any figure may be GERYON_UNKNOWN. */
void read_row_figures(uint64_t *figures, const struct geryon_task *task);
/* Turns @figures into what the row has gained. */
void counted_row_advance(struct counted_row *row, uint64_t *figures);

#endif /* GERYON_REGISTRY_ROWS_H */
