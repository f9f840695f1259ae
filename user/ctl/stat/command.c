// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "command.h"
#include "quantity.h"
#include "stat.h"

#define MAX_RUNS 1000000
#define MIN_INTERVAL_MS 20
#define DEFAULT_INTERVAL "100ms"
#define DEFAULT_TOLERANCE "5%"

static struct {
	const char *repeat;
	const char *warmup;
	const char *delay;
	const char *before;
	const char *after;
	const char *domain;
	const char *estimator;
	const char *user;
	const char *output;
	const char *series;
	const char *interval;
	const char *max_joules;
	const char *baseline;
	const char *tolerance;
	bool any_command;
	bool json;
} asked;

static const struct command_option stat_options[] = {
	{ "repeat", 'r', "RUNS", "run so many times, for a mean and a spread",
	  .value = &asked.repeat },
	{ "warmup", 'w', "RUNS", "first make so many runs that do not count",
	  .value = &asked.warmup },
	{ "delay", 0, "TIME", "wait between runs, such as 2s or 500ms", .value = &asked.delay },
	{ "before", 0, "TIME", "start measuring so long before each run", .value = &asked.before },
	{ "after", 0, "TIME", "go on measuring so long after it", .value = &asked.after },
	{ "domain", 'd', DOMAIN_CHOICES, "whose energy to count (default: package+dram)",
	  .value = &asked.domain },
	{ "estimator", 'e', ESTIMATOR_CHOICES, "which figure to show and judge (default: energy)",
	  .value = &asked.estimator },
	{ "user", 'u', "USER", "run as this user (default: whoever ran sudo)",
	  .value = &asked.user },
	{ "output", 'o', "FILE", "write the report here, not to standard error",
	  .value = &asked.output },
	{ "json", 'J', NULL, "report in JSON, which can serve as a baseline", .flag = &asked.json },
	{ "series", 0, "FILE", "write power over time here, as CSV", .value = &asked.series },
	{ "interval", 'I', "TIME", "sample power this often (default: " DEFAULT_INTERVAL ")",
	  .value = &asked.interval },
	{ "max-joules", 0, "ENERGY", "exit with 6 if the mean is above this, such as 1.5kJ",
	  .value = &asked.max_joules },
	{ "baseline", 0, "FILE", "exit with 6 if the mean is above this report's",
	  .value = &asked.baseline },
	{ "tolerance", 0, "PERCENT", "by more than this (default: " DEFAULT_TOLERANCE ")",
	  .value = &asked.tolerance },
	{ "any-command", 0, NULL, "accept a baseline that ran another command line",
	  .flag = &asked.any_command },
	{ 0 },
};

struct job {
	unsigned int runs;
	unsigned int warmups;
	int64_t delay_us;
	struct run_plan plan;
	struct baseline baseline;
	struct gate gate;
	FILE *report;
	FILE *series;
	struct client client;
	struct stat_result result;
};

static bool status_is_decided;

/* The code that all commands share exits with statuses that would pass for the command's. */
static void mark_own_failure(int status, void *unused G_GNUC_UNUSED)
{
	if (status && !status_is_decided)
		_exit(EXIT_WRAPPER_FAILED);
}

static void plan_runs(struct job *job)
{
	job->runs = asked.repeat ? require_number("--repeat", asked.repeat, 1, MAX_RUNS) : 1;
	job->warmups = asked.warmup ? require_number("--warmup", asked.warmup, 0, MAX_RUNS) : 0;
	job->delay_us = require_time_us("--delay", asked.delay, 0);
	job->plan.before_us = require_time_us("--before", asked.before, 0);
	job->plan.after_us = require_time_us("--after", asked.after, 0);
	if (asked.series || asked.interval)
		job->plan.interval_us = require_time_us(
			"--interval", asked.interval ?: DEFAULT_INTERVAL, MIN_INTERVAL_MS);
}

