// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "cgroups.h"
#include "command.h"
#include "process_tree.h"
#include "quantity.h"
#include "stat.h"

#define MAX_RUNS 1000000
/* The gate goes over all the runs after each extra one. */
#define MAX_MAX_RUNS 10000
#define MIN_INTERVAL_MS 20
#define DEFAULT_INTERVAL "100ms"
#define DEFAULT_TOLERANCE "5%"

static struct {
	const char *repeat;
	const char *max_runs;
	const char *warmup;
	const char *delay;
	const char *before;
	const char *after;
	GPtrArray *pids;
	GPtrArray *units;
	const char *duration;
	const char *by;
	const char *domain;
	const char *estimator;
	const char *user;
	const char *output;
	const char *series;
	const char *interval;
	const char *max_joules;
	const char *baseline;
	const char *against;
	const char *tolerance;
	bool any_command;
	bool no_gpus;
	bool json;
} asked;

static const struct command_option stat_options[] = {
	{ "by", 'b', "name|process", "split the energy among the processes", .value = &asked.by },
	{ "pid", 'p', "PID", "also count this process and its descendants", .values = &asked.pids },
	{ "unit", 0, "UNIT", "also count this systemd unit, or cgroup", .values = &asked.units },
	{ "duration", 'D', "TIME", "with no command, measure for so long",
	  .value = &asked.duration },
	{ "repeat", 'r', "RUNS", "run so many times, for a mean and a spread",
	  .value = &asked.repeat },
	{ "max-runs", 0, "RUNS",
	  "the most runs that a gate makes (default: " G_STRINGIFY(DEFAULT_MAX_RUNS) ")",
	  .value = &asked.max_runs },
	{ "warmup", 'w', "RUNS", "first make so many runs that do not count",
	  .value = &asked.warmup },
	{ "delay", 0, "TIME", "wait between runs, such as 2s or 500ms", .value = &asked.delay },
	{ "before", 0, "TIME", "start measuring so long before each run", .value = &asked.before },
	{ "after", 0, "TIME", "go on measuring so long after it", .value = &asked.after },
	{ "domain", 'd', DOMAIN_CHOICES, "whose energy to count (default: package+dram)",
	  .value = &asked.domain },
	{ "estimator", 'e', ESTIMATOR_CHOICES, "which figure to show and judge (default: energy)",
	  .value = &asked.estimator },
	{ "no-gpus", 0, NULL, "leave the GPUs alone", .flag = &asked.no_gpus },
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
	{ "against", 0, "LINE", "or above this command line's, run in turns with it",
	  .value = &asked.against },
	{ "tolerance", 0, "PERCENT", "by more than this (default: " DEFAULT_TOLERANCE ")",
	  .value = &asked.tolerance },
	{ "any-command", 0, NULL, "accept a baseline that ran another command line",
	  .flag = &asked.any_command },
	{ 0 },
};

struct job {
	unsigned int runs;
	unsigned int max_runs;
	unsigned int warmups;
	int64_t delay_us;
	struct run_plan plan;
	struct baseline baseline;
	struct gate gate;
	FILE *report;
	FILE *series;
	struct client client;
	struct stat_result result;
	struct stat_result against; /* with no command, unless --against is given */
};

static bool status_is_decided;

/* The code that all commands share exits with statuses that would pass for the command's. */
static void mark_own_failure(int status, void *unused G_GNUC_UNUSED)
{
	if (status && !status_is_decided)
		_exit(EXIT_WRAPPER_FAILED);
}

/* Then Ctrl-C, or the end of the processes, is how the one run ends. */
static bool is_open_ended(const struct job *job)
{
	return !job->result.command[0] && !asked.duration;
}

static void refuse_if(bool is_given, const char *option, const char *reason)
{
	if (is_given)
		usage_error("%s %s", option, reason);
}

