// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Each package settles on its own clock, so its row spans its own settled times. The host's
 * row sums the packages' and spans the means of those times, which keeps its power right.
 */
#include <math.h>

#include "quantity.h"
#include "record.h"

#define KHZ_PER_MHZ 1000

/* A sum that lacks a term is unknown, unless the term does not exist on that package. */
struct host_sum {
	bool has_gap[NR_AMOUNTS];
	double cpufreq_khz_ns; /* weighted by CPU time */
	double cpufreq_ns;
};

void machine_reading_clear(struct machine_reading *reading)
{
	geryon_packages_free(g_steal_pointer(&reading->packages));
	geryon_external_free(g_steal_pointer(&reading->external));
}

uint64_t machine_reading_time_ns(const struct machine_reading *reading)
{
	uint64_t sum_us = 0, online = 0;

	for (struct geryon_package **package = reading->packages; *package; package++) {
		if ((*package)->cpus) {
			sum_us += (*package)->settled_ns / NS_PER_US;
			online++;
		}
	}
	return online ? sum_us / online * NS_PER_US : 0;
}

static void add_known(uint64_t *sum, uint64_t term)
{
	if (term != GERYON_UNKNOWN)
		*sum = or_zero(*sum) + term;
}

static struct machine_row totals_of(const struct geryon_package *package)
{
	struct machine_row totals;

	machine_row_init(&totals);
	amounts_of_task(totals.amounts, package->activity);
	for (const struct geryon_book *const *each = package->books; *each; each++) {
		const struct geryon_book *book = *each;

		if (book->domain >= GERYON_NR_DOMAINS)
			continue;
		totals.amounts[AMOUNT_DOMAINS + book->domain] = book->total_uj;
		if (!book_is_among(book, GERYON_DEFAULT_DOMAINS))
			continue;
		add_known(&totals.amounts[AMOUNT_STATIC_UJ], book->static_uj);
		add_known(&totals.amounts[AMOUNT_TASKS_UJ], book->tasks_uj);
		add_known(&totals.amounts[AMOUNT_INTERRUPTS_UJ], book->interrupts_uj);
		add_known(&totals.amounts[AMOUNT_UNATTRIBUTED_UJ], book->unattributed_uj);
	}
	return totals;
}

/* A sensor that has stopped reads as no energy, which is not what was drawn. */
static void mark_stopped_sensors(struct machine_row *row, struct geryon_book **books,
				 struct host_sum *sum)
{
	for (; *books; books++) {
		const struct geryon_book *book = *books;
		unsigned int amount = AMOUNT_DOMAINS + book->domain;

		if (book->package != row->package || book->die != row->die ||
		    book->domain >= GERYON_NR_DOMAINS || row->amounts[amount] ||
		    !book_has_failed(book))
			continue;
		row->amounts[amount] = GERYON_UNKNOWN;
		sum->has_gap[amount] = true;
		if (book->domain == GERYON_DOMAIN_PACKAGE)
			for (amount = AMOUNT_STATIC_UJ; amount < NR_AMOUNTS; amount++)
				sum->has_gap[amount] = true;
	}
}

static uint64_t frequency_mhz(const uint64_t *amounts, char **counted, uint64_t cpufreq_khz)
{
	uint64_t cpu_ns = amounts[AMOUNT_CPU_NS], uncounted_ns = amounts[AMOUNT_UNCOUNTED_NS];

	if (uncounted_ns == GERYON_UNKNOWN)
		uncounted_ns = 0;
	for (unsigned int i = 0; counted[i] && i < GERYON_MAX_COUNTERS; i++) {
		uint64_t cycles = amounts[AMOUNT_COUNTERS + i];

		if (!strcmp(counted[i], "cycles") && cycles && cycles != GERYON_UNKNOWN &&
		    cpu_ns != GERYON_UNKNOWN && cpu_ns > uncounted_ns)
			return llround((double)cycles * NS_PER_US /
				       (double)(cpu_ns - uncounted_ns));
	}
	return cpufreq_khz == GERYON_UNKNOWN ? GERYON_UNKNOWN :
					       (cpufreq_khz + KHZ_PER_MHZ / 2) / KHZ_PER_MHZ;
}

