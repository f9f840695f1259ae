// SPDX-License-Identifier: GPL-2.0-or-later
/* geryon-analyze's commands are run whole, as a figure that is read may do its harm much later. */
#include <getopt.h>
#include <string.h>

#include "fuzz.h"
#include "meter_log.h"
#include "recording.h"

extern const struct command meter_command, join_command, score_command, frontier_command,
	report_command, replay_command, attribute_command;

/* gnuplot */
STAND_IN(gboolean, g_spawn_sync, const char *directory G_GNUC_UNUSED,
	 char **arguments G_GNUC_UNUSED, char **environment G_GNUC_UNUSED,
	 GSpawnFlags flags G_GNUC_UNUSED, GSpawnChildSetupFunc prepare G_GNUC_UNUSED,
	 void *context G_GNUC_UNUSED, char **output, char **errors G_GNUC_UNUSED, int *status,
	 GError **error G_GNUC_UNUSED)
{
	*output = g_strdup("<svg/>");
	*status = 0;
	return TRUE;
}

static void forget_options(const struct command *command)
{
	for (size_t i = 0; i < MAX_OPTION_GROUPS && command->options[i]; i++) {
		for (const struct command_option *each = command->options[i]; each->name; each++) {
			if (each->flag)
				*each->flag = false;
			if (each->value)
				*each->value = NULL;
		}
	}
	optind = 0;
}

static bool run_words(const struct command *command, const char **words)
{
	forget_options(command);
	return !command_run(command, (int)g_strv_length((char **)words), (char **)words);
}

#define RUN(command, ...) run_words(&(command), (const char *[]){ "", __VA_ARGS__, NULL })

/* --timezone is left out, as it can name a file. */
static bool is_meter_option(const char *word)
{
	for (const struct command_option *each = meter_log_options; each->name; each++) {
		g_autofree char *prefix = g_strconcat("--", each->name, "=", NULL);

		if (g_str_has_prefix(word, prefix))
			return strcmp(each->name, "timezone") != 0;
	}
	return false;
}

/* The log, and then options, one on each line. */
static bool read_meter_log(struct input input)
{
	const char *words[16] = { "", "--json", scratch_write("meter", take_part(&input)) };
	g_autofree char *text = text_of(input);
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	size_t count = g_strv_length((char **)words);

	for (char **line = lines; *line && count + 1 < G_N_ELEMENTS(words); line++)
		if (is_meter_option(*line))
			words[count++] = *line;
	return run_words(&meter_command, words);
}

static bool read_trace(struct input input)
{
	return RUN(replay_command, scratch_write("packages.csv", input));
}

/* The windows, and then their activity. */
static bool read_window_trace(struct input input)
{
	scratch_write("windows.csv", take_part(&input));
	scratch_write("activity.csv", input);
	return RUN(attribute_command, "--json", "--by=thread", scratch_directory());
}

/* The jobs, and then a meter's log. */
static bool read_job_list(struct input input)
{
	const char *jobs = scratch_write("jobs", take_part(&input));

	return RUN(frontier_command, "--json", "--tasks", jobs, "--meter",
		   scratch_write("meter", input));
}

static bool read_frontier_result(struct input input)
{
	return RUN(report_command, scratch_write("frontier.json", input));
}

static void write_optional(const char *name, struct input content)
{
	if (content.size)
		scratch_write(name, content);
}

static const char *write_recording(struct input input)
{
	scratch_write("host.csv", take_part(&input));
	scratch_write("processes.csv", take_part(&input));
	write_optional("recording.json", take_part(&input));
	write_optional("phases.csv", input);
	return scratch_directory();
}

static bool score_recording(struct input input G_GNUC_UNUSED)
{
	return RUN(score_command, "--json", scratch_directory());
}

/* The report reads every file, so the other commands need see only what it accepts. */
static bool read_recording(struct input input)
{
	bool is_scored;

	if (!RUN(report_command, write_recording(input)))
		return false;
	is_scored = survive(score_recording, input);
	return RUN(frontier_command, "--json", scratch_directory()) && is_scored;
}

static bool open_recording(struct input input G_GNUC_UNUSED)
{
	recording_free(recording_open(scratch_directory()));
	return true;
}

/* A meter's log, and then a recording, which must still open once it is rewritten. */
static bool join_with(const char *lag_option, struct input input)
{
	const char *meter = scratch_write("meter", take_part(&input));

	if (!RUN(join_command, "--json", "--replace", lag_option, write_recording(input), meter))
		return false;
	g_assert_true(survive(open_recording, input));
	return true;
}

static bool join_in_step(struct input input)
{
	return join_with("--lag=0", input);
}

/* Apart, because one stray time makes the search take seconds. */
static bool join_by_search(struct input input)
{
	return join_with("--max-lag=5s", input);
}

const struct target analyze_targets[] = {
	{ "meter_log", read_meter_log, 1000 },
	{ "trace", read_trace, 1000 },
	{ "job_list", read_job_list, 1000 },
	{ "frontier_result", read_frontier_result, 1000 },
	{ "recording", read_recording, 1000 },
	{ "join", join_in_step, 1000 },
	{ "join_search", join_by_search, 20 },
	{ "window_trace", read_window_trace, 1000 },
	{ 0 },
};
