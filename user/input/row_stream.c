// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <inttypes.h>
#include <string.h>

#include <libgeryon.h>

#include "sheet.h"

#define MAX_HEADER_LINE 1000
#define MAX_ROW_BYTES (1 << 20)
#define MAX_DIGITS 19
#define SEPARATORS ",;\t|"
#define ABSENT ROW_STREAM_MAX_FIELDS /* the field after the last, which is always empty */

static _Noreturn void reject_line(const struct row_stream *stream, const char *fault)
{
	errx(EXIT_FAILURE, "%s, line %zu: %s", stream->row.file, stream->row.line, fault);
}

static size_t count_quotes(const char *text)
{
	size_t count = 0;

	for (; (text = strchr(text, '"')); text++)
		count++;
	return count;
}

/* A field in quotes may hold line ends. */
static void complete_row(struct row_stream *stream)
{
	GString *line = stream->file.line;
	size_t quotes = count_quotes(line->str);
	g_autoptr(GString) row = NULL;

	if (quotes % 2 == 0)
		return;
	row = g_string_new(line->str);
	while (quotes % 2) {
		if (row->len > MAX_ROW_BYTES || !text_file_next_line(&stream->file))
			reject_line(stream, "a quote is not closed");
		quotes += count_quotes(line->str);
		g_string_append(row, line->str);
	}
	g_string_assign(line, row->str);
}

/* Each of these ends a field in place, and returns the next one, or NULL after the last. */
static char *end_plain_field(char *field, char separator)
{
	char *end = field, *next;

	while (*end && *end != separator)
		end++;
	next = *end ? end + 1 : NULL;
	while (end > field && end[-1] == ' ')
		end--;
	*end = '\0';
	return next;
}

static char *end_quoted_field(const struct row_stream *stream, char *field)
{
	char *from = field, *to = field;

	while (*from && (*from != '"' || *++from == '"'))
		*to++ = *from++;
	from += strspn(from, " ");
	if (*from && *from != stream->separator && stream->header_width)
		reject_line(stream, "a quote is out of place");
	from = end_plain_field(from, stream->separator);
	*to = '\0';
	return from;
}

/* Returns whether any field is filled. */
static bool split(struct row_stream *stream, char *next)
{
	size_t length = strlen(next);
	bool is_filled = false;

	if (length && (next[length - 1] == '\n' || next[length - 1] == '\r'))
		next[length - 1] = '\0';
	for (stream->nr_fields = 0; next; stream->nr_fields++) {
		char *field = next;

		if (stream->nr_fields == ROW_STREAM_MAX_FIELDS)
			reject_line(stream,
				    "more than " G_STRINGIFY(ROW_STREAM_MAX_FIELDS) " fields");
		while (*field == ' ')
			field++;
		next = *field == '"' ? end_quoted_field(stream, ++field) :
				       end_plain_field(field, stream->separator);
		stream->fields[stream->nr_fields] = field;
		is_filled |= *field;
	}
	return is_filled;
}

static unsigned int find_heading(const struct row_stream *stream, const char *name,
				 unsigned int from)
{
	for (unsigned int i = from; i < stream->nr_fields; i++)
		if (sheet_is_heading(stream->fields[i], name))
			return i;
	return ABSENT;
}

/* Returns how many of the required names the line has, and lists the others in @lack. */
static unsigned int try_header(struct row_stream *stream, unsigned int nr_required, GString *lack)
{
	g_autofree char *copy = g_strdup(stream->file.line->str);
	const char *const *names = stream->row.names;
	unsigned int count = 0;

	split(stream, copy);
	g_string_truncate(lack, 0);
	for (unsigned int i = 0; i < stream->nr_names; i++) {
		stream->positions[i] = find_heading(stream, names[i], 0);
		if (i < nr_required && stream->positions[i] == ABSENT)
			g_string_append_printf(lack, "%s%s", lack->len ? ", " : "", names[i]);
		else
			count += i < nr_required;
	}
	for (unsigned int i = 0; !lack->len && i < stream->nr_names; i++)
		if (find_heading(stream, names[i], stream->positions[i] + 1) != ABSENT)
			errx(EXIT_FAILURE, "%s, line %zu: two columns are called %s; rename one",
			     stream->row.file, stream->row.line, names[i]);
	return count;
}

