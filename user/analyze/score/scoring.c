// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "names.h"
#include "score.h"
#include "statistics.h"

#define UJ_PER_J 1e6
#define NS_PER_SECOND 1e9

struct tally {
	const struct recording *recording;
	const GRegex *names;
	struct scoring *scoring;
	bool *ran; /* for each host row */
};

static const char *const estimator_names[NR_SCORED_ESTIMATORS] = {
	"energy", "usage", "ratio", "regression", "external", "scaphandre", "powerjoular",
};

static double *new_series(size_t count)
{
	double *series = g_new(double, count);

	for (size_t i = 0; i < count; i++)
		series[i] = NAN;
	return series;
}

static double cpus_of(const struct recording *recording, const struct host_row *host)
{
	const json_t *cpus = json_object_get(recording->metadata, "cpus");

	return isnan(host->cpus) && json_is_number(cpus) ? json_number_value(cpus) : host->cpus;
}

static void add_process(const struct process_row *process, void *context)
{
	const struct tally *tally = context;
	size_t row = process->host_index;
	const struct host_row *host = &tally->recording->host[row];
	double capacity_ns = cpus_of(tally->recording, host) * host->interval_s * NS_PER_SECOND;
	const double energies_uj[NR_SCORED_ESTIMATORS] = {
		process->energy_uj,
		process->usage_uj,
		process->ratio_uj,
		process->regression_uj,
		process->external_uj,
		host_row_rapl_uj(host) * process->cpu_ns / capacity_ns,
		host_row_rapl_uj(host) * process->cpu_ns / host->cpu_ns,
	};

	/* A process also has a row when it only ended. */
	if ((process->cpu_ns == 0 && !(process->energy_uj > 0)) ||
	    (tally->names && !task_name_matches(tally->names, process->name, NULL)))
		return;
	tally->scoring->running_rows += !tally->ran[row];
	tally->ran[row] = true;
	for (size_t i = 0; i < NR_SCORED_ESTIMATORS; i++) {
		double *power_w = &tally->scoring->estimators[i].power_w[row];

		if (isfinite(energies_uj[i]))
			*power_w = (isnan(*power_w) ? 0 : *power_w) +
				   energies_uj[i] / UJ_PER_J / host->interval_s;
	}
}

static double metered_w(const struct scoring_request *request, const struct host_row *host)
{
	double end_s = host->time_s + request->lag_s;

	if (request->meter)
		return meter_log_power_w(request->meter, end_s - host->interval_s, end_s);
	return (request->against_rapl ? host_row_rapl_uj(host) : host->meter_uj) / UJ_PER_J /
	       host->interval_s;
}

static void fill_meter(struct scoring *scoring, const struct recording *recording,
		       const struct scoring_request *request)
{
	double least_w = NAN;

	scoring->meter_w = g_new(double, recording->nr_host);
	for (size_t row = 0; row < recording->nr_host; row++) {
		scoring->meter_w[row] = metered_w(request, &recording->host[row]);
		scoring->metered_rows += !isnan(scoring->meter_w[row]);
		least_w = fmin(least_w, scoring->meter_w[row]);
	}
	scoring->idle_w = isnan(request->idle_w) ? least_w : request->idle_w;
	for (size_t row = 0; row < recording->nr_host; row++)
		scoring->meter_w[row] -= scoring->idle_w;
}

/* @variation is the meter's sum of squares about its mean. */
static struct error_figures sum_up(const double *sorted_w, size_t count, double shift_w,
				   double variation)
{
	double absolute = 0, squared = 0;

	if (!count)
		return (struct error_figures){ NAN, NAN, NAN, NAN, NAN, NAN };
	for (size_t i = 0; i < count; i++) {
		double error_w = sorted_w[i] - shift_w;

		absolute += fabs(error_w);
		squared += error_w * error_w;
	}
	return (struct error_figures){
		.mae_w = absolute / (double)count,
		.rmse_w = sqrt(squared / (double)count),
		/* Below a milliwatt, only rounding moved the meter. */
		.r2 = variation > 1e-6 * (double)count ? 1 - squared / variation : NAN,
		.median_w = quantile_of_sorted(sorted_w, count, 0.5) - shift_w,
		.lower_quartile_w = quantile_of_sorted(sorted_w, count, 0.25) - shift_w,
		.upper_quartile_w = quantile_of_sorted(sorted_w, count, 0.75) - shift_w,
	};
}

static void score_estimator(struct estimator_score *score, const double *meter_w, size_t nr_rows)
{
	g_autofree double *errors_w = g_new(double, nr_rows);
	double mean_w = 0, variation = 0;

	for (size_t row = 0; row < nr_rows; row++) {
		double error_w = score->power_w[row] - meter_w[row];
		double deviation_w = meter_w[row] - mean_w;

		if (isnan(error_w))
			continue;
		errors_w[score->rows++] = error_w;
		mean_w += deviation_w / (double)score->rows;
		variation += deviation_w * (meter_w[row] - mean_w);
	}
	sort_numbers(errors_w, score->rows);
	score->raw = sum_up(errors_w, score->rows, 0, variation);
	score->shifted = sum_up(errors_w, score->rows, score->raw.median_w, variation);
}

struct scoring *scoring_new(const struct recording *recording,
			    const struct scoring_request *request)
{
	g_autofree bool *ran = g_new0(bool, recording->nr_host);
	struct scoring *scoring = g_new0(struct scoring, 1);
	struct tally tally = { recording, request->names, scoring, ran };

	fill_meter(scoring, recording, request);
	for (size_t i = 0; i < NR_SCORED_ESTIMATORS; i++) {
		scoring->estimators[i].name = estimator_names[i];
		scoring->estimators[i].power_w = new_series(recording->nr_host);
	}
	recording_each_process(recording, add_process, &tally);
	for (size_t i = 0; i < NR_SCORED_ESTIMATORS; i++)
		score_estimator(&scoring->estimators[i], scoring->meter_w, recording->nr_host);
	return scoring;
}

void scoring_free(struct scoring *scoring)
{
	for (size_t i = 0; i < NR_SCORED_ESTIMATORS; i++)
		g_free(scoring->estimators[i].power_w);
	g_free(scoring->meter_w);
	g_free(scoring);
}
