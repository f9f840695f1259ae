/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One value in each output format. Text is whatever bytes a task chose to call itself. */
#ifndef GERYON_CLI_CELL_H
#define GERYON_CLI_CELL_H

#include <stdio.h>

#include <jansson.h>

#include "column.h"

/* The caller frees the result. Text is left as it is: libsmartcols escapes it. */
char *cell_for_table(enum column_type type, union cell cell);
json_t *cell_to_json(enum column_type type, union cell cell);
/* NULL gives JSON's null, and invalid UTF-8 is replaced. */
json_t *json_text(const char *text);
void cell_write_csv(FILE *stream, enum column_type type, union cell cell);

#endif /* GERYON_CLI_CELL_H */
