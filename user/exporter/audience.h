/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which reading every scraper is known to have seen. */
#ifndef GERYON_EXPORTER_AUDIENCE_H
#define GERYON_EXPORTER_AUDIENCE_H

#include "config.h"

#define MAX_SCRAPERS 64

struct scraper {
	uint64_t id;
	uint64_t served_ns; /* the time of the last reading that it got; zero if unused */
	uint64_t had_ns; /* the audience's seen_ns on that page */
};

/* Starts zeroed. Times are those of readings, and never fall. */
struct audience {
	uint64_t lineage; /* tells these counters from any others that it may have been shown */
	uint64_t reviewed_ns;
	uint64_t seen_ns; /* series that were listed by then have been seen at zero */
	uint64_t textfile_seen_ns; /* the same, for the textfile's readers */
	uint64_t had_ns; /* series that have not grown since have been seen in full, by all */
	uint64_t plain_ns; /* the last that a client which is no scraper got */
	struct scraper scrapers[MAX_SCRAPERS];
};

void audience_note(struct audience *audience, struct scraper served);
/* Brings the times up to date for a new reading. */
void audience_review(struct audience *audience, const struct exporter_config *config,
		     uint64_t now_ns);

#endif /* GERYON_EXPORTER_AUDIENCE_H */
