// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <stdio.h>

#include "client.h"
#include "command.h"

#define DEBUGFS "/sys/kernel/debug"
#define FILE_CHOICES "books|tasks|health"

static const char *const file_names[] = { "books", "tasks", "health" };

static char *read_debug_file(const char *name)
{
	g_autofree char *path = g_build_filename(DEBUGFS, MODULE_NAME, name, NULL);
	g_autoptr(GError) error = NULL;
	char *text;

	if (g_file_get_contents(path, &text, NULL, &error))
		return text;
	if (error->code == G_FILE_ERROR_ACCES || error->code == G_FILE_ERROR_PERM)
		errx(EXIT_NO_PERMISSION, "permission denied: only root may read %s\nUse sudo.",
		     path);
	if (error->code == G_FILE_ERROR_NOENT)
		errx(EXIT_FAILURE,
		     "%s is missing\nMount debugfs with 'sudo mount -t debugfs none " DEBUGFS "'.",
		     path);
	errx(EXIT_FAILURE, "%s", error->message);
}

static const char *require_file_name(const char *word)
{
	for (size_t i = 0; i < G_N_ELEMENTS(file_names); i++)
		if (!g_ascii_strcasecmp(word, file_names[i]))
			return file_names[i];
	usage_error("unknown file '%s'; choose from " FILE_CHOICES, word);
}

static int run_debug(char **operands)
{
	const char *only = operands[0] ? require_file_name(operands[0]) : NULL;

	if (only && operands[1])
		usage_error("name one file, or none for all of them");
	require_module();

	for (size_t i = 0; i < G_N_ELEMENTS(file_names); i++) {
		g_autofree char *text = NULL;

		if (only && only != file_names[i])
			continue;
		text = read_debug_file(file_names[i]);
		if (!only)
			printf("%s==> %s <==\n", i ? "\n" : "", file_names[i]);
		fputs(text, stdout);
	}
	return EXIT_SUCCESS;
}

const struct command debug_command = {
	.name = "debug",
	.operands = "[" FILE_CHOICES "]",
	.summary = "print the module's debugfs files",
	.run = run_debug,
};
