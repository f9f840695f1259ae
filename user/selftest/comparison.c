// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The two cannot be read at one instant. But a sync makes the module read its registers, so
 * powercap's readings before and after it enclose the module's. With such an edge at each end,
 *
 *     end.before - start.after  <=  what Geryon should have  <=  end.after - start.before
 *
 * whatever the power did meanwhile. A busy machine widens the margin, and fails nothing.
 */
#include "files.h"
#include "selftest.h"

#define EDGE_ATTEMPTS 6
#define NARROW_EDGE_NS (5 * NS_PER_MS)
/* A sync waits until the window is 20 ms old, so attempts come at several times around that. */
#define FIRST_PAUSE_US 16000
#define PAUSE_STEP_US 2000
#define BURST_MS 50

struct edge {
	struct geryon_book **books;
	double *before_uj; /* by zone */
	double *after_uj;
	uint64_t width_ns;
};

static void edge_clear(struct edge *edge)
{
	geryon_books_free(edge->books);
	g_free(edge->before_uj);
	g_free(edge->after_uj);
}

static double *read_zones(GPtrArray *zones)
{
	double *totals_uj = g_new0(double, zones->len + 1);

	for (unsigned int i = 0; i < zones->len; i++) {
		struct zone *zone = zones->pdata[i];

		zone_read(zone);
		totals_uj[i] = zone->total_uj;
	}
	return totals_uj;
}

static bool try_edge(struct selftest *test, GPtrArray *zones, gulong pause_us, struct edge *edge)
{
	double *earlier_uj = read_zones(zones);
	bool settled = selftest_sync(test);
	uint64_t start_ns;

	g_usleep(pause_us);
	start_ns = selftest_now_ns();
	edge->before_uj = read_zones(zones);
	settled = settled && selftest_sync(test);
	client_check(&test->client, geryon_get_books(test->client.geryon, &edge->books));
	edge->after_uj = read_zones(zones);
	edge->width_ns = selftest_now_ns() - start_ns;

	/* Other packages' parts of psys enter the books a window late. */
	for (unsigned int i = 0; i < zones->len; i++)
		if (((struct zone *)zones->pdata[i])->domain == GERYON_DOMAIN_PSYS)
			edge->before_uj[i] = earlier_uj[i];
	g_free(earlier_uj);
	return settled;
}

/* Keeps the narrowest of a few. A package of nohz_full CPUs takes a second over each sync. */
static bool take_edge(struct selftest *test, GPtrArray *zones, struct edge *best)
{
	uint64_t deadline_ns = selftest_now_ns() + NS_PER_S;

	best->width_ns = UINT64_MAX;
	for (int i = 0; i < EDGE_ATTEMPTS && best->width_ns > NARROW_EDGE_NS &&
			selftest_now_ns() < deadline_ns;
	     i++) {
		struct edge edge = { 0 };

		if (try_edge(test, zones, FIRST_PAUSE_US + i * PAUSE_STEP_US, &edge) &&
		    edge.width_ns < best->width_ns) {
			edge_clear(best);
			*best = edge;
		} else {
			edge_clear(&edge);
		}
	}
	return best->books;
}

/* Work and sleep by turns, as the module books them in different ways. */
static void pass_interval(struct selftest *test, GPtrArray *zones)
{
	uint64_t end_ns = selftest_now_ns() + test->duration_ns;

	while (selftest_now_ns() < end_ns) {
		load_run(&test->load, BURST_MS);
		g_usleep(BURST_MS * 1000);
		g_free(read_zones(zones));
	}
}

static bool has_counter_per_core(void)
{
	g_autofree char *vendor = read_cpu_field("vendor_id");

	return g_strcmp0(vendor, "GenuineIntel") != 0;
}

static void enter_zone(struct pairing *pairing, GPtrArray *zones, unsigned int index,
		       const struct edge *start, const struct edge *end)
{
	const struct zone *zone = zones->pdata[index];
	double least_uj = end->before_uj[index] - start->after_uj[index];
	double most_uj = end->after_uj[index] - start->before_uj[index];

	pairing->powercap_uj = (least_uj + most_uj) / 2;
	pairing->margin_uj = (most_uj - least_uj) / 2 + zone->count_uj;
	pairing->count_uj = zone->count_uj;
	if (zone->failed)
		pairing->why_not = "powercap could not read its counter";
	else if (zone->domain == GERYON_DOMAIN_CORES && has_counter_per_core())
		pairing->why_not = "powercap reads only one of this CPU's per-core counters";
	else
		pairing->why_not = NULL;
}

