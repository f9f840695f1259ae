// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <string.h>

#include "top.h"

static char *key_of_pid(uint64_t pid)
{
	return g_strdup_printf("%" PRIu64, pid);
}

static union cell get_gpu_power(void *data, size_t which G_GNUC_UNUSED)
{
	const struct task_row *row = data;
	const struct top_table *table =
		G_STRUCT_MEMBER_P(row->view, -G_STRUCT_OFFSET(struct top_table, view));
	g_autofree char *key = row->group ? group_key(row->group) : key_of_pid(row->task->pid);

	return (union cell){ .number = GPOINTER_TO_SIZE(
				     g_hash_table_lookup(table->gpu_power_uw, key)) };
}

const struct column top_gpu_column = { "gpu_w", "GPU", COLUMN_WATTS, .get = get_gpu_power };

/* Takes @key. */
static void add_power(GHashTable *sums_uw, char *key, uint64_t power_uw)
{
	power_uw += GPOINTER_TO_SIZE(g_hash_table_lookup(sums_uw, key));
	g_hash_table_insert(sums_uw, key, GSIZE_TO_POINTER(power_uw));
}

/* Turns a cgroup's path into its parent's, unless it has none. */
static bool go_up(char *path)
{
	char *slash = path && path[1] ? strrchr(path, '/') : NULL;

	if (slash)
		slash[slash == path] = '\0';
	return slash;
}

/* A cgroup's row has all that is below it. */
static void add_row(struct top_table *table, const struct gpu_row *row)
{
	const struct gpu_process *process = &row->process;
	g_autofree char *cgroup = g_strdup(process->cgroup);

	if (!grouping_has_totals(table->grouping)) {
		add_power(table->gpu_power_uw, key_of_pid(process->pid), row->power_uw);
		return;
	}
	do {
		struct group *group =
			group_of_process(table->grouping, process->name, process->uid, cgroup);

		add_power(table->gpu_power_uw, group_key(group), row->power_uw);
		group_free(group);
	} while (table->grouping == BY_CGROUP && go_up(cgroup));
}

void top_gpus_clear(struct top_table *table)
{
	g_clear_pointer(&table->gpus, gpu_books_free);
	g_clear_pointer(&table->gpu_power_uw, g_hash_table_unref);
}

void top_gpus_update(struct top_table *table)
{
	top_gpus_clear(table);
	table->gpus = gpu_books_load(gpu_books_path());
	if (!table->gpus || !gpu_books_are_kept(table->gpus)) {
		top_gpus_clear(table);
		return;
	}
	table->gpu_power_uw = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (unsigned int i = 0; i < table->gpus->rows->len; i++)
		if (((struct gpu_row *)table->gpus->rows->pdata[i])->power_uw)
			add_row(table, table->gpus->rows->pdata[i]);
}
