// SPDX-License-Identifier: GPL-2.0-or-later
/* The bill reads the module itself, as geryond would next. So it is up to date with no daemon. */
#include <err.h>
#include <errno.h>

#include "bill.h"
#include "cgroups.h"
#include "client.h"
#include "recorder.h"

static void source_free(void *pointer)
{
	struct source *source = pointer;

	history_close(&source->history);
	g_hash_table_unref(source->payers);
	g_free(source);
}

static struct source *add_source(GPtrArray *sources)
{
	struct source *source = g_new0(struct source, 1);

	source->payers = g_hash_table_new(NULL, NULL);
	g_ptr_array_add(sources, source);
	return source;
}

static void require_sound(const struct history *history, const char *path)
{
	switch (history->fault) {
	case HISTORY_SOUND:
		return;
	case HISTORY_MISSING:
		errx(EXIT_FAILURE,
		     "there is no history in %s: %s\n"
		     "geryond keeps it; run 'sudo systemctl enable --now geryond'.",
		     path, history->problem);
	case HISTORY_FORBIDDEN:
		errx(EXIT_NO_PERMISSION,
		     "permission denied: %s\nUse sudo, or run 'sudo usermod -aG " READERS_GROUP
		     " $USER' and log in again.",
		     path);
	case HISTORY_DAMAGED:
		errx(EXIT_FAILURE,
		     "%s is damaged: %s\nRestart geryond, which sets it aside; "
		     "geryond(8) says how to recover it.",
		     path, history->problem);
	default:
		errx(EXIT_FAILURE, "cannot read %s: %s", path, history->problem);
	}
}

static void add_latest(GPtrArray *sources, struct source *stored, struct last_reading *last)
{
	struct source *latest = add_source(sources);
	struct recorder recorder;
	int error = -ENODEV;

	latest->earlier = stored;
	history_open_in_memory(&latest->history);
	recorder_init(&recorder);
	if (module_is_loaded())
		error = recorder_catch_up(&recorder, last, &latest->history);
	if (error && error != -ENODEV)
		warnx("the bill ends at geryond's last reading: %s", geryon_error(recorder.geryon));
	if (!recorder_catch_up_on_gpus(&recorder, &stored->history, &latest->history) && error)
		g_ptr_array_remove(sources, latest);
	recorder_clear(&recorder);
}

GPtrArray *sources_open(const char *path, enum group_source source)
{
	GPtrArray *sources = g_ptr_array_new_with_free_func(source_free);
	struct source *stored = add_source(sources);
	struct last_reading last;

	history_open_to_read(&stored->history, path);
	last_reading_load(&last, &stored->history);
	require_sound(&stored->history, path);
	if (last.is_of_this_machine) {
		if (source == FROM_CGROUPS && module_is_loaded())
			cgroup_layout_require();
		add_latest(sources, stored, &last);
	}
	last_reading_clear(&last);
	return sources;
}

void sources_close(GPtrArray *sources, const char *path)
{
	for (unsigned int i = 0; i < sources->len; i++)
		require_sound(&((struct source *)sources->pdata[i])->history, path);
	g_ptr_array_unref(sources);
}

bool sources_have_only_wall(const GPtrArray *sources, struct span span)
{
	uint64_t total_uj = 0, wall_uj = 0;

	for (unsigned int i = 0; i < sources->len; i++) {
		g_autoptr(GArray) days =
			history_days(&((struct source *)sources->pdata[i])->history, span);

		for (unsigned int day = 0; day < days->len; day++) {
			total_uj +=
				g_array_index(days, struct period, day).figures[MACHINE_TOTAL_UJ];
			wall_uj += g_array_index(days, struct period, day).figures[MACHINE_WALL_UJ];
		}
	}
	return wall_uj && !total_uj;
}
