// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <string.h>

#include "task_name.h"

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
	g_autofree char *path = NULL, *words = NULL;
	size_t bytes, at = 0;

	if (strlen(name) != TASK_NAME_BYTES)
		return NULL;
	path = g_strdup_printf("/proc/%" PRIu64 "/cmdline", pid);
	if (!g_file_get_contents(path, &words, &bytes, NULL))
		return NULL;
	for (int i = 0; i < WORDS_TO_SEARCH && at < bytes; i++, at += strlen(words + at) + 1) {
		const char *slash = strrchr(words + at, '/');
		const char *file = slash ? slash + 1 : words + at;

		if (g_str_has_prefix(file, name))
			return g_strdup(file);
	}
	return NULL;
}

static bool matches(const GRegex *regex, const char *bytes)
{
	g_autofree char *text = g_utf8_make_valid(bytes, -1);

	return g_regex_match(regex, text, 0, NULL);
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

	if (matches(regex, name))
		return true;
	if (whole)
		return matches(regex, whole);
	stem = stem_of(name);
	return stem && spells_out(regex, stem);
}