static bool is_same_file(const char *path, const char *other_path)
{
	struct stat a, b;

	return path && other_path && !stat(path, &a) && !stat(other_path, &b) &&
	       S_ISREG(a.st_mode) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static void plan_gate(struct job *job)
{
	const char *tolerance = asked.tolerance ? asked.tolerance : DEFAULT_TOLERANCE;
	g_autofree char *problem = NULL;
	uint64_t max_uj = 0, tolerance_ppm;

	if (asked.tolerance && !asked.baseline && !asked.max_joules)
		usage_error("--tolerance needs --baseline or --max-joules");
	if (asked.any_command && !asked.baseline)
		usage_error("--any-command needs --baseline");
	if (!parse_percent_ppm(tolerance, &tolerance_ppm))
		usage_error("--tolerance takes a percentage such as 5 or 2.5%%, not '%s'",
			    tolerance);
	if (asked.max_joules && !parse_energy_uj(asked.max_joules, &max_uj))
		usage_error("--max-joules takes an energy such as 20, 500mJ or 1.5kJ, not '%s'",
			    asked.max_joules);
	job->gate.max_uj = asked.max_joules ? (double)max_uj : NAN;
	job->gate.tolerance_percent = (double)tolerance_ppm / 1e4;
	if (!asked.baseline)
		return;

	if (is_same_file(asked.baseline, asked.output) ||
	    is_same_file(asked.baseline, asked.series))
		usage_error("that would overwrite the baseline; write to another file");
	problem = baseline_read(&job->baseline, asked.baseline);
	if (problem)
		errx(EXIT_FAILURE,
		     "cannot use the baseline %s: %s\n"
		     "Record one with 'geryonctl stat --json -o FILE -- COMMAND'.",
		     asked.baseline, problem);
	job->gate.baseline = &job->baseline;
	job->gate.any_command = asked.any_command;
}

static void warn_of_machine(const struct job *job, unsigned int domains)
{
	unsigned int missing = domains & ~job->result.domains;
	g_autofree char *names = format_domain_set(missing);

	if (job->result.estimator == GERYON_ESTIMATOR_EXTERNAL && !job->result.has_external)
		warnx("no trained model is loaded; see 'geryonctl model load'");
	/* Whoever brings a meter or a model knows that there is no RAPL. */
	if (job->client.status->source != GERYON_SOURCE_NONE ||
	    !(job->result.meters || job->result.has_external))
		client_warn_of_energy(&job->client, domains);
	if (!asked.domain || !missing || job->client.status->source == GERYON_SOURCE_NONE)
		return;
	if (gate_is_set(&job->gate))
		errx(EXIT_FAILURE, "the gate refuses: this machine reports no %s energy", names);
	warnx("this machine reports no %s energy; 'geryonctl status' lists its domains", names);
}

/* A meter needs no module, nor leave to ask it. */
static bool module_answers(void)
{
	struct client client = client_connect_only();
	int error = geryon_get_status(client.geryon, &client.status);

	client_close(&client);
	return error != -ENODEV && error != -EPERM && error != -EACCES;
}

static void open_machine(struct job *job, unsigned int domains)
{
	g_autofree char *objection = NULL;

	if (job->result.meters && !gate_is_set(&job->gate) && !module_answers()) {
		result_describe_machine(&job->result, NULL, domains);
		return;
	}
	client_open(&job->client);
	result_describe_machine(&job->result, &job->client, domains);
	job->result.conditions.setup =
		setup_describe(&job->client, &job->result, job->plan.after_us);
	warn_of_machine(job, domains);
	if (gate_is_set(&job->gate))
		objection = gate_objection(&job->gate, &job->result);
	if (objection)
		errx(EXIT_FAILURE, "the gate refuses: %s", objection);
}

static void start_meters(struct meters *meters)
{
	g_autofree char *problem = meters ? meters_start(meters) : NULL;

	if (problem)
		errx(EXIT_FAILURE, "%s", problem);
}

static FILE *open_output(const char *path)
{
	FILE *stream = strcmp(path, "-") ? invoker_file_open(path) : stdout;

	if (!stream)
		err(EXIT_FAILURE, "cannot write %s", path);
	return stream;
}

static void close_output(FILE *stream, const char *path)
{
	if (fflush(stream) || ferror(stream) ||
	    (stream != stdout && stream != stderr && fclose(stream)))
		err(EXIT_FAILURE, "cannot write %s", path ? path : "the report");
}

/* Both return the last wait status. */
static int warm_up(struct job *job)
{
	for (unsigned int i = 0; i < job->warmups && !signals_interruption(); i++) {
		struct child child;

		child_prepare(&child, job->result.command, job->plan.identity);
		child_release(&child);
		child_wait(&child, NO_DEADLINE);
		if (child.wait_status) {
			warnx("warm-up run %u failed, with status %d", i + 1,
			      shell_status(child.wait_status));
			return child.wait_status;
		}
		pause_until(g_get_monotonic_time() + job->delay_us);
	}
	return 0;
}

static int make_runs(struct job *job)
{
	struct stat_result *result = &job->result;

	for (unsigned int i = 0; i < job->runs; i++) {
		if (i)
			pause_until(g_get_monotonic_time() + job->delay_us);
		if (!signals_interruption())
			measure_run(result->meters_only ? NULL : &job->client, &job->plan, result);
		if (result->runs->len == i)
			break;
		if (result_run(result, i)->wait_status)
			return result_run(result, i)->wait_status;
	}
	result->complete = !signals_interruption();
	return 0;
}

static void warn_of_daemons(const struct stat_result *result)
{
	uint64_t left = 0;

	for (unsigned int i = 0; i < result->runs->len && !result->meters_only; i++)
		left += result_run(result, i)->processes_left;
	if (left)
		warnx("%" PRIu64 " of the command's processes %s still running, and counted only "
		      "so far; --after waits longer",
		      left, left == 1 ? "was" : "were");
}

static void write_verdict(FILE *stream, const struct verdict *verdict)
{
	static const char *const openings[] = {
		[GATE_PASSED] = "the gate passes",
		[GATE_EXCEEDED] = "energy budget exceeded",
		[GATE_REFUSED] = "the gate refuses",
	};

	for (unsigned int i = 0; i < verdict->warnings->len; i++)
		fprintf(stream, "%s: %s\n", g_get_prgname(), (char *)verdict->warnings->pdata[i]);
	fprintf(stream, "%s: %s: %s\n", g_get_prgname(), openings[verdict->outcome],
		verdict->message);
}

static void write_reports(struct job *job, const struct verdict *verdict)
{
	/* JSON on standard error has all this in it, and must stay parsable. */
	bool comments = !asked.json || job->report != stderr;

	if (asked.json)
		stat_write_json(job->report, &job->result, verdict);
	else
		stat_write_text(job->report, &job->result);
	if (job->series || (job->plan.interval_us && !asked.json))
		stat_write_series(job->series ? job->series : job->report, &job->result);
	if (job->series)
		close_output(job->series, asked.series);
	close_output(job->report, asked.output);
	if (!comments)
		return;
	warn_of_daemons(&job->result);
	warn_of_meters(&job->result);
	if (verdict)
		write_verdict(stderr, verdict);
}

/* Returns the gate's exit status. */
static int conclude(struct job *job)
{
	struct verdict verdict;

	if (!gate_is_set(&job->gate)) {
		write_reports(job, NULL);
		return EXIT_SUCCESS;
	}
	verdict = gate_judge(&job->gate, &job->result);
	write_reports(job, &verdict);
	verdict_clear(&verdict);
	if (verdict.outcome == GATE_REFUSED)
		return EXIT_WRAPPER_FAILED;
	return verdict.outcome == GATE_EXCEEDED ? EXIT_OVER_BUDGET : EXIT_SUCCESS;
}

static int run_stat(char **operands)
{
	struct job job = { .result.command = operands };
	struct identity *identity;
	int wait_status, gate_status;
	unsigned int domains;
	bool runs_skipped;

	on_exit(mark_own_failure, NULL);
	if (!operands[0])
		usage_error("name a command, as in 'geryonctl stat -- make'");
	domains = require_domain_set(asked.domain);
	if (asked.estimator)
		job.result.estimator = require_estimator(asked.estimator);
	plan_runs(&job);
	plan_gate(&job);
	job.plan.identity = identity = identity_choose(asked.user);
	job.result.meters = meters_from_options();
	open_machine(&job, domains);
	start_meters(job.result.meters);
	job.report = asked.output ? open_output(asked.output) : stderr;
	job.series = asked.series ? open_output(asked.series) : NULL;
	job.result.runs = g_array_new(FALSE, FALSE, sizeof(struct run));

	signals_hold();
	wait_status = warm_up(&job);
	if (!wait_status)
		wait_status = make_runs(&job);
	runs_skipped = job.result.runs->len < job.runs;
	gate_status = conclude(&job);

	result_clear(&job.result);
	conditions_clear(&job.baseline.conditions);
	identity_free(identity);
	client_close(&job.client);

	if (WIFSIGNALED(wait_status))
		die_by_signal(WTERMSIG(wait_status));
	if (!wait_status && runs_skipped)
		die_by_signal(signals_interruption());
	status_is_decided = true;
	return wait_status ? WEXITSTATUS(wait_status) : gate_status;
}

const struct command stat_command = {
	.name = "stat",
	.operands = "[--] COMMAND [ARGUMENT]...",
	.summary = "run a command, and report the energy that it used",
	.options = { stat_options, meter_options },
	.wraps_command = true,
	.run = run_stat,
};