static void find_header(struct row_stream *stream, unsigned int nr_required)
{
	g_autoptr(GString) lack = g_string_new(NULL);
	g_autoptr(GString) best = g_string_new(NULL);
	unsigned int best_count = 0;

	while (stream->row.line < MAX_HEADER_LINE && text_file_next_line(&stream->file)) {
		stream->row.line = stream->file.line_number;
		for (const char *separator = SEPARATORS; *separator; separator++) {
			unsigned int count;

			stream->separator = *separator;
			count = try_header(stream, nr_required, lack);
			if (count == nr_required) {
				stream->header_width = stream->nr_fields;
				return;
			}
			if (count > best_count) {
				best_count = count;
				g_string_printf(best, "line %zu: the header lacks %s",
						stream->row.line, lack->str);
			}
		}
	}
	if (best_count)
		errx(EXIT_FAILURE, "%s, %s", stream->row.file, best->str);
	for (unsigned int i = 0; i < nr_required; i++)
		g_string_append_printf(best, "%s%s", i ? "," : "", stream->row.names[i]);
	errx(EXIT_FAILURE, "%s, line 1: there is no header; it must name the columns %s",
	     stream->row.file, best->str);
}

void row_stream_open(struct row_stream *stream, const char *path, const char *const *names,
		     unsigned int nr_required)
{
	*stream = (struct row_stream){
		.row = { .file = path, .names = names, .cells = stream->cells },
		.nr_names = g_strv_length((char **)names),
		.fields[ABSENT] = "",
	};
	text_file_open(&stream->file, path);
	text_file_rewind(&stream->file);
	find_header(stream, nr_required);
}

static void check_width(const struct row_stream *stream)
{
	unsigned int width = stream->nr_fields;

	while (width > stream->header_width && !*stream->fields[width - 1])
		width--;
	if (width != stream->header_width)
		errx(EXIT_FAILURE, "%s, line %zu: %u fields, but the header has %u; %s",
		     stream->row.file, stream->row.line, stream->nr_fields, stream->header_width,
		     width < stream->header_width ? "the row is cut short" :
						    "quote any that holds the separator");
}

bool row_stream_next(struct row_stream *stream)
{
	bool is_ended;

	do {
		if (!text_file_next_line(&stream->file))
			return false;
		stream->row.line = stream->file.line_number;
		if (stream->file.line->str[0] != '#')
			complete_row(stream);
		is_ended = text_file_line_is_ended(&stream->file);
	} while (!split(stream, stream->file.line->str) || sheet_is_comment(stream->fields[0]));

	check_width(stream);
	if (!is_ended)
		warnx("%s, line %zu: the last row has no line end, so its last figure may be cut",
		      stream->row.file, stream->row.line);
	for (unsigned int i = 0; i < stream->nr_names; i++)
		stream->cells[i] = stream->fields[stream->positions[i]];
	return true;
}

void row_stream_close(struct row_stream *stream)
{
	text_file_close(&stream->file);
}

uint64_t row_read_number(const struct sheet_row *row, size_t column, uint64_t max)
{
	const char *text = row->cells[column], *end = text;
	uint64_t number = 0;

	if (!*text)
		return GERYON_UNKNOWN;
	for (; *end >= '0' && *end <= '9'; end++)
		number = number * 10 + (*end - '0');
	/* Pandas writes a column so, once it has an empty cell. */
	if (*end && (end == text || strcmp(end, ".0") != 0)) {
		if (number_is_unknown(text))
			return GERYON_UNKNOWN;
		sheet_reject(row, column,
			     *text == '-' ? "is negative" :
					    "is not a whole number; write it with digits alone");
	}
	if (end - text > MAX_DIGITS || number > max)
		sheet_reject(row, column, "is more than %" PRIu64, max);
	return number;
}

uint64_t row_require_number(const struct sheet_row *row, size_t column, uint64_t max)
{
	uint64_t number = row_read_number(row, column, max);

	if (number == GERYON_UNKNOWN)
		sheet_reject(row, column, "is not given; fill it in");
	return number;
}
