/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rows that top shows: grouped, filtered and sorted. */
#ifndef GERYONCTL_TOP_TABLE_H
#define GERYONCTL_TOP_TABLE_H

#include "estimators.h"
#include "snapshot.h"

#define MAX_TOP_COLUMNS 8

struct top_column {
	struct column column;
	const char *role; /* the same whatever the estimator */
	int width; /* 0 for the last, the name, which takes what is left */
};

struct top_table {
	/* Call top_table_arrange() after changing any of these. */
	enum geryon_estimator estimator;
	const char *sort; /* a column's role */
	bool reverse;
	GString *filter;

	enum grouping grouping;
	struct task_view view;
	struct snapshot now;
	struct snapshot before;
	GPtrArray *rows; /* NULL before the first update */

	GPtrArray *shown;
	struct top_column columns[MAX_TOP_COLUMNS];
	unsigned int nr_columns;
	unsigned int sort_index;
};

void top_table_init(struct top_table *table, enum grouping grouping, unsigned int domains);
void top_table_clear(struct top_table *table);

/*
 * Rates take two updates of one grouping. Arrange the table afterwards; on libgeryon's error,
 * it stays as it was.
 */
int top_table_update(struct top_table *table, struct geryon *geryon, enum grouping grouping);
void top_table_arrange(struct top_table *table);
/* Sorts by the column so many places to the right. */
void top_table_move_sort(struct top_table *table, int places);

#endif /* GERYONCTL_TOP_TABLE_H */