static void plan_subject(struct job *job)
{
	struct stat_result *result = &job->result;

	if (!result->command[0] && !asked.pids && !asked.units)
		usage_error(
			"name a command, as in 'geryonctl stat -- make', or give --pid or --unit");
	if (!result->command[0]) {
		refuse_if(asked.warmup, "--warmup", "needs a command");
		refuse_if(asked.before || asked.after, "--before or --after", "needs a command");
		refuse_if(asked.user, "--user", "needs a command");
		refuse_if(asked.against, "--against", "needs a command");
	}
	refuse_if(result->command[0] && asked.duration, "--duration",
		  "takes the place of a command");
	refuse_if(is_open_ended(job) && (asked.repeat || asked.max_runs), "--repeat or --max-runs",
		  "needs a command, or --duration");
	job->plan.duration_us = require_time_us("--duration", asked.duration, MIN_INTERVAL_MS);
	if (asked.pids) {
		g_ptr_array_add(asked.pids, NULL);
		result->pids = require_pids((char **)asked.pids->pdata);
	}
	if (asked.units)
		result->units = units_require(asked.units);
	if (asked.by && !g_regex_match_simple("^(names?|process(es)?)\\z", asked.by,
					      G_REGEX_RAW | G_REGEX_CASELESS, 0))
		usage_error("unknown --by '%s'; choose from name|process", asked.by);
	if (asked.by)
		result->split =
			g_ascii_tolower(asked.by[0]) == 'n' ? SPLIT_BY_NAME : SPLIT_BY_PROCESS;
}

/* A command is run again only where someone has said that it may be: it might be a deployment. */
static void count_runs(struct job *job)
{
	unsigned int usual =
		is_open_ended(job) ? 1 : CLAMP(job->baseline.sample.count, 1, DEFAULT_RUNS);

	if (asked.against || asked.max_runs)
		usual = DEFAULT_RUNS;
	job->runs = asked.repeat ? require_number("--repeat", asked.repeat, 1, MAX_RUNS) : usual;
	job->max_runs = job->runs;
	refuse_if(asked.max_runs && !gate_is_set(&job->gate), "--max-runs",
		  "needs --baseline, --against or --max-joules");
	if (asked.max_runs)
		job->max_runs = require_number("--max-runs", asked.max_runs, 1, MAX_MAX_RUNS);
	else if (gate_is_set(&job->gate) && job->runs > 1)
		job->max_runs = MAX(job->runs, DEFAULT_MAX_RUNS);
	refuse_if(asked.repeat && job->max_runs < job->runs, "--max-runs", "is less than --repeat");
	job->runs = MIN(job->runs, job->max_runs);
}

