/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which reading every scraper is known to have seen. */
#ifndef GERYON_EXPORTER_AUDIENCE_H
#define GERYON_EXPORTER_AUDIENCE_H

#include <stdint.h>

#define MAX_SCRAPERS 64

struct scraper {
	uint64_t id;
	uint64_t served_ns; /* the time of the last reading that it got; zero if unused */
};

/* Starts zeroed. */
struct audience {
	uint64_t seen_ns; /* never falls */
	struct scraper scrapers[MAX_SCRAPERS];
};

void audience_note(struct audience *audience, uint64_t scraper_id, uint64_t reading_ns);
/* Brings seen_ns up to date. Nobody is waited for longer than @patience_ns. */
void audience_review(struct audience *audience, uint64_t now_ns, uint64_t patience_ns);

#endif /* GERYON_EXPORTER_AUDIENCE_H */
