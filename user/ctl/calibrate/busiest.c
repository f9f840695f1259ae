// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include <glib.h>

#include "calibrate.h"

#define MAX_NAMED 5
#define MIN_CPU_PERCENT 0.1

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

void warn_of_busiest(struct client *client)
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
		g_autofree char *name = g_strescape(usage->task->name, NULL);

		fprintf(stderr, "  %5.1f%% of a CPU  %s (PID %" PRIu64 ")\n", usage->cpu_percent,
			name, usage->task->pid);
	}
	geryon_tasks_free(before);
	geryon_tasks_free(now);
}
