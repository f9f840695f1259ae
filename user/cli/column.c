// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include <glib.h>
#include <libgeryon.h>

#include "column.h"
#include "command.h"

union cell column_number_at(void *row, size_t offset)
{
	return (union cell){ .number = *(uint64_t *)((char *)row + offset) };
}

bool cell_is_known(enum column_type type, union cell cell)
{
	return type == COLUMN_TEXT ? cell.text != NULL : cell.number != GERYON_UNKNOWN;
}

const struct column *column_find(const struct column *columns, const char *name)
{
	g_autofree char *wanted = g_strdelimit(g_strstrip(g_strdup(name)), "-", '_');

	for (const struct column *column = columns; column->key; column++)
		if (!g_ascii_strcasecmp(wanted, column->key) ||
		    !g_ascii_strcasecmp(wanted, column->heading))
			return column;
	return NULL;
}

const struct column *column_require(const struct column *columns, const char *name)
{
	const struct column *column = column_find(columns, name);

	if (!column)
		usage_error("unknown column '%s'", name);
	return column;
}

int column_compare(const struct column *column, void *row_a, void *row_b, bool reverse)
{
	union cell a = column_get(column, row_a), b = column_get(column, row_b);
	bool a_known = cell_is_known(column->type, a), b_known = cell_is_known(column->type, b);
	int order;

	if (!a_known || !b_known)
		return b_known - a_known;
	if (column->type == COLUMN_TEXT)
		order = strcmp(a.text, b.text);
	else if (column->type == COLUMN_IDENTIFIER)
		order = (a.number > b.number) - (a.number < b.number);
	else
		order = (cell_amount(a) < cell_amount(b)) - (cell_amount(a) > cell_amount(b));
	return reverse ? -order : order;
}
