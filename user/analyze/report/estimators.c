// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "parts.h"
#include "statistics.h"

/* The part of the errors beyond each whisker. */
#define TAIL 0.05

G_STATIC_ASSERT(NR_SCORED_ESTIMATORS <= NR_CHART_COLOURS);

static struct error_box box_of(const struct scoring *scoring, size_t estimator, size_t nr_rows)
{
	const struct estimator_score *score = &scoring->estimators[estimator];
	g_autofree double *errors_w = g_new0(double, nr_rows);
	size_t count = 0;

	for (size_t i = 0; i < nr_rows; i++)
		if (!isnan(score->power_w[i] - scoring->meter_w[i]))
			errors_w[count++] = score->power_w[i] - scoring->meter_w[i];
	sort_numbers(errors_w, count);
	return (struct error_box){
		score->name,
		chart_colours[estimator],
		{ quantile_of_sorted(errors_w, count, TAIL), score->raw.lower_quartile_w,
		  score->raw.median_w, score->raw.upper_quartile_w,
		  quantile_of_sorted(errors_w, count, 1 - TAIL) },
	};
}

static void score_row(GString *page, const struct estimator_score *score)
{
	page_row(page, score->name);
	page_number(page, score->rows, 0, "");
	page_number(page, score->raw.median_w, 2, "W");
	page_number(page, score->raw.upper_quartile_w - score->raw.lower_quartile_w, 2, "W");
	for (int shifted = false; shifted <= true; shifted++) {
		const struct error_figures *figures = shifted ? &score->shifted : &score->raw;

		page_number(page, figures->mae_w, 2, "W");
		page_number(page, figures->rmse_w, 2, "W");
		page_number(page, figures->r2, 3, "");
	}
}

static void show_scores(GString *page, const struct host_periods *periods,
			const struct scoring *scoring)
{
	struct time_chart chart = host_periods_chart(periods, "Power (W)");
	struct error_box boxes[NR_SCORED_ESTIMATORS];
	size_t count = 0;

	host_periods_average(periods, scoring->meter_w,
			     chart_add(&chart, "Meter above idle", COLOUR_METER, true));
	for (size_t i = 0; i < NR_SCORED_ESTIMATORS; i++) {
		const struct estimator_score *score = &scoring->estimators[i];

		if (!score->rows)
			continue;
		host_periods_average(periods, score->power_w,
				     chart_add(&chart, score->name, chart_colours[i], true));
		boxes[count++] = box_of(scoring, i, periods->recording->nr_host);
	}
	chart_draw(page, &chart);
	if (!count) {
		page_paragraph(page, "No estimator has a figure for a row that the meter covers.");
		return;
	}
	page_paragraph(page,
		       "Each box holds the middle half of an estimator's errors, with a bar at "
		       "the median. The whiskers hold nine in ten.");
	chart_draw_boxes(page, boxes, count);
	page_begin_table(page, "estimators",
			 "Estimator|Rows|Median error|IQR|MAE|RMSE|R\u00b2|"
			 "MAE, shifted|RMSE, shifted|R\u00b2, shifted");
	for (size_t i = 0; i < NR_SCORED_ESTIMATORS; i++)
		if (scoring->estimators[i].rows)
			score_row(page, &scoring->estimators[i]);
	page_end_table(page);
	page_paragraph(page, "Shifted figures have the median error taken off every estimate, "
			     "as a one-off calibration would.");
}

void section_estimators(GString *page, const struct host_periods *periods,
			const struct scoring_request *request)
{
	struct scoring *scoring = scoring_new(periods->recording, request);

	page_heading(page, request->against_rapl ? "Estimators against the package" :
						   "Estimators against the meter");
	if (request->against_rapl)
		page_notice(page,
			    "Package and DRAM power stands in for a meter. The estimators share "
			    "that very power, so this is no independent check.");
	if (scoring->metered_rows) {
		page_paragraph(
			page,
			"Each estimator's sum over %s%s, against the meter less its idle level "
			"of %.1f W.",
			request->names ? "the processes that match " : "all processes",
			request->names ? g_regex_get_pattern(request->names) : "", scoring->idle_w);
		show_scores(page, periods, scoring);
	} else if (request->against_rapl) {
		page_paragraph(page, "The recording has no package power.");
	} else {
		page_paragraph(page, "The recording has no meter. Give its log with --meter.");
	}
	scoring_free(scoring);
}
