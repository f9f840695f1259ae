// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <sys/resource.h>

#include "files.h"
#include "quantity.h"
#include "session.h"

/* There is one for each event, and for each file that is mapped. A command keeps the old limit. */
static void allow_more_descriptors(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static void open_module(struct session *session)
{
	struct client *client = &session->client;

	client_open(client);
	client_require_energy(client);
	client_warn_of_energy(client, GERYON_DEFAULT_DOMAINS);
	if (!client->status->measured)
		session->profile->modelled_by =
			g_strdup(geryon_source_name(client->status->source) ?: "a newer source");
}

static void open_sampler(struct session *session, const struct sampling *wanted)
{
	const struct sampling *sampling = &session->sampler.sampling;
	g_autoptr(GArray) tids = NULL;

	session->kernel = wanted->user_only ? NULL : symbols_of_kernel("/proc/kallsyms");
	tids = target_threads(session->target);
	sampler_open(&session->sampler, wanted, session->target, tids);
	for (unsigned int i = 0; i < tids->len; i++)
		shares_note_birth(session->shares, g_array_index(tids, pid_t, i));
	if (sampling->user_only && !wanted->user_only)
		warnx("only root may sample the kernel, so its energy goes to user functions");
	else if (!sampling->user_only && !session->kernel)
		warnx("the kernel's functions have no names, as /proc/kallsyms hides their addresses");
	session->profile->event = g_strdup(sampling->event);
	session->profile->frequency_hz = sampling->frequency_hz;
}

/* A feed's energy comes late, and the TDP model knows no more of a function than the bill does. */
static bool reads_rapl(const struct geryon_status *status)
{
	return status->source == GERYON_SOURCE_RAPL_MSR ||
	       status->source == GERYON_SOURCE_RAPL_PERF;
}

void session_begin(struct session *session, struct profile *profile, struct target *target,
		   const struct sampling *sampling, bool sharpens)
{
	struct shares_plan plan = {
		.target = target,
		.period_ns = NS_PER_S / sampling->frequency_hz,
		.limit_uw = read_power_cap_uw(POWERCAP),
	};

	*session = (struct session){ .profile = profile, .target = target };
	allow_more_descriptors();
	open_module(session);
	plan.sharpens = sharpens && reads_rapl(session->client.status);
	session->shares = shares_new(profile, &plan);
	session->processes = processes_new(profile);
	if (target->kind == TARGET_PROCESS)
		processes_get(session->processes, target->pid); /* it may not last */
	open_sampler(session, sampling);

	/* The stream starts before the bill and ends after it, so it holds all that is billed. */
	client_sync(&session->client);
	client_check(&session->client,
		     geryon_start_windows(session->client.geryon, &session->cursor));
	target_begin_bill(target, &session->client);
}

static void take_sample(struct session *session, const struct record *record)
{
	struct process *process = processes_get(session->processes, record->pid);
	struct stack stack;

	unwind(&stack, &record->snapshot, process, session->kernel, session->profile);
	shares_add_sample(session->shares, record->tid, record->time_ns, record->period,
			  process->program, &stack);
}

static void take_record(const struct record *record, void *data)
{
	struct session *session = data;
	bool is_leader = record->tid == record->pid;
	pid_t author = record->type == PERF_RECORD_FORK ? record->parent_tid : record->tid;

	/* The idle task has the id 0, and one that has been reaped has -1. */
	if (record->tid <= 0 || record->pid <= 0 ||
	    (session->sampler.sees_everyone && !shares_may_follow(session->shares, author)))
		return;
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		take_sample(session, record);
		break;
	case PERF_RECORD_MMAP2:
		processes_note_mapping(session->processes, record->pid, &record->mapped);
		break;
	case PERF_RECORD_COMM:
		if (is_leader)
			processes_note_name(session->processes, record->pid, record->name,
					    record->is_exec);
		if (record->is_exec) /* a thread that execs takes over its dead leader's id */
			shares_note_birth(session->shares, record->tid);
		break;
	case PERF_RECORD_FORK:
		if (is_leader)
			processes_note_fork(session->processes, record->parent_pid, record->pid);
		shares_note_birth(session->shares, record->tid);
		break;
	case PERF_RECORD_EXIT:
		if (is_leader)
			processes_note_exit(session->processes, record->pid);
		shares_note_exit(session->shares, record->tid);
		break;
	default:
		break;
	}
}

/* The windows are fetched first, so that all their samples are in the rings by then. */
static void read_both(struct session *session)
{
	struct geryon_window **windows;

	client_check(&session->client,
		     geryon_get_windows(session->client.geryon, &session->cursor, &windows));
	sampler_read(&session->sampler, take_record, session);
	for (struct geryon_window **window = windows; *window; window++)
		shares_add_window(session->shares, *window);
	geryon_windows_free(windows);
}

void session_run(struct session *session, struct child *child, int64_t duration_us)
{
	int64_t start_us = g_get_monotonic_time(), now_us = start_us, swept_us = start_us;
	int64_t end_us = duration_us ? start_us + duration_us : NO_DEADLINE;

	if (child)
		child_release(child);
	for (;;) {
		int64_t next_us = MIN(now_us + sampler_interval_us(&session->sampler), end_us);
		bool sweeps;

		if (child)
			child_wait(child, next_us);
		else
			pause_until(next_us);
		now_us = g_get_monotonic_time();
		read_both(session);
		if (now_us >= end_us || target_has_ended(session->target) ||
		    (child ? !child->running : signals_interruption()))
			break;
		sweeps = now_us - swept_us >= SWEEP_INTERVAL_US;
		processes_sweep(session->processes, sweeps);
		if (sweeps) {
			shares_sweep(session->shares);
			swept_us = now_us;
		}
	}
	session->profile->duration_ns = (now_us - start_us) * NS_PER_US;
}

void session_end(struct session *session)
{
	uint64_t billed_uj = target_end_bill(session->target, &session->client);

	read_both(session);
	session->profile->lost_samples = sampler_close(&session->sampler);
	client_close(&session->client);
	shares_finish(session->shares, billed_uj);
	processes_free(session->processes);
	symbols_free(session->kernel);
}
