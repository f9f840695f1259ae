/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A program is a table of subcommands. */
#ifndef GERYON_CLI_PROGRAM_H
#define GERYON_CLI_PROGRAM_H

#include "command.h"

struct program {
	const char *name;
	const char *description;
	unsigned int manual_section;
	const struct command *const *commands; /* ends with NULL */
	const struct command *default_command; /* NULL if one must be named */
	/* May exit with better advice on a word that is no command. */
	void (*advise)(const char *word);
};

/* All that main() has to do. */
int program_run(const struct program *program, int argc, char **argv);

#endif /* GERYON_CLI_PROGRAM_H */
