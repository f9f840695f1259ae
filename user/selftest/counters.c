// SPDX-License-Identifier: GPL-2.0-or-later
/* The load's CPU time and counters, by Geryon and by perf. One at a time, as few may be free. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>
#include <sys/syscall.h>
#include <linux/perf_event.h>

#include "event_names.h"
#include "selftest.h"

#define WORK_MS 200
#define TOLERANCE 0.02
/* With fewer, the switches at the two ends decide the figure. */
#define MIN_EVENTS 5000
/* A burst of preemptions can part the two once. A fault parts them every time. */
#define ATTEMPTS 3
#define CPU_TIME (-1)

struct counter {
	int index; /* among Geryon's, or CPU_TIME */
	struct perf_event_attr event;
};

struct trial {
	const char *why_not;
	uint64_t geryon;
	uint64_t uncounted_ns;
	uint64_t perf;
	bool has_perf;
};

/* Takes the reading before the work, or turns that one into the growth since. */
static void read_geryon(struct selftest *test, int index, struct trial *trial)
{
	struct geryon_task *task;
	int error;

	if (!selftest_sync(test))
		trial->why_not = SELFTEST_UNSETTLED;
	error = geryon_get_task(test->client.geryon, test->load.pid, GERYON_SCOPE_PROCESS, &task);
	if (error == -EAGAIN) {
		trial->why_not = "the module has no record of the load; see the books check";
		return;
	}
	client_check(&test->client, error);
	if (index == CPU_TIME) {
		trial->geryon = task->cpu_ns - trial->geryon;
	} else {
		trial->geryon = or_zero(geryon_task_counter(task, index)) - trial->geryon;
		trial->uncounted_ns = or_zero(task->uncounted_ns) - trial->uncounted_ns;
	}
	geryon_task_free(task);
}

static struct trial run_trial(struct selftest *test, struct counter *counter)
{
	struct trial trial = { 0 };
	int fd;

	/* Pinned, so that it is not multiplexed; on one CPU, to pick a hybrid part's PMU. */
	counter->event.size = sizeof(counter->event);
	counter->event.pinned = 1;
	fd = (int)syscall(SYS_perf_event_open, &counter->event, test->load.pid, test->load.cpu, -1,
			  PERF_FLAG_FD_CLOEXEC);
	if (fd < 0) {
		trial.why_not = errno == EACCES || errno == EPERM ?
					"perf_event_open() is not permitted; use sudo" :
					"perf cannot count it";
		return trial;
	}
	read_geryon(test, counter->index, &trial);
	load_run(&test->load, WORK_MS);
	read_geryon(test, counter->index, &trial);
	/* A pinned event that lost its counter reads as the end of a file. */
	trial.has_perf = read(fd, &trial.perf, sizeof(trial.perf)) == sizeof(trial.perf);
	close(fd);
	return trial;
}

static bool agrees(const struct trial *trial)
{
	return fabs((double)trial->geryon - (double)trial->perf) <= TOLERANCE * (double)trial->perf;
}

static bool has_had_outages(struct client *client)
{
	client_read_status(client);
	for (struct geryon_health **item = client->status->health; *item; item++)
		if (!strcmp((*item)->name, "counter_outages"))
			return (*item)->value;
	return false;
}

static void compare(struct finding *finding, const struct trial *trial, bool is_time)
{
	const char *unit = is_time ? " ns" : "";

	finding_set_figure(finding, is_time ? "geryon_ns" : "geryon_events", (double)trial->geryon);
	finding_set_figure(finding, is_time ? "perf_ns" : "perf_events", (double)trial->perf);
	finding_note(finding, "Geryon %" PRIu64 "%s, perf %" PRIu64 "%s", trial->geryon, unit,
		     trial->perf, unit);
	if (MAX(trial->geryon, trial->perf) < MIN_EVENTS)
		finding_note(finding, "too few to tell");
	else if (agrees(trial))
		finding->verdict = VERDICT_PASS;
	else
		finding_conclude(finding, VERDICT_FAIL, "over %g%% apart in each of %d runs",
				 100 * TOLERANCE, ATTEMPTS);
}

static void check_counter(struct selftest *test, struct finding *finding, struct counter counter)
{
	struct trial trial;
	int attempts = 0;

	do
		trial = run_trial(test, &counter);
	while (++attempts < ATTEMPTS && !trial.why_not && trial.has_perf && !agrees(&trial));

	if (trial.why_not)
		finding_note(finding, "%s", trial.why_not);
	else if (trial.uncounted_ns && has_had_outages(&test->client))
		finding_conclude(finding, VERDICT_FAIL,
				 "Geryon missed %.0f ms of the load, as the PMU had no room for it",
				 (double)trial.uncounted_ns / NS_PER_MS);
	else if (trial.uncounted_ns)
		finding_note(finding, "Geryon reads no counters on a nohz_full CPU");
	else if (!trial.has_perf)
		finding_note(finding, "the PMU has no counter left for perf");
	else
		compare(finding, &trial, counter.index == CPU_TIME);
}

void check_counters(struct selftest *test)
{
	g_auto(GStrv) names = g_strdupv(test->client.status->counters);

	check_counter(test, finding_add(&test->findings, "cpu-time"),
		      (struct counter){
			      CPU_TIME,
			      { .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_TASK_CLOCK } });
	for (int i = 0; names[i]; i++) {
		struct finding *finding = finding_add(&test->findings, names[i]);
		struct counter counter = { i, { .type = PERF_TYPE_HARDWARE } };

		while (counter.event.config < G_N_ELEMENTS(event_names) &&
		       strcmp(names[i], event_names[counter.event.config]) != 0)
			counter.event.config++;
		if (counter.event.config < G_N_ELEMENTS(event_names))
			check_counter(test, finding, counter);
		else
			finding_note(finding, "this counter is newer than this program");
	}
	if (test->client.status->counters_note)
		finding_note(finding_add(&test->findings, "hardware"), "%s",
			     test->client.status->counters_note);
}
