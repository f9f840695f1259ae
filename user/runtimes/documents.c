// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "readers.h"

/* Jansson takes some 250 bytes for "{}", so a file's size alone is no bound on memory. */
#define MAX_VALUES 16384
#define MAX_ELEMENT_BYTES (32 * KIB)
#define MAX_SETTINGS_BYTES (256 * KIB)
/* Limits in an OCI configuration go up to 2^64 - 1, which is no integer to Jansson. */
#define PARSE_FLAGS (JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL)

static size_t count_values(const char *text, size_t length)
{
	bool in_string = false;
	size_t count = 0;

	for (size_t i = 0; i < length; i++) {
		if (text[i] == '"')
			in_string = !in_string;
		else if (in_string)
			i += text[i] == '\\';
		else
			count += text[i] == ',' || text[i] == '[' || text[i] == '{';
	}
	return count;
}

json_t *document_parse(const char *text, size_t length)
{
	if (!text || length > MAX_DOCUMENT_BYTES || count_values(text, length) > MAX_VALUES)
		return NULL;
	return json_loadb(text, length, PARSE_FLAGS, NULL);
}

json_t *document_read(struct user_files *files, const char *path)
{
	g_autoptr(GString) text = user_file_read(files, path, MAX_DOCUMENT_BYTES);

	return text ? document_parse(text->str, text->len) : NULL;
}

json_t *document_next_element(const char **text, const char *end)
{
	const char *next = *text;
	json_error_t error;
	json_t *element;

	while (next < end && g_ascii_isspace(*next))
		next++;
	if (next == end || (*next != '[' && *next != ','))
		return NULL;
	next++;
	element = json_loadb(next, MIN((size_t)(end - next), MAX_ELEMENT_BYTES),
			     PARSE_FLAGS | JSON_DISABLE_EOF_CHECK, &error);
	if (element)
		*text = next + error.position;
	return element;
}

const char *document_text(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);
	const char *text = json_string_value(value);

	return text && strlen(text) == json_string_length(value) ? text : NULL;
}

char *document_read_setting(struct user_files *files, const char *path, const char *key)
{
	g_autoptr(GString) text = user_file_read(files, path, MAX_SETTINGS_BYTES);
	g_autofree char *pattern = NULL;
	g_autoptr(GMatchInfo) match = NULL;
	g_autoptr(GRegex) setting = NULL;

	if (!text)
		return NULL;
	pattern = g_strdup_printf("^[ \t]*+%s[ \t]*+=[ \t]*+[\"']([^\"'\n]{1,1024}+)[\"']", key);
	setting = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
	return g_regex_match(setting, text->str, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}
