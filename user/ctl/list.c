// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "names.h"
#include "quantity.h"
#include "task_report.h"
#include "task_row.h"

#define MIN_INTERVAL_MS 100
#define FOLLOW_INTERVAL_US (G_USEC_PER_SEC / 5)

static struct {
	const char *by;
	const char *sort;
	const char *limit;
	const char *watch;
	const char *count;
	bool reverse;
	bool full;
	bool ignore_case;
	bool exited;
	bool follow;
} asked;

static const struct command_option list_options[] = {
	{ "by", 'b', GROUPING_CHOICES, "what a row is (default: process)", .value = &asked.by },
	{ "exited", 'x', NULL, "show the processes that exited last, oldest first",
	  .flag = &asked.exited },
	{ "follow", 'F', NULL, "with --exited, go on printing them as they exit",
	  .flag = &asked.follow },
	{ "sort", 's', "COLUMN", "sort by this (default: ENERGY, or POWER with --watch)",
	  .value = &asked.sort },
	{ "reverse", 'r', NULL, "sort the other way", .flag = &asked.reverse },
	{ "limit", 'l', "ROWS", "print only the first rows", .value = &asked.limit },
	{ "full", 'f', NULL, "match REGEX against the command line or cgroup too",
	  .flag = &asked.full },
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

static GRegex *require_pattern(char **operands)
{

	if (!operands[0]) {
		if (asked.full || asked.ignore_case)
			usage_error("--full and --ignore-case need a REGEX");
		return NULL;
	}
	if (operands[1])
		usage_error("give one REGEX; for either of two, use '%s|%s'", operands[0],
			    operands[1]);
	return require_regex(operands[0], asked.ignore_case ? G_REGEX_CASELESS : 0);
}

static bool row_matches(const GRegex *regex, struct task_row *row)
{
	if (!regex || row_name_matches(regex, row))
		return true;
	if (asked.full && text_matches(regex, task_row_cgroup(row)))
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

/* Words from the rest of a name find a live process, but no total or exit record. */
static void warn_of_cut_names(const GPtrArray *rows)
{
	for (unsigned int i = 0; i < rows->len; i++) {
		if (row_name_is_in_doubt(rows->pdata[i])) {
			warnx("nothing matches; only the first %d bytes of a name are kept, "
			      "so give a longer one from its start",
			      TASK_NAME_BYTES);
			return;
		}
	}
}

/* The rows that match, in order, and no more than the limit. They still belong to @rows. */
static GPtrArray *select_rows(const struct listing *listing, const GPtrArray *rows)
{
	GPtrArray *selected = g_ptr_array_sized_new(rows->len);

	for (unsigned int i = 0; i < rows->len; i++)
		if (row_matches(listing->regex, rows->pdata[i]))
			g_ptr_array_add(selected, rows->pdata[i]);
	if (!selected->len && !asked.follow && !asked.watch)
		warn_of_cut_names(rows);
	g_ptr_array_sort_with_data(selected, compare_rows, (void *)listing->sort);
	if (selected->len > listing->limit)
		g_ptr_array_set_size(selected, (int)listing->limit);
	return selected;
}

static struct snapshot take_snapshot(struct task_report *tasks)
{
	struct snapshot snapshot;
	int error = snapshot_take(&snapshot, tasks->client.geryon, tasks->grouping);

	/* The status was read, so neither sudo nor the readers' group is what is missing. */
	if (error == -EPERM && grouping_has_totals(tasks->grouping))
		errx(EXIT_NO_PERMISSION,
		     "permission denied: %s\nAsk on the host, or list by process.",
		     geryon_error(tasks->client.geryon));
	client_check(&tasks->client, error);
	task_view_time_external(&tasks->view, tasks->client.external);
	return snapshot;
}

/* @before is of an interval ago, or NULL. */
static void print_snapshot(struct listing *listing, const struct snapshot *now,
			   const struct snapshot *before)
{
	g_autoptr(GPtrArray) rows = snapshot_rows(&listing->tasks.view, now, before);
	g_autoptr(GPtrArray) selected = select_rows(listing, rows);

	report_print(&listing->tasks.report, "rows", selected->pdata, selected->len);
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

static void watch(struct listing *listing, struct snapshot *latest, int64_t interval_us,
		  uint64_t count)
{
	int64_t beat_us = latest->monotonic_us;

	while (count--) {
		struct snapshot before = *latest;

		wait_for_beat(&beat_us, interval_us);
		client_sync(&listing->tasks.client);
		client_read_external(&listing->tasks.client);
		*latest = take_snapshot(&listing->tasks);
		print_snapshot(listing, latest, &before);
		snapshot_clear(&before);
	}
}

static void list_snapshots(struct listing *listing, int64_t interval_us, uint64_t count)
{
	struct snapshot snapshot = take_snapshot(&listing->tasks);

	if (asked.watch)
		watch(listing, &snapshot, interval_us, count);
	else
		print_snapshot(listing, &snapshot, NULL);
	snapshot_clear(&snapshot);
}

/* Returns how many rows it printed. */
static unsigned int print_exits(struct listing *listing, uint64_t *cursor)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(task_row_free);
	struct task_report *tasks = &listing->tasks;
	g_autoptr(GPtrArray) selected = NULL;
	struct geryon_task **exits;
	struct geryon_status *status;
	uint64_t missed;

	client_check(&tasks->client, geryon_get_status(tasks->client.geryon, &status));
	client_check(&tasks->client,
		     geryon_get_exits(tasks->client.geryon, cursor, &missed, &exits));
	/* In a PID namespace, the records that were passed over are not ones to miss later. */
	*cursor = MAX(*cursor, status->next_exit);
	geryon_status_free(status);
	if (missed)
		warnx("missed %" PRIu64 " exit records; load the module with a larger max_exits=",
		      missed);
	json_object_set_new(tasks->report.members, "missed", json_integer((json_int_t)missed));
	for (struct geryon_task **record = exits; *record; record++)
		g_ptr_array_add(rows, task_report_row(tasks, *record));
	selected = select_rows(listing, rows);
	/* A table takes its headings from its first rows. */
	if (selected->len || !asked.follow || (missed && tasks->report.format == REPORT_JSON))
		report_print(&tasks->report, "rows", selected->pdata, selected->len);
	geryon_tasks_free(exits);
	return selected->len;
}

static void list_exits(struct listing *listing)
{
	int64_t beat_us = g_get_monotonic_time();
	uint64_t cursor = GERYON_OLDEST_EXIT;

	listing->tasks.report.continuous = asked.follow;
	for (;;) {
		unsigned int printed = print_exits(listing, &cursor);

		if (asked.limit)
			listing->limit -= printed;
		if (!asked.follow || !listing->limit)
			return;
		wait_for_beat(&beat_us, FOLLOW_INTERVAL_US);
		client_sync(&listing->tasks.client);
	}
}

static void require_compatible_options(enum grouping grouping)
{
	if (asked.count && !asked.watch)
		usage_error("--count needs --watch; to print fewer rows, use --limit");
	if (asked.follow && !asked.exited)
		usage_error("--follow needs --exited; for live rows, use --watch");
	if (asked.exited && asked.watch)
		usage_error("--exited takes --follow, not --watch");
	if (asked.exited && grouping != BY_PROCESS)
		usage_error("--exited lists processes, so it takes no --by %s",
			    grouping_name(grouping));
	if (asked.follow && (asked.sort || asked.reverse))
		usage_error("--follow prints in the order of exit, so it cannot sort");
}

static void listing_init(struct listing *listing, char **operands)
{
	enum grouping grouping = require_grouping(asked.by);
	unsigned int column_flags = grouping_column_flags(grouping);
	const char *sort = "energy", *columns = "cpu,energy,uncertainty";

	require_compatible_options(grouping);
	if (asked.watch) {
		sort = "power";
		columns = "%cpu,power,energy,uncertainty";
		column_flags |= COLUMN_OF_WATCH;
	} else if (asked.exited) {
		sort = "sequence";
		columns = "status,signal,elapsed,cpu,energy";
		column_flags =
			(column_flags & ~COLUMN_OF_PROCESSES) | COLUMN_OF_EXITS | COLUMN_WITH_PATH;
	}
	listing->regex = require_pattern(operands);
	listing->sort = column_require(task_columns, asked.sort ? asked.sort : sort);
	listing->limit =
		asked.limit ? require_number("--limit", asked.limit, 1, UINT_MAX) : UINT_MAX;
	task_report_init(&listing->tasks, grouping, columns, column_flags);
	task_report_require_column(&listing->tasks, listing->sort);
}

static int run_list(char **operands)
{
	int64_t interval_us = require_time_us("--watch", asked.watch, MIN_INTERVAL_MS);
	uint64_t count =
		asked.count ? require_number("--count", asked.count, 1, UINT_MAX) : UINT64_MAX;
	struct listing listing;

	listing_init(&listing, operands);
	task_report_open(&listing.tasks, 0);
	task_report_describe(&listing.tasks, NULL);
	if (!asked.sort)
		listing.sort = task_report_stand_in(&listing.tasks, listing.sort);
	if (asked.exited)
		list_exits(&listing);
	else
		list_snapshots(&listing, interval_us, count);

	task_report_close(&listing.tasks);
	if (listing.regex)
		g_regex_unref(listing.regex);
	return EXIT_SUCCESS;
}

const struct command list_command = {
	.name = "list",
	.operands = "[REGEX]",
	.summary = "show processes, or totals by program, user or cgroup",
	.options = { list_options, task_options, report_options },
	.columns = task_columns,
	.run = run_list,
};
