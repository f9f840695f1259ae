// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Two threads on one CPU yield to each other, which is the cheapest switch that a program can
 * ask for. Geryon's part cannot be timed alone from here. It is less than the whole, and is the
 * difference from the same figure without the module.
 */
#include <sched.h>
#include <sys/resource.h>

#include "selftest.h"

/* Short, so that most batches meet no interrupt, and the median is one of those. */
#define YIELDS_PER_BATCH 100
#define MEASURE_NS (500 * NS_PER_MS)
/* A baseline from another clock speed or kernel would hide any cost. */
#define MAX_BELOW_BASELINE 0.1

static void *yield_until(void *done)
{
	while (!g_atomic_int_get((int *)done))
		sched_yield();
	return NULL;
}

static long count_switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

/* By CPU time and the kernel's count, as other tasks may run and a yield may not switch. */
static void time_batch(GArray *switch_ns)
{
	long switches = count_switches();
	uint64_t start_ns = selftest_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	double each_ns;

	for (int i = 0; i < YIELDS_PER_BATCH; i++)
		sched_yield();
	each_ns = (double)(selftest_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
	switches = count_switches() - switches;
	if (switches) {
		each_ns /= (double)switches;
		g_array_append_val(switch_ns, each_ns);
	}
}

static void time_switches(GArray *switch_ns)
{
	uint64_t end_ns = selftest_now_ns() + MEASURE_NS;
	int done = 0;
	GThread *partner = g_thread_new(NULL, yield_until, &done);

	do
		time_batch(switch_ns);
	while (selftest_now_ns() < end_ns);
	g_atomic_int_set(&done, 1);
	g_thread_join(partner);
}

static void judge_added(struct finding *finding, const struct selftest *test, double whole_ns)
{
	double baseline_ns = (double)test->baseline_ns, limit_ns = (double)test->max_cost_ns;
	double added_ns = whole_ns - baseline_ns;

	finding_set_figure(finding, "baseline_ns", baseline_ns);
	if (added_ns < -MAX_BELOW_BASELINE * baseline_ns) {
		finding_note(finding, "well below the baseline, so that is not comparable");
		return;
	}
	finding_set_figure(finding, "added_ns", added_ns);
	finding_conclude(finding, added_ns > limit_ns ? VERDICT_FAIL : VERDICT_PASS,
			 "Geryon adds %.0f ns, and may add %.0f", added_ns, limit_ns);
}

void check_switch(struct selftest *test)
{
	g_autoptr(GArray) switch_ns = g_array_new(FALSE, FALSE, sizeof(double));
	struct finding *finding = finding_add(&test->findings, NULL);
	double whole_ns, limit_ns = (double)test->max_cost_ns;
	bool is_loaded = module_is_loaded();

	load_join(&test->load);
	time_switches(switch_ns);
	if (!switch_ns->len) {
		finding_note(finding, "yielding caused no switch");
		return;
	}
	whole_ns = selftest_median(switch_ns);
	finding_set_figure(finding, "whole_switch_ns", whole_ns);
	finding_note(finding, "a whole switch takes %.0f ns %s Geryon", whole_ns,
		     is_loaded ? "with" : "without");

	if (!is_loaded)
		finding_note(finding, "load it, and give --baseline %.0f", whole_ns);
	else if (test->baseline_ns != GERYON_UNKNOWN)
		judge_added(finding, test, whole_ns);
	else if (whole_ns <= limit_ns)
		finding_conclude(finding, VERDICT_PASS, "its part is less, and may be %.0f",
				 limit_ns);
	else
		finding_note(finding, "its own part needs --baseline");
}
