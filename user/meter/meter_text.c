// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "meter_text.h"

#define DIGITS "0123456789"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static const struct unit {
	const char *name;
	bool is_energy;
	double micro;
} units[] = {
	{ "uW", false, 1 },	 { "mW", false, 1e3 },	  { "W", false, 1e6 },
	{ "watt", false, 1e6 },	 { "watts", false, 1e6 }, { "kW", false, 1e9 },
	{ "uJ", true, 1 },	 { "mJ", true, 1e3 },	  { "J", true, 1e6 },
	{ "joules", true, 1e6 }, { "kJ", true, 1e9 },	  { "Wh", true, 3.6e9 },
	{ "kWh", true, 3.6e12 },
};

static const struct unit *find_unit(const char *name)
{
	/* That would be mega, not milli. */
	if (name[0] == 'M')
		return NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
		if (!g_ascii_strcasecmp(name, units[i].name))
			return &units[i];
	return NULL;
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
		.is_energy = found->is_energy,
		.value = number * found->micro,
	};
	return NULL;
}
