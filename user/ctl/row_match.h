/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which rows a pattern picks, in list and in top. */
#ifndef GERYONCTL_ROW_MATCH_H
#define GERYONCTL_ROW_MATCH_H

#include "task_row.h"

/* @bytes need not be UTF-8, and may be NULL. */
bool text_matches(const GRegex *regex, const char *bytes);
/* By the row's name, or by what that is short for: a program's file, or a container's id. */
bool row_name_matches(const GRegex *regex, struct task_row *row);
/* Whether the row's name may be cut, with no live process to tell the rest. */
bool row_name_is_in_doubt(struct task_row *row);

#endif /* GERYONCTL_ROW_MATCH_H */
