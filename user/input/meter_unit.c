// SPDX-License-Identifier: GPL-2.0-or-later
#include "meter_file.h"

const struct unit *meter_unit_find(const char *text)
{
	return unit_find(text, UNIT_POWER | UNIT_ENERGY);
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

static bool is_hour(const char *word)
{
	return !g_ascii_strcasecmp(word, "hour") || !g_ascii_strcasecmp(word, "hours");
}

const struct unit *meter_unit_in_heading(const char *heading)
{
	g_auto(GStrv) words = split_words(heading);
	const struct unit *last = NULL;

	for (char **word = words; *word; word++) {
		g_autofree char *pair = g_strconcat(*word, word[1], NULL); /* "Watt Hours" */
		const struct unit *unit = meter_unit_find(*word);

		if (unit && word[1] && is_hour(word[1]) && meter_unit_find(pair))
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
