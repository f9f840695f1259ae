// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <csv.h>
#include <glib.h>

#include "sheet.h"

#define MAX_FILE_MIB 256
#define MAX_HEADER_LINE 1000
#define SEPARATORS ",;\t|"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define ABSENT G_MAXUINT

struct sheet {
	struct sheet_row row;
	unsigned int nr_names;
	unsigned int *positions; /* of each name among the header's fields */
	unsigned int header_width; /* zero until the header is found */
	unsigned int best_count; /* the most names that any other row had */
	GString *best_lack; /* and those that it lacked */
	GPtrArray *fields;
	void (*take)(const struct sheet_row *row, void *context);
	void *context;
};

const char *sheet_name(const char *path)
{
	return strcmp(path, "-") ? path : "standard input";
}

void sheet_reject(const struct sheet_row *row, size_t column, const char *format, ...)
{
	va_list arguments;
	char *fault;

	va_start(arguments, format);
	fault = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	errx(EXIT_FAILURE, "%s, line %zu: %s '%.60s' %s", row->file, row->line, row->names[column],
	     g_strescape(row->cells[column], NULL), fault);
}

/* All at once, because a pipe cannot be read again with another separator. */
static char *read_text(const char *path, const char *file)
{
	FILE *stream = strcmp(path, "-") ? fopen(path, "r") : stdin;
	GString *text = g_string_new(NULL);
	char block[BUFSIZ];
	size_t length;

	if (!stream)
		err(EXIT_FAILURE, "cannot open %s", file);
	while ((length = fread(block, 1, sizeof(block), stream))) {
		if (memchr(block, 0, length))
			errx(EXIT_FAILURE, "%s is binary or UTF-16; save it as CSV in UTF-8", file);
		g_string_append_len(text, block, length);
		if (text->len > (size_t)MAX_FILE_MIB << 20)
			errx(EXIT_FAILURE, "%s is larger than %d MiB; split it", file,
			     MAX_FILE_MIB);
	}
	if (ferror(stream))
		err(EXIT_FAILURE, "cannot read %s", file);
	fclose(stream);
	if (g_str_has_prefix(text->str, BYTE_ORDER_MARK))
		g_string_erase(text, 0, strlen(BYTE_ORDER_MARK));
	return g_string_free(text, FALSE);
}

static bool is_heading(const char *field, const char *name)
{
	g_autofree char *heading = g_ascii_strdown(field + strspn(field, "# "), -1);

	return !strcmp(g_strdelimit(heading, " -", '_'), name);
}

static unsigned int find_heading(const GPtrArray *fields, const char *name, unsigned int from)
{
	for (unsigned int i = from; i < fields->len; i++)
		if (is_heading(fields->pdata[i], name))
			return i;
	return ABSENT;
}

static bool adopt_header(struct sheet *sheet)
{
	g_autoptr(GString) lack = g_string_new(NULL);
	const char *const *names = sheet->row.names;
	unsigned int count = 0;

	if (sheet->header_width && find_heading(sheet->fields, names[0], 0) == ABSENT)
		return false;
	for (unsigned int i = 0; i < sheet->nr_names; i++) {
		if (find_heading(sheet->fields, names[i], 0) != ABSENT)
			count++;
		else
			g_string_append_printf(lack, "%s%s", lack->len ? ", " : "", names[i]);
	}
	if (count > sheet->best_count) {
		sheet->best_count = count;
		g_string_printf(sheet->best_lack, "line %zu: the header lacks %s", sheet->row.line,
				lack->str);
	}
	if (count < sheet->nr_names)
		return false;

	for (unsigned int i = 0; i < sheet->nr_names; i++) {
		sheet->positions[i] = find_heading(sheet->fields, names[i], 0);
		if (find_heading(sheet->fields, names[i], sheet->positions[i] + 1) != ABSENT)
			errx(EXIT_FAILURE, "%s, line %zu: two columns are called %s; rename one",
			     sheet->row.file, sheet->row.line, names[i]);
	}
	sheet->header_width = sheet->fields->len;
	return true;
}

static unsigned int filled_width(const GPtrArray *fields)
{
	unsigned int width = fields->len;

	while (width && !*(const char *)fields->pdata[width - 1])
		width--;
	return width;
}

