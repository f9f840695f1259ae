/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of 'geryonctl record'. */
#ifndef GERYON_CTL_RECORD_H
#define GERYON_CTL_RECORD_H

#include <stddef.h>
#include <stdio.h>
#include <sys/types.h>

#include <glib.h>
#include <jansson.h>
#include <libgeryon.h>

#include "cgroups.h"
#include "choices.h"
#include "client.h"
#include "column.h"
#include "meter.h"

/* places.c: where a process runs, and whose child it is. */

/* A cgroup's names, shared by its processes' rows. Any but the first may be NULL. */
struct place {
	char *cgroup;
	char *unit;
	struct owner owner; /* its container or pod */
	const char *container; /* the full id, or the name of one that has no id */
	char *container_name;
	char *pod_name;
	char *pod_namespace;
};

GHashTable *places_new(void);
/* Looks for names that are still missing. The result is a GRcBox, for place_release(). */
struct place *place_acquire(GHashTable *places, const char *cgroup);
void place_release(void *place);

/* row.c: a row of any of a recording's tables, and the columns that each table has. */

#define MAX_RECORDED_METERS 32

enum record_table {
	RECORD_HOST,
	RECORD_PACKAGES,
	RECORD_PROCESSES,

	NR_RECORD_TABLES
};

/* What grows. The module gives running totals of these, and a row holds the growth. */
enum record_amount {
	AMOUNT_CPU_NS,
	AMOUNT_UNCOUNTED_NS,
	AMOUNT_COUNTERS,
	AMOUNT_ESTIMATORS = AMOUNT_COUNTERS + GERYON_MAX_COUNTERS,
	NR_TASK_AMOUNTS = AMOUNT_ESTIMATORS + NR_ESTIMATORS,

	AMOUNT_DOMAINS = NR_TASK_AMOUNTS,
	AMOUNT_STATIC_UJ = AMOUNT_DOMAINS + GERYON_NR_DOMAINS,
	AMOUNT_TASKS_UJ,
	AMOUNT_INTERRUPTS_UJ,
	AMOUNT_UNATTRIBUTED_UJ,

	NR_AMOUNTS
};

#define AMOUNT_EXTERNAL_UJ (AMOUNT_ESTIMATORS + GERYON_ESTIMATOR_EXTERNAL)

/* An interval of CLOCK_MONOTONIC. */
struct record_span {
	uint64_t begin_ns;
	uint64_t end_ns;
};

/* Any figure in these may be GERYON_UNKNOWN. Times are CLOCK_MONOTONIC. */
struct machine_row {
	struct record_span span;
	uint64_t package;
	uint64_t die;
	uint64_t cpus;
	uint64_t frequency_mhz;
	uint64_t amounts[NR_AMOUNTS];
	uint64_t missed_exits;
	uint64_t meter_uj[1 + MAX_RECORDED_METERS]; /* their sum, and then each */
};

struct process_row {
	struct record_span span;
	uint64_t id;
	uint64_t pid;
	uint64_t parent;
	uint64_t uid;
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t amounts[NR_TASK_AMOUNTS];
	char *name;
	struct place *place; /* or NULL */
};

/* The rows of one interval. */
struct record_batch {
	struct machine_row host;
	GArray *packages; /* of struct machine_row */
	GArray *processes; /* of struct process_row */
};

/* With nothing known. */
void machine_row_init(struct machine_row *row);
struct record_batch *record_batch_new(void);
void record_batch_free(struct record_batch *batch);

void amounts_of_task(uint64_t *amounts, const struct geryon_task *task);
/* A total that was unknown @before has been counted only since. */
uint64_t amount_growth(uint64_t before, uint64_t now);
/* Where the counters missed all of the CPU time, their zeros are no figures. */
void amounts_mark_uncounted(uint64_t *amounts);

/* Takes note of how Unix time stands to the monotonic clock. Warns if it has been stepped. */
void record_clock_check(void);
/* As of the last such check. */
uint64_t record_unix_us(uint64_t time_ns);

/* The column of a counter that has perf's @name. The caller frees it. */
char *record_counter_key(const char *name);
/* @counted names the module's counters. The caller frees the list. */
struct column *record_columns(enum record_table table, char **counted, unsigned int nr_meters);

/* machine.c: a recording's rows for the packages and the host. */

/* The module's figures at one moment. */
struct machine_reading {
	struct geryon_package **packages;
	struct geryon_external *external;
};

void machine_reading_clear(struct machine_reading *reading);

/* The mean of the times that the online packages' figures reach. */
uint64_t machine_reading_time_ns(const struct machine_reading *reading);

/* Fills in @batch's host and packages. @books say which sensors have stopped. */
void machine_rows(struct record_batch *batch, const struct machine_reading *before,
		  const struct machine_reading *now, struct geryon_book **books, char **counted);

/* processes.c: turns lists of live processes, and exit records, into a recording's rows. */

struct process_log {
	const GRegex *filter; /* of names; NULL keeps all */
	uint64_t began_ns;
	GHashTable *known; /* by id */
	GHashTable *places; /* NULL if the host has only cgroup v1 */
	unsigned int nr_ended; /* since the last rows */
};

/* @live was listed just after @began_ns. What those processes have used so far is left out. */
void process_log_init(struct process_log *log, const GRegex *filter, uint64_t began_ns,
		      struct geryon_task **live);
void process_log_clear(struct process_log *log);

/* Takes live processes or exit records, in the order in which they were read. */
void process_log_note(struct process_log *log, struct geryon_task **tasks);

