// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "calibrate.h"
#include "command.h"

/* The kernel refuses a string parameter of much more. */
#define MAX_VALUE_LENGTH 1000

static _Noreturn void exit_cannot(const char *verb)
{
	if (errno == EACCES || errno == EPERM)
		errx(EXIT_NO_PERMISSION,
		     "permission denied: cannot %s " CALIBRATION_PATH "\nUse sudo.", verb);
	err(EXIT_FAILURE, "cannot %s " CALIBRATION_PATH, verb);
}

void calibration_require_writable(void)
{
	if (g_mkdir_with_parents(CALIBRATION_DIRECTORY, 0755) ||
	    eaccess(CALIBRATION_DIRECTORY, W_OK))
		exit_cannot("write");
}

void calibration_store(const GArray *levels)
{
	g_autoptr(GString) value = g_string_new("v1");
	g_autoptr(GError) error = NULL;
	g_autofree char *text = NULL;

	for (unsigned int i = 0; i < levels->len; i++) {
		const struct idle_level *level = &g_array_index(levels, struct idle_level, i);

		g_string_append_printf(value, ",%" PRIu64 ":%s:%" PRIu64, level->package,
				       geryon_domain_name(level->domain), level->static_mw);
	}
	if (value->len > MAX_VALUE_LENGTH)
		errx(EXIT_FAILURE,
		     "the levels hold until the module is unloaded, but %u are too "
		     "many to store in a module parameter",
		     levels->len);
	text = g_strdup_printf("# Static power in milliwatts, from 'geryonctl calibrate'.\n"
			       "options " MODULE_NAME " " CALIBRATION_PARAMETER "=%s\n",
			       value->str);
	if (!g_file_set_contents_full(CALIBRATION_PATH, text, -1,
				      G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
				      0644, &error))
		errx(EXIT_FAILURE,
		     "the levels hold until the module is unloaded, but were not stored: %s",
		     error->message);
}

bool calibration_forget(void)
{
	if (!unlink(CALIBRATION_PATH))
		return true;
	if (errno != ENOENT)
		exit_cannot("remove");
	return false;
}

char *calibration_read_parameter(void)
{
	g_autoptr(GRegex) line =
		g_regex_new("^options\\s+" MODULE_NAME "\\s+(" CALIBRATION_PARAMETER "=\\S+)",
			    G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
	g_autofree char *text = NULL;
	g_autoptr(GMatchInfo) match = NULL;

	if (!g_file_get_contents(CALIBRATION_PATH, &text, NULL, NULL) ||
	    !g_regex_match(line, text, 0, &match))
		return NULL;
	return g_match_info_fetch(match, 1);
}
