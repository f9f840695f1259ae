// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <glib.h>

#include "column.h"
#include "command.h"

#define HELP_INDENT 26

/* getopt_long() returns this plus the option's index, for one that has no letter. */
#define FIRST_LONG_CODE 256

static const struct command *running;
static bool wants_help;
static const struct command_option help_option = {
	"help", 'h', NULL, "show this help", .flag = &wants_help,
};

static _Noreturn void point_at_help(void)
{
	if (running && running->name[0])
		fprintf(stderr, "Try '%s %s --help'.\n", g_get_prgname(), running->name);
	else
		fprintf(stderr, "Try '%s --help'.\n", g_get_prgname());
	exit(running && running->wraps_command ? EXIT_WRAPPER_FAILED : EXIT_USAGE);
}

void usage_error(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vwarnx(format, arguments);
	va_end(arguments);
	point_at_help();
}

static GPtrArray *gather_options(const struct command *command)
{
	GPtrArray *options = g_ptr_array_new();

	for (size_t i = 0; i < MAX_OPTION_GROUPS && command->options[i]; i++)
		for (const struct command_option *each = command->options[i]; each->name; each++)
			g_ptr_array_add(options, (void *)each);
	g_ptr_array_add(options, (void *)&help_option);
	return options;
}

static void print_option(const struct command_option *option)
{
	int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");

	width += printf("--%s", option->name);
	if (option->argument)
		width += printf(" %s", option->argument);
	if (width + 2 > HELP_INDENT) {
		putchar('\n');
		width = 0;
	}
	printf("%*s%s\n", HELP_INDENT - width, "", option->help);
}

static void print_help(const struct command *command, const GPtrArray *options)
{
	printf("Usage: %s%s%s [OPTION]...%s%s\n\n%c%s.\n\nOptions:\n", g_get_prgname(),
	       command->name[0] ? " " : "", command->name, command->operands ? " " : "",
	       command->operands ? command->operands : "", g_ascii_toupper(command->summary[0]),
	       command->summary + 1);
	for (unsigned int i = 0; i < options->len; i++)
		print_option(options->pdata[i]);
	if (command->columns) {
		puts("\nColumns:");
		for (const struct column *column = command->columns; column->key; column++)
			printf("  %-*s%s\n", HELP_INDENT - 2, column->heading, column->help);
	}
}

static int option_code(const GPtrArray *options, unsigned int index)
{
	const struct command_option *option = options->pdata[index];

	return option->letter ? option->letter : FIRST_LONG_CODE + (int)index;
}

static void append_value(GPtrArray **values, char *value)
{
	if (!*values)
		*values = g_ptr_array_new();
	g_ptr_array_add(*values, value);
}

static void apply_option(const GPtrArray *options, int code)
{
	for (unsigned int i = 0; i < options->len; i++) {
		const struct command_option *option = options->pdata[i];

		if (option_code(options, i) != code)
			continue;
		if (option->values)
			append_value(option->values, optarg);
		else if (option->argument)
			*option->value = optarg;
		else
			*option->flag = true;
		return;
	}
	point_at_help(); /* getopt_long() has said what is wrong. */
}

static void parse_options(const GPtrArray *options, int argc, char **argv)
{
	struct option *names = g_new0(struct option, options->len + 1);
	g_autoptr(GString) letters = g_string_new(running->wraps_command ? "+" : "");
	int code;

	for (unsigned int i = 0; i < options->len; i++) {
		const struct command_option *option = options->pdata[i];

		names[i].name = option->name;
		names[i].has_arg = option->argument ? required_argument : no_argument;
		names[i].val = option_code(options, i);
		if (option->letter)
			g_string_append_printf(letters, "%c%s", option->letter,
					       option->argument ? ":" : "");
	}
	argv[0] = (char *)g_get_prgname(); /* for getopt_long()'s messages */
	while ((code = getopt_long(argc, argv, letters->str, names, NULL)) != -1)
		apply_option(options, code);
	g_free(names);
}

int command_run(const struct command *command, int argc, char **argv)
{
	g_autoptr(GPtrArray) options = gather_options(command);

	running = command;
	parse_options(options, argc, argv);
	if (wants_help) {
		print_help(command, options);
		return EXIT_SUCCESS;
	}
	if (!command->operands && optind < argc)
		usage_error("unexpected argument '%s'", argv[optind]);
	return command->run(argv + optind);
}
