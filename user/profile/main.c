// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <string.h>
#include <unistd.h>
#include <sys/wait.h>

#include "files.h"
#include "formats.h"
#include "outputs.h"
#include "quantity.h"
#include "session.h"

/* Just off 100, so that it does not keep step with timers. */
#define DEFAULT_FREQUENCY_HZ 99
#define MAX_FREQUENCY_HZ 10000
#define DEFAULT_STACK_KIB 16
#define MAX_STACK_KIB 60
#define LEAST_DURATION_MS 100

static struct {
	const char *pid, *unit, *duration, *frequency, *event, *stack_size, *user;
	const char *input, *baseline, *title;
	bool all, user_only, as_billed;
} asked;

static const struct command_option profile_options[] = {
	{ "pid", 'p', "PID", "profile this process, and its new descendants", .value = &asked.pid },
	{ "unit", 0, "UNIT", "profile this unit, or the cgroup of this path",
	  .value = &asked.unit },
	{ "all", 'a', NULL, "profile the whole machine", .flag = &asked.all },
	{ "duration", 'D', "TIME", "stop after this long", .value = &asked.duration },
	{ "frequency", 'F', "HZ", "samples in a second of CPU time (default: 99)",
	  .value = &asked.frequency },
	{ "event", 'e', EVENT_CYCLES "|" EVENT_CLOCK, "sample by this (default: cycles, if it can)",
	  .value = &asked.event },
	{ "stack-size", 0, "KIB", "unwind so much of each stack (default: 16)",
	  .value = &asked.stack_size },
	{ "no-kernel", 0, NULL, "take no samples in the kernel", .flag = &asked.user_only },
	{ "as-billed", 0, NULL, "do not sharpen the functions' power", .flag = &asked.as_billed },
	{ "user", 'u', "USER", "run as this user (default: whoever ran sudo)",
	  .value = &asked.user },
	{ "input", 'i', "FILE", "read a saved profile instead", .value = &asked.input },
	{ "baseline", 'b', "FILE", "compare with this saved profile", .value = &asked.baseline },
	{ "title", 0, "TEXT", "call the profile this", .value = &asked.title },
	{ 0 },
};

static void require_compatible_options(char **command)
{
	int targets = !!asked.pid + !!asked.unit + asked.all + !!asked.input;

	if (targets > 1)
		usage_error("--pid, --unit, --all and --input exclude each other");
	if (!targets && !command[0])
		usage_error("name a command, as in 'geryonctl profile -- make', or give -p, "
			    "--unit or -a");
	if (asked.input && (command[0] || asked.duration || asked.frequency || asked.event ||
			    asked.stack_size || asked.user_only || asked.as_billed))
		usage_error(
			"--input samples nothing, so it takes no command and no option for that");
	if (asked.user && !command[0])
		usage_error("--user needs a command");
}

static struct sampling choose_sampling(void)
{
	struct sampling sampling = { asked.event, DEFAULT_FREQUENCY_HZ, DEFAULT_STACK_KIB << 10,
				     asked.user_only };

	if (asked.event && strcmp(asked.event, EVENT_CYCLES) != 0 &&
	    strcmp(asked.event, EVENT_CLOCK) != 0)
		usage_error("--event must be " EVENT_CYCLES " or " EVENT_CLOCK ", not '%s'",
			    asked.event);
	if (asked.frequency)
		sampling.frequency_hz =
			require_number("--frequency", asked.frequency, 1, MAX_FREQUENCY_HZ);
	if (asked.stack_size)
		sampling.stack_bytes =
			require_number("--stack-size", asked.stack_size, 1, MAX_STACK_KIB) << 10;
	return sampling;
}

/* Returns what it is called. */
static char *choose_target(struct target *target, char **command)
{
	g_autofree char *name = NULL;

	if (asked.pid) {
		g_autofree char *directory = NULL, *program = NULL;

		target_find_process(target,
				    (pid_t)require_number("--pid", asked.pid, 1, INT32_MAX));
		directory = g_strdup_printf("/proc/%d", target->pid);
		program = sysfs_read_text(directory, "comm");
		name = g_strdup_printf("%s, PID %d", program ?: "?", target->pid);
	} else if (asked.unit) {
		target_find_unit(target, asked.unit);
		name = g_strdup(target->cgroup);
	} else if (asked.all) {
		target->kind = TARGET_MACHINE;
		name = g_strdup(g_get_host_name());
	} else {
		name = g_strjoinv(" ", command);
	}
	return printable(name);
}

static void report(struct profile *profile, const struct profile *baseline, bool ran_command)
{
	if (asked.title) {
		g_free(profile->subject);
		profile->subject = printable(asked.title);
	}
	if (baseline && baseline->event && profile->event &&
	    g_strcmp0(baseline->modelled_by, profile->modelled_by))
		warnx("the two profiles' joules come from different sources");
	if (baseline && !profile_set_baseline(profile, baseline))
		errx(EXIT_FAILURE, "the two profiles have over %d nodes between them", MAX_NODES);
	profile_add_up(profile);
	outputs_write(profile, ran_command);
	profile_free(profile);
}

/* Returns the command's wait status. */
static int take_profile(char **command, const struct profile *baseline)
{
	int64_t duration_us = require_time_us("--duration", asked.duration, LEAST_DURATION_MS);
	struct target target = { .kind = TARGET_COMMAND };
	struct sampling sampling = choose_sampling();
	struct profile *profile = profile_new();
	struct child child = { 0 };
	struct session session;

	profile->subject = choose_target(&target, command);
	signals_hold();
	if (command[0]) {
		struct identity *identity = identity_choose(asked.user);

		child_prepare(&child, command, identity);
		identity_free(identity);
	}
	if (target.kind == TARGET_COMMAND)
		target.pid = child.pid;
	session_begin(&session, profile, &target, &sampling, !asked.as_billed);
	outputs_open();
	if (!command[0] && !duration_us && isatty(STDERR_FILENO))
		fputs("Sampling; press Ctrl-C to stop.\n", stderr);
	session_run(&session, command[0] ? &child : NULL, duration_us);
	session_end(&session);
	target_clear(&target);
	report(profile, baseline, command[0]);
	child_wait(&child, NO_DEADLINE);
	return child.wait_status;
}

static int run_profile(char **operands)
{
	struct profile *baseline;
	int wait_status = 0;

	own_failures_begin();
	require_compatible_options(operands);
	outputs_plan();
	baseline = asked.baseline ? profile_read(asked.baseline) : NULL;
	if (asked.input) {
		struct profile *profile = profile_read(asked.input);

		outputs_open();
		report(profile, baseline, false);
	} else {
		wait_status = take_profile(operands, baseline);
	}
	profile_free(baseline);
	if (WIFSIGNALED(wait_status))
		die_by_signal(WTERMSIG(wait_status));
	own_failures_end();
	return WEXITSTATUS(wait_status);
}

int main(int argc, char **argv)
{
	static const struct command profile = {
		.name = "profile",
		.operands = "[[--] COMMAND [ARGUMENT]...]",
		.summary = "show which functions use the energy, or draw a flame graph",
		.options = { profile_options, output_options },
		.wraps_command = true,
		.run = run_profile,
	};

	return program_run_command("geryonctl", &profile, argc, argv);
}
