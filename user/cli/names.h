/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names are whatever bytes their owners chose. The kernel keeps only the start of a task's. */
#ifndef GERYON_CLI_NAMES_H
#define GERYON_CLI_NAMES_H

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

/* @bytes need not be UTF-8, and may be NULL. */
bool text_matches(const GRegex *regex, const char *bytes);

/* Where a name is to be shown. Each has \xNN for a control, which a terminal would obey. */
enum name_place {
	NAME_IN_CSV, /* by character, with U+FFFD for what is not UTF-8 */
	NAME_IN_PAGE, /* the same, and marks that would turn the text round are \uNNNN */
	NAME_IN_LABEL, /* by byte, and quoted for Prometheus, which refuses what is not UTF-8 */
	NAME_ON_SCREEN, /* by byte, and so is all that takes no cell */
};

/* Appends @name to @text, as UTF-8, and returns @text. */
GString *name_escape(GString *text, const char *name, enum name_place place);
/* For a message: a name, or any other text that is not Geryon's own. The caller frees it. */
char *name_on_screen(const char *name);

#endif /* GERYON_CLI_NAMES_H */
