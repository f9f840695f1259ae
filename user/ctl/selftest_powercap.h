/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's own reading of RAPL, zone by zone. */
#ifndef GERYONCTL_SELFTEST_POWERCAP_H
#define GERYONCTL_SELFTEST_POWERCAP_H

#include <glib.h>

#include <libgeryon.h>

struct zone {
	enum geryon_domain domain;
	uint64_t package;
	uint64_t die; /* GERYON_UNKNOWN unless the zone's name has one */
	double range_uj;
	double count_uj; /* what one count of the register is worth */
	int fd;
	bool failed; /* a read did, so the total falls short */
	uint64_t shown_uj;
	double total_uj; /* since it was opened, through wraps */
};

/* Of struct zone; or NULL, with a constant text in *@why_not. */
GPtrArray *zones_open(const char **why_not);

/* Brings the total up to date. It has to be called more often than the counter wraps. */
void zone_read(struct zone *zone);

/* Whether the two read the same register. */
bool zone_matches(const struct zone *zone, const struct geryon_book *book);

#endif /* GERYONCTL_SELFTEST_POWERCAP_H */
