// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "identity.h"
#include "record.h"

#define DESCRIPTION_FILE "recording.json"

static const struct {
	const char *file;
	const char *type; /* of its lines of JSON */
} tables[NR_RECORD_TABLES] = {
	[RECORD_HOST] = { "host.csv", "host" },
	[RECORD_PACKAGES] = { "packages.csv", "package" },
	[RECORD_PROCESSES] = { "processes.csv", "process" },
};

/* The host's row comes last, so that a reader who has it has the whole interval. */
static const enum record_table order[NR_RECORD_TABLES] = { RECORD_PROCESSES, RECORD_PACKAGES,
							   RECORD_HOST };

/* These follow the tables among the appended files, and a window's row follows its activity. */
enum {
	ACTIVITY_INDEX = NR_RECORD_TABLES,
	WINDOWS_INDEX
};

static void make_way_for(const struct record_output *output, const char *name)
{
	struct stat status;

	if (fstatat(output->directory_lock, name, &status, AT_SYMLINK_NOFOLLOW))
		return;
	if (!output->replaces)
		errx(EXIT_FAILURE,
		     "%s already holds a recording (%s)\n"
		     "Name another directory, or replace it with --force.",
		     output->directory, name);
	if (unlinkat(output->directory_lock, name, 0))
		err(EXIT_FAILURE, "cannot replace %s/%s", output->directory, name);
}

static void claim_directory(struct record_output *output)
{
	if (invoker_directory_make(output->directory))
		output->directory_lock = open(output->directory, O_DIRECTORY | O_CLOEXEC);
	if (output->directory_lock < 0)
		err(EXIT_FAILURE, "cannot use the directory '%s'", output->directory);
	if (flock(output->directory_lock, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		errx(EXIT_FAILURE, "another recording is being made in %s", output->directory);
	make_way_for(output, DESCRIPTION_FILE);
	for (enum record_table table = 0; table < NR_RECORD_TABLES; table++)
		make_way_for(output, tables[table].file);
	make_way_for(output, "phases.csv");
	make_way_for(output, WINDOWS_FILE);
	make_way_for(output, ACTIVITY_FILE);
}

/* The file appears with @line in it, or not at all. Returns its path. */
static char *create_file(const struct record_output *output, const char *name, const char *line)
{
	char *path = g_build_filename(output->directory, name, NULL);
	g_autofree char *text = g_strconcat(line, "\n", NULL);
	g_autoptr(GError) error = NULL;

	if (!g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT,
				      INVOKER_FILE_MODE, &error))
		errx(EXIT_FAILURE, "cannot write %s: %s", path, error->message);
	invoker_file_hand_over(path);
	return path;
}

static void open_file(struct record_output *output, const char *name, const char *header)
{
	struct appended_file *file = &output->appender.files[output->appender.nr_files++];

	file->name = create_file(output, name, header);
	file->fd = open(file->name, O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC);
	if (file->fd < 0)
		err(EXIT_FAILURE, "cannot write %s", file->name);
}

static void open_stream(struct record_output *output)
{
	struct appended_file *file = &output->appender.files[output->appender.nr_files++];

	file->name = g_strdup("the output");
	file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (file->fd < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
		err(EXIT_FAILURE, "cannot write the output");
}

static FILE *gather_lines(struct record_output *output, unsigned int index)
{
	struct appended_file *file = &output->appender.files[index];
	FILE *lines = open_memstream(&file->lines, &file->bytes);

	if (!lines)
		errx(EXIT_FAILURE, "out of memory");
	return lines;
}

static void end_lines(FILE *lines)
{
	if (ferror(lines) || fclose(lines))
		errx(EXIT_FAILURE, "out of memory");
}

/* Takes @members. */
static void write_json_line(FILE *lines, const char *type, json_t *members)
{
	json_auto_t *object = json_pack("{ss}", "type", type);

	if (json_object_update_new(object, members) ||
	    json_dumpf(object, lines, JSON_FLAGS | JSON_COMPACT))
		errx(EXIT_FAILURE, "out of memory");
	fputc('\n', lines);
}

void record_output_open(struct record_output *output, json_t *description)
{
	output->directory_lock = -1;
	if (output->directory) {
		g_autofree char *text = json_dumps(description, JSON_FLAGS | JSON_INDENT(2));

		claim_directory(output);
		g_free(create_file(output, DESCRIPTION_FILE, text));
		for (unsigned int i = 0; i < NR_RECORD_TABLES; i++) {
			g_autofree char *header = column_keys(output->columns[order[i]]);

			open_file(output, tables[order[i]].file, header);
		}
	}
	if (output->has_windows) {
		open_file(output, ACTIVITY_FILE, ACTIVITY_HEADER);
		open_file(output, WINDOWS_FILE, WINDOWS_HEADER);
	}
	if (output->streams)
		open_stream(output);
	appender_start(&output->appender);
	if (output->streams) {
		FILE *lines = gather_lines(output, output->appender.nr_files - 1);

		write_json_line(lines, "recording", json_incref(description));
		end_lines(lines);
		appender_commit(&output->appender);
	}
}

static void *row_at(struct record_batch *batch, enum record_table table, unsigned int index)
{
	if (table == RECORD_HOST)
		return index ? NULL : &batch->host;
	if (table == RECORD_PACKAGES)
		return index < batch->packages->len ?
			       &g_array_index(batch->packages, struct machine_row, index) :
			       NULL;
	return index < batch->processes->len ?
		       &g_array_index(batch->processes, struct process_row, index) :
		       NULL;
}

void record_output_write(struct record_output *output, struct record_batch *batch)
{
	FILE *json = output->streams ? gather_lines(output, output->appender.nr_files - 1) : NULL;

	for (unsigned int i = 0; i < NR_RECORD_TABLES; i++) {
		FILE *csv = output->directory ? gather_lines(output, i) : NULL;
		enum record_table table = order[i];
		void *row;

		for (unsigned int index = 0; (row = row_at(batch, table, index)); index++) {
			if (csv)
				row_write_csv(csv, output->columns[table], row, "\n");
			if (json)
				write_json_line(json, tables[table].type,
						row_to_json(output->columns[table], row));
		}
		if (csv)
			end_lines(csv);
	}
	if (json)
		end_lines(json);
	appender_commit(&output->appender);
}

void record_output_write_windows(struct record_output *output, struct window_log *log)
{
	FILE *activity = gather_lines(output, ACTIVITY_INDEX);
	FILE *windows = gather_lines(output, WINDOWS_INDEX);

	window_log_drain(log, windows, activity);
	end_lines(activity);
	end_lines(windows);
	appender_commit(&output->appender);
}

void record_output_close(struct record_output *output)
{
	appender_stop(&output->appender);
	if (output->directory)
		close(output->directory_lock);
	for (enum record_table table = 0; table < NR_RECORD_TABLES; table++)
		g_free(output->columns[table]);
}
