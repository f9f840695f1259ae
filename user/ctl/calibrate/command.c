// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "book_columns.h"
#include "calibrate.h"
#include "choices.h"
#include "names.h"
#include "quantity.h"
#include "report.h"

#define MAX_NAMED 5
#define MIN_CPU_PERCENT 0.1
#define BAR "####################"
#define BAR_WIDTH ((unsigned int)sizeof(BAR) - 1)
/* Padding covers the last line's end on any terminal, with no escape sequence. */
#define NOTE_WIDTH 44
#define LIMIT_S 45
/* Lets whatever started this command finish, and the packages fall asleep. */
#define LEAD_IN_US (G_USEC_PER_SEC / 2)
/* No verdict, for or against, comes sooner. */
#define MIN_S 5
/* A machine that is nearly idle enough gets this long, in case a burst was to blame. */
#define PATIENCE_S 15
#define MIN_IDLE_NS (3 * NS_PER_S)
#define DEFAULT_MIN_IDLE_PERCENT 50
/* Steady is a standard error of a sixth of the 3% aimed at, or too little to matter. */
#define STEADY_FRACTION 0.005
#define STEADY_MW 10

struct usage {
	const struct geryon_task *task;
	double cpu_percent;
};

static struct geryon_task **get_processes(struct client *client)
{
	struct geryon_task **tasks;

	client_sync(client);
	client_check(client, geryon_get_tasks(client->geryon, GERYON_SCOPE_PROCESS, &tasks));
	return tasks;
}

static int compare_usage(const void *a, const void *b)
{
	double difference =
		((const struct usage *)b)->cpu_percent - ((const struct usage *)a)->cpu_percent;

	return (difference > 0) - (difference < 0);
}

static GArray *rank(struct geryon_task **before, struct geryon_task **now, int64_t interval_us)
{
	g_autoptr(GHashTable) by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
	GArray *ranking = g_array_new(FALSE, FALSE, sizeof(struct usage));

	for (; *before; before++)
		g_hash_table_insert(by_id, &(*before)->id, *before);
	for (; *now; now++) {
		const struct geryon_task *earlier = g_hash_table_lookup(by_id, &(*now)->id);
		double cpu_ns = (double)(*now)->cpu_ns - (earlier ? (double)earlier->cpu_ns : 0);
		struct usage usage = { *now, 100 * cpu_ns / 1e3 / (double)interval_us };

		if (usage.cpu_percent >= MIN_CPU_PERCENT && (*now)->pid != (uint64_t)getpid())
			g_array_append_val(ranking, usage);
	}
	g_array_sort(ranking, compare_usage);
	return ranking;
}

/* Watches for a second, and names on standard error the processes that ran most. */
static void warn_of_busiest(struct client *client)
{
	struct geryon_task **before = get_processes(client), **now;
	int64_t start_us = g_get_monotonic_time();
	g_autoptr(GArray) ranking = NULL;

	g_usleep(G_USEC_PER_SEC);
	now = get_processes(client);
	ranking = rank(before, now, g_get_monotonic_time() - start_us);

	fputs(ranking->len ? "The busiest processes are:\n" :
			     "No process is busy now; look for short jobs or for interrupts.\n",
	      stderr);
	for (unsigned int i = 0; i < MIN(ranking->len, MAX_NAMED); i++) {
		const struct usage *usage = &g_array_index(ranking, struct usage, i);
		g_autofree char *name = name_on_screen(usage->task->name);

		fprintf(stderr, "  %5.1f%% of a CPU  %s (PID %" PRIu64 ")\n", usage->cpu_percent,
			name, usage->task->pid);
	}
	geryon_tasks_free(before);
	geryon_tasks_free(now);
}

static void progress_show(unsigned int elapsed_s, unsigned int limit_s, const char *note)
{
	if (isatty(STDERR_FILENO))
		fprintf(stderr, "\r[%-*.*s] %2u/%u s  %-*s", BAR_WIDTH,
			MIN(elapsed_s, limit_s) * BAR_WIDTH / limit_s, BAR, elapsed_s, limit_s,
			NOTE_WIDTH, note);
	else
		fprintf(stderr, "%2u/%u s  %s\n", elapsed_s, limit_s, note);
}

