// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>
#include <sys/wait.h>

#include "child.h"
#include "quantity.h"
#include "record.h"

#define DEFAULT_INTERVAL "1s"
#define MIN_INTERVAL_NS (2 * NS_PER_MS) /* the shortest window */
#define MAX_INTERVAL_NS (3600 * NS_PER_S)
#define DRAIN_INTERVAL_US (G_USEC_PER_SEC / 4)

static struct {
	const char *output;
	const char *interval;
	const char *duration;
	const char *filter;
	const char *user;
	bool json;
	bool force;
	bool windows;
} asked;

static const struct command_option record_options[] = {
	{ "output", 'o', "DIR", "write the recording into this directory", .value = &asked.output },
	{ "json", 'J', NULL, "stream JSON Lines to standard output", .flag = &asked.json },
	{ "interval", 'I', "TIME",
	  "what a row covers, such as 100ms (default: " DEFAULT_INTERVAL ")",
	  .value = &asked.interval },
	{ "duration", 'D', "TIME", "stop after so long (default: at Ctrl-C)",
	  .value = &asked.duration },
	{ "filter", 'f', "REGEX", "record only the processes whose name matches",
	  .value = &asked.filter },
	{ "user", 'u', "USER", "run COMMAND as this user (default: whoever ran sudo)",
	  .value = &asked.user },
	{ "windows", 0, NULL, "add every window and its threads, for replay",
	  .flag = &asked.windows },
	{ "force", 0, NULL, "replace a recording that is in DIR", .flag = &asked.force },
	{ 0 },
};

struct recorder {
	char **command; /* NULL if it wraps none */
	struct child child;
	uint64_t interval_ns;
	uint64_t duration_ns; /* 0 for no limit */
	GRegex *filter;
	struct sampler sampler;
	struct window_log windows;
	struct record_output output;
	bool status_is_decided;
};

/* The code that all commands share exits at a failure. That must not cost the user's command. */
static void wind_up_after_failure(int status, void *data)
{
	struct recorder *recorder = data;

	if (recorder->status_is_decided || !status)
		return;
	meter_log_stop(&recorder->sampler.meters);
	if (recorder->child.running) {
		warnx("waiting for the command, which is no longer recorded");
		child_wait(&recorder->child, NO_DEADLINE);
	}
	if (recorder->command)
		_exit(EXIT_WRAPPER_FAILED);
}

static uint64_t require_time_ns(const char *option, const char *text)
{
	uint64_t time_ns;

	if (!parse_duration_ns(text, &time_ns) || !time_ns)
		usage_error("%s takes a time such as 2, 2s or 500ms, not '%s'", option, text);
	return time_ns;
}

static void read_options(struct recorder *recorder)
{
	const char *interval = asked.interval ? asked.interval : DEFAULT_INTERVAL;

	if (!asked.output && !asked.json)
		usage_error("give a directory with --output, or stream with --json");
	if (asked.output && !strcmp(asked.output, "-"))
		usage_error("--output takes a directory; for standard output, use --json");
	if (asked.force && !asked.output)
		usage_error("--force needs --output");
	if (asked.windows && !asked.output)
		usage_error("--windows needs --output");
	if (asked.windows && asked.filter)
		usage_error(
			"a window is replayed with all its threads, so --windows takes no --filter");
	if (asked.duration && recorder->command)
		usage_error("a command is recorded until it ends, so it takes no --duration");
	if (asked.user && !recorder->command)
		usage_error("--user needs a command to run");
	recorder->interval_ns = require_time_ns("--interval", interval);
	if (recorder->interval_ns < MIN_INTERVAL_NS || recorder->interval_ns > MAX_INTERVAL_NS)
		usage_error("--interval goes from one of the module's windows to 1h, not '%s'",
			    interval);
	if (asked.duration)
		recorder->duration_ns = require_time_ns("--duration", asked.duration);
	recorder->filter = require_regex(asked.filter, 0);
	meter_log_init(&recorder->sampler.meters);
}

static void open_module(struct recorder *recorder)
{
	struct client *client = &recorder->sampler.client;

	if (recorder->sampler.meters.meters && !asked.windows && !module_is_loaded()) {
		warnx("the " MODULE_NAME " module is not loaded, so only the meter is recorded");
		return;
	}
	client_open(client);
	if (recorder->interval_ns < client->status->window_ns)
		usage_error("--interval needs at least one window, which is %" PRIu64
			    " ms; the module's window_ms= sets that",
			    (uint64_t)(client->status->window_ns / NS_PER_MS));
	client_warn_of_energy(client, ALL_DOMAINS);
	if (asked.windows)
		window_log_start(&recorder->windows, client);
}

