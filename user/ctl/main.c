// SPDX-License-Identifier: GPL-2.0-or-later
#include <locale.h>
#include <stdio.h>
#include <string.h>

#include <glib.h>

#include "command.h"
#include "report.h"

static const struct command *const commands[] = {
	&status_command, &pid_command,	  &list_command,  &static_command,
	&load_command,	 &unload_command, &debug_command,
};

static int print_help(void)
{
	puts("Usage: geryonctl [COMMAND] [OPTION]...\n\n"
	     "Show the energy that each process uses. With no command, show the status.\n\n"
	     "Commands:");
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		printf("  %-15s%s\n", commands[i]->name, commands[i]->summary);
	puts("\nOptions:\n"
	     "  -h, --help     show this help; after a command, its options and columns\n"
	     "  -V, --version  show the version\n\n"
	     "See geryonctl(8).");
	return EXIT_SUCCESS;
}

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		if (!g_ascii_strcasecmp(commands[i]->name, name))
			return commands[i];
	if (g_ascii_isdigit(name[0]))
		usage_error("unknown command '%s'; for a process, use 'geryonctl pid %s'", name,
			    name);
	usage_error("unknown command '%s'", name);
}

static int dispatch(int argc, char **argv)
{
	const char *word = argc > 1 ? argv[1] : "-";

	if (!strcmp(word, "help") && argc > 2)
		return command_run(find_command(argv[2]), 2, (char *[]){ argv[0], "--help", NULL });
	if (!strcmp(word, "help") || !strcmp(word, "--help") || !strcmp(word, "-h"))
		return print_help();
	if (!strcmp(word, "--version") || !strcmp(word, "-V")) {
		puts("geryonctl " GERYON_VERSION);
		return EXIT_SUCCESS;
	}
	if (word[0] == '-')
		return command_run(&status_command, argc, argv);
	return command_run(find_command(word), argc - 1, argv + 1);
}

int main(int argc, char **argv)
{
	int status;

	/* Only the character set: scripts read the numbers. */
	setlocale(LC_CTYPE, "");
	status = dispatch(argc, argv);
	flush_output();
	return status;
}
