// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <sys/stat.h>

#include "job.h"
#include "process_tree.h"
#include "quantity.h"

#define MAX_RUNS 1000000
/* The gate goes over all the runs after each extra one. */
#define MAX_MAX_RUNS 10000
#define MIN_INTERVAL_MS 20
#define DEFAULT_INTERVAL "100ms"
#define DEFAULT_TOLERANCE "5%"

struct stat_options stat_asked;

const struct command_option stat_options[] = {
	{ "by", 'b', "name|process", "split the energy among the processes",
	  .value = &stat_asked.by },
	{ "pid", 'p', "PID", "also count this process and its descendants",
	  .values = &stat_asked.pids },
	{ "unit", 0, "UNIT", "also count this systemd unit, or cgroup",
	  .values = &stat_asked.units },
	{ "duration", 'D', "TIME", "with no command, measure for so long",
	  .value = &stat_asked.duration },
	{ "repeat", 'r', "RUNS", "run so many times, for a mean and a spread",
	  .value = &stat_asked.repeat },
	{ "max-runs", 0, "RUNS",
	  "the most runs that a gate makes (default: " G_STRINGIFY(DEFAULT_MAX_RUNS) ")",
	  .value = &stat_asked.max_runs },
	{ "warmup", 'w', "RUNS", "first make so many runs that do not count",
	  .value = &stat_asked.warmup },
	{ "delay", 0, "TIME", "wait between runs, such as 2s or 500ms",
	  .value = &stat_asked.delay },
	{ "before", 0, "TIME", "start measuring so long before each run",
	  .value = &stat_asked.before },
	{ "after", 0, "TIME", "go on measuring so long after it", .value = &stat_asked.after },
	{ "domain", 'd', DOMAIN_CHOICES, "whose energy to count (default: package+dram)",
	  .value = &stat_asked.domain },
	{ "estimator", 'e', ESTIMATOR_CHOICES, "which figure to show and judge (default: energy)",
	  .value = &stat_asked.estimator },
	{ "no-gpus", 0, NULL, "leave the GPUs alone", .flag = &stat_asked.no_gpus },
	{ "user", 'u', "USER", "run as this user (default: whoever ran sudo)",
	  .value = &stat_asked.user },
	{ "output", 'o', "FILE", "write the report here, not to standard error",
	  .value = &stat_asked.output },
	{ "json", 'J', NULL, "report in JSON, which can serve as a baseline",
	  .flag = &stat_asked.json },
	{ "series", 0, "FILE", "write power over time here, as CSV", .value = &stat_asked.series },
	{ "interval", 'I', "TIME", "sample power this often (default: " DEFAULT_INTERVAL ")",
	  .value = &stat_asked.interval },
	{ "max-joules", 0, "ENERGY", "exit with 6 if the mean is above this, such as 1.5kJ",
	  .value = &stat_asked.max_joules },
	{ "baseline", 0, "FILE", "exit with 6 if the mean is above this report's",
	  .value = &stat_asked.baseline },
	{ "against", 0, "LINE", "or above this command line's, run in turns with it",
	  .value = &stat_asked.against },
	{ "tolerance", 0, "PERCENT", "by more than this (default: " DEFAULT_TOLERANCE ")",
	  .value = &stat_asked.tolerance },
	{ "any-command", 0, NULL, "accept a baseline that ran another command line",
	  .flag = &stat_asked.any_command },
	{ 0 },
};

bool job_is_open_ended(const struct job *job)
{
	return !job->result.command[0] && !stat_asked.duration;
}

static void refuse_if(bool is_given, const char *option, const char *reason)
{
	if (is_given)
		usage_error("%s %s", option, reason);
}

static void plan_subject(struct job *job)
{
	struct stat_result *result = &job->result;

	if (!result->command[0] && !stat_asked.pids && !stat_asked.units)
		usage_error(
			"name a command, as in 'geryonctl stat -- make', or give --pid or --unit");
	if (!result->command[0]) {
		refuse_if(stat_asked.warmup, "--warmup", "needs a command");
		refuse_if(stat_asked.before || stat_asked.after, "--before or --after",
			  "needs a command");
		refuse_if(stat_asked.user, "--user", "needs a command");
		refuse_if(stat_asked.against, "--against", "needs a command");
	}
	refuse_if(result->command[0] && stat_asked.duration, "--duration",
		  "takes the place of a command");
	refuse_if(job_is_open_ended(job) && (stat_asked.repeat || stat_asked.max_runs),
		  "--repeat or --max-runs", "needs a command, or --duration");
	job->plan.duration_us = require_time_us("--duration", stat_asked.duration, MIN_INTERVAL_MS);
	if (stat_asked.pids) {
		g_ptr_array_add(stat_asked.pids, NULL);
		result->pids = require_pids((char **)stat_asked.pids->pdata);
	}
	if (stat_asked.units)
		result->units = units_require(stat_asked.units);
	if (stat_asked.by && !g_regex_match_simple("^(names?|process(es)?)\\z", stat_asked.by,
						   G_REGEX_RAW | G_REGEX_CASELESS, 0))
		usage_error("unknown --by '%s'; choose from name|process", stat_asked.by);
	if (stat_asked.by)
		result->split =
			g_ascii_tolower(stat_asked.by[0]) == 'n' ? SPLIT_BY_NAME : SPLIT_BY_PROCESS;
}

