// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include <glib.h>

#include "command.h"
#include "quantity.h"

struct unit {
	const char *name;
	double factor;
};

static bool parse_quantity(const char *text, const struct unit *units, uint64_t *result)
{
	char *suffix;
	double number;

	/* strtod() would also take a sign, "inf" and "nan". */
	if (!g_ascii_isdigit(text[0]) && text[0] != '.')
		return false;
	number = g_ascii_strtod(text, &suffix);
	if (suffix == text)
		return false;
	while (*suffix == ' ')
		suffix++;

	for (const struct unit *unit = units; unit->name; unit++) {
		if (g_ascii_strcasecmp(suffix, unit->name))
			continue;
		number = round(number * unit->factor);
		if (number >= (double)INT64_MAX)
			return false;
		*result = (uint64_t)number;
		return true;
	}
	return false;
}

bool parse_duration_ns(const char *text, uint64_t *duration_ns)
{
	static const struct unit units[] = {
		{ "", 1e9 },   { "ms", 1e6 },	{ "s", 1e9 },	 { "sec", 1e9 },
		{ "m", 60e9 }, { "min", 60e9 }, { "h", 3600e9 }, { 0 },
	};

	return parse_quantity(text, units, duration_ns);
}

bool parse_power_mw(const char *text, uint64_t *power_mw)
{
	static const struct unit units[] = {
		{ "", 1e3 }, { "mW", 1 }, { "W", 1e3 }, { "kW", 1e6 }, { 0 },
	};

	return parse_quantity(text, units, power_mw);
}

bool parse_energy_uj(const char *text, uint64_t *energy_uj)
{
	static const struct unit megajoules[] = { { "MJ", 1e12 }, { 0 } };
	static const struct unit units[] = {
		{ "", 1e6 },   { "uJ", 1 },	{ "mJ", 1e3 },	   { "J", 1e6 },
		{ "kJ", 1e9 }, { "Wh", 3.6e9 }, { "kWh", 3.6e12 }, { 0 },
	};

	return parse_quantity(text, strchr(text, 'M') ? megajoules : units, energy_uj);
}

bool parse_percent_ppm(const char *text, uint64_t *part_ppm)
{
	static const struct unit units[] = { { "", 1e4 }, { "%", 1e4 }, { 0 } };

	return parse_quantity(text, units, part_ppm);
}

uint64_t require_number(const char *what, const char *text, uint64_t min, uint64_t max)
{
	guint64 number;

	if (!g_ascii_string_to_unsigned(text, 10, min, max, &number, NULL))
		usage_error("%s must be a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
			    what, min, max, text);
	return number;
}

/* Each of @units is a thousand of the one before. The thresholds allow for rounding up. */
static char *format_scaled(unsigned __int128 value, const char *const *units)
{
	double scaled = (double)value;

	if (value < 1000)
		return g_strdup_printf("%" PRIu64 "%s", (uint64_t)value, units[0]);
	for (; scaled >= 999.95 && units[1]; units++)
		scaled /= 1000;
	return g_strdup_printf("%.*f%s", scaled < 99.995 ? 2 : 1, scaled, units[0]);
}

char *format_energy(uint64_t energy_uj)
{
	static const char *const units[] = { " uJ", " mJ", " J", " kJ", " MJ", " GJ", " TJ", NULL };

	return energy_uj ? format_scaled(energy_uj, units) : g_strdup("0 J");
}

char *format_power(uint64_t power_uw)
{
	static const char *const units[] = { " uW", " mW", " W", " kW", NULL };

	return power_uw ? format_scaled(power_uw, units) : g_strdup("0 W");
}

char *format_count(unsigned __int128 count)
{
	static const char *const units[] = { "", " k", " M", " G", " T", " P", " E", " Z", NULL };

	return format_scaled(count, units);
}

char *format_duration(unsigned __int128 duration_ns)
{
	static const char *const units[] = { " ns", " us", " ms", " s", NULL };
	uint64_t seconds = (uint64_t)(duration_ns / NS_PER_S);
	uint64_t minutes = seconds / 60, hours = minutes / 60;

	if (!duration_ns)
		return g_strdup("0 s");
	if (!minutes)
		return format_scaled(duration_ns, units);
	if (!hours)
		return g_strdup_printf("%" PRIu64 "m %02" PRIu64 "s", minutes, seconds % 60);
	if (hours < 24)
		return g_strdup_printf("%" PRIu64 "h %02" PRIu64 "m", hours, minutes % 60);
	return g_strdup_printf("%" PRIu64 "d %02" PRIu64 "h", hours / 24, hours % 24);
}