static void progress_end(void)
{
	if (isatty(STDERR_FILENO))
		fputc('\n', stderr);
}

static struct {
	const char *min_idle;
	bool dry_run;
	bool forget;
} asked;

static const struct command_option calibrate_options[] = {
	{ "dry-run", 0, NULL, "measure, but neither apply nor store", .flag = &asked.dry_run },
	{ "min-idle", 0, "PERCENT",
	  "refuse if a package idles less (default: " G_STRINGIFY(DEFAULT_MIN_IDLE_PERCENT) ")",
	  .value = &asked.min_idle },
	{ "forget", 0, NULL, "remove the stored levels, and learn them again",
	  .flag = &asked.forget },
	{ 0 },
};

#define NUMBER(member) column_number_at, offsetof(struct idle_level, member)

static const struct column level_columns[] = {
	PACKAGE_COLUMN(struct idle_level),
	DOMAIN_COLUMN(struct idle_level),
	{ "static_mw", "LEVEL", COLUMN_MILLIWATTS, NUMBER(static_mw), .help = "static power" },
	{ "error_mw", "ERROR", COLUMN_MILLIWATTS, NUMBER(error_mw), .help = "its standard error" },
	{ "idle_ns", "IDLE", COLUMN_NANOSECONDS, NUMBER(idle_ns),
	  .help = "the idle time that it was measured over" },
	{ 0 },
};

static struct idle_level *level_at(const GArray *levels, unsigned int index)
{
	return &g_array_index(levels, struct idle_level, index);
}

static double idle_percent(const struct idle_level *level)
{
	return 100 * (double)level->idle_ns / (double)MAX(level->elapsed_ns, 1);
}

static const struct idle_level *least_idle(const GArray *levels)
{
	const struct idle_level *least = level_at(levels, 0);

	for (unsigned int i = 1; i < levels->len; i++)
		if (idle_percent(level_at(levels, i)) < idle_percent(least))
			least = level_at(levels, i);
	return least;
}

static bool is_steady(const struct idle_level *level)
{
	return level->idle_ns >= MIN_IDLE_NS && level->error_mw != GERYON_UNKNOWN &&
	       (double)level->error_mw <= MAX(STEADY_FRACTION * level->static_mw, STEADY_MW);
}

static bool all_are_steady(const GArray *levels)
{
	for (unsigned int i = 0; i < levels->len; i++)
		if (!is_steady(level_at(levels, i)))
			return false;
	return true;
}

static void show_progress(const GArray *levels, unsigned int elapsed_s)
{
	const struct idle_level *first = level_at(levels, 0);
	g_autofree char *power = first->static_mw == GERYON_UNKNOWN ?
					 g_strdup("-") :
					 format_power(first->static_mw * 1000);
	g_autofree char *note = g_strdup_printf(
		"%3.0f%% idle  %s %" PRIu64 ": %s", idle_percent(least_idle(levels)),
		geryon_domain_name(first->domain), first->package, power);

	progress_show(elapsed_s, LIMIT_S, note);
}

static bool has_verdict(const GArray *levels, unsigned int elapsed_s, double min_idle_percent)
{
	double percent = idle_percent(least_idle(levels));

	if (elapsed_s < MIN_S)
		return false;
	if (percent < min_idle_percent)
		return percent < min_idle_percent / 4 || elapsed_s >= PATIENCE_S;
	return all_are_steady(levels) || elapsed_s >= LIMIT_S;
}

static GArray *measure(struct client *client, double min_idle_percent)
{
	int64_t start_us = g_get_monotonic_time();
	struct idle_meter *meter;
	unsigned int elapsed_s;
	GArray *levels;

	g_usleep(LEAD_IN_US);
	client_sync(client);
	client_read_books(client);
	meter = idle_meter_new(client->books);
	for (;;) {
		g_usleep(G_USEC_PER_SEC);
		client_sync(client);
		client_read_books(client);
		idle_meter_add(meter, client->books);
		levels = idle_meter_levels(meter);
		if (!levels->len)
			break;
		elapsed_s = (g_get_monotonic_time() - start_us) / G_USEC_PER_SEC;
		show_progress(levels, elapsed_s);
		if (has_verdict(levels, elapsed_s, min_idle_percent))
			break;
		g_array_unref(levels);
	}
	progress_end();
	idle_meter_free(meter);
	return levels;
}

