/* SPDX-License-Identifier: GPL-2.0-or-later */
/* People type a program's whole name, and the kernel keeps only its start. */
#ifndef GERYON_CLI_TASK_NAME_H
#define GERYON_CLI_TASK_NAME_H

#include <stdbool.h>
#include <stdint.h>

#include <glib.h>

#define TASK_NAME_BYTES 15

/* A name may hold any bytes, or come from a recording, which has U+FFFD for invalid ones. */
bool task_name_may_be_cut(const char *name);

/* What @name was cut from, by a live process's command line, or NULL. The caller frees it. */
char *task_name_read_whole(const char *name, uint64_t pid);

/*
 * Whether @regex matches @name or @whole. If @whole is NULL, it is enough that @regex spells out
 * a name that may be cut, and asks for more after it.
 */
bool task_name_matches(const GRegex *regex, const char *name, const char *whole);

#endif /* GERYON_CLI_TASK_NAME_H */
