// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/sysmacros.h>

#include "processes.h"
#include "status.h"

#define MAX_MAPPINGS 8192

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	struct binary *binary; /* NULL if it is no file, and hides part of one */
};

struct processes {
	struct profile *profile;
	struct binaries *binaries;
	GHashTable *by_pid;
};

static void mapping_clear(void *mapping)
{
	binary_release(((struct mapping *)mapping)->binary);
}

static void process_free(void *data)
{
	struct process *process = data;

	g_array_unref(process->mappings);
	perf_map_free(process->perf_map);
	root_release(process->root);
	g_free(process);
}

struct processes *processes_new(struct profile *profile)
{
	struct processes *processes = g_new(struct processes, 1);

	*processes = (struct processes){
		.profile = profile,
		.binaries = binaries_new(profile),
		.by_pid = g_hash_table_new_full(g_int_hash, g_int_equal, NULL, process_free),
	};
	return processes;
}

void processes_free(struct processes *processes)
{
	g_hash_table_unref(processes->by_pid);
	binaries_free(processes->binaries);
	g_free(processes);
}

/* Takes over @root, and the place of any earlier process of that PID. */
static struct process *add_process(struct processes *processes, pid_t pid, struct root *root)
{
	struct process *process = g_new(struct process, 1);

	*process = (struct process){
		.pid = pid,
		.root = root,
		.mappings = g_array_new(FALSE, FALSE, sizeof(struct mapping)),
	};
	g_array_set_clear_func(process->mappings, mapping_clear);
	g_hash_table_replace(processes->by_pid, &process->pid, process);
	return process;
}

/* A runtime that never writes to executable memory maps it twice, and so needs a file. */
static bool is_made_code(const struct mapped *mapped)
{
	if (mapped->inode)
		return g_str_has_prefix(mapped->path, "/memfd:") ||
		       g_str_has_prefix(mapped->path, "/dev/zero");
	return !g_str_has_prefix(mapped->path, "[v") && strcmp(mapped->path, "[stack]") != 0;
}

static void add_mapping(struct processes *processes, struct process *process,
			const struct mapped *mapped)
{
	struct mapping new = { mapped->start, mapped->end, mapped->offset, NULL };
	bool hides_file = false;

	for (unsigned int i = process->mappings->len; i--;) {
		const struct mapping *old = &g_array_index(process->mappings, struct mapping, i);

		if (old->start >= new.start && old->end <= new.end)
			g_array_remove_index(process->mappings, i);
		else if (old->start < new.end && old->end > new.start)
			hides_file = true;
	}
	process->makes_code |= is_made_code(mapped);
	new.binary = binaries_open(processes->binaries, mapped, process->pid, process->root);
	if (!new.binary && !hides_file)
		return;
	if (process->mappings->len == MAX_MAPPINGS)
		g_array_remove_index(process->mappings, MAX_MAPPINGS / 2); /* libc is early */
	g_array_append_val(process->mappings, new);
}

static void read_mappings(struct processes *processes, struct process *process)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/maps", process->pid);
	g_autofree char *line = NULL;
	FILE *file = fopen(path, "re");
	size_t room = 0;

	while (file && getline(&line, &room, file) > 0) {
		unsigned int major, minor;
		struct mapped mapped;
		char access[5];
		int length;

		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 "%n",
			   &mapped.start, &mapped.end, access, &mapped.offset, &major, &minor,
			   &mapped.inode, &length) != 7 ||
		    !strchr(access, 'x'))
			continue;
		mapped.device = makedev(major, minor);
		mapped.path = g_strstrip(line + length);
		add_mapping(processes, process, &mapped);
	}
	if (file)
		fclose(file);
}

struct process *processes_get(struct processes *processes, pid_t pid)
{
	struct process *process = g_hash_table_lookup(processes->by_pid, &pid);

	if (!process) {
		process = add_process(processes, pid, root_of_process(pid));
		read_mappings(processes, process);
	}
	return process;
}

void processes_note_fork(struct processes *processes, pid_t parent_pid, pid_t child_pid)
{
	const struct process *parent = processes_get(processes, parent_pid);
	struct process *child = add_process(processes, child_pid, root_hold(parent->root));

	child->program = parent->program;
	child->makes_code = parent->makes_code;
	g_array_append_vals(child->mappings, parent->mappings->data, parent->mappings->len);
	for (unsigned int i = 0; i < child->mappings->len; i++)
		binary_hold(g_array_index(child->mappings, struct mapping, i).binary);
}

void processes_note_name(struct processes *processes, pid_t pid, const char *name, bool is_exec)
{
	struct process *process = g_hash_table_lookup(processes->by_pid, &pid);

	/* If it has gone already, its parent's root is the best guess. */
	if (is_exec)
		process = add_process(processes, pid,
				      root_of_process(pid) ?:
					      root_hold(process ? process->root : NULL));
	if (process)
		process->program = profile_frame(processes->profile, name);
}

void processes_note_mapping(struct processes *processes, pid_t pid, const struct mapped *mapped)
{
	add_mapping(processes, processes_get(processes, pid), mapped);
}

void processes_note_exit(struct processes *processes, pid_t pid)
{
	struct process *process = g_hash_table_lookup(processes->by_pid, &pid);

	if (process)
		process->is_ending = true; /* its other threads may run on */
}

/* It is kept for one more reading, which has its last samples. */
static gboolean sweep_one(void *key G_GNUC_UNUSED, void *value, void *checks_all)
{
	struct process *process = value;

	if (process->has_gone)
		return true;
	process->perf_map_is_fresh = false;
	if (process->is_ending || *(bool *)checks_all)
		process->has_gone = process->pid <= 0 || (kill(process->pid, 0) && errno == ESRCH);
	return false;
}

void processes_sweep(struct processes *processes, bool checks_all)
{
	g_hash_table_foreach_remove(processes->by_pid, sweep_one, &checks_all);
}

const struct site *process_site(const struct process *process, uint64_t address)
{
	for (unsigned int i = process->mappings->len; i--;) {
		const struct mapping *each = &g_array_index(process->mappings, struct mapping, i);

		if (address < each->start || address >= each->end)
			continue;
		return each->binary ?
			       binary_site(each->binary, address - each->start + each->offset) :
			       NULL;
	}
	return NULL;
}

const char *process_code_name(struct process *process, uint64_t address)
{
	if (!process->makes_code)
		return NULL;
	if (!process->perf_map) {
		struct task_status status = task_status_read(process->pid);

		process->perf_map = perf_map_new(process->root, status.inner_pid, status.uid);
	}
	if (!process->perf_map_is_fresh)
		perf_map_update(process->perf_map);
	process->perf_map_is_fresh = true;
	return perf_map_find(process->perf_map, address);
}