/* Says why not, where they are not. */
static bool are_usable(struct client *client, const GArray *levels, double min_idle_percent)
{
	const struct idle_level *least;

	if (!levels->len) {
		warnx("no energy counter worked throughout, so nothing was changed or stored");
		return false;
	}
	least = least_idle(levels);
	if (idle_percent(least) >= min_idle_percent && least->idle_ns >= MIN_IDLE_NS)
		return true;
	warnx("the machine is not idle enough: package %" PRIu64 " was idle %.0f%% of the time",
	      least->package, idle_percent(least));
	warn_of_busiest(client);
	fputs("Nothing was changed or stored. Stop that work and try again, or set a level\n"
	      "with 'geryonctl static'.\n",
	      stderr);
	return false;
}

static void print_levels(struct report *report, const GArray *levels)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_new();

	for (unsigned int i = 0; i < levels->len; i++) {
		struct idle_level *level = level_at(levels, i);

		g_ptr_array_add(rows, level);
		if (!is_steady(level))
			warnx("package %" PRIu64
			      ": the %s level did not become steady; see its error",
			      level->package, geryon_domain_name(level->domain));
	}
	report_print(report, "domains", rows->pdata, rows->len);
}

static void apply_and_store(struct client *client, const GArray *levels)
{
	for (unsigned int i = 0; i < levels->len; i++) {
		const struct idle_level *level = level_at(levels, i);

		client_check_change(client, geryon_set_calibrated(client->geryon, level->package,
								  level->domain, level->static_mw));
	}
	calibration_store(levels);
	fputs("Applied, and stored for the next load in " CALIBRATION_PATH ".\n", stderr);
}

static int forget(void)
{
	struct client client;

	if (asked.dry_run || asked.min_idle)
		usage_error("--forget measures nothing, so it takes no --dry-run or --min-idle");
	if (!calibration_forget())
		warnx("no calibration was stored");
	if (!module_is_loaded())
		return EXIT_SUCCESS;

	client_open(&client);
	for (struct geryon_book **book = client.books; *book; book++)
		if ((*book)->static_method == GERYON_STATIC_METHOD_CALIBRATED)
			client_check_change(&client,
					    geryon_learn_static(client.geryon, (*book)->package,
								(*book)->domain));
	client_close(&client);
	return EXIT_SUCCESS;
}

static int calibrate(void)
{
	double min_idle_percent = DEFAULT_MIN_IDLE_PERCENT;
	g_autoptr(GArray) levels = NULL;
	struct client client;
	struct report report;
	bool usable;

	if (asked.min_idle)
		min_idle_percent = (double)require_number("--min-idle", asked.min_idle, 10, 99);
	report_init(&report, level_columns, "pkg,domain,level,error,idle", 0);
	client_open(&client);
	client_require_energy(&client);
	if (!asked.dry_run)
		calibration_require_writable();

	fputs("Measuring static power. Leave the machine idle.\n", stderr);
	levels = measure(&client, min_idle_percent);
	client_warn_of_energy(&client, ALL_DOMAINS);
	usable = are_usable(&client, levels, min_idle_percent);
	if (usable) {
		if (!asked.dry_run)
			apply_and_store(&client, levels);
		print_levels(&report, levels);
	}
	client_close(&client);
	report_clear(&report);
	return usable ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run_calibrate(char **operands G_GNUC_UNUSED)
{
	return asked.forget ? forget() : calibrate();
}

const struct command calibrate_command = {
	.name = "calibrate",
	.summary = "measure static power, and keep it for later loads",
	.options = { calibrate_options, report_options },
	.columns = level_columns,
	.run = run_calibrate,
};