/* A command is run again only where someone has said that it may be: it might be a deployment. */
static void count_runs(struct job *job)
{
	unsigned int usual =
		job_is_open_ended(job) ? 1 : CLAMP(job->baseline.sample.count, 1, DEFAULT_RUNS);

	if (stat_asked.against || stat_asked.max_runs)
		usual = DEFAULT_RUNS;
	job->runs = stat_asked.repeat ? require_number("--repeat", stat_asked.repeat, 1, MAX_RUNS) :
					usual;
	job->max_runs = job->runs;
	refuse_if(stat_asked.max_runs && !gate_is_set(&job->gate), "--max-runs",
		  "needs --baseline, --against or --max-joules");
	if (stat_asked.max_runs)
		job->max_runs = require_number("--max-runs", stat_asked.max_runs, 1, MAX_MAX_RUNS);
	else if (gate_is_set(&job->gate) && job->runs > 1)
		job->max_runs = MAX(job->runs, DEFAULT_MAX_RUNS);
	refuse_if(stat_asked.repeat && job->max_runs < job->runs, "--max-runs",
		  "is less than --repeat");
	job->runs = MIN(job->runs, job->max_runs);
}

static void plan_runs(struct job *job)
{
	count_runs(job);
	job->warmups =
		stat_asked.warmup ? require_number("--warmup", stat_asked.warmup, 0, MAX_RUNS) : 0;
	job->delay_us = require_time_us("--delay", stat_asked.delay, 0);
	job->plan.before_us = require_time_us("--before", stat_asked.before, 0);
	job->plan.after_us = require_time_us("--after", stat_asked.after, 0);
	if (stat_asked.series || stat_asked.interval)
		job->plan.interval_us = require_time_us(
			"--interval", stat_asked.interval ?: DEFAULT_INTERVAL, MIN_INTERVAL_MS);
}

static bool is_same_file(const char *path, const char *other_path)
{
	struct stat a, b;

	return path && other_path && !stat(path, &a) && !stat(other_path, &b) &&
	       S_ISREG(a.st_mode) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static void plan_against(struct job *job)
{
	g_autoptr(GError) error = NULL;

	refuse_if(stat_asked.baseline, "--against", "takes the place of --baseline");
	job->against = (struct stat_result){
		.pids = job->result.pids,
		.units = job->result.units,
		.estimator = job->result.estimator,
	};
	if (!g_shell_parse_argv(stat_asked.against, NULL, &job->against.command, &error))
		usage_error("--against takes a command line: %s", error->message);
	job->gate.against = &job->against;
}

static void plan_gate(struct job *job)
{
	const char *tolerance = stat_asked.tolerance ? stat_asked.tolerance : DEFAULT_TOLERANCE;
	g_autofree char *problem = NULL;
	uint64_t max_uj = 0, tolerance_ppm;

	if (stat_asked.tolerance && !stat_asked.baseline && !stat_asked.against &&
	    !stat_asked.max_joules)
		usage_error("--tolerance needs --baseline, --against or --max-joules");
	if (stat_asked.any_command && !stat_asked.baseline)
		usage_error("--any-command needs --baseline");
	if (!parse_percent_ppm(tolerance, &tolerance_ppm))
		usage_error("--tolerance takes a percentage such as 5 or 2.5%%, not '%s'",
			    tolerance);
	if (stat_asked.max_joules && !parse_energy_uj(stat_asked.max_joules, &max_uj))
		usage_error("--max-joules takes an energy such as 20, 500mJ or 1.5kJ, not '%s'",
			    stat_asked.max_joules);
	job->gate.max_uj = stat_asked.max_joules ? (double)max_uj : NAN;
	job->gate.tolerance_percent = (double)tolerance_ppm / 1e4;
	if (stat_asked.against)
		plan_against(job);
	if (!stat_asked.baseline)
		return;

	if (is_same_file(stat_asked.baseline, stat_asked.output) ||
	    is_same_file(stat_asked.baseline, stat_asked.series))
		usage_error("that would overwrite the baseline; write to another file");
	problem = baseline_read(&job->baseline, stat_asked.baseline);
	if (problem)
		errx(EXIT_FAILURE,
		     "cannot use the baseline %s: %s\n"
		     "Record one with 'geryonctl stat --json -o FILE -- COMMAND'.",
		     stat_asked.baseline, problem);
	job->gate.baseline = &job->baseline;
	job->gate.any_command = stat_asked.any_command;
}

unsigned int job_plan(struct job *job)
{
	unsigned int domains;

	plan_subject(job);
	domains = require_domain_set(stat_asked.domain);
	if (stat_asked.estimator)
		job->result.estimator = require_estimator(stat_asked.estimator);
	plan_gate(job);
	plan_runs(job);
	return domains;
}
