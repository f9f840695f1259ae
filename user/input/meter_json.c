// SPDX-License-Identifier: GPL-2.0-or-later
/* One object at a time: as a tree, a day of readings would take many times the file's size. */
#include <err.h>
#include <string.h>

#include <jansson.h>

#include "meter_file.h"

#define BLANKS " \t\r\n"
#define SURVEYED_OBJECTS 1000

static int peek_after(FILE *stream, const char *skipped)
{
	int byte;

	do
		byte = getc_unlocked(stream);
	while (byte > 0 && strchr(skipped, byte));
	return ungetc(byte, stream);
}

bool meter_json_is_at(FILE *stream)
{
	return peek_after(stream, BLANKS "[") == '{';
}

/* NULL at the end. */
static json_t *next_object(struct meter_table *table)
{
	FILE *stream = table->text.stream;
	json_error_t error;
	json_t *object;

	/* Answers that were appended to one file make one array after another. */
	if (peek_after(stream, BLANKS "[],") == EOF)
		return NULL;
	table->position++;
	object = json_loadf(stream, JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL, &error);
	if (object)
		return object;
	if (!feof(stream))
		errx(EXIT_FAILURE, "%s, entry %zu is not JSON: %s", table->text.name,
		     table->position, quote_for_message(error.text));
	return json_object(); /* cut short, and so skipped */
}

static char *cell_of(const json_t *value)
{
	char number[G_ASCII_DTOSTR_BUF_SIZE];

	/* With an exponent, no point can be taken for a thousands separator. */
	if (json_is_number(value))
		return g_strdup(
			g_ascii_formatd(number, sizeof(number), "%.16e", json_number_value(value)));
	return g_strstrip(g_strdup(json_is_string(value) ? json_string_value(value) : ""));
}

/* A key's model is its first value, or a number, as the first may be "n/a". */
static void add_to_model(struct meter_table *table, const char *key, const json_t *value)
{
	unsigned int index;

	if (!g_ptr_array_find_with_equal_func(table->headings, key, g_str_equal, &index)) {
		g_ptr_array_add(table->headings, g_strdup(key));
		g_ptr_array_add(table->model, cell_of(value));
	} else if (json_is_number(value)) {
		g_free(table->model->pdata[index]);
		table->model->pdata[index] = cell_of(value);
	}
}

void meter_json_find_layout(struct meter_table *table)
{
	json_t *object, *value;
	const char *key;

	table->model = g_ptr_array_new_with_free_func(g_free);
	while (table->position < SURVEYED_OBJECTS && (object = next_object(table))) {
		json_object_foreach(object, key, value) {
			if ((json_is_string(value) || json_is_number(value)) &&
			    table->headings->len < METER_TABLE_MAX_COLUMNS)
				add_to_model(table, key, value);
		}
		json_decref(object);
	}
	if (table->headings->len < 2)
		errx(EXIT_FAILURE,
		     "%s has no readings: JSON must be an array of objects, each with a time and a value",
		     table->text.name);
}

bool meter_json_next(struct meter_table *table)
{
	json_auto_t *object = next_object(table);

	g_ptr_array_set_size(table->cells, 0);
	for (unsigned int i = 0; object && i < table->headings->len; i++)
		g_ptr_array_add(table->cells,
				cell_of(json_object_get(object, table->headings->pdata[i])));
	return object;
}
