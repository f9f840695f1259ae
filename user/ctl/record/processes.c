// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Live rows and exit records both hold a process's totals, under one id. A recording's row is
 * the latest totals less those already written, so nothing is counted twice.
 *
 * A process leaves the live list before its exit record is written, so it is remembered for a
 * while after it was last seen. It is forgotten sooner only by its record.
 */
#include "each.h"
#include "names.h"
#include "process_tree.h"
#include "quantity.h"
#include "record.h"

/* By then its record was overwritten unread: settlement lags by a few seconds at most. */
#define FORGET_AFTER_NS (30 * NS_PER_S)

struct known_process {
	struct process_row latest; /* with running totals */
	uint64_t written[NR_TASK_AMOUNTS];
	char *whole_name; /* or NULL; kept for the filter, as the last row comes after the exit */
	bool seen; /* since the last rows */
	bool ended;
	uint64_t missing_since_ns;
};

static void known_process_free(void *process)
{
	g_free(((struct known_process *)process)->latest.name);
	place_release(((struct known_process *)process)->latest.place);
	g_free(((struct known_process *)process)->whole_name);
	g_free(process);
}

static struct known_process *meet(struct process_log *log, const struct geryon_task *task)
{
	struct known_process *process = g_new0(struct known_process, 1);

	process->latest.id = task->id;
	/* The module does not tell, and by its exit record the PID may be another's. */
	process->latest.parent = task->exited ? GERYON_UNKNOWN : process_read_parent(task->pid);
	g_hash_table_insert(log->known, &process->latest.id, process);
	return process;
}

static void update(const struct process_log *log, struct known_process *process,
		   const struct geryon_task *task)
{
	struct process_row *latest = &process->latest;

	latest->pid = task->pid;
	latest->uid = task->uid;
	latest->start_ns = task->start_ns;
	latest->end_ns = task->end_ns;
	amounts_of_task(latest->amounts, task);
	if (g_strcmp0(latest->name, task->name)) {
		g_free(latest->name);
		latest->name = g_strdup(task->name);
		g_free(process->whole_name);
		process->whole_name = log->filter && !task->exited ?
					      task_name_read_whole(task->name, task->pid) :
					      NULL;
	}
	process->ended = task->exited;
}

static void mark_written(struct known_process *process)
{
	for (unsigned int i = 0; i < NR_TASK_AMOUNTS; i++)
		if (process->latest.amounts[i] != GERYON_UNKNOWN)
			process->written[i] = process->latest.amounts[i];
}

void process_log_init(struct process_log *log, const GRegex *filter, uint64_t began_ns,
		      struct geryon_task **live)
{
	*log = (struct process_log){
		.filter = filter,
		.began_ns = began_ns,
		.places = cgroup_layout_read() == CGROUP_LAYOUT_V1 ? NULL : places_new(),
		.known = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL,
					       known_process_free),
	};
	for (; *live; live++) {
		struct known_process *process = g_hash_table_lookup(log->known, &(*live)->id);

		if (!process)
			process = meet(log, *live);
		update(log, process, *live);
		mark_written(process);
	}
}

void process_log_clear(struct process_log *log)
{
	g_hash_table_unref(log->known);
	g_clear_pointer(&log->places, g_hash_table_unref);
}

static bool passes(const GRegex *filter, const struct known_process *process)
{
	return !filter || task_name_matches(filter, process->latest.name, process->whole_name);
}

static bool has_grown(const struct known_process *process)
{
	for (unsigned int i = 0; i < NR_TASK_AMOUNTS; i++) {
		uint64_t growth = amount_growth(process->written[i], process->latest.amounts[i]);

		if (growth && growth != GERYON_UNKNOWN)
			return true;
	}
	return false;
}

static bool needs_row(const struct process_log *log, const struct known_process *process)
{
	return (process->ended || has_grown(process)) && passes(log->filter, process);
}

/* The module gives only an exit record's cgroup. If none is told, the last known one stands. */
static void locate(struct process_log *log, struct known_process *process,
		   const struct geryon_task *task)
{
	g_autofree char *cgroup =
		task->exited ? g_strdup(task->cgroup) : process_read_cgroup(task->pid);

	if (!cgroup)
		return;
	place_release(process->latest.place);
	process->latest.place = place_acquire(log->places, cgroup);
}

void process_log_note(struct process_log *log, struct geryon_task **tasks)
{
	for (; *tasks; tasks++) {
		const struct geryon_task *task = *tasks;
		struct known_process *process = g_hash_table_lookup(log->known, &task->id);

		/* Old, yet not in the first list: its whole life came before the recording. */
		if (!process && task->exited && task->start_ns < log->began_ns)
			continue;
		if (!process)
			process = meet(log, task);
		update(log, process, task);
		if (log->places && needs_row(log, process))
			locate(log, process, task);
		process->seen = true;
		log->nr_ended += task->exited;
	}
}

/* With the sensor stopped, or the model unloaded, a bill of nothing is no figure. */
static void mark_unbilled(struct process_row *row, const struct machine_row *host)
{
	for (unsigned int i = AMOUNT_ESTIMATORS; i < NR_TASK_AMOUNTS; i++) {
		unsigned int whole =
			i == AMOUNT_EXTERNAL_UJ ? i : AMOUNT_DOMAINS + GERYON_DOMAIN_PACKAGE;

		if (!row->amounts[i] && host->amounts[whole] == GERYON_UNKNOWN)
			row->amounts[i] = GERYON_UNKNOWN;
	}
}

static void add_row(struct process_log *log, struct known_process *process,
		    struct record_batch *batch)
{
	struct process_row row = process->latest;
	bool is_needed = needs_row(log, process);

	for (unsigned int i = 0; i < NR_TASK_AMOUNTS; i++)
		row.amounts[i] = amount_growth(process->written[i], row.amounts[i]);
	mark_written(process);
	if (!is_needed)
		return;
	row.span = batch->host.span;
	row.name = g_strdup(row.name);
	if (row.place)
		row.place = g_rc_box_acquire(row.place);
	amounts_mark_uncounted(row.amounts);
	mark_unbilled(&row, &batch->host);
	g_array_append_val(batch->processes, row);
}

static bool is_long_gone(struct known_process *process, uint64_t now_ns)
{
	if (process->seen)
		process->missing_since_ns = 0;
	else if (!process->missing_since_ns)
		process->missing_since_ns = now_ns;
	return process->missing_since_ns && now_ns > process->missing_since_ns + FORGET_AFTER_NS;
}

static int compare_ids(const void *row_a, const void *row_b)
{
	const struct process_row *a = row_a, *b = row_b;

	return (a->id > b->id) - (a->id < b->id);
}

void process_log_rows(struct process_log *log, struct record_batch *batch)
{
	struct known_process *process;

	for_each_value(each, log->known, process) {

		if (process->seen)
			add_row(log, process, batch);
		if (process->ended || is_long_gone(process, batch->host.span.end_ns))
			g_hash_table_iter_remove(&each);
		else
			process->seen = false;
	}
	log->nr_ended = 0;
	g_array_sort(batch->processes, compare_ids);
}
