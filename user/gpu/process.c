// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "activity.h"
#include "gpu_books.h"

/* Counted from the field after the name. */
#define PARENT_FIELD 1
#define START_FIELD 19

static char *read_proc(uint32_t pid, const char *name, size_t *length)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/%s", pid, name);
	char *text = NULL;

	return g_file_get_contents(path, &text, length, NULL) ? g_steal_pointer(&text) : NULL;
}

/* "PID (NAME) STATE PARENT ...", where the name may hold anything. */
static uint64_t stat_field(const char *line, unsigned int index)
{
	const char *field = line ? strrchr(line, ')') : NULL;

	for (unsigned int i = 0; field && i <= index; i++)
		field = strchr(field + 1, ' ');
	return field ? g_ascii_strtoull(field, NULL, 10) : 0;
}

uint32_t gpu_process_parent(uint32_t pid)
{
	g_autofree char *line = read_proc(pid, "stat", NULL);

	return (uint32_t)stat_field(line, PARENT_FIELD);
}

/* The rest of the line that starts with @key, or NULL. */
static char *read_line(uint32_t pid, const char *name, const char *key)
{
	g_autofree char *text = read_proc(pid, name, NULL);

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		if (g_str_has_prefix(line, key))
			return g_strdup(line + strlen(key));
	return NULL;
}

/* Most jobs are called python, so it takes their arguments to tell them apart. */
static uint64_t read_workload(const struct gpu_process *process)
{
	size_t length = 0;
	g_autofree char *arguments = read_proc(process->pid, "cmdline", &length);

	return gy_hash_bytes(arguments ?: "", length) + process->uid;
}

static void read_exit_record(struct gpu_process *process, struct geryon *geryon)
{
	struct geryon_task *task;

	if (!geryon || geryon_get_process_or_exit(geryon, (pid_t)process->pid, &task))
		return;
	process->uid = task->uid;
	process->name = g_strdup(task->name);
	process->cgroup = g_strdup(task->cgroup);
	geryon_task_free(task);
}

bool gpu_process_read(struct gpu_process *process, void *context)
{
	g_autofree char *cgroup = read_line(process->pid, "cgroup", "0::");
	g_autofree char *uid = read_line(process->pid, "status", "Uid:");
	/* Last, so that the others are not missing for a process that is taken to be alive. */
	g_autofree char *line = read_proc(process->pid, "stat", NULL);
	const char *opening = line ? strchr(line, '(') : NULL;
	const char *closing = opening ? strrchr(opening, ')') : NULL;

	if (!closing || !uid) {
		read_exit_record(process, context);
		return false;
	}
	process->start = stat_field(line, START_FIELD);
	process->uid = g_ascii_strtoull(uid, NULL, 10);
	process->name = g_strndup(opening + 1, closing - opening - 1);
	process->cgroup = cgroup && *cgroup == '/' ? g_steal_pointer(&cgroup) : NULL;
	process->workload = read_workload(process);
	return !g_str_has_prefix(closing, ") Z");
}

void gpu_process_clear(struct gpu_process *process)
{
	g_free(process->name);
	g_free(process->cgroup);
}
