// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <string.h>
#include <sys/stat.h>

#include "sheet.h"

#define MAX_COPY_MIB 256
#define MAX_LINE_MIB 1
#define MAX_QUOTED_CHARACTERS 60
#define UTF8_MARK "\xef\xbb\xbf"

static void replace_stream(struct text_file *file, char *copy, size_t length)
{
	fclose(file->stream);
	g_free(file->copy);
	file->copy = copy;
	file->stream = fmemopen(copy, length, "r");
	if (!file->stream)
		err(EXIT_FAILURE, "cannot read %s", file->name);
}

static GString *read_all(struct text_file *file)
{
	GString *text = g_string_new(NULL);
	char block[BUFSIZ];
	size_t length;

	while ((length = fread(block, 1, sizeof(block), file->stream))) {
		g_string_append_len(text, block, length);
		if (text->len > (size_t)MAX_COPY_MIB << 20)
			errx(EXIT_FAILURE, "%s is larger than %d MiB; save it as a file in UTF-8",
			     file->name, MAX_COPY_MIB);
	}
	if (ferror(file->stream))
		err(EXIT_FAILURE, "cannot read %s", file->name);
	return text;
}

static void copy_pipe(struct text_file *file)
{
	GString *text = read_all(file);
	size_t length = text->len;

	replace_stream(file, g_string_free(text, FALSE), length);
}

static void convert_utf16(struct text_file *file)
{
	g_autoptr(GString) text = read_all(file);
	gsize length, taken;
	char *copy = g_convert(text->str, text->len, "UTF-8", "UTF-16", &taken, &length, NULL);

	if (!copy)
		errx(EXIT_FAILURE, "%s is not valid UTF-16; save it as CSV in UTF-8", file->name);
	replace_stream(file, copy, length);
}

void text_file_open(struct text_file *file, const char *path)
{
	char mark[sizeof(UTF8_MARK)] = "";
	struct stat status;

	*file = (struct text_file){ .name = sheet_name(path), .line = g_string_new(NULL) };
	file->stream = strcmp(path, "-") ? fopen(path, "r") : stdin;
	if (!file->stream || fstat(fileno(file->stream), &status))
		err(EXIT_FAILURE, "cannot open %s", file->name);
	if (!S_ISREG(status.st_mode) || ftell(file->stream))
		copy_pipe(file);
	if (!fread(mark, 1, strlen(UTF8_MARK), file->stream) && ferror(file->stream))
		err(EXIT_FAILURE, "cannot read %s", file->name);
	if (!strcmp(mark, UTF8_MARK))
		file->start = strlen(UTF8_MARK);
	text_file_rewind(file);
	if (g_str_has_prefix(mark, "\xff\xfe") || g_str_has_prefix(mark, "\xfe\xff"))
		convert_utf16(file);
}

void text_file_close(struct text_file *file)
{
	fclose(file->stream);
	g_free(file->copy);
	g_string_free(file->line, TRUE);
}

void text_file_rewind(struct text_file *file)
{
	if (fseek(file->stream, file->start, SEEK_SET))
		err(EXIT_FAILURE, "cannot read %s", file->name);
	file->line_number = 0;
}

bool text_file_next_line(struct text_file *file)
{
	GString *line = g_string_truncate(file->line, 0);
	int byte;

	while ((byte = getc_unlocked(file->stream)) != EOF) {
		/* A power cut leaves zeros in a log. Text has none at its top. */
		if (!byte && !file->line_number)
			errx(EXIT_FAILURE, "%s is binary or UTF-16; save it as CSV in UTF-8",
			     file->name);
		g_string_append_c(line, byte ? byte : ' ');
		if (byte == '\r') {
			byte = getc_unlocked(file->stream);
			if (byte != '\n')
				ungetc(byte, file->stream);
			break;
		}
		if (byte == '\n')
			break;
		if (line->len > (size_t)MAX_LINE_MIB << 20)
			errx(EXIT_FAILURE, "%s, line %zu is longer than %d MiB", file->name,
			     file->line_number + 1, MAX_LINE_MIB);
	}
	if (byte == EOF && ferror(file->stream))
		err(EXIT_FAILURE, "cannot read %s", file->name);
	file->line_number += line->len > 0;
	return line->len;
}

bool text_file_line_is_ended(const struct text_file *file)
{
	return strchr("\r\n", file->line->str[file->line->len - 1]);
}

char *quote_for_message(const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	GString *quoted = g_string_new("'");
	const char *next = valid;

	for (int i = 0; *next && i < MAX_QUOTED_CHARACTERS; i++, next = g_utf8_next_char(next)) {
		gunichar character = g_utf8_get_char(next);

		g_string_append_unichar(quoted, g_unichar_isprint(character) ? character : ' ');
	}
	g_string_append(quoted, *next ? "...'" : "'");
	return g_string_free(quoted, FALSE);
}
