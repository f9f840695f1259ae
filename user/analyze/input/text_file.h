/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Text, a line at a time, that can be read again even from a pipe. Any fault ends the program. */
#ifndef GERYON_ANALYZE_INPUT_TEXT_FILE_H
#define GERYON_ANALYZE_INPUT_TEXT_FILE_H

#include <stdbool.h>
#include <stdio.h>

#include <glib.h>

struct text_file {
	const char *name; /* for messages */
	FILE *stream; /* in UTF-8 */
	GString *line; /* with its ending, if it has one */
	size_t line_number;
	long start; /* after any byte-order mark */
	char *copy; /* of a pipe or of UTF-16 */
};

/* A @path of "-" is standard input. */
void text_file_open(struct text_file *file, const char *path);
void text_file_close(struct text_file *file);
void text_file_rewind(struct text_file *file);
bool text_file_next_line(struct text_file *file);
bool text_file_line_is_ended(const struct text_file *file);

/* Text from a file, in quotes, made short and safe for a terminal. The caller frees it. */
char *quote_for_message(const char *text);

#endif /* GERYON_ANALYZE_INPUT_TEXT_FILE_H */
