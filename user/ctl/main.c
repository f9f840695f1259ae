// SPDX-License-Identifier: GPL-2.0-or-later
#include "command.h"

extern const struct command status_command, pid_command, list_command, top_command, stat_command,
	record_command, gpu_command, meters_command, model_command, static_command,
	calibrate_command, feed_command, load_command, unload_command, debug_command;

static const struct command bill_command = {
	.name = "bill",
	.summary = "show the energy, cost and CO2 of days or years",
};

static const struct command guests_command = {
	.name = "guests",
	.summary = "keep a powercap folder for each virtual machine",
};

static const struct command profile_command = {
	.name = "profile",
	.summary = "show which functions use the energy, or draw a flame graph",
};

static const struct command share_command = {
	.name = "share",
	.summary = "let every user measure their own commands, coarsely",
};

static const struct command selftest_command = {
	.name = "selftest",
	.summary = "check Geryon on this machine, and print a report for a bug",
};

static const struct command *const commands[] = {
	&status_command,    &pid_command,    &list_command,
	&top_command,	    &bill_command,   &stat_command,
	&profile_command,   &record_command, &gpu_command,
	&meters_command,    &model_command,  &static_command,
	&calibrate_command, &feed_command,   &guests_command,
	&share_command,	    &load_command,   &unload_command,
	&selftest_command,  &debug_command,  NULL,
};

static void advise(const char *word)
{
	if (g_ascii_isdigit(word[0]))
		usage_error("unknown command '%s'; for a process, use 'geryonctl pid %s'", word,
			    word);
}

int main(int argc, char **argv)
{
	static const struct program geryonctl = {
		.name = "geryonctl",
		.description =
			"Show the energy that each process uses. With no command, show the status.",
		.manual_section = 8,
		.commands = commands,
		.default_command = &status_command,
		.advise = advise,
	};

	return program_run(&geryonctl, argc, argv);
}
