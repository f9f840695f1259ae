// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * increase() counts from a series' first sample, so whatever that holds is lost: for a job
 * shorter than the scrape interval, everything. A new series therefore reads zero until every
 * scraper has had it once. One mark serves them all, since a scraper that was mistaken for
 * another must not see a series go back to zero. At the other end, a series stays until every
 * scraper has had its final figure.
 */
#include "registry.h"

/* A scraper that is this far behind the latest has gone. */
#define GONE_NS (150 * NS_PER_S)
/* When all have stopped, they are waited for this long. */
#define OUTAGE_NS (NS_PER_S * 3600 * 24)

void audience_note(struct audience *audience, struct scraper served)
{
	struct scraper *slot = audience->scrapers;

	for (struct scraper *each = slot; each != audience->scrapers + MAX_SCRAPERS; each++) {
		if (each->id == served.id) {
			if (served.served_ns >= each->served_ns)
				*each = served;
			return;
		}
		if (each->served_ns < slot->served_ns)
			slot = each;
	}
	*slot = served;
}

static uint64_t before(uint64_t time_ns, uint64_t by_ns)
{
	return time_ns - MIN(time_ns, by_ns);
}

/* How far the slowest has got. With none to wait for, time alone decides. */
static struct scraper slowest_scraper(const struct audience *audience, uint64_t linger_ns,
				      uint64_t now_ns)
{
	struct scraper slowest = { .served_ns = UINT64_MAX, .had_ns = UINT64_MAX };
	uint64_t latest_ns = 0;

	for (size_t i = 0; i < MAX_SCRAPERS; i++)
		latest_ns = MAX(latest_ns, audience->scrapers[i].served_ns);
	if (latest_ns <= before(now_ns, MAX(OUTAGE_NS, linger_ns / 2))) {
		slowest.served_ns = before(now_ns, linger_ns / 2);
		slowest.had_ns = before(now_ns, MIN(FAREWELL_NS, linger_ns));
		slowest.had_ns = MAX(slowest.had_ns, audience->plain_ns);
		return slowest;
	}
	for (size_t i = 0; i < MAX_SCRAPERS; i++) {
		const struct scraper *each = &audience->scrapers[i];

		if (each->served_ns && latest_ns - each->served_ns < GONE_NS) {
			slowest.served_ns = MIN(slowest.served_ns, each->served_ns);
			slowest.had_ns = MIN(slowest.had_ns, each->had_ns);
		}
	}
	return slowest;
}

void audience_review(struct audience *audience, const struct exporter_config *config,
		     uint64_t now_ns)
{
	struct scraper slowest = slowest_scraper(audience, config->linger_ns, now_ns);
	/* Nobody can tell when node_exporter is scraped, so it is given a set time for each step. */
	uint64_t held_ns = before(now_ns, config->textfile_hold_ns);

	if (config->textfile) {
		slowest.had_ns = MIN(slowest.had_ns, audience->textfile_seen_ns);
		slowest.had_ns = MIN(slowest.had_ns, before(held_ns, config->textfile_hold_ns));
	}
	audience->reviewed_ns = now_ns;
	audience->seen_ns = MAX(audience->seen_ns, slowest.served_ns);
	audience->textfile_seen_ns = MAX(audience->textfile_seen_ns, held_ns);
	audience->had_ns = MAX(audience->had_ns, slowest.had_ns);
}
