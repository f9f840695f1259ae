// SPDX-License-Identifier: GPL-2.0-or-later
#include <locale.h>
#include <stdio.h>
#include <string.h>

#include <glib.h>

#include "program.h"
#include "report.h"

static int print_help(const struct program *program)
{
	printf("Usage: %s %s [OPTION]...\n\n%s\n\nCommands:\n", program->name,
	       program->default_command ? "[COMMAND]" : "COMMAND", program->description);
	for (const struct command *const *command = program->commands; *command; command++)
		printf("  %-15s%s\n", (*command)->name, (*command)->summary);
	printf("\nOptions:\n"
	       "  -h, --help     show this help; after a command, its options and columns\n"
	       "  -V, --version  show the version\n\n"
	       "See %s(%u).\n",
	       program->name, program->manual_section);
	return EXIT_SUCCESS;
}

static const struct command *find_command(const struct program *program, const char *name)
{
	for (const struct command *const *command = program->commands; *command; command++)
		if (!g_ascii_strcasecmp((*command)->name, name))
			return *command;
	if (program->advise)
		program->advise(name);
	usage_error("unknown command '%s'", name);
}

static int dispatch(const struct program *program, int argc, char **argv)
{
	const char *word = argc > 1 ? argv[1] : "-";

	if (!strcmp(word, "help") && argc > 2)
		return command_run(find_command(program, argv[2]), 2,
				   (char *[]){ argv[0], "--help", NULL });
	if (!strcmp(word, "help") || !strcmp(word, "--help") || !strcmp(word, "-h"))
		return print_help(program);
	if (!strcmp(word, "--version") || !strcmp(word, "-V")) {
		printf("%s " GERYON_VERSION "\n", program->name);
		return EXIT_SUCCESS;
	}
	if (word[0] != '-')
		return command_run(find_command(program, word), argc - 1, argv + 1);
	if (!program->default_command)
		usage_error("name a command first, such as '%s'", program->commands[0]->name);
	return command_run(program->default_command, argc, argv);
}

int program_run(const struct program *program, int argc, char **argv)
{
	int status;

	g_set_prgname(program->name);
	/* Only the character set: scripts read the numbers. */
	setlocale(LC_CTYPE, "");
	status = dispatch(program, argc, argv);
	flush_output();
	return status;
}
