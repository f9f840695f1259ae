// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <glib.h>

#include "status.h"

/* The last of the numbers in the line that starts with @key. */
static long last_number(const char *text, const char *key, long otherwise)
{
	const char *line = strstr(text, key);
	const char *tab = line ? memrchr(line, '\t', strcspn(line + 1, "\n") + 1) : NULL;

	return tab ? strtol(tab, NULL, 10) : otherwise;
}

struct task_status task_status_read(pid_t tid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/status", tid);
	g_autofree char *text = NULL;

	if (!g_file_get_contents(path, &text, NULL, NULL))
		return (struct task_status){ tid, tid, geteuid(), true };
	return (struct task_status){
		.pid = (pid_t)last_number(text, "\nTgid:", tid),
		.inner_pid = (pid_t)last_number(text, "\nNStgid:", tid),
		.uid = last_number(text, "\nUid:", geteuid()),
		.has_ended = strstr(text, "\nState:\tZ") && last_number(text, "\nThreads:", 0) <= 1,
	};
}
