// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <stdarg.h>
#include <string.h>

#include <csv.h>

#include "names.h"
#include "sheet.h"

#define MAX_HEADER_LINE 1000
#define SEPARATORS ",;\t|"
#define ABSENT G_MAXUINT

struct sheet {
	struct sheet_row row;
	unsigned int nr_names;
	const struct sheet_rules *rules;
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
	     name_on_screen(row->cells[column]), fault);
}

bool sheet_is_comment(const char *first_cell)
{
	return *first_cell == '#' && !g_str_has_suffix(first_cell, "!") &&
	       !g_str_has_suffix(first_cell, "?") && !number_is_unknown(first_cell);
}

bool sheet_is_heading(const char *field, const char *name)
{
	for (field += strspn(field, "# "); *field && *name; field++, name++)
		if ((*field == ' ' || *field == '-' ? '_' : g_ascii_tolower(*field)) != *name)
			return false;
	return *field == *name;
}

static unsigned int find_heading(const GPtrArray *fields, const char *name, unsigned int from)
{
	for (unsigned int i = from; i < fields->len; i++)
		if (sheet_is_heading(fields->pdata[i], name))
			return i;
	return ABSENT;
}

static bool adopt_header(struct sheet *sheet)
{
	unsigned int nr_required = sheet->rules->nr_required;
	const char *const *names = sheet->row.names;
	g_autoptr(GString) lack = NULL;
	unsigned int count = 0;

	if (sheet->header_width && find_heading(sheet->fields, names[0], 0) == ABSENT)
		return false;
	lack = g_string_new(NULL);
	for (unsigned int i = 0; i < nr_required; i++) {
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
	if (count < nr_required)
		return false;

	for (unsigned int i = 0; i < sheet->nr_names; i++) {
		sheet->positions[i] = find_heading(sheet->fields, names[i], 0);
		if (sheet->positions[i] != ABSENT &&
		    find_heading(sheet->fields, names[i], sheet->positions[i] + 1) != ABSENT)
			errx(EXIT_FAILURE, "%s, line %zu: two columns are called %s; rename one",
			     sheet->row.file, sheet->row.line, names[i]);
	}
	sheet->header_width = sheet->fields->len;
	if (sheet->rules->take_header)
		sheet->rules->take_header(&sheet->row, sheet->context);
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
		row->cells[i] = "";
		if (sheet->positions[i] == ABSENT)
			continue;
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
	    !sheet_is_comment(fields->pdata[0]))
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

/* Feeds libcsv a line at a time, to know where a fault is. */
static void parse(struct sheet *sheet, struct text_file *file, char separator)
{
	struct csv_parser parser;

	csv_init(&parser, 0);
	csv_set_delim(&parser, separator);
	text_file_rewind(file);
	while (text_file_next_line(file)) {
		const char *text = file->line->str;
		size_t length = file->line->len;

		sheet->row.line = file->line_number;
		if (sheet->row.line > MAX_HEADER_LINE && !sheet->header_width)
			break;
		if (sheet->rules->may_be_cut && sheet->header_width &&
		    !text_file_line_is_ended(file)) {
			warnx("%s, line %zu: the last row has no line end, so it may be cut; left out",
			      file->name, file->line_number);
			csv_free(&parser);
			return;
		}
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

void sheet_read_by(const struct sheet_rules *rules, const char *path, const char *const *names,
		   void (*take)(const struct sheet_row *row, void *context), void *context)
{
	const char *file = sheet_name(path);
	unsigned int nr_names = g_strv_length((char **)names);
	g_autoptr(GPtrArray) fields = g_ptr_array_new_with_free_func(g_free);
	g_autofree unsigned int *positions = g_new(unsigned int, nr_names);
	g_autofree const char **cells = g_new(const char *, nr_names);
	g_autoptr(GString) best_lack = g_string_new(NULL);
	struct text_file text;
	struct sheet sheet = {
		.row = { .file = file, .names = names, .cells = cells, .fields = fields },
		.nr_names = nr_names,
		.rules = rules,
		.positions = positions,
		.best_lack = best_lack,
		.fields = fields,
		.take = take,
		.context = context,
	};

	text_file_open(&text, path);
	for (const char *separator = SEPARATORS; *separator && !sheet.header_width; separator++)
		parse(&sheet, &text, *separator);
	text_file_close(&text);
	if (sheet.header_width)
		return;
	if (sheet.best_count)
		errx(EXIT_FAILURE, "%s, %s", file, best_lack->str);
	for (unsigned int i = 0; i < rules->nr_required; i++)
		g_string_append_printf(best_lack, "%s%s", i ? "," : "", names[i]);
	errx(EXIT_FAILURE, "%s has no header; one of its first %d lines must name the columns %s",
	     file, MAX_HEADER_LINE, best_lack->str);
}

void sheet_read(const char *path, const char *const *names,
		void (*take)(const struct sheet_row *row, void *context), void *context)
{
	const struct sheet_rules rules = { .nr_required = g_strv_length((char **)names) };

	sheet_read_by(&rules, path, names, take, context);
}
