/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Units of power and energy, and the words of a heading that tell what its column holds. */
#ifndef GERYON_ANALYZE_INPUT_METER_UNIT_H
#define GERYON_ANALYZE_INPUT_METER_UNIT_H

#include <stdbool.h>

#include "quantity.h"

/* NULL unless it is a unit of power or energy. */
const struct unit *meter_unit_find(const char *text);
/* As in "power.draw [W]", "energy_uj" or "PowerWatts". */
const struct unit *meter_unit_in_heading(const char *heading);

/* Whether a word of @heading is in @words, a list with spaces. "volt*" also takes "voltage". */
bool heading_has_word(const char *heading, const char *words);
/* Whatever the case, spaces and punctuation. */
bool headings_match(const char *a, const char *b);

#endif /* GERYON_ANALYZE_INPUT_METER_UNIT_H */
