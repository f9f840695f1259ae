// SPDX-License-Identifier: GPL-2.0-or-later
/* Keys begin with the books' lineage, so books that start again are new rows, counted in full. */
#include <inttypes.h>

#include "grouping.h"
#include "registry.h"

struct taking {
	struct registry *registry;
	const struct gpu_books *books;
	uint64_t unlisted_uj; /* what the processes have gained, less their rows' gains */
};

/* Turns *@energy_uj into what the row has gained. */
static struct counted_row *advance(const struct taking *taking, const char *sort, uint64_t number,
				   uint64_t *energy_uj)
{
	const struct registry *registry = taking->registry;
	g_autofree char *key =
		g_strdup_printf("%" PRIx64 " %s %" PRIx64, taking->books->lineage, sort, number);
	struct counted_row *row = counted_row_get(registry->rows[ROWS_OF_GPUS], key);
	uint64_t figures[NR_ROW_FIGURES] = { *energy_uj };

	row->absences = 0;
	counted_row_advance(row, figures);
	*energy_uj =
		registry->is_followed[ROWS_OF_GPUS] || registry->counts_history ? figures[0] : 0;
	return row;
}

static void take_device(struct taking *taking, const struct gpu_device *device)
{
	static const char *const parts[NR_GPU_ACCOUNTS] = {
		[GPU_IDLE] = "idle",
		[GPU_PROCESSES] = "processes",
		[GPU_UNATTRIBUTED] = "unattributed",
	};

	for (size_t account = GPU_IDLE; device->measured_ns && account < NR_GPU_ACCOUNTS;
	     account++) {
		g_autofree char *labels =
			labels_of("gpu", device->id, "part", parts[account], NULL);
		uint64_t energy_uj = device->accounts_uj[account];

		advance(taking, parts[account], device->index, &energy_uj);
		registry_add_to_figure(taking->registry, METRIC_GPU, labels, energy_uj);
		if (account == GPU_PROCESSES)
			taking->unlisted_uj += energy_uj;
	}
}

static char *labels_of_owner(const struct registry *registry, enum breakdown per,
			     const struct gpu_process *process, enum series_rank *rank)
{
	struct geryon_total total = total_of_process(per == PER_USER	? GERYON_GROUPING_USER :
						     per >= PER_PROGRAM ? GERYON_GROUPING_NAME :
									  GERYON_GROUPING_CGROUP,
						     process->name, process->uid, process->cgroup);

	*rank = SERIES_ORDINARY;
	if (per == PER_PROCESS && process->name)
		return labels_of_process(
			&(struct geryon_task){ .pid = process->pid, .name = process->name });
	return labels_of_total(per, &total, registry->config->keep_units, rank);
}

static void add_gain(struct registry *registry, struct counted_row *counted,
		     const struct gpu_process *process, uint64_t gain_uj, bool lives)
{
	for (enum breakdown per = 0; per < NR_BREAKDOWNS; per++) {
		enum series_rank rank;
		char *labels;

		if (!registry_has_set(registry, per))
			continue;
		labels = labels_of_owner(registry, per, process, &rank);
		registry_add_to_gpu_series(registry, counted, per, labels, rank, gain_uj, lives);
	}
}

static void take_row(struct taking *taking, const struct gpu_row *row)
{
	uint64_t energy_uj = row->energy_uj;
	struct counted_row *counted = advance(taking, "row", row->id, &energy_uj);

	taking->unlisted_uj -= MIN(taking->unlisted_uj, energy_uj);
	if (energy_uj || !row->ended_ns)
		add_gain(taking->registry, counted, &row->process, energy_uj, !row->ended_ns);
	else
		registry_unbind_row(counted);
}

void registry_take_gpus(struct registry *registry, const struct gpu_books *books)
{
	struct taking taking = { registry, books, 0 };
	uint64_t nothing_uj = 0;

	counted_rows_mark_absent(registry->rows[ROWS_OF_GPUS]);
	for (unsigned int i = 0; i < books->devices->len; i++)
		take_device(&taking, gpu_books_device(books, i));
	for (unsigned int i = 0; i < books->rows->len; i++)
		take_row(&taking, books->rows->pdata[i]);
	add_gain(registry, advance(&taking, "other", 0, &nothing_uj),
		 &(struct gpu_process){ .uid = GERYON_UNKNOWN }, taking.unlisted_uj, true);
	counted_rows_drop_absent(registry->rows[ROWS_OF_GPUS], 1);
}
