// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <errno.h>
#include <unistd.h>

#include "cgroups.h"
#include "job.h"
#include "process_tree.h"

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
	if (!stat_asked.domain || !missing || job->client.status->source == GERYON_SOURCE_NONE)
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
	return stat_asked.by || stat_asked.pids || stat_asked.units;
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
		if (*pid == getpid())
			usage_error("--pid names stat itself");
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

void job_open_machine(struct job *job, unsigned int domains)
{
	int error = ask_module();
	bool is_denied = error == -EPERM || error == -EACCES;
	g_autofree char *objection = NULL;
	struct machine machine;

	/* The shared service gives only its own total. */
	if (!stat_asked.no_gpus && (job->result.meters || !is_denied || !shared_is_offered()))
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
