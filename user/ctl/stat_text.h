/* SPDX-License-Identifier: GPL-2.0-or-later */
/* stat's report for people, and its power series as CSV. */
#ifndef GERYONCTL_STAT_TEXT_H
#define GERYONCTL_STAT_TEXT_H

#include <stdio.h>

#include "stat_result.h"

void stat_write_text(FILE *stream, const struct stat_result *result);
void stat_write_series(FILE *stream, const struct stat_result *result);

#endif /* GERYONCTL_STAT_TEXT_H */
