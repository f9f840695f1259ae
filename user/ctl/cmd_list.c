// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>
#include <unistd.h>

#include "quantity.h"
#include "task_report.h"

#define MIN_INTERVAL_MS 100

static struct {
	const char *sort;
	const char *limit;
	const char *watch;
	const char *count;
	bool reverse;
	bool full;
	bool ignore_case;
} asked;

static const struct command_option list_options[] = {
	{ "sort", 's', "COLUMN", "sort by this (default: ENERGY, or POWER with --watch)",
	  .value = &asked.sort },
	{ "reverse", 'r', NULL, "sort the other way", .flag = &asked.reverse },
	{ "limit", 'l', "ROWS", "print only the first rows", .value = &asked.limit },
	{ "full", 'f', NULL, "match REGEX against the command line as well", .flag = &asked.full },
	{ "ignore-case", 'i', NULL, "match REGEX in either case", .flag = &asked.ignore_case },
	{ "watch", 'w', "INTERVAL", "print watts every INTERVAL, such as 2s or 500ms",
	  .value = &asked.watch },
	{ "count", 'c', "TIMES", "stop watching after so many intervals", .value = &asked.count },
	{ 0 },
};

struct listing {
	struct task_report tasks;
	GRegex *regex;
	const struct column *sort;
	unsigned int limit;
};

struct snapshot {
	struct geryon_task **tasks;
	int64_t monotonic_us;
};

static GRegex *require_regex(char **operands)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *pattern = NULL;
	GRegex *regex;

	if (!operands[0]) {
		if (asked.full || asked.ignore_case)
			usage_error("--full and --ignore-case need a REGEX");
		return NULL;
	}
	if (operands[1])
		usage_error("give one REGEX; for either of two, use '%s|%s'", operands[0],
			    operands[1]);
	pattern = g_utf8_make_valid(operands[0], -1);
	regex = g_regex_new(pattern, asked.ignore_case ? G_REGEX_CASELESS : 0, 0, &error);
	if (!regex)
		usage_error("%s", error->message);
	return regex;
}

static uint64_t require_interval_ns(const char *text)
{
	uint64_t interval_ns;

	if (!parse_duration_ns(text, &interval_ns))
		usage_error("--watch takes a time such as 2, 2s or 500ms, not '%s'", text);
	if (interval_ns < MIN_INTERVAL_MS * NS_PER_MS)
		usage_error("--watch needs at least %d ms, not '%s'", MIN_INTERVAL_MS, text);
	return interval_ns;
}

static bool text_matches(const GRegex *regex, const char *bytes)
{
	g_autofree char *text = bytes ? g_utf8_make_valid(bytes, -1) : NULL;

	return text && g_regex_match(regex, text, 0, NULL);
}

static bool row_matches(const GRegex *regex, struct task_row *row)
{
	if (!regex || text_matches(regex, row->task->name))
		return true;
	/* Our own command line holds the pattern. */
	return asked.full && row->task->pid != (uint64_t)getpid() &&
	       text_matches(regex, task_row_command(row));
}

static int compare_rows(const void *slot_a, const void *slot_b, void *column)
{
	struct task_row *a = *(struct task_row *const *)slot_a;
	struct task_row *b = *(struct task_row *const *)slot_b;
	int order = column_compare(column, a, b, asked.reverse);

	if (order)
		return order;
	/* Without RAPL every row ties on energy. */
	order = (a->task->cpu_ns < b->task->cpu_ns) - (a->task->cpu_ns > b->task->cpu_ns);
	return asked.reverse ? -order : order;
}

static struct snapshot take_snapshot(struct task_report *tasks)
{
	struct snapshot snapshot = { .monotonic_us = g_get_monotonic_time() };

	client_check(&tasks->client,
		     geryon_get_tasks(tasks->client.geryon, tasks->scope, &snapshot.tasks));
	return snapshot;
}

