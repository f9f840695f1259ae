// SPDX-License-Identifier: GPL-2.0-or-later
#include <curses.h>

#include "column.h"
#include "top.h"

#define LABEL_WIDTH 7
#define ACCOUNT_WIDTH 14
#define SCALE_WIDTH 9
#define MIN_NAME_WIDTH 12
#define MIN_LINES_FOR_BOOKS 12
#define MIN_LINES_FOR_HISTORY 18
#define LINES_PER_HISTORY_LINE 8
#define MAX_HISTORY_LINES 6
#define STEPS_PER_LINE 8

static const char *const help[] = {
	"Keys",
	"  g, G         group by the next, or the previous, of:",
	"               process, thread, name, user, cgroup, unit, container",
	"  e            switch estimator",
	"  <, >         sort by the column to the left, or right; so do the arrows",
	"  r            reverse the order",
	"  /            filter by name, user or kind; Enter keeps it, Esc clears it",
	"  Up, Down     scroll; so do PgUp, PgDn, Home and End",
	"  Space        pause, or go on",
	"  q            quit",
	"",
	"POWER and %CPU are over the last interval; the rest is since the module loaded.",
	"Press any key.",
};

/* Clips at the right edge, where curses would wrap. */
static void put(int y, int x, int width, const char *text, enum fit fit)
{
	g_autofree char *fitted = fit_text(text, MIN(width, COLS - x), fit);

	mvaddstr(y, x, fitted);
}

static void put_figure(int y, int x, int width, enum column_type type, uint64_t number)
{
	g_autofree char *text = cell_for_table(type, (union cell){ .number = number });

	if (x + width <= COLS)
		put(y, x, width, text, FIT_RIGHT);
}

static char *source_text(const struct top *top)
{
	const char *feed_problem = client_feed_problem(&top->client);
	unsigned int domains = top->table.view.domains & client_domains(&top->client);
	g_autofree char *names = format_domain_set(domains);

	if (top->table.estimator == GERYON_ESTIMATOR_EXTERNAL)
		return top->client.external ?
			       g_strconcat("modelled by ", top->client.external->name, NULL) :
			       g_strdup("no model is loaded");
	if (feed_problem)
		return g_strconcat("the feed ", feed_problem, NULL);
	if (!domains)
		return g_strdup("energy unknown");
	return g_strconcat(names, top->client.status->measured ? ", measured" : ", modelled", NULL);
}

static void draw_title(const struct top *top)
{
	g_autofree char *source = source_text(top);
	g_autofree char *title = g_strdup_printf(
		"Geryon%s  by %s  estimator: %s  %s", top->paused ? " (paused)" : "",
		grouping_name(top->table.grouping), estimator_name(top->table.estimator), source);

	attron(A_BOLD);
	put(0, 0, COLS, title, FIT_LEFT);
	attroff(A_BOLD);
}

/* Each draw_ function that takes a line returns the next free one. @gpus may be NULL. */
static int draw_books(const struct machine_power *power, const struct machine_power *gpus, int y)
{
	static const char *const headings[NR_ACCOUNTS] = { "TOTAL", "STATIC", "TASKS", "INTERRUPTS",
							   "UNATTRIBUTED" };
	int width = CLAMP((COLS - LABEL_WIDTH) / NR_ACCOUNTS, SCALE_WIDTH + 1, ACCOUNT_WIDTH);

	put(y + 1, 0, LABEL_WIDTH, "Power", FIT_LEFT);
	put(y + 2, 0, LABEL_WIDTH, "Energy", FIT_LEFT);
	if (gpus)
		put(y + 3, 0, LABEL_WIDTH, "GPUs", FIT_LEFT);
	for (int account = 0, x = LABEL_WIDTH; account < NR_ACCOUNTS && x + width <= COLS;
	     account++, x += width) {
		put(y, x + 1, width - 1, headings[account], FIT_RIGHT);
		put_figure(y + 1, x, width, COLUMN_WATTS, power->power_uw[account]);
		put_figure(y + 2, x, width, COLUMN_MICROJOULES, power->energy_uj[account]);
		if (gpus)
			put_figure(y + 3, x, width, COLUMN_WATTS, gpus->power_uw[account]);
	}
	return y + (gpus ? 4 : 3);
}

static const char *bar(int steps)
{
	static const char *const blocks[] = { " ",	"\u2581", "\u2582", "\u2583", "\u2584",
					      "\u2585", "\u2586", "\u2587", "\u2588" };
	static const char *const plain[] = { " ", ".", ".", ".", ":", ":", ":", "#", "#" };

	return (g_get_charset(NULL) ? blocks : plain)[CLAMP(steps, 0, STEPS_PER_LINE)];
}

