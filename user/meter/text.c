// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "driver.h"
#include "files.h"
#include "quantity.h"

#define DIGITS "0123456789"

static const struct unit *find_unit(const char *name)
{
	/* That would be mega, not milli. */
	return name[0] == 'M' ? NULL : unit_find(name, UNIT_POWER | UNIT_ENERGY);
}

bool meter_unit_is_known(const char *unit)
{
	return find_unit(unit);
}

/* Stops at the first value, so that a line with two is refused and not half read. */
static const char *skip_label(const char *line)
{
	if (g_str_has_prefix(line, BYTE_ORDER_MARK))
		line += strlen(BYTE_ORDER_MARK);
	for (const char *end; (end = strpbrk(line, ":="));) {
		line = end + 1;
		if (g_ascii_isdigit(line[strspn(line, " \t\"")]))
			break;
	}
	return line;
}

char *meter_parse_line(const char *line, const char *unit, struct meter_reading *reading)
{
	g_autofree char *text = g_strstrip(g_strdelimit(g_strdup(skip_label(line)), "\"", ' '));
	char *comma = text + strspn(text, DIGITS), *suffix;
	const struct unit *found;
	double number;

	if (*comma == ',' && comma > text) {
		if (strspn(comma + 1, DIGITS) == 3 && text[0] != '0')
			return g_strdup_printf(
				"the comma in '%.60s' may mark decimals or thousands", line);
		*comma = '.';
	}
	number = g_ascii_strtod(text, &suffix);
	/* strtod() would also take "inf", "nan" and hexadecimal. */
	if (suffix == text || text + strspn(text, DIGITS ".eE+-") < suffix)
		return g_strdup_printf("it printed '%.100s', which is no number", line);
	g_strchug(suffix);
	found = find_unit(*suffix ? suffix : unit ? unit : "W");
	if (!found)
		return g_strdup_printf("it printed '%.60s', not one number in " METER_UNITS, line);
	*reading = (struct meter_reading){
		.is_energy = found->kind == UNIT_ENERGY,
		.value = number * (found->factor * 1e6),
	};
	return NULL;
}
