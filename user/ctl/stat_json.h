/* SPDX-License-Identifier: GPL-2.0-or-later */
/* stat's report for scripts, which is also the baseline of a later one. */
#ifndef GERYONCTL_STAT_JSON_H
#define GERYONCTL_STAT_JSON_H

#include <stdio.h>

#include "stat_gate.h"

/* @verdict is NULL if there is no gate. */
void stat_write_json(FILE *stream, const struct stat_result *result, const struct verdict *verdict);

#endif /* GERYONCTL_STAT_JSON_H */
