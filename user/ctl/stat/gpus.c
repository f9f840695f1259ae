// SPDX-License-Identifier: GPL-2.0-or-later
/* stat reads the GPUs itself, more often than geryond does, so it needs no daemon and no module. */
#include <inttypes.h>

#include "gpu_books.h"
#include "stat.h"

#define SAMPLE_NS (200 * NS_PER_MS)
#define CPU_PART 0.02
/* For the counter, and the last sample, to catch up. */
#define LINGER_US 200000
#define MAX_ANCESTORS 4096

struct stat_gpus {
	struct gpu_sampler sampler;
	struct gpu_books *before; /* the run; NULL between runs */
	const struct stat_result *result;
	pid_t command;
	GHashTable *measured; /* the keys of processes that are, or were, part of the subject */
};

static char *key_of(const struct gpu_process *process)
{
	return g_strdup_printf("%" PRIu32 " %" PRIu64, process->pid, process->start);
}

static bool is_root(const struct stat_gpus *gpus, uint32_t pid)
{
	const GArray *pids = gpus->result->pids;

	for (unsigned int i = 0; pids && i < pids->len; i++)
		if (g_array_index(pids, pid_t, i) == (pid_t)pid)
			return true;
	return gpus->command == (pid_t)pid;
}

static bool is_in_subject(const struct stat_gpus *gpus, const struct gpu_process *process)
{
	uint32_t pid = process->pid;

	for (char **unit = gpus->result->units; process->cgroup && unit && *unit; unit++)
		if (unit_holds(*unit, process->cgroup))
			return true;
	for (int level = 0; pid && level < MAX_ANCESTORS; level++, pid = gpu_process_parent(pid))
		if (is_root(gpus, pid))
			return true;
	return false;
}

/* Its parents can be asked only while it lives. */
static bool identify(struct gpu_process *process, void *context)
{
	struct stat_gpus *gpus = context;
	bool is_alive = gpu_process_read(process, NULL);

	if (is_in_subject(gpus, process))
		g_hash_table_add(gpus->measured, key_of(process));
	return is_alive;
}

struct stat_gpus *stat_gpus_open(void)
{
	struct gpus *devices = gpus_open("/");
	struct stat_gpus *gpus;

	if (!gpus_are_present(devices)) {
		gpus_close(devices);
		return NULL;
	}
	gpus = g_new(struct stat_gpus, 1);
	*gpus = (struct stat_gpus){
		.sampler = { devices, gpu_books_new_like(gpu_books_path()), SAMPLE_NS, CPU_PART,
			     .thread = NULL },
		.measured = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	};
	gpus->sampler.books->identify = identify;
	gpus->sampler.books->identify_context = gpus;
	return gpus;
}

void stat_gpus_close(struct stat_gpus *gpus)
{
	if (!gpus)
		return;
	if (gpus->before)
		gpu_sampler_stop(&gpus->sampler);
	gpu_books_free(gpus->before);
	gpu_books_free(gpus->sampler.books);
	gpus_close(gpus->sampler.gpus);
	g_hash_table_unref(gpus->measured);
	g_free(gpus);
}

static void read_now(struct stat_gpus *gpus)
{
	gpu_sampler_read(&gpus->sampler);
	gpu_books_flush(gpus->sampler.books);
}

void stat_gpus_begin(const struct stat_result *result, pid_t command)
{
	struct stat_gpus *gpus = result->gpus;
	g_autoptr(GBytes) copy = NULL;

	if (!gpus)
		return;
	gpus->result = result;
	gpus->command = command;
	read_now(gpus);
	copy = gpu_books_pack(gpus->sampler.books, false);
	gpus->before = gpu_books_unpack(copy);
	gpu_sampler_start(&gpus->sampler);
}

static bool is_measured(const struct stat_gpus *gpus, const struct gpu_row *row)
{
	g_autofree char *key = key_of(&row->process);

	return g_hash_table_contains(gpus->measured, key);
}

static bool has_been_used(const struct stat_gpus *gpus)
{
	const GPtrArray *rows = gpus->sampler.books->rows;

	for (unsigned int i = 0; i < rows->len; i++)
		if (((struct gpu_row *)rows->pdata[i])->seen_ns > gpus->before->read_ns)
			return true;
	return false;
}

static void note_gains(double *figures, const struct stat_gpus *gpus, const struct gpu_gains *gains)
{
	uint64_t own_uj = 0, unknown_uj = gains->accounts_uj[GPU_UNATTRIBUTED] + gains->other_uj;

	for (unsigned int i = 0; i < gains->rows->len; i++) {
		const struct gpu_gain *gain = &g_array_index(gains->rows, struct gpu_gain, i);

		if (is_measured(gpus, gain->row))
			own_uj += gain->energy_uj;
		else if (!gain->row->process.name)
			unknown_uj += gain->energy_uj;
	}
	/* Where work cannot be told apart, as under MIG, a zero would be a guess. */
	figures[FIGURE_GPU_UJ] =
		!own_uj && unknown_uj > gains->accounts_uj[GPU_TOTAL] / 4 ? NAN : (double)own_uj;
	figures[FIGURE_GPU_MACHINE_UJ] = (double)gains->accounts_uj[GPU_TOTAL];
	figures[FIGURE_GPU_UNATTRIBUTED_UJ] = (double)unknown_uj;
}

void stat_gpus_end(const struct stat_result *result, struct run *run)
{
	struct stat_gpus *gpus = result->gpus;
	struct gpu_gains gains;

	if (!gpus)
		return;
	gpu_sampler_stop(&gpus->sampler);
	if (has_been_used(gpus))
		g_usleep(LINGER_US);
	read_now(gpus);
	gpu_gains_init(&gains, gpus->before, gpus->sampler.books);
	if (gains.measured_ns)
		note_gains(run->figures, gpus, &gains);
	gpu_gains_clear(&gains);
	g_clear_pointer(&gpus->before, gpu_books_free);
}
