/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The report's pages, and the tables that they have in common. */
#ifndef GERYON_ANALYZE_PAGE_SECTIONS_H
#define GERYON_ANALYZE_PAGE_SECTIONS_H

#include <glib.h>

#include "scoring.h"

struct page_request {
	double price_per_kwh; /* NAN if not given */
	double co2_g_per_kwh; /* the same */
	const char *currency;
	size_t top;
	const char *meter_path; /* NULL for the recording's own meter */
	struct scoring_request scoring;
};

/* Lists of these end with an empty one. An energy that is not known is NAN. */
struct energy_line {
	const char *name;
	double energy_j;
	double duration_s;
};

struct consumer {
	const char *name;
	double runs;
	double time_s;
	double energy_j;
};

void page_of_recording(GString *page, const char *directory, const struct page_request *request);
void page_of_frontier(GString *page, const char *path, const struct page_request *request);

void section_period(GString *page, double start_s, double end_s);
/* Lines that are not known are left out. */
void section_totals(GString *page, const struct energy_line *lines,
		    const struct page_request *request);
/* The last line is the total. */
void section_books(GString *page, const struct energy_line *lines,
		   const struct page_request *request);
/* @consumers has the largest first. @headings names their runs and their time. */
void section_consumers(GString *page, const GArray *consumers, const char *headings,
		       const struct page_request *request);

#endif /* GERYON_ANALYZE_PAGE_SECTIONS_H */
