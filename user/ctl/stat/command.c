// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <sys/wait.h>

#include "job.h"

static void start_meters(struct meters *meters)
{
	g_autofree char *problem = meters ? meters_start(meters) : NULL;

	if (problem)
		errx(EXIT_FAILURE, "%s", problem);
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
	result->complete = goes_on && (!signals_interruption() || job_is_open_ended(job));
	job->against.complete = result->complete;
	if (totals)
		units_find_busiest(&job->client, totals, result);
	geryon_totals_free(totals);
	return result->runs->len ? result_run(result, result->runs->len - 1)->wait_status : 0;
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

	own_failures_begin();
	domains = job_plan(&job);
	job.plan.identity = identity = identity_choose(stat_asked.user);
	job.result.meters = meters_from_options();
	job_open_machine(&job, domains);
	start_meters(job.result.meters);
	job_open_reports(&job);
	job.result.runs = g_array_new(FALSE, FALSE, sizeof(struct run));
	job.against.runs = g_array_new(FALSE, FALSE, sizeof(struct run));

	signals_hold();
	if (job.gate.against && warm_up(&job, job.against.command))
		errx(EXIT_FAILURE, "the gate refuses: in --against, the command failed");
	wait_status = warm_up(&job, operands);
	if (!wait_status)
		wait_status = make_runs(&job);
	runs_skipped = signals_interruption() &&
		       (!has_enough(&job) || (stat_asked.duration && !job.result.complete));
	gate_status = job_conclude(&job);

	job_clear(&job);
	identity_free(identity);

	if (WIFSIGNALED(wait_status))
		die_by_signal(WTERMSIG(wait_status));
	if (!wait_status && runs_skipped)
		die_by_signal(signals_interruption());
	own_failures_end();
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