static void pass_on_row(struct sheet *sheet)
{
	const GPtrArray *fields = sheet->fields;
	struct sheet_row *row = &sheet->row;

	if (filled_width(fields) > sheet->header_width)
		errx(EXIT_FAILURE,
		     "%s, line %zu: %u fields, but the header has %u; quote any that holds the separator",
		     row->file, row->line, fields->len, sheet->header_width);
	for (unsigned int i = 0; i < sheet->nr_names; i++) {
		if (sheet->positions[i] >= fields->len)
			errx(EXIT_FAILURE,
			     "%s, line %zu: the row ends before its %s; complete it or remove it",
			     row->file, row->line, row->names[i]);
		row->cells[i] = fields->pdata[sheet->positions[i]];
	}
	sheet->take(row, sheet->context);
}

static void on_field(void *bytes, size_t length, void *data)
{
	struct sheet *sheet = data;

	g_ptr_array_add(sheet->fields, g_strstrip(g_strndup(length ? bytes : "", length)));
}

static void on_row(int terminator G_GNUC_UNUSED, void *data)
{
	struct sheet *sheet = data;
	GPtrArray *fields = sheet->fields;

	/* Files that were joined have a header further down as well. */
	if (filled_width(fields) && !adopt_header(sheet) && sheet->header_width &&
	    *(const char *)fields->pdata[0] != '#')
		pass_on_row(sheet);
	g_ptr_array_set_size(fields, 0);
}

/* A heading in quotes may go on in the next line. */
static bool is_within_header(const struct sheet *sheet)
{
	for (unsigned int i = 0; i < sheet->nr_names; i++)
		if (find_heading(sheet->fields, sheet->row.names[i], 0) != ABSENT)
			return true;
	return false;
}

static size_t line_length(const char *text)
{
	size_t length = strcspn(text, "\r\n");

	if (text[length] == '\r')
		length++;
	return length + (text[length] == '\n');
}

/* Feeds libcsv a line at a time, to know where a fault is. */
static void parse(struct sheet *sheet, const char *text, char separator)
{
	struct csv_parser parser;
	size_t length;

	csv_init(&parser, 0);
	csv_set_delim(&parser, separator);
	for (sheet->row.line = 0; *text; text += length) {
		if (++sheet->row.line > MAX_HEADER_LINE && !sheet->header_width)
			break;
		length = line_length(text);
		/* A title is free text. Below it, a stray quote could swallow rows. */
		csv_set_opts(&parser, sheet->header_width ? CSV_STRICT | CSV_STRICT_FINI : 0);
		if (csv_parse(&parser, text, length, on_field, on_row, sheet) != length)
			errx(EXIT_FAILURE, "%s, line %zu: a quote is out of place here or above",
			     sheet->row.file, sheet->row.line);
		if (!sheet->header_width && !is_within_header(sheet))
			csv_fini(&parser, on_field, on_row, sheet);
	}
	if (csv_fini(&parser, on_field, on_row, sheet))
		errx(EXIT_FAILURE, "%s, line %zu: a quoted field above has no closing quote",
		     sheet->row.file, sheet->row.line);
	csv_free(&parser);
}

void sheet_read(const char *path, const char *const *names,
		void (*take)(const struct sheet_row *row, void *context), void *context)
{
	const char *file = sheet_name(path);
	unsigned int nr_names = g_strv_length((char **)names);
	g_autoptr(GPtrArray) fields = g_ptr_array_new_with_free_func(g_free);
	g_autofree unsigned int *positions = g_new(unsigned int, nr_names);
	g_autofree const char **cells = g_new(const char *, nr_names);
	g_autoptr(GString) best_lack = g_string_new(NULL);
	g_autofree char *text = read_text(path, file);
	struct sheet sheet = {
		.row = { .file = file, .names = names, .cells = cells },
		.nr_names = nr_names,
		.positions = positions,
		.best_lack = best_lack,
		.fields = fields,
		.take = take,
		.context = context,
	};

	for (const char *separator = SEPARATORS; *separator && !sheet.header_width; separator++)
		parse(&sheet, text, *separator);
	if (sheet.header_width)
		return;
	if (sheet.best_count)
		errx(EXIT_FAILURE, "%s, %s", file, best_lack->str);
	errx(EXIT_FAILURE, "%s has no header; one of its first %d lines must name the columns %s",
	     file, MAX_HEADER_LINE, g_strjoinv(",", (char **)names));
}