/* Adds a row to @batch, whose host row is filled in, for each that has run or ended since. */
void process_log_rows(struct process_log *log, struct record_batch *batch);

/* meters.c: fits the meters' energy to a recording's intervals. */

struct meter_log {
	struct meters *meters; /* NULL if there are none */
	struct record_span taken; /* the last take */
	uint64_t carried_uj[MAX_RECORDED_METERS]; /* what was taken after the last row's end */
	uint64_t readings[MAX_RECORDED_METERS];
};

/* Exits if the options are wrong. */
void meter_log_init(struct meter_log *log);
unsigned int meter_log_count(const struct meter_log *log);
/* Warns of a meter that does not answer. */
void meter_log_start(struct meter_log *log);
/* Takes from the meters, and fills in @host, whose span has just ended. */
void meter_log_fill(struct meter_log *log, struct machine_row *host);
void meter_log_warn_of_few_readings(const struct meter_log *log);
void meter_log_stop(struct meter_log *log);

/* The part of @taken_uj, and of *@carried_uj, that belongs in @row. The rest is carried. */
uint64_t meter_share_uj(const struct record_span *row, const struct record_span *taken,
			uint64_t taken_uj, uint64_t *carried_uj);

/* sampler.c: asks the module and the meters for a recording's rows, an interval at a time. */

struct sampler {
	struct client client; /* all NULL with no module */
	struct meter_log meters;

	uint64_t time_ns; /* that the rows reach */
	struct machine_reading machine;
	struct process_log processes;
	uint64_t loaded_ns;
	uint64_t next_exit;
	uint64_t missed_exits; /* since the last rows */
	uint64_t all_missed_exits;
	bool warned_of_lag;
};

static inline bool sampler_has_module(const struct sampler *sampler)
{
	return sampler->client.geryon;
}

/* The client and the meters must be ready. These exit if the module goes away. */
void sampler_start(struct sampler *sampler, const GRegex *filter);
/* Call often enough that the module's ring of exit records does not overflow. */
void sampler_drain_exits(struct sampler *sampler);
/* The rows since the last call, or NULL if no window has been settled since. */
struct record_batch *sampler_take(struct sampler *sampler);
/* Warns of what was lost, and stops the meters. */
void sampler_stop(struct sampler *sampler);

/*
 * windows.c: the module's window stream as windows.csv and activity.csv; see geryon-analyze-
 * attribute(1).
 */

#define WINDOWS_FILE "windows.csv"
#define ACTIVITY_FILE "activity.csv"
#define WINDOWS_HEADER                                                                              \
	"window,package,duration_ns,cpus,nominal_khz,package_uj,dram_uj,temperature_mc,"            \
	"format,die,time_s,missed,rows,tdp_mw,idle_ns,asleep_ns,package_idle_uj,package_static_uw," \
	"package_partial,dram_idle_uj,dram_static_uw,dram_partial"
#define ACTIVITY_HEADER                                                                     \
	"window,package,tid,name,cgroup,cpu_ns,shared_ns,cycles,instructions,cache_misses," \
	"kind,thread_id,own_ns,counted_ns,core_uj,efficiency_core,energy_uj"

#define NR_WINDOW_COUNTERS 3

struct window_log {
	struct client *client; /* NULL if windows are not recorded */
	bool knows_cgroups;
	unsigned int counters[NR_WINDOW_COUNTERS]; /* the index of each column's */
	uint64_t cursor;
	uint64_t missed;
};

/* These exit if the module refuses, or goes away. */
void window_log_start(struct window_log *log, struct client *client);
/* Writes the windows since the last call, which must be less than a second ago. */
void window_log_drain(struct window_log *log, FILE *windows, FILE *activity);
/* Warns of what was lost. */
void window_log_stop(struct window_log *log);

/* description.c: what a recording says of itself, and of the machine that it was made on. */

#define RECORDING_FORMAT "geryon-recording"
#define RECORDING_VERSION 1

/* @status is NULL with no module; @meters and @filter may be too. */
json_t *recording_describe(const struct geryon_status *status, const struct meters *meters,
			   uint64_t interval_ns, const char *filter);

/* append.c: appends lines to several files, to all of them or to none, even if we are killed. */

#define MAX_APPENDED_FILES 6

struct appended_file {
	int fd;
	char *name; /* for messages */
	char *lines; /* to be written, from malloc() */
	size_t bytes;
};

struct appender {
	struct appended_file files[MAX_APPENDED_FILES];
	unsigned int nr_files;
	struct undo_note *undo; /* shared with the keeper */
	pid_t keeper;
	int lifeline;
};

/* Call once the files are filled in, and before any thread is started: it forks. */
void appender_start(struct appender *appender);
/* Writes and frees each file's lines. If one cannot be written, undoes the rest and exits. */
void appender_commit(struct appender *appender);
/* Closes the files. */
void appender_stop(struct appender *appender);

/* output.c: a recording as a directory of CSV files, as JSON Lines on standard output, or both. */

struct record_output {
	/* Set these before opening. */
	const char *directory; /* or NULL */
	bool replaces;
	bool streams;
	bool has_windows; /* needs a directory */
	struct column *columns[NR_RECORD_TABLES];

	int directory_lock;
	struct appender appender;
};

/* Exits if a recording is in the way. If it streams, others' output goes to standard error. */
void record_output_open(struct record_output *output, json_t *description);
void record_output_write(struct record_output *output, struct record_batch *batch);
void record_output_write_windows(struct record_output *output, struct window_log *log);
void record_output_close(struct record_output *output);

#endif /* GERYON_CTL_RECORD_H */
