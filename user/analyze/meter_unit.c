// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include <glib.h>

#include "meter_unit.h"

/* No wattmeter logs megawatts, so MW is a heading in capitals. */
static const struct meter_unit units[] = {
	{ "W", "watt", 1, false },
	{ "mW", "milliwatt", 1e-3, false },
	{ "uW", "microwatt", 1e-6, false },
	{ "kW", "kilowatt", 1e3, false },
	{ "J", "joule", 1, true },
	{ "mJ", "millijoule", 1e-3, true },
	{ "uJ", "microjoule", 1e-6, true },
	{ "kJ", "kilojoule", 1e3, true },
	{ "MJ", "megajoule", 1e6, true },
	{ "Ws", "wattsecond", 1, true },
	{ "Wh", "watthour", 3600, true },
	{ "mWh", "milliwatthour", 3.6, true },
	{ "kWh", "kilowatthour", 3.6e6, true },
	{ "MWh", "megawatthour", 3.6e9, true },
};

/* The micro sign, the Greek letter, and the micro sign as Windows saves it. */
static size_t micro_length(const char *text)
{
	if (g_str_has_prefix(text, "\u00b5") || g_str_has_prefix(text, "\u03bc"))
		return 2;
	return *text == '\xb5';
}

static bool is_word_for(const char *text, const char *word)
{
	size_t length = strlen(word);

	return !g_ascii_strncasecmp(text, word, length) &&
	       (!text[length] || !g_ascii_strcasecmp(text + length, "s"));
}

const struct meter_unit *meter_unit_find(const char *text)
{
	size_t micro = micro_length(text);
	const struct meter_unit *found = NULL;

	for (const struct meter_unit *unit = units; unit < units + G_N_ELEMENTS(units); unit++) {
		if (!strcmp(text, unit->symbol) || is_word_for(text, unit->word) ||
		    (micro && *unit->symbol == 'u' &&
		     !g_ascii_strcasecmp(text + micro, unit->symbol + 1)))
			return unit;
		if (!found && !g_ascii_strcasecmp(text, unit->symbol))
			found = unit;
	}
	return found;
}

static bool is_letter(char byte)
{
	return g_ascii_isalpha(byte) || byte & 0x80;
}

/* "powerWatts" has two words, and "kWh" has one. */
static GStrv split_words(const char *heading)
{
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();

	while (*heading) {
		g_autofree char *word = NULL;
		size_t length = 0;

		while (is_letter(heading[length]) &&
		       !(length >= 3 && g_ascii_islower(heading[length - 1]) &&
			 g_ascii_isupper(heading[length])))
			length++;
		word = g_strndup(heading, length);
		if (length)
			g_strv_builder_add(words, word);
		heading += MAX(length, 1);
	}
	return g_strv_builder_end(words);
}

const struct meter_unit *meter_unit_in_heading(const char *heading)
{
	g_auto(GStrv) words = split_words(heading);
	const struct meter_unit *last = NULL;

	for (char **word = words; *word; word++) {
		g_autofree char *pair = g_strconcat(*word, word[1], NULL); /* "Watt Hours" */
		const struct meter_unit *unit = meter_unit_find(*word);

		if (unit && word[1] && is_word_for(word[1], "hour") && meter_unit_find(pair))
			unit = meter_unit_find(pair);
		if (unit)
			last = unit;
	}
	return last;
}

bool heading_has_word(const char *heading, const char *words)
{
	g_auto(GStrv) patterns = g_strsplit(words, " ", -1);
	g_auto(GStrv) own = split_words(heading);

	for (char **word = own; *word; word++) {
		g_autofree char *lower = g_ascii_strdown(*word, -1);

		for (char **pattern = patterns; *pattern; pattern++)
			if (g_pattern_match_simple(*pattern, lower))
				return true;
	}
	return false;
}

bool headings_match(const char *a, const char *b)
{
	for (;; a++, b++) {
		while (*a && !is_letter(*a) && !g_ascii_isdigit(*a))
			a++;
		while (*b && !is_letter(*b) && !g_ascii_isdigit(*b))
			b++;
		if (!*a || g_ascii_tolower(*a) != g_ascii_tolower(*b))
			return *a == *b;
	}
}
