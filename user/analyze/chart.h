/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Charts, drawn by gnuplot and put into a page as SVG. Any fault ends the program. */
#ifndef GERYON_ANALYZE_CHART_H
#define GERYON_ANALYZE_CHART_H

#include <stdbool.h>

#include <glib.h>

#include "recording.h"

#define NR_CHART_COLOURS 8
#define MAX_CHART_SERIES (NR_CHART_COLOURS + 8)

#define COLOUR_STATIC "#c9ced6"
#define COLOUR_OTHERS "#7d8696"
#define COLOUR_INTERRUPTS "#6b4f3a"
#define COLOUR_UNATTRIBUTED "#e8d9c0"
#define COLOUR_METER "#111111"

extern const char *const chart_colours[NR_CHART_COLOURS];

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

#endif /* GERYON_ANALYZE_CHART_H */