static void plan_runs(struct job *job)
{
	count_runs(job);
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

static void plan_against(struct job *job)
{
	g_autoptr(GError) error = NULL;

	refuse_if(asked.baseline, "--against", "takes the place of --baseline");
	job->against = (struct stat_result){
		.pids = job->result.pids,
		.units = job->result.units,
		.estimator = job->result.estimator,
	};
	if (!g_shell_parse_argv(asked.against, NULL, &job->against.command, &error))
		usage_error("--against takes a command line: %s", error->message);
	job->gate.against = &job->against;
}

static void plan_gate(struct job *job)
{
	const char *tolerance = asked.tolerance ? asked.tolerance : DEFAULT_TOLERANCE;
	g_autofree char *problem = NULL;
	uint64_t max_uj = 0, tolerance_ppm;

	if (asked.tolerance && !asked.baseline && !asked.against && !asked.max_joules)
		usage_error("--tolerance needs --baseline, --against or --max-joules");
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
	if (asked.against)
		plan_against(job);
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

/* Returns libgeryon's error. */
static int ask_module(void)
{
	struct client client = client_connect_only();
	int error = geryon_get_status(client.geryon, &client.status);

	client_close(&client);
	return error;
}

static bool needs_module_itself(void)
{
	return asked.by || asked.pids || asked.units;
}

static struct machine open_shared(struct job *job, unsigned int domains)
{
	if (needs_module_itself() || job->plan.interval_us || domains != GERYON_DEFAULT_DOMAINS ||
	    job->result.estimator != GERYON_ESTIMATOR_ENERGY)
		errx(EXIT_FAILURE,
		     "permission denied: the shared service gives only the total of your command\n"
		     "--by, --pid, --unit, --series, --interval, --domain and --estimator need sudo.");
	job->result.shared = job->against.shared = true;
	return shared_describe();
}

/* A thread's id stands for its process. */
static void find_processes(struct job *job)
{
	process_tree_warn_of_gaps();
	for (unsigned int i = 0; i < job->result.pids->len; i++) {
		pid_t *pid = &g_array_index(job->result.pids, pid_t, i);
		struct geryon_task *task = client_find_process(&job->client, *pid);

		if (!task)
			errx(EXIT_FAILURE,
			     "no such process: %d; 'geryonctl list' shows those that are running",
			     *pid);
		*pid = (pid_t)task->pid;
		geryon_task_free(task);
		refuse_if(*pid == getpid(), "--pid", "names stat itself");
	}
}

/* A command may be about to start one. */
static void find_units(struct job *job)
{
	g_autofree struct unit_reading *readings = NULL;
	char **units = job->result.units;

	cgroup_layout_require();
	readings = units_read(&job->client, &job->result);
	if (job->result.command[0])
		units_require_apart(units, getpid());
	for (size_t i = 0; units[i] && !job->result.command[0]; i++)
		if (!readings[i].is_found)
			errx(EXIT_FAILURE,
			     "there is no unit %s; 'geryonctl list --by unit' has the names",
			     units[i]);
}

static void check_subject(struct job *job)
{
	if (job->result.pids)
		find_processes(job);
	if (job->result.units)
		find_units(job);
}

static void open_machine(struct job *job, unsigned int domains)
{
	int error = ask_module();
	bool is_denied = error == -EPERM || error == -EACCES;
	g_autofree char *objection = NULL;
	struct machine machine;

	/* The shared service gives only its own total. */
	if (!asked.no_gpus && (job->result.meters || !is_denied || !shared_is_offered()))
		job->result.gpus = stat_gpus_open();
	/* A meter or a GPU needs no module, nor leave to ask it. */
	if ((job->result.meters || job->result.gpus) && !gate_is_set(&job->gate) &&
	    !needs_module_itself() && (is_denied || error == -ENODEV)) {
		result_describe_machine(&job->result, NULL, domains, &job->plan);
		return;
	}
	if (is_denied && shared_is_offered()) {
		machine = open_shared(job, domains);
	} else {
		client_open(&job->client);
		machine = machine_of(&job->client, domains);
	}
	result_describe_machine(&job->result, &machine, domains, &job->plan);
	if (job->gate.against)
		result_describe_machine(&job->against, &machine, domains, &job->plan);
	if (!job->result.shared)
		warn_of_machine(job, domains);
	check_subject(job);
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

/* Returns the last wait status. */
static int warm_up(struct job *job, char **command)
{
	for (unsigned int i = 0; i < job->warmups && !signals_interruption(); i++) {
		struct child child;

		child_prepare(&child, command, job->plan.identity);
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

/* Returns whether the run was made, and succeeded. */
static bool make_run(struct job *job, struct stat_result *result)
{
	unsigned int made = result->runs->len;

	if (job->result.runs->len || job->against.runs->len)
		pause_until(g_get_monotonic_time() + job->delay_us);
	if (signals_interruption())
		return false;
	if (result->shared)
		shared_measure_run(&job->plan, result);
	else
		measure_run(result->meters_only ? NULL : &job->client, &job->plan, result);
	return result->runs->len > made && !result_run(result, made)->wait_status;
}

/* Who goes first alternates, so that a drift or a warm cache favours neither. */
static bool make_round(struct job *job)
{
	if (!job->gate.against)
		return make_run(job, &job->result);
	if (job->result.runs->len % 2)
		return make_run(job, &job->result) && make_run(job, &job->against);
	return make_run(job, &job->against) && make_run(job, &job->result);
}

static bool has_enough(const struct job *job)
{
	unsigned int made = job->result.runs->len;

	return made >= job->max_runs ||
	       (made >= job->runs && gate_has_enough(&job->gate, &job->result));
}

/* Returns the command's last wait status. */
static int make_runs(struct job *job)
{
	struct stat_result *result = &job->result;
	struct geryon_total **totals = NULL;
	bool goes_on = true;

	/* They only serve to name a busy unit, and a PID namespace is refused them. */
	if (gate_is_set(&job->gate) && job->client.geryon)
		geryon_get_totals(job->client.geryon, GERYON_GROUPING_CGROUP, &totals);
	while (goes_on && !has_enough(job))
		goes_on = make_round(job);
	result->complete = goes_on && (!signals_interruption() || is_open_ended(job));
	job->against.complete = result->complete;
	if (totals)
		units_find_busiest(&job->client, totals, result);
	geryon_totals_free(totals);
	return result->runs->len ? result_run(result, result->runs->len - 1)->wait_status : 0;
}

static void warn_of_daemons(const struct stat_result *result)
{
	uint64_t left = 0;

	for (unsigned int i = 0; i < result->runs->len && !result->meters_only && !result->pids;
	     i++)
		left += result_run(result, i)->processes_left;
	if (left)
		warnx("%" PRIu64 " of the command's processes %s still running, and counted only "
		      "so far; --after waits longer",
		      left, left == 1 ? "was" : "were");
}

static void warn_of_figures(const struct job *job)
{
	const struct stat_result *result = &job->result;

	if (result->parts_polled)
		warnx("processes that lived under %d ms, or were orphaned as fast, may be in 'other'; "
		      "root outside a container sees them all",
		      FAMILY_POLL_US / 1000);
	if (result->parts_lost)
		warnx("processes came and went too fast to follow, so some are in 'other'; "
		      "a larger max_exits or net.core.rmem_max helps");
	/* A gate's verdict says it. */
	if (result->doubt && !gate_is_set(&job->gate))
		warnx("%s", result->doubt);
}

static void write_verdict(FILE *stream, const struct verdict *verdict)
{
	static const char *const openings[] = {
		[GATE_PASSED] = "the gate passes",
		[GATE_UNDECIDED] = "the gate cannot tell",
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
	warn_of_figures(job);
	if (verdict)
		write_verdict(stderr, verdict);
}

/* Returns the gate's exit status. */
static int conclude(struct job *job)
{
	static const int statuses[] = {
		[GATE_PASSED] = EXIT_SUCCESS,
		[GATE_UNDECIDED] = EXIT_UNDECIDED,
		[GATE_EXCEEDED] = EXIT_OVER_BUDGET,
		[GATE_REFUSED] = EXIT_WRAPPER_FAILED,
	};
	struct verdict verdict;

	if (!gate_is_set(&job->gate)) {
		write_reports(job, NULL);
		return EXIT_SUCCESS;
	}
	verdict = gate_judge(&job->gate, &job->result);
	write_reports(job, &verdict);
	verdict_clear(&verdict);
	return statuses[verdict.outcome];
}

static void job_clear(struct job *job)
{
	stat_gpus_close(job->result.gpus);
	result_clear(&job->result);
	result_clear(&job->against);
	if (job->result.pids)
		g_array_unref(job->result.pids);
	g_strfreev(job->result.units);
	g_strfreev(job->against.command);
	conditions_clear(&job->baseline.conditions);
	client_close(&job->client);
}

static int run_stat(char **operands)
{
	struct job job = { .result.command = operands };
	struct identity *identity;
	int wait_status, gate_status;
	unsigned int domains;
	bool runs_skipped;

	on_exit(mark_own_failure, NULL);
	plan_subject(&job);
	domains = require_domain_set(asked.domain);
	if (asked.estimator)
		job.result.estimator = require_estimator(asked.estimator);
	plan_gate(&job);
	plan_runs(&job);
	job.plan.identity = identity = identity_choose(asked.user);
	job.result.meters = meters_from_options();
	open_machine(&job, domains);
	start_meters(job.result.meters);
	job.report = asked.output ? open_output(asked.output) : stderr;
	job.series = asked.series ? open_output(asked.series) : NULL;
	job.result.runs = g_array_new(FALSE, FALSE, sizeof(struct run));
	job.against.runs = g_array_new(FALSE, FALSE, sizeof(struct run));

	signals_hold();
	if (job.gate.against && warm_up(&job, job.against.command))
		errx(EXIT_FAILURE, "the gate refuses: in --against, the command failed");
	wait_status = warm_up(&job, operands);
	if (!wait_status)
		wait_status = make_runs(&job);
	runs_skipped = signals_interruption() &&
		       (!has_enough(&job) || (asked.duration && !job.result.complete));
	gate_status = conclude(&job);

	job_clear(&job);
	identity_free(identity);

	if (WIFSIGNALED(wait_status))
		die_by_signal(WTERMSIG(wait_status));
	if (!wait_status && runs_skipped)
		die_by_signal(signals_interruption());
	status_is_decided = true;
	return wait_status ? WEXITSTATUS(wait_status) : gate_status;
}

const struct command stat_command = {
	.name = "stat",
	.operands = "[--] [COMMAND [ARGUMENT]...]",
	.summary = "run a command, and report the energy that it used",
	.options = { stat_options, meter_options },
	.wraps_command = true,
	.run = run_stat,
};
