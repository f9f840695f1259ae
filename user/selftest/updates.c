// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * How often a package's counter moves, seen by reading it through powercap without a pause.
 * Each value lasted at least as long as it was seen, and at most from the last sight of the one
 * before it to the first of the next. Slow reads thus leave the check open, and cannot fail it.
 */
#include <math.h>

#include "selftest.h"

#define ENOUGH_STEPS 100
#define MIN_STEPS 5
#define WATCH_NS (500 * NS_PER_MS)
/* A window's energy is off by up to one update. The usual 1 ms passes whatever the window is. */
#define UPDATES_PER_WINDOW 4
#define MIN_LIMIT_NS (2 * NS_PER_MS)

struct steps {
	GArray *least_ns;
	GArray *likely_ns;
	GArray *most_ns;
	uint64_t longest_still_ns;
};

struct sight {
	uint64_t start_ns;
	uint64_t end_ns;
};

static struct sight look(struct zone *zone)
{
	struct sight sight = { .start_ns = selftest_now_ns() };

	zone_read(zone);
	sight.end_ns = selftest_now_ns();
	return sight;
}

static void add_time(GArray *times_ns, uint64_t from_ns, uint64_t to_ns)
{
	double time_ns = to_ns > from_ns ? (double)(to_ns - from_ns) : 0;

	g_array_append_val(times_ns, time_ns);
}

static void watch(struct zone *zone, struct steps *steps)
{
	struct sight first = look(zone), last = first, before = { 0 };
	uint64_t deadline_ns = first.end_ns + WATCH_NS;

	while (steps->likely_ns->len < ENOUGH_STEPS && last.end_ns < deadline_ns && !zone->failed) {
		uint64_t value_uj = zone->shown_uj;
		struct sight now = look(zone);

		if (zone->shown_uj == value_uj) {
			steps->longest_still_ns =
				MAX(steps->longest_still_ns, now.start_ns - first.end_ns);
		} else {
			/* The first value's beginning was not seen. */
			if (before.end_ns) {
				add_time(steps->least_ns, first.end_ns, last.start_ns);
				add_time(steps->likely_ns, first.end_ns, now.end_ns);
				add_time(steps->most_ns, before.start_ns, now.end_ns);
			}
			before = last;
			first = now;
		}
		last = now;
	}
}

static void judge(struct finding *finding, struct steps *steps, uint64_t limit_ns)
{
	double period_ns;

	finding_set_figure(finding, "limit_ns", (double)limit_ns);
	if (steps->likely_ns->len < MIN_STEPS) {
		if (steps->longest_still_ns > MAX(limit_ns, WATCH_NS / (2 * MIN_STEPS)))
			finding_conclude(finding, VERDICT_FAIL,
					 "the counter stood still for %.0f ms",
					 (double)steps->longest_still_ns / NS_PER_MS);
		else
			finding_note(finding, "too few updates were seen");
		return;
	}
	period_ns = selftest_median(steps->likely_ns);
	finding_set_figure(finding, "period_ns", period_ns);
	finding_note(finding, "seen to move every %.2f ms", period_ns / NS_PER_MS);
	if (selftest_median(steps->most_ns) <= (double)limit_ns)
		finding->verdict = VERDICT_PASS;
	else if (selftest_median(steps->least_ns) > (double)limit_ns)
		finding_conclude(finding, VERDICT_FAIL,
				 "too seldom for the window; load with window_ms=%.0f or more",
				 ceil(UPDATES_PER_WINDOW * period_ns / NS_PER_MS));
	else
		finding_note(finding, "reads were too slow to tell");
}

static void check_zone(struct finding *finding, struct zone *zone, uint64_t limit_ns)
{
	g_autoptr(GArray) least_ns = g_array_new(FALSE, FALSE, sizeof(double));
	g_autoptr(GArray) likely_ns = g_array_new(FALSE, FALSE, sizeof(double));
	g_autoptr(GArray) most_ns = g_array_new(FALSE, FALSE, sizeof(double));
	struct steps steps = { least_ns, likely_ns, most_ns, 0 };

	watch(zone, &steps);
	if (zone->failed)
		finding_note(finding, "powercap could not read its counter");
	else
		judge(finding, &steps, limit_ns);
}

void check_updates(struct selftest *test)
{
	uint64_t limit_ns = MAX(test->client.status->window_ns / UPDATES_PER_WINDOW, MIN_LIMIT_NS);
	const char *why_not = selftest_why_no_rapl(test);
	g_autoptr(GPtrArray) zones = why_not ? NULL : zones_open(&why_not);
	bool found = false;

	for (unsigned int i = 0; zones && i < zones->len; i++) {
		struct zone *zone = zones->pdata[i];

		if (zone->domain != GERYON_DOMAIN_PACKAGE)
			continue;
		check_zone(finding_add_for(&test->findings, zone->domain, zone->package, zone->die),
			   zone, limit_ns);
		found = true;
	}
	if (!found)
		finding_note(finding_add(&test->findings, NULL), "%s",
			     why_not ? why_not : "powercap has no package zone");
}