/* Only a package's own book has one. Psys covers more than the package. */
static uint64_t find_tdp_mw(const struct geryon_book *book, struct geryon_book **books)
{
	const struct geryon_book *package = selftest_find_book(books, book, GERYON_DOMAIN_PACKAGE);

	return package && book->domain != GERYON_DOMAIN_PSYS ? package->tdp_mw : GERYON_UNKNOWN;
}

static struct pairing pairing_of_book(const struct geryon_book *book, struct geryon_book **earlier)
{
	const struct geryon_book *before = selftest_find_book(earlier, book, book->domain);
	struct pairing pairing = {
		.domain = book->domain,
		.package = book->package,
		.die = book->die,
		.has_book = true,
		.unit_uncertain = book->unit_uncertain,
		.tdp_mw = find_tdp_mw(book, earlier),
	};

	if (before && before->cpus && book->cpus) {
		pairing.geryon_uj =
			(double)(int64_t)(or_zero(book->total_uj) - or_zero(before->total_uj));
		pairing.interval_ns = (double)(book->settled_ns - before->settled_ns);
	}
	return pairing;
}

static void pair_books(GArray *pairings, GPtrArray *zones, const char *why_no_zones,
		       const struct edge *start, const struct edge *end)
{
	for (struct geryon_book **book = end->books; *book; book++) {
		struct pairing pairing = pairing_of_book(*book, start->books);
		unsigned int i = 0;

		while (i < zones->len && !zone_matches(zones->pdata[i], *book))
			i++;
		if (!pairing.interval_ns)
			pairing.why_not = "the package is offline";
		else if (i == zones->len)
			pairing.why_not = why_no_zones ? why_no_zones : "powercap has no such zone";
		else
			enter_zone(&pairing, zones, i, start, end);
		g_array_append_val(pairings, pairing);
	}
}

static void add_lone_zones(GArray *pairings, GPtrArray *zones, const struct edge *start,
			   const struct edge *end)
{
	for (unsigned int i = 0; i < zones->len; i++) {
		const struct zone *zone = zones->pdata[i];
		struct pairing pairing = { .domain = zone->domain,
					   .package = zone->package,
					   .die = zone->die };
		struct geryon_book **book = end->books;

		while (*book && !zone_matches(zone, *book))
			book++;
		if (*book)
			continue;
		enter_zone(&pairing, zones, i, start, end);
		g_array_append_val(pairings, pairing);
	}
}

/* Without powercap, Geryon's figures can still be held against the TDP. */
static const char *measure(struct selftest *test, GArray *pairings)
{
	const char *why_no_zones;
	g_autoptr(GPtrArray) zones = zones_open(&why_no_zones);
	struct edge start = { 0 }, end = { 0 };
	bool settled;

	if (!zones)
		zones = g_ptr_array_new();
	settled = take_edge(test, zones, &start);
	if (settled) {
		pass_interval(test, zones);
		settled = take_edge(test, zones, &end);
	}
	if (settled) {
		pair_books(pairings, zones, why_no_zones, &start, &end);
		add_lone_zones(pairings, zones, &start, &end);
	}
	edge_clear(&start);
	edge_clear(&end);
	return settled ? NULL : SELFTEST_UNSETTLED;
}

const struct comparison *comparison_get(struct selftest *test)
{
	struct comparison *comparison = test->comparison;

	if (comparison)
		return comparison;
	comparison = test->comparison = g_new(struct comparison, 1);
	comparison->pairings = g_array_new(FALSE, FALSE, sizeof(struct pairing));
	comparison->why_not = selftest_why_no_rapl(test);
	if (!comparison->why_not)
		comparison->why_not = measure(test, comparison->pairings);
	return comparison;
}

void comparison_free(struct comparison *comparison)
{
	if (comparison)
		g_array_unref(comparison->pairings);
	g_free(comparison);
}
