/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A subcommand, declared once: parsing, --help and the shell's completion all come from this. */
#ifndef GERYON_CLI_COMMAND_H
#define GERYON_CLI_COMMAND_H

#include <stdbool.h>
#include <stdlib.h>

#include <glib.h>

/* Beside EXIT_SUCCESS and EXIT_FAILURE. Scripts rely on these. */
enum exit_status {
	EXIT_USAGE = 2,
	EXIT_NOT_LOADED = 3,
	EXIT_NO_PERMISSION = 4,
	EXIT_NO_PROCESS = 5,
	EXIT_OVER_BUDGET = 6,
	EXIT_INCOMPLETE = 7,
	EXIT_UNDECIDED = 8,
	EXIT_WRAPPER_FAILED = 125, /* as env(1) has it: the lower ones are the command's */
};

struct column;

/* Lists of these end with an empty one. */
struct command_option {
	const char *name;
	char letter;
	const char *argument; /* completion knows FILE, DIR, COLUMN, COLUMNS and one|of|these */
	const char *help;
	bool *flag; /* set if the option takes no argument */
	const char **value; /* set if it takes one */
	GPtrArray **values; /* or this, if it may be repeated: NULL until it is given */
};

#define MAX_OPTION_GROUPS 4

struct command {
	const char *name;
	const char *operands; /* NULL if it takes none */
	const char *summary;
	const struct command_option *options[MAX_OPTION_GROUPS];
	const struct column *columns;
	bool wraps_command; /* options end at the first operand; misuse is EXIT_WRAPPER_FAILED */
	int (*run)(char **operands); /* NULL if the helper program geryon-NAME has it */
};

/* Parses the options after argv[0], runs the command and returns its exit status. */
int command_run(const struct command *command, int argc, char **argv);

/* Says what is wrong with the command line, points at --help, and exits. */
_Noreturn void usage_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* NULL for NULL. Exits with a usage error. */
GRegex *require_regex(const char *bytes, GRegexCompileFlags flags);

/* A program is a table of subcommands. */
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
/* The same for a program that is one command, or for a helper of the program @name. */
int program_run_command(const char *name, const struct command *command, int argc, char **argv);

#endif /* GERYON_CLI_COMMAND_H */
