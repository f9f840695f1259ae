// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <math.h>

#include "quantity.h"
#include "report.h"
#include "score.h"

static const char *meter_path, *pattern, *asked_idle;
static bool against_rapl, wants_json;

static const struct command_option score_options[] = {
	{ "match", 0, "REGEX", "only the processes whose names match", .value = &pattern },
	{ "meter", 0, "FILE", "a meter's log (default: the recording's own meter)",
	  .value = &meter_path },
	{ "rapl", 0, NULL, "score against the recording's package and DRAM energy",
	  .flag = &against_rapl },
	{ "idle", 0, "WATTS", "the meter's idle level (default: its minimum)",
	  .value = &asked_idle },
	{ "json", 'J', NULL, "print JSON", .flag = &wants_json },
	{ 0 },
};

static void require_rows(const struct scoring *scoring, const char *directory)
{
	if (!scoring->metered_rows && against_rapl)
		errx(EXIT_FAILURE, "%s has no package energy; give --meter FILE", directory);
	if (!scoring->metered_rows)
		errx(EXIT_FAILURE,
		     "%s has no meter; give --meter FILE, or --rapl to score against its own RAPL",
		     directory);
	if (!scoring->running_rows)
		errx(EXIT_FAILURE, "no process%s ran in %s",
		     pattern ? " whose name fits --match" : "", directory);
	for (size_t i = 0; i < NR_SCORED_ESTIMATORS; i++)
		if (scoring->estimators[i].rows)
			return;
	errx(EXIT_FAILURE, "%s has no row with both the meter and an estimate for those processes",
	     directory);
}

static json_t *figures_to_json(const struct error_figures *figures)
{
	return json_pack("{s:o, s:o, s:o, s:o, s:o}", "mae_w", json_rounded(figures->mae_w),
			 "rmse_w", json_rounded(figures->rmse_w), "r2", json_rounded(figures->r2),
			 "median_error_w", json_rounded(figures->median_w), "iqr_w",
			 json_rounded(figures->upper_quartile_w - figures->lower_quartile_w));
}

static void print_json(const struct scoring *scoring, const struct clock_lag *lag)
{
	json_t *rows = json_array();

	for (size_t i = 0; i < NR_SCORED_ESTIMATORS; i++) {
		const struct estimator_score *score = &scoring->estimators[i];

		json_array_append_new(rows,
				      json_pack("{s:s, s:I, s:o, s:o}", "estimator", score->name,
						"samples", (json_int_t)score->rows, "raw",
						figures_to_json(&score->raw), "shifted",
						figures_to_json(&score->shifted)));
	}
	summary_print_json(json_pack(
		"{s:s, s:o, s:o, s:o, s:o}", "reference", against_rapl ? "rapl" : "meter", "idle_w",
		json_rounded(scoring->idle_w), "lag_s", json_rounded(lag->lag_s), "correlation",
		json_rounded(lag->correlation), "rows", rows));
}

static void print_figure(double figure, int decimals)
{
	if (isnan(figure))
		printf(" %7s", "-");
	else
		printf(" %7.*f", decimals, figure);
}

static void print_fit(const struct error_figures *figures)
{
	print_figure(figures->mae_w, 2);
	print_figure(figures->rmse_w, 2);
	print_figure(figures->r2, 3);
}

static void print_text(const struct scoring *scoring, const struct clock_lag *lag)
{
	printf("Errors in watts, against %s less %.2f W of idle power",
	       against_rapl ? "RAPL" : "the meter", scoring->idle_w);
	if (!isnan(lag->lag_s))
		printf(", at a lag of %.2f s", lag->lag_s);
	printf("\n\n%34s %-23s %s\n", "", " --------- raw --------", " ------- shifted ------");
	puts("ESTIMATOR     ROWS  MEDIAN     IQR     MAE    RMSE      R2     MAE    RMSE      R2");
	for (size_t i = 0; i < NR_SCORED_ESTIMATORS; i++) {
		const struct estimator_score *score = &scoring->estimators[i];

		printf("%-11s %6zu", score->name, score->rows);
		print_figure(score->raw.median_w, 2);
		print_figure(score->raw.upper_quartile_w - score->raw.lower_quartile_w, 2);
		print_fit(&score->raw);
		print_fit(&score->shifted);
		putchar('\n');
	}
	flush_output();
}

static void refuse_without_file(const struct command_option *options)
{
	for (; !meter_path && options->name; options++)
		if (*options->value)
			usage_error("--%s needs --meter FILE", options->name);
}

static int run_score(char **operands)
{
	g_autoptr(GRegex) names = require_regex(pattern, G_REGEX_OPTIMIZE);
	struct scoring_request request = { .names = names,
					   .against_rapl = against_rapl,
					   .idle_w = require_power_w("--idle", asked_idle) };
	struct clock_lag lag = { .lag_s = NAN, .correlation = NAN };
	struct meter_log *log = NULL;
	struct recording *recording;
	struct scoring *scoring;

	if (!operands[0] || operands[1])
		usage_error("give one recording's directory");
	if (meter_path && against_rapl)
		usage_error("--meter and --rapl exclude each other");
	refuse_without_file(lag_options);
	refuse_without_file(meter_log_options);
	recording = recording_open(operands[0]);
	if (meter_path) {
		request.meter = log = meter_log_read(meter_path);
		lag = require_lag(recording, log);
		request.lag_s = lag.lag_s;
	}
	scoring = scoring_new(recording, &request);
	require_rows(scoring, operands[0]);
	if (wants_json)
		print_json(scoring, &lag);
	else
		print_text(scoring, &lag);
	scoring_free(scoring);
	if (log)
		meter_log_free(log);
	recording_free(recording);
	return EXIT_SUCCESS;
}

const struct command score_command = {
	.name = "score",
	.operands = "RECORDING",
	.summary = "compare a recording's estimators with a wattmeter",
	.options = { score_options, lag_options, meter_log_options },
	.run = run_score,
};
