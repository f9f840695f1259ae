// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * increase() counts from a series' first sample, so whatever that holds is lost: for a job
 * shorter than the scrape interval, everything. A new series therefore reads zero until every
 * scraper has had it once. One mark serves them all, since a scraper that was mistaken for
 * another must not see a series go back to zero.
 */
#include <glib.h>

#include "audience.h"
#include "quantity.h"

/* A scraper that is this far behind the latest has gone. */
#define GONE_NS (150 * NS_PER_S)

void audience_note(struct audience *audience, uint64_t scraper_id, uint64_t reading_ns)
{
	struct scraper *slot = audience->scrapers;

	for (struct scraper *each = slot; each != audience->scrapers + MAX_SCRAPERS; each++) {
		if (each->id == scraper_id) {
			each->served_ns = MAX(each->served_ns, reading_ns);
			return;
		}
		if (each->served_ns < slot->served_ns)
			slot = each;
	}
	*slot = (struct scraper){ scraper_id, reading_ns };
}

void audience_review(struct audience *audience, uint64_t now_ns, uint64_t patience_ns)
{
	uint64_t latest_ns = 0, earliest_ns;

	for (size_t i = 0; i < MAX_SCRAPERS; i++)
		latest_ns = MAX(latest_ns, audience->scrapers[i].served_ns);
	earliest_ns = latest_ns;
	for (size_t i = 0; i < MAX_SCRAPERS; i++) {
		uint64_t served_ns = audience->scrapers[i].served_ns;

		if (served_ns && latest_ns - served_ns < GONE_NS)
			earliest_ns = MIN(earliest_ns, served_ns);
	}
	audience->seen_ns = MAX(audience->seen_ns, earliest_ns);
	if (now_ns > patience_ns)
		audience->seen_ns = MAX(audience->seen_ns, now_ns - patience_ns);
}
