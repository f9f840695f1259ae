// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <math.h>

#include "names.h"
#include "recording.h"
#include "sheet.h"
#include "timestamp.h"

#define MAX_JOBS 1000000

enum {
	NAME,
	START,
	STOP
};

struct written_job {
	char *name;
	size_t line;
	struct timestamp start;
	struct timestamp stop;
};

struct job_sheet {
	struct calendar calendar;
	GArray *rows;
};

struct process_list {
	const struct recording *recording;
	GHashTable *places; /* in the array, by id */
	GArray *jobs;
};

static void clear_job(void *job)
{
	g_free(((struct job *)job)->name);
}

static GArray *new_job_list(void)
{
	GArray *jobs = g_array_new(FALSE, FALSE, sizeof(struct job));

	g_array_set_clear_func(jobs, clear_job);
	return jobs;
}

static void require_room(const GArray *jobs, const char *file)
{
	if (jobs->len == MAX_JOBS)
		errx(EXIT_FAILURE, "%s has more than %d jobs; split it", file, MAX_JOBS);
}

/* Frees @all. */
static GArray *matching_jobs(GArray *all, const GRegex *names, const char *file)
{
	GArray *jobs = new_job_list();

	if (!all->len)
		errx(EXIT_FAILURE, "%s has no jobs", file);
	for (unsigned int i = 0; i < all->len; i++) {
		struct job *job = &g_array_index(all, struct job, i);

		if (!names || task_name_matches(names, job->name, NULL)) {
			g_array_append_vals(jobs, job, 1);
			job->name = NULL;
		}
	}
	g_array_unref(all);
	if (!jobs->len)
		errx(EXIT_FAILURE, "no name in %s matches --match", file);
	return jobs;
}

static struct timestamp require_time(struct calendar *calendar, const struct sheet_row *row,
				     size_t column)
{
	struct timestamp stamp;

	if (!*row->cells[column])
		sheet_reject(row, column, "is empty; give the time or remove the row");
	if (!timestamp_parse(row->cells[column], &stamp))
		sheet_reject(row, column, "is neither a number of seconds nor a date and time");
	if (!calendar_admit(calendar, &stamp))
		sheet_reject(row, column,
			     "is no date in the order of the others, or of --date-order");
	return stamp;
}

static void take_row(const struct sheet_row *row, void *context)
{
	struct job_sheet *sheet = context;
	struct written_job job = { .line = row->line };

	require_room(sheet->rows, row->file);
	job.start = require_time(&sheet->calendar, row, START);
	job.stop = require_time(&sheet->calendar, row, STOP);
	job.name = g_strdup(row->cells[NAME]);
	g_array_append_val(sheet->rows, job);
}

GArray *job_list_read(const char *path, const GRegex *names)
{
	static const char *const headings[] = { "name", "start", "stop", NULL };
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct written_job));
	struct job_sheet sheet = { .rows = rows };
	const char *file = sheet_name(path);
	GArray *jobs = new_job_list();

	calendar_init(&sheet.calendar, file);
	sheet_read(path, headings, take_row, &sheet);
	for (unsigned int i = 0; i < rows->len; i++) {
		const struct written_job *row = &g_array_index(rows, struct written_job, i);
		struct job job = { .name = row->name };

		job.start_s = calendar_unix_s(&sheet.calendar, &row->start);
		job.stop_s = calendar_unix_s(&sheet.calendar, &row->stop);
		if (job.start_s < 0)
			errx(EXIT_FAILURE, "%s, line %zu: the start is negative", file, row->line);
		if (job.stop_s < job.start_s)
			errx(EXIT_FAILURE, "%s, line %zu: the job stops before it starts", file,
			     row->line);
		g_array_append_val(jobs, job);
	}
	calendar_clear(&sheet.calendar);
	return matching_jobs(jobs, names, file);
}

/* A process that sleeps is still running, as far as start and stop times can tell. */
static void take_process(const struct process_row *row, void *context)
{
	struct process_list *list = context;
	const struct recording *recording = list->recording;
	size_t place = GPOINTER_TO_SIZE(g_hash_table_lookup(list->places, &row->id));
	struct job *job;

	if (isnan(row->id))
		errx(EXIT_FAILURE, "a process in %s has no id", recording->directory);
	if (!place) {
		struct job fresh = {
			.start_s = fmax(row->start_s,
					recording->host->time_s - recording->host->interval_s),
			.stop_s = recording->host[recording->nr_host - 1].time_s,
		};

		require_room(list->jobs, recording->directory);
		g_array_append_val(list->jobs, fresh);
		place = list->jobs->len;
		g_hash_table_insert(list->places, g_memdup2(&row->id, sizeof(row->id)),
				    GSIZE_TO_POINTER(place));
	}
	job = &g_array_index(list->jobs, struct job, place - 1);
	g_free(job->name); /* The last name is the one after exec. */
	job->name = g_strdup(row->name);
	job->stop_s = fmax(job->start_s, isnan(row->end_s) ? job->stop_s : row->end_s);
}

GArray *job_list_of_processes(const struct recording *recording, const GRegex *names)
{
	g_autoptr(GHashTable) places =
		g_hash_table_new_full(g_double_hash, g_double_equal, g_free, NULL);
	struct process_list list = { recording, places, new_job_list() };

	recording_each_process(recording, take_process, &list);
	return matching_jobs(list.jobs, names, recording->directory);
}