/* @before maps ids to the tasks of an interval ago, or is NULL. */
static void print_rows(struct listing *listing, struct geryon_task **tasks, GHashTable *before)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(task_row_free);

	for (; *tasks; tasks++) {
		struct task_row *row = task_row_new(&listing->tasks.view, *tasks);

		if (before)
			row->before = g_hash_table_lookup(before, &(*tasks)->id);
		if (row_matches(listing->regex, row))
			g_ptr_array_add(rows, row);
		else
			task_row_free(row);
	}
	g_ptr_array_sort_with_data(rows, compare_rows, (void *)listing->sort);
	report_print(&listing->tasks.report, "rows", rows->pdata, MIN(rows->len, listing->limit));
}

static void print_interval(struct listing *listing, const struct snapshot *before,
			   const struct snapshot *now)
{
	g_autoptr(GHashTable) by_id = g_hash_table_new(g_int64_hash, g_int64_equal);

	for (struct geryon_task **task = before->tasks; *task; task++)
		g_hash_table_insert(by_id, &(*task)->id, *task);
	listing->tasks.view.interval_ns = (now->monotonic_us - before->monotonic_us) * NS_PER_US;
	listing->tasks.view.unix_time_us = g_get_real_time();
	print_rows(listing, now->tasks, by_id);
}

/* Keeps to the beat, but does not make up for lost time with intervals too short to mean much. */
static void wait_for_beat(int64_t *beat_us, int64_t interval_us)
{
	int64_t now_us = g_get_monotonic_time();

	*beat_us += interval_us;
	if (*beat_us < now_us + interval_us / 2)
		*beat_us = now_us + interval_us;
	g_usleep(*beat_us - now_us);
}

static void watch(struct listing *listing, struct snapshot *latest, uint64_t interval_ns,
		  uint64_t count)
{
	int64_t beat_us = latest->monotonic_us;

	while (count--) {
		struct snapshot before = *latest;

		wait_for_beat(&beat_us, (int64_t)(interval_ns / NS_PER_US));
		client_sync(&listing->tasks.client);
		*latest = take_snapshot(&listing->tasks);
		print_interval(listing, &before, latest);
		geryon_tasks_free(before.tasks);
	}
}

static void listing_init(struct listing *listing, char **operands)
{
	const char *sort = asked.watch ? "power" : "energy";

	listing->regex = require_regex(operands);
	listing->sort = column_require(task_columns, asked.sort ? asked.sort : sort);
	listing->limit =
		asked.limit ? require_number("--limit", asked.limit, 1, UINT_MAX) : UINT_MAX;
	task_report_init(&listing->tasks,
			 asked.watch ? "user,%cpu,power,energy,uncertainty" :
				       "user,cpu,energy,uncertainty",
			 asked.watch);
	task_report_require_column(&listing->tasks, listing->sort);
}

static int run_list(char **operands)
{
	uint64_t interval_ns = asked.watch ? require_interval_ns(asked.watch) : 0;
	uint64_t count =
		asked.count ? require_number("--count", asked.count, 1, UINT_MAX) : UINT64_MAX;
	struct snapshot snapshot;
	struct listing listing;

	if (asked.count && !asked.watch)
		usage_error("--count needs --watch; to print fewer rows, use --limit");
	listing_init(&listing, operands);
	task_report_open(&listing.tasks);

	snapshot = take_snapshot(&listing.tasks);
	if (asked.watch)
		watch(&listing, &snapshot, interval_ns, count);
	else
		print_rows(&listing, snapshot.tasks, NULL);

	geryon_tasks_free(snapshot.tasks);
	task_report_close(&listing.tasks);
	if (listing.regex)
		g_regex_unref(listing.regex);
	return EXIT_SUCCESS;
}

const struct command list_command = {
	.name = "list",
	.operands = "[REGEX]",
	.summary = "show every process, or those whose name matches",
	.options = { list_options, task_options, report_options },
	.columns = task_columns,
	.run = run_list,
};
