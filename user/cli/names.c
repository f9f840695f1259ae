// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>
#include <wchar.h>

#include "files.h"
#include "names.h"

#define REPLACEMENT "\xef\xbf\xbd"
/* A script is named after its file, which follows the interpreter and one option. */
#define WORDS_TO_SEARCH 3

/* The name less any character that was cut in two, or NULL if it is too short to be cut. */
static char *stem_of(const char *name)
{
	char *stem = g_utf8_make_valid(name, -1);
	size_t broken_bytes = 0;

	for (; g_str_has_suffix(stem, REPLACEMENT); broken_bytes++)
		stem[strlen(stem) - strlen(REPLACEMENT)] = '\0';
	if (!stem[0] || strlen(stem) + broken_bytes != TASK_NAME_BYTES)
		g_clear_pointer(&stem, g_free);
	return stem;
}

bool task_name_may_be_cut(const char *name)
{
	g_autofree char *stem = stem_of(name);

	return stem;
}

char *task_name_read_whole(const char *name, uint64_t pid)
{
	g_auto(GStrv) words = strlen(name) == TASK_NAME_BYTES ? read_arguments(pid) : NULL;

	for (int i = 0; words && i < WORDS_TO_SEARCH && words[i]; i++) {
		const char *slash = strrchr(words[i], '/');
		const char *file = slash ? slash + 1 : words[i];

		if (g_str_has_prefix(file, name))
			return g_strdup(file);
	}
	return NULL;
}

bool text_matches(const GRegex *regex, const char *bytes)
{
	g_autofree char *text = bytes ? g_utf8_make_valid(bytes, -1) : NULL;

	return text && g_regex_match(regex, text, 0, NULL);
}

/* A partial match alone would not do: any name could go on to match '.*sql'. */
static bool spells_out(const GRegex *regex, const char *stem)
{
	g_auto(GStrv) pieces = g_strsplit(g_regex_get_pattern(regex), "\\", -1);
	g_autofree char *unescaped = g_strjoinv("", pieces);
	g_autofree char *pattern = g_utf8_casefold(unescaped, -1);
	g_autofree char *wanted = g_utf8_casefold(stem, -1);
	g_autoptr(GMatchInfo) match = NULL;

	if (!strstr(pattern, wanted))
		return false;
	g_regex_match(regex, stem, G_REGEX_MATCH_ANCHORED | G_REGEX_MATCH_PARTIAL_SOFT, &match);
	return g_match_info_is_partial_match(match);
}

bool task_name_matches(const GRegex *regex, const char *name, const char *whole)
{
	g_autofree char *stem = NULL;

	if (text_matches(regex, name))
		return true;
	if (whole)
		return text_matches(regex, whole);
	stem = stem_of(name);
	return stem && spells_out(regex, stem);
}

static bool can_show(gunichar character, enum name_place place)
{
	if (character < 0x80)
		return g_ascii_isprint(character);
	if (!g_unichar_validate(character) || g_unichar_iscntrl(character))
		return false;
	if (place == NAME_ON_SCREEN)
		return g_get_charset(NULL) && wcwidth((wchar_t)character) > 0;
	return place != NAME_IN_PAGE || g_unichar_type(character) != G_UNICODE_FORMAT;
}

GString *name_escape(GString *text, const char *name, enum name_place place)
{
	bool by_byte = place == NAME_IN_LABEL || place == NAME_ON_SCREEN;
	g_autofree char *valid = by_byte ? NULL : g_utf8_make_valid(name, -1);

	for (const char *next = valid ?: name; *next;) {
		gunichar character = g_utf8_get_char_validated(next, -1);
		bool is_shown = can_show(character, place);
		const char *end = is_shown || !by_byte ? g_utf8_next_char(next) : next + 1;

		if (place == NAME_IN_LABEL && (!is_shown || character == '"' || character == '\\'))
			g_string_append_c(text, '\\');
		if (is_shown)
			while (next != end)
				g_string_append_c(text, *next++);
		else if (by_byte)
			g_string_append_printf(text, "\\x%02x", (unsigned char)*next);
		else if (g_unichar_iscntrl(character))
			g_string_append_printf(text, "\\x%02x", character);
		else
			g_string_append_printf(text, "\\u%04x", character);
		next = end;
	}
	return text;
}

char *name_on_screen(const char *name)
{
	return g_string_free(name_escape(g_string_new(NULL), name, NAME_ON_SCREEN), FALSE);
}