static void open_output(struct recorder *recorder)
{
	const struct geryon_status *status = recorder->sampler.client.status;
	struct meter_log *meters = &recorder->sampler.meters;
	json_auto_t *description =
		recording_describe(status, meters->meters, recorder->interval_ns, asked.filter);
	struct record_output *output = &recorder->output;
	char *no_counters[] = { NULL };

	output->directory = asked.output;
	output->replaces = asked.force;
	output->streams = asked.json;
	output->has_windows = asked.windows;
	for (enum record_table table = 0; table < NR_RECORD_TABLES; table++)
		output->columns[table] = record_columns(
			table, status ? status->counters : no_counters, meter_log_count(meters));
	record_output_open(output, description);
}

/* So that a write fails instead. The command gets the mask from before signals_hold(). */
static void block_signals_of_writing(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGPIPE);
	sigaddset(&signals, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &signals, NULL);
}

static bool is_over(const struct recorder *recorder)
{
	return recorder->command ? !recorder->child.running : signals_interruption();
}

static void write_windows(struct recorder *recorder)
{
	if (asked.windows)
		record_output_write_windows(&recorder->output, &recorder->windows);
}

static void wait_for_beat(struct recorder *recorder, int64_t beat_us)
{
	bool drains = sampler_has_module(&recorder->sampler);

	for (;;) {
		int64_t until_us = g_get_monotonic_time() + DRAIN_INTERVAL_US;

		if (!drains || until_us > beat_us - DRAIN_INTERVAL_US / 2)
			until_us = beat_us;
		if (recorder->command)
			child_wait(&recorder->child, until_us);
		else
			pause_until(until_us);
		if (until_us == beat_us || is_over(recorder))
			return;
		sampler_drain_exits(&recorder->sampler);
		write_windows(recorder);
	}
}

/* Its last switch comes just after our wait returns, and this request allows for that. */
static void await_exit_record(struct recorder *recorder)
{
	struct geryon *geryon = recorder->sampler.client.geryon;
	struct geryon_task *task;

	if (geryon && !geryon_get_process_or_exit(geryon, recorder->child.pid, &task))
		geryon_task_free(task);
}

static void write_interval(struct recorder *recorder)
{
	struct record_batch *batch = sampler_take(&recorder->sampler);

	if (!batch)
		return;
	record_clock_check();
	record_output_write(&recorder->output, batch);
	record_batch_free(batch);
}

static void record(struct recorder *recorder)
{
	int64_t interval_us = (int64_t)(recorder->interval_ns / NS_PER_US);
	int64_t beat_us = (int64_t)(recorder->sampler.time_ns / NS_PER_US);
	int64_t end_us = recorder->duration_ns ?
				 beat_us + (int64_t)(recorder->duration_ns / NS_PER_US) :
				 NO_DEADLINE;

	do {
		/* Lost time is not made up for, nor the end met, with a sliver of an interval. */
		beat_us = MAX(beat_us + interval_us,
			      (int64_t)(recorder->sampler.time_ns / NS_PER_US) + interval_us / 2);
		if (beat_us > end_us - interval_us / 2)
			beat_us = end_us;
		wait_for_beat(recorder, beat_us);
		if (recorder->command && is_over(recorder))
			await_exit_record(recorder);
		write_interval(recorder);
		write_windows(recorder);
	} while (beat_us < end_us && !is_over(recorder));
}

static int run_record(char **operands)
{
	static struct recorder recorder;
	struct identity *identity = NULL;

	/* Without the mark, some of the command's options may have been taken for ours. */
	if (operands[0] && strcmp(operands[-1], "--") != 0)
		usage_error("unexpected argument '%s'; a directory follows -o, and a command --",
			    operands[0]);
	recorder.command = operands[0] ? operands : NULL;
	/* With no command, Ctrl-C is the way to stop, even for a job that a script started. */
	if (!recorder.command)
		signal(SIGINT, SIG_DFL);
	on_exit(wind_up_after_failure, &recorder);
	read_options(&recorder);
	if (recorder.command)
		identity = identity_choose(asked.user);
	open_module(&recorder);

	signals_hold();
	block_signals_of_writing();
	open_output(&recorder);
	if (recorder.command)
		child_prepare(&recorder.child, recorder.command, identity);
	else if (!recorder.duration_ns && !asked.json && isatty(STDIN_FILENO))
		warnx("recording into %s; Ctrl-C stops", asked.output);
	sampler_start(&recorder.sampler, recorder.filter);
	if (recorder.command)
		child_release(&recorder.child);
	record(&recorder);

	window_log_stop(&recorder.windows);
	sampler_stop(&recorder.sampler);
	record_output_close(&recorder.output);
	identity_free(identity);
	g_clear_pointer(&recorder.filter, g_regex_unref);
	if (WIFSIGNALED(recorder.child.wait_status))
		die_by_signal(WTERMSIG(recorder.child.wait_status));
	recorder.status_is_decided = true;
	return WEXITSTATUS(recorder.child.wait_status);
}

const struct command record_command = {
	.name = "record",
	.operands = "[-- COMMAND [ARGUMENT]...]",
	.summary = "write the host's, packages' and processes' figures to files",
	.options = { record_options, meter_options },
	.run = run_record,
};
