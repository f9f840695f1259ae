// SPDX-License-Identifier: GPL-2.0-or-later
#include "program.h"

extern const struct command replay_command;

extern const struct command meter_command __attribute__((weak)), join_command __attribute__((weak)),
	score_command __attribute__((weak)), frontier_command __attribute__((weak)),
	report_command __attribute__((weak));

static const struct command *commands[] = {
	&meter_command,	 &join_command, &score_command, &frontier_command, &report_command,
	&replay_command, NULL
};

int main(int argc, char **argv)
{
	static const struct program geryon_analyze = {
		.name = "geryon-analyze",
		.description = "Work on recorded files. Needs neither the module nor privileges.",
		.manual_section = 1,
		.commands = commands,
	};

	for (size_t i = 0, kept = 0; i < sizeof(commands) / sizeof(*commands); i++) {
		const struct command *command = commands[i];

		commands[i] = NULL;
		if (command)
			commands[kept++] = command;
	}
	return program_run(&geryon_analyze, argc, argv);
}