static int draw_history(const GArray *history_uw, int y)
{
	int height = MIN(LINES / LINES_PER_HISTORY_LINE, MAX_HISTORY_LINES);
	int count = CLAMP(COLS - SCALE_WIDTH - 1, 0, (int)history_uw->len);
	const uint64_t *samples_uw = &g_array_index(history_uw, uint64_t, history_uw->len - count);
	uint64_t peak_uw = 1;

	for (int i = 0; i < count; i++)
		peak_uw = MAX(peak_uw, samples_uw[i]);
	put_figure(y, 0, SCALE_WIDTH - 1, COLUMN_WATTS, peak_uw);
	put_figure(y + height - 1, 0, SCALE_WIDTH - 1, COLUMN_WATTS, 0);
	mvvline(y, SCALE_WIDTH, ACS_VLINE, height);
	for (int i = 0; i < count; i++) {
		int steps =
			(int)((samples_uw[i] * height * STEPS_PER_LINE + peak_uw / 2) / peak_uw);

		for (int line = 0; line < height; line++)
			mvaddstr(y + height - 1 - line, COLS - count + i,
				 bar(steps - line * STEPS_PER_LINE));
	}
	return y + height;
}

/* A bit for each column that there is no room for. Power, the name and the sorted one stay. */
static unsigned int hidden_columns(const struct top_table *table)
{
	static const char *const least_needed[] = { "cpu",  "static", "user", "kind",	"runs",
						    "%cpu", "pid",    "tid",  "energy", "gpu" };
	int needed = MIN_NAME_WIDTH;
	unsigned int hidden = 0;

	for (unsigned int i = 0; i < table->nr_columns; i++)
		needed += table->columns[i].width + 1;
	for (size_t rank = 0; rank < G_N_ELEMENTS(least_needed) && needed > COLS; rank++) {
		for (unsigned int i = 0; i < table->nr_columns; i++) {
			if (i == table->sort_index ||
			    strcmp(table->columns[i].role, least_needed[rank]) != 0)
				continue;
			hidden |= 1U << i;
			needed -= table->columns[i].width + 1;
		}
	}
	return hidden;
}

static char *cell_text(const struct top_column *column, struct task_row *row)
{
	g_autofree char *text =
		cell_for_table(column->column.type, column_get(&column->column, row));
	const struct group *group = column->width ? NULL : row->group;

	return g_strconcat(text, group && group->removed ? " (removed)" : "", NULL);
}

/* The headings, if @row is NULL. */
static void draw_row(const struct top_table *table, struct task_row *row, int y)
{
	unsigned int hidden = hidden_columns(table);
	int x = 0;

	for (unsigned int i = 0; i < table->nr_columns && x < COLS; i++) {
		const struct top_column *column = &table->columns[i];
		enum fit fit = column->column.type == COLUMN_TEXT ? FIT_LEFT : FIT_RIGHT;
		g_autofree char *text = NULL;

		if (hidden & (1U << i))
			continue;
		text = row ? cell_text(column, row) : g_strdup(column->column.heading);
		if (i == table->sort_index)
			attron(row ? A_BOLD : A_BOLD | A_UNDERLINE);
		if (column->width)
			put(y, x, column->width, text, fit);
		else
			put(y, x + 1, COLS, text, text[0] == '/' ? FIT_PATH : FIT_LEFT);
		attroff(A_BOLD | A_UNDERLINE);
		x += column->width + 1;
	}
}

static void draw_table(struct top *top, int y)
{
	const GPtrArray *rows = top->table.shown;

	top->page_rows = MAX(LINES - y - 2, 0);
	top->first_row = CLAMP(top->first_row, 0, MAX((int)rows->len - top->page_rows, 0));
	attron(A_REVERSE);
	put(y, 0, COLS, "", FIT_LEFT);
	draw_row(&top->table, NULL, y);
	attroff(A_REVERSE);
	for (int i = 0; i < top->page_rows && top->first_row + i < (int)rows->len; i++)
		draw_row(&top->table, rows->pdata[top->first_row + i], y + 1 + i);
}

static char *footer_text(const struct top *top)
{
	const struct top_table *table = &top->table;
	unsigned int count = table->shown->len;
	unsigned int last = MIN((unsigned int)(top->first_row + top->page_rows), count);

	if (top->editing_filter)
		return g_strdup_printf("Filter: %s_", table->filter->str);
	if (top->notice)
		return g_strdup(top->notice);
	return g_strdup_printf("%u-%u of %u by %s%s%s%s  |  ? help  q quit  g group  e estimator",
			       MIN(top->first_row + 1U, last), last, count,
			       table->columns[table->sort_index].column.heading,
			       table->reverse ? ", reversed" : "", table->filter->len ? "  /" : "",
			       table->filter->str);
}

static void draw_view(struct top *top)
{
	const struct machine_power *power = top->table.estimator == GERYON_ESTIMATOR_EXTERNAL ?
						    &top->external_power :
						    &top->power;
	g_autofree char *footer = NULL;
	int y = 1;

	draw_title(top);
	if (LINES >= MIN_LINES_FOR_BOOKS)
		y = draw_books(power, top->table.gpus ? &top->gpu_power : NULL, y);
	if (LINES >= MIN_LINES_FOR_HISTORY && power->history_uw->len)
		y = draw_history(power->history_uw, y);
	draw_table(top, y);
	footer = footer_text(top);
	put(LINES - 1, 0, COLS, footer, FIT_LEFT);
}

void top_draw(struct top *top)
{
	erase();
	if (top->showing_help)
		for (int y = 0; y < (int)G_N_ELEMENTS(help); y++)
			put(y, 0, COLS, help[y], FIT_LEFT);
	else
		draw_view(top);
	refresh();
}
