// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include <csv.h>
#include <libgeryon.h>

#include "column.h"
#include "command.h"
#include "names.h"
#include "quantity.h"

#define MILLION 1000000
#define QUINTILLION 1000000000000000000

/* A spreadsheet runs a field that starts with one of these, even in quotes. */
#define FORMULA_STARTS "=+-@"

union cell column_number_at(void *row, size_t offset)
{
	return (union cell){ .number = *(uint64_t *)((char *)row + offset) };
}

union cell column_flag_at(void *row, size_t offset)
{
	return (union cell){ .number = *(bool *)((char *)row + offset) };
}

union cell column_text_at(void *row, size_t offset)
{
	return (union cell){ .text = *(const char **)((char *)row + offset) };
}

static bool cell_is_known(enum column_type type, union cell cell)
{
	if (type == COLUMN_REAL)
		return isfinite(cell.real);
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
	else if (column->type == COLUMN_REAL)
		order = (a.real < b.real) - (a.real > b.real);
	else if (column->type == COLUMN_IDENTIFIER)
		order = (a.number > b.number) - (a.number < b.number);
	else
		order = (cell_amount(a) < cell_amount(b)) - (cell_amount(a) > cell_amount(b));
	return reverse ? -order : order;
}

static bool holds_millionths(enum column_type type)
{
	return type == COLUMN_WATTS || type == COLUMN_PERCENT || type == COLUMN_UNIX_TIME;
}

static char *format_time_of_day(uint64_t unix_us)
{
	g_autoptr(GDateTime) time = g_date_time_new_from_unix_local((gint64)(unix_us / MILLION));

	return g_date_time_format(time, "%T");
}

static char *format_margin(uint64_t margin_uj)
{
	g_autofree char *energy = format_energy(margin_uj);

	return g_strconcat(g_get_charset(NULL) ? "\u00b1" : "+/-", energy, NULL);
}

char *cell_for_table(enum column_type type, union cell cell)
{
	if (!cell_is_known(type, cell))
		return g_strdup("-");

	switch (type) {
	case COLUMN_TEXT:
		return g_strdup(cell.text);
	case COLUMN_BOOLEAN:
		return g_strdup(cell.number ? "yes" : "no");
	case COLUMN_EVENTS:
		return format_count(cell_amount(cell));
	case COLUMN_NANOSECONDS:
		return format_duration(cell_amount(cell));
	case COLUMN_MICROJOULES:
		return format_energy(cell.number);
	case COLUMN_MARGIN_MICROJOULES:
		return format_margin(cell.number);
	case COLUMN_MILLIWATTS:
		return format_power(cell.number * 1000);
	case COLUMN_WATTS:
		return format_power(cell.number);
	case COLUMN_PERCENT:
		return g_strdup_printf("%.1f", (double)cell.number / MILLION);
	case COLUMN_UNIX_TIME:
		return format_time_of_day(cell.number);
	case COLUMN_REAL:
		return g_strdup_printf("%.*f", decimals_for(cell.real), cell.real);
	case COLUMN_IDENTIFIER:
	case COLUMN_INTEGER:
		break;
	}
	return g_strdup_printf("%" PRIu64, cell.number);
}

json_t *cell_to_json(enum column_type type, union cell cell)
{
	if (!cell_is_known(type, cell))
		return json_null();
	if (type == COLUMN_TEXT) {
		g_autofree char *text = g_utf8_make_valid(cell.text, -1);

		return json_string(text);
	}
	if (type == COLUMN_BOOLEAN)
		return json_boolean(cell.number);
	if (type == COLUMN_REAL)
		return json_real(cell.real);
	if (holds_millionths(type))
		return json_real((double)cell.number / MILLION);
	/* Past this, most readers of JSON have no integer either. */
	if (cell_amount(cell) > INT64_MAX)
		return json_real((double)cell_amount(cell));
	return json_integer((json_int_t)cell.number);
}

json_t *json_text(const char *text)
{
	return cell_to_json(COLUMN_TEXT, (union cell){ .text = text });
}

/* CSV ends up on terminals and in spreadsheets, and neither may act on a name. */
static void write_inert_text(FILE *stream, const char *bytes)
{
	g_autoptr(GString) field = name_escape(g_string_new(NULL), bytes, NAME_IN_CSV);

	if (strspn(field->str + strspn(field->str, " "), FORMULA_STARTS))
		g_string_prepend_c(field, '\'');
	csv_fwrite(stream, field->str, field->len);
}

void cell_write_csv(FILE *stream, enum column_type type, union cell cell)
{
	if (!cell_is_known(type, cell))
		return;
	if (type == COLUMN_TEXT)
		write_inert_text(stream, cell.text);
	else if (type == COLUMN_BOOLEAN)
		fputs(cell.number ? "true" : "false", stream);
	else if (type == COLUMN_REAL)
		fprintf(stream, "%.12g", cell.real);
	else if (holds_millionths(type))
		fprintf(stream, "%" PRIu64 ".%06" PRIu64, cell.number / MILLION,
			cell.number % MILLION);
	else if (cell.high)
		fprintf(stream, "%" PRIu64 "%018" PRIu64,
			(uint64_t)(cell_amount(cell) / QUINTILLION),
			(uint64_t)(cell_amount(cell) % QUINTILLION));
	else
		fprintf(stream, "%" PRIu64, cell.number);
}

json_t *json_number(uint64_t number)
{
	return cell_to_json(COLUMN_INTEGER, (union cell){ .number = number });
}

json_t *json_texts(char *const *texts)
{
	json_t *array = json_array();

	for (; *texts; texts++)
		json_array_append_new(array, json_text(*texts));
	return array;
}

json_t *row_to_json(const struct column *columns, void *row)
{
	json_t *object = json_object();

	for (const struct column *column = columns; column->key; column++)
		if (json_object_set_new_nocheck(
			    object, column->key,
			    cell_to_json(column->type, column_get(column, row))))
			errx(EXIT_FAILURE, "out of memory");
	return object;
}

void row_write_csv(FILE *stream, const struct column *columns, void *row, const char *ending)
{
	for (const struct column *column = columns; column->key; column++) {
		cell_write_csv(stream, column->type, column_get(column, row));
		fputs(column[1].key ? "," : ending, stream);
	}
}

char *column_keys(const struct column *columns)
{
	GString *keys = g_string_new(NULL);

	for (; columns->key; columns++)
		g_string_append_printf(keys, "%s%s", keys->len ? "," : "", columns->key);
	return g_string_free(keys, FALSE);
}
