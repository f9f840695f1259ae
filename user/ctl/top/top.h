/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of 'geryonctl top'. */
#ifndef GERYON_CTL_TOP_H
#define GERYON_CTL_TOP_H

#include <stdbool.h>
#include <stdint.h>

#include <glib.h>

#include "choices.h"
#include "client.h"
#include "gpu_books.h"
#include "task_row.h"

/*
 * power.c: the machine's books as top shows them: summed over packages, in watts, with a
 * history.
 */

enum account {
	ACCOUNT_TOTAL,
	ACCOUNT_STATIC,
	ACCOUNT_TASKS,
	ACCOUNT_INTERRUPTS,
	ACCOUNT_UNATTRIBUTED,

	NR_ACCOUNTS
};

/* Any figure may be GERYON_UNKNOWN. */
struct machine_power {
	uint64_t energy_uj[NR_ACCOUNTS];
	uint64_t power_uw[NR_ACCOUNTS];
	uint64_t settled_ns; /* of a trained model's books, or the GPUs' */
	GArray *history_uw; /* of the total, oldest first */
};

void machine_power_init(struct machine_power *power);
void machine_power_clear(struct machine_power *power);
/* @interval_us is the time since the last update. */
void machine_power_update(struct machine_power *power, struct geryon_book **books,
			  unsigned int domains, int64_t interval_us);
/* The same from a trained model, or NULL. Its power stands until it next predicts. */
void machine_power_update_external(struct machine_power *power,
				   const struct geryon_external *external);
/* The same from the GPUs' books, or NULL. */
void machine_power_update_gpus(struct machine_power *power, const struct gpu_books *books);

/* table.c: the rows that top shows: grouped, filtered and sorted. */

#define MAX_TOP_COLUMNS 9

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
	struct gpu_books *gpus; /* NULL unless geryond keeps them */
	GHashTable *gpu_power_uw; /* by row; NULL likewise */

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

/* gpu.c: the column of the GPUs' watts. */

extern const struct column top_gpu_column;

/* For the table's grouping. */
void top_gpus_update(struct top_table *table);
void top_gpus_clear(struct top_table *table);

/* text.c: text on top's screen, whatever bytes it holds and however wide its characters are. */

enum fit {
	FIT_LEFT,
	FIT_RIGHT,
	FIT_PATH, /* as FIT_LEFT, but leading directories go first */
};

/* Exactly @width cells, with bytes that would not print as \xNN. The caller frees the text. */
char *fit_text(const char *bytes, int width, enum fit fit);

/* screen.c: what top draws. */

struct top {
	struct client client;
	struct machine_power power;
	struct machine_power external_power;
	struct machine_power gpu_power;
	struct top_table table;
	int first_row; /* drawing brings it within the table */
	int page_rows; /* as last drawn */
	bool paused;
	bool editing_filter;
	bool showing_help;
	char *notice; /* until the next key, or NULL */
};

void top_draw(struct top *top);

/* terminal.c: takes the terminal for ncurses, and gives it back however the program ends. */

/* Exits unless standard input and output are a terminal. */
void terminal_require(void);
/* Messages for standard error wait until the terminal has been given back, at exit. */
void terminal_open(void);
/* Until there may be a key or a new size, or until a time on GLib's monotonic clock. */
void terminal_wait(int64_t deadline_us);

#endif /* GERYON_CTL_TOP_H */
