// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>
#include <wchar.h>

#include "names.h"
#include "top.h"

#define CUT_MARK '+'

static int cells_at(const char *text)
{
	return wcwidth((wchar_t)g_utf8_get_char(text));
}

static int count_cells(const char *text)
{
	int cells = 0;

	for (; *text; text = g_utf8_next_char(text))
		cells += cells_at(text);
	return cells;
}

static void drop_directories(GString *path, int width)
{
	const char *kept = path->str, *slash;

	if (count_cells(kept) <= width)
		return;
	while (count_cells(kept) >= width && (slash = strchr(kept + 1, '/')))
		kept = slash;
	if (kept == path->str)
		return;
	g_string_erase(path, 0, kept - path->str);
	g_string_prepend_c(path, CUT_MARK);
}

static void drop_end(GString *text, int width)
{
	const char *end = text->str;

	if (count_cells(text->str) <= width)
		return;
	for (int cells = 0; cells + cells_at(end) < width; end = g_utf8_next_char(end))
		cells += cells_at(end);
	g_string_truncate(text, end - text->str);
	g_string_append_c(text, CUT_MARK);
}

char *fit_text(const char *bytes, int width, enum fit fit)
{
	GString *text;

	if (width <= 0)
		return g_strdup("");
	text = name_escape(g_string_new(NULL), bytes, NAME_ON_SCREEN);
	if (fit == FIT_PATH)
		drop_directories(text, width);
	drop_end(text, width);
	for (int cells = count_cells(text->str); cells < width; cells++)
		g_string_insert_c(text, fit == FIT_RIGHT ? 0 : -1, ' ');
	return g_string_free(text, FALSE);
}