static const struct geryon_package *find_package(const struct machine_reading *reading,
						 const struct geryon_package *wanted)
{
	for (struct geryon_package **package = reading->packages; *package; package++)
		if ((*package)->package == wanted->package && (*package)->die == wanted->die)
			return *package;
	return NULL;
}

static struct machine_row package_row(const struct geryon_package *before,
				      const struct geryon_package *now)
{
	struct machine_row row = totals_of(now), earlier = totals_of(before);

	row.span = (struct record_span){ before->settled_ns, now->settled_ns };
	row.package = now->package;
	row.die = now->die;
	row.cpus = now->cpus;
	for (unsigned int i = 0; i < NR_AMOUNTS; i++)
		row.amounts[i] = amount_growth(earlier.amounts[i], row.amounts[i]);
	amounts_mark_uncounted(row.amounts);
	return row;
}

static void add_to_host(struct machine_row *host, struct host_sum *sum,
			const struct machine_row *row, uint64_t cpufreq_khz)
{
	/* Plus one, so that a wholly idle machine has the plain mean. */
	double weight_ns = (double)row->amounts[AMOUNT_CPU_NS] + 1;

	for (unsigned int i = 0; i < NR_AMOUNTS; i++)
		add_known(&host->amounts[i], row->amounts[i]);
	if (cpufreq_khz != GERYON_UNKNOWN) {
		sum->cpufreq_khz_ns += (double)cpufreq_khz * weight_ns;
		sum->cpufreq_ns += weight_ns;
	}
}

/*
 * The model is evaluated at an interval of its own, so the growth of its total would beat
 * against ours. Its mean power since the last row does not.
 */
static uint64_t predicted_uj(const struct geryon_external *before,
			     const struct geryon_external *now, const struct record_span *span)
{
	double interval_ns = (double)(span->end_ns - span->begin_ns);

	if (!now->name || now->power_uw == GERYON_UNKNOWN)
		return GERYON_UNKNOWN;
	if (!before->name || before->settled_ns >= now->settled_ns)
		return llround((double)now->power_uw * interval_ns / NS_PER_S);
	return llround((double)(now->predicted_uj - before->predicted_uj) * interval_ns /
		       (double)(now->settled_ns - before->settled_ns));
}

void machine_rows(struct record_batch *batch, const struct machine_reading *before,
		  const struct machine_reading *now, struct geryon_book **books, char **counted)
{
	struct machine_row *host = &batch->host;
	struct host_sum sum = { 0 };

	host->span = (struct record_span){ machine_reading_time_ns(before),
					   machine_reading_time_ns(now) };
	for (struct geryon_package **package = now->packages; *package; package++) {
		const struct geryon_package *earlier = find_package(before, *package);
		struct machine_row row;

		add_known(&host->cpus, (*package)->cpus);
		if (!earlier || earlier->settled_ns >= (*package)->settled_ns)
			continue;
		row = package_row(earlier, *package);
		/* Its time stood still while it was offline. */
		if (!earlier->cpus && host->span.begin_ns < row.span.end_ns)
			row.span.begin_ns = host->span.begin_ns;
		mark_stopped_sensors(&row, books, &sum);
		row.frequency_mhz = frequency_mhz(row.amounts, counted, (*package)->frequency_khz);
		add_to_host(host, &sum, &row, (*package)->frequency_khz);
		g_array_append_val(batch->packages, row);
	}
	for (unsigned int i = 0; i < NR_AMOUNTS; i++)
		if (sum.has_gap[i])
			host->amounts[i] = GERYON_UNKNOWN;
	host->frequency_mhz = frequency_mhz(
		host->amounts, counted,
		sum.cpufreq_ns ? (uint64_t)(sum.cpufreq_khz_ns / sum.cpufreq_ns) : GERYON_UNKNOWN);
	host->amounts[AMOUNT_EXTERNAL_UJ] =
		predicted_uj(before->external, now->external, &host->span);
}
