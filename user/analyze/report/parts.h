/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of 'geryon-analyze report'. */
#ifndef GERYON_ANALYZE_REPORT_PARTS_H
#define GERYON_ANALYZE_REPORT_PARTS_H

#include <stdbool.h>

#include <glib.h>

#include "page.h"
#include "recording.h"
#include "score.h"

/* chart.c: charts, drawn by gnuplot and put into a page as SVG. Any fault ends the program. */

#define MAX_CHART_SERIES (NR_CHART_COLOURS + 8)

struct chart_series {
	const char *name; /* any bytes: legends are HTML, so gnuplot never sees it */
	const char *colour;
	bool is_line; /* or else stacked on the earlier ones */
	double *values; /* for each period; NAN if unknown */
};

struct time_chart {
	const char *axis; /* our own words */
	size_t nr_periods;
	const double *starts_s;
	const double *ends_s;
	const struct recording_phase *phases;
	size_t nr_phases;
	struct chart_series series[MAX_CHART_SERIES];
	size_t nr_series;
};

/* Returns the new series' values, all zero, which chart_draw() frees. */
double *chart_add(struct time_chart *chart, const char *name, const char *colour, bool is_line);
/* Leaves out series that are never known, and layers that are never above zero. */
void chart_draw(GString *page, struct time_chart *chart);

struct error_box {
	const char *name; /* our own word */
	const char *colour;
	double quantiles_w[5]; /* a whisker, the quartiles and median, and a whisker, ascending */
};

void chart_draw_boxes(GString *page, const struct error_box *boxes, size_t count);

/* host_periods.c: a recording's rows, gathered into as many periods as a chart can show. */

struct host_periods {
	const struct recording *recording;
	size_t count;
	size_t *of_row;
	double *starts_s;
	double *ends_s;
};

void host_periods_init(struct host_periods *periods, const struct recording *recording);
void host_periods_clear(struct host_periods *periods);

struct time_chart host_periods_chart(const struct host_periods *periods, const char *axis);
/* Puts into @means those of @by_row over each period's known rows, weighted by their time. */
void host_periods_average(const struct host_periods *periods, const double *by_row, double *means);

/* grouping.c: what the report's consumers are. */

#define PAGE_GROUPING_CHOICES "name|unit|container|pod|cgroup"

struct page_grouping {
	const char *option;
	const char *heading;
	const char *others;
	char *(*name_of)(const struct process_row *row);
};

/* By name for NULL. Exits with a usage error. */
const struct page_grouping *page_require_grouping(const char *option);
bool page_grouping_needs_cgroups(const struct page_grouping *grouping);
/* The name of @row's consumer. The caller frees it. */
char *page_group_of(const struct page_grouping *grouping, const struct process_row *row);

/* sections.c: the report's pages, and the tables that they have in common. */

struct page_request {
	double price_per_kwh; /* NAN if not given */
	double co2_g_per_kwh; /* the same */
	const char *currency;
	size_t top;
	const struct page_grouping *grouping;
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

/* estimators.c: the report's section on how well each estimator follows the meter. */

void section_estimators(GString *page, const struct host_periods *periods,
			const struct scoring_request *request);

#endif /* GERYON_ANALYZE_REPORT_PARTS_H */
