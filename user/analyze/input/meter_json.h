/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Readings as JSON objects, in an array as Kwollect gives them or one a line. Keys are headings. */
#ifndef GERYON_ANALYZE_INPUT_METER_JSON_H
#define GERYON_ANALYZE_INPUT_METER_JSON_H

#include "meter_table.h"

/* Moves the stream on. */
bool meter_json_is_at(FILE *stream);
void meter_json_find_layout(struct meter_table *table);
bool meter_json_next(struct meter_table *table);

#endif /* GERYON_ANALYZE_INPUT_METER_JSON_H */
