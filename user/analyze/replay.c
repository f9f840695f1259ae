// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Runs the module's regression over a trace. A row is one window with one task in it. The
 * package is never asleep, so the model's "awake" term learns the static power as well.
 */
#include "model_options.h"
#include "recording.h"
#include "regression.h"
#include "report.h"

#define UW_PER_W 1000000
#define ALL_TERMS ((1U << NR_TERMS) - 1)

struct package_model {
	struct typical_rates typical;
	struct history history;
	struct regression regression;
};

struct prediction {
	uint64_t time_us;
	uint64_t package;
	uint64_t measured_uw;
	uint64_t predicted_uw;
};

#define NUMBER(member) column_number_at, offsetof(struct prediction, member)

static const struct column replay_columns[] = {
	{ "time_s", "time_s", COLUMN_UNIX_TIME, NUMBER(time_us),
	  .help = "when the interval ended" },
	{ "package", "package", COLUMN_IDENTIFIER, NUMBER(package), .help = "physical package id" },
	{ "measured_w", "measured_w", COLUMN_WATTS, NUMBER(measured_uw),
	  .help = "the package's mean power over the interval" },
	{ "predicted_w", "predicted_w", COLUMN_WATTS, NUMBER(predicted_uw),
	  .help = "the same, by a model of its earlier rows" },
	{ 0 },
};

static struct regression_settings require_settings(void)
{
	struct regression_settings settings = REGRESSION_DEFAULTS;
	struct model_settings asked = { settings.memory_ms, settings.error_threshold_ppm,
					settings.ridge_ppm, settings.lasso_ppm };

	model_options_apply(&asked);
	settings.memory_ms = asked.memory_ms;
	settings.error_threshold_ppm = asked.threshold_ppm;
	settings.ridge_ppm = asked.ridge_ppm;
	settings.lasso_ppm = asked.lasso_ppm;
	return settings;
}

static uint64_t predict_then_learn(struct package_model *model, const struct trace_row *row,
				   const struct regression_settings *settings)
{
	u64 busy_ns = scale(row->cycles, NSEC_PER_MSEC, TRACE_NOMINAL_KHZ);
	struct task_sample sample = {
		.own_ns = busy_ns,
		.cpu_ns = busy_ns,
		.counted_ns = busy_ns,
		.counts = { row->cycles, row->instructions, row->cache_misses },
	};
	struct activity activity = {
		.samples = &sample,
		.nr_samples = 1,
		.duration_ns = row->interval_ns,
		.cpus = TRACE_MAX_CPUS,
		.nominal_khz = TRACE_NOMINAL_KHZ,
	};
	uint64_t predicted_uw = GERYON_UNKNOWN;

	gy_activity_measure(&activity, &model->typical);
	if (model->regression.fits)
		predicted_uw = fixed_scaled(
			gy_regression_predict(model->regression.coefficients, activity.totals),
			UW_PER_W);
	if (row->power_uw != GERYON_UNKNOWN) {
		gy_history_add(&model->history, settings, activity.totals, activity.duration_ns);
		gy_regression_learn(&model->regression, &model->history, settings,
				    fixed_ratio(row->power_uw, UW_PER_W), 0, ALL_TERMS);
	}
	return predicted_uw;
}

static void print_replay(const GArray *trace, const struct regression_settings *settings)
{
	struct package_model *models = g_new0(struct package_model, TRACE_MAX_PACKAGES);
	struct prediction *predictions = g_new(struct prediction, trace->len);
	void **rows = g_new(void *, trace->len);

	for (unsigned int i = 0; i < trace->len; i++) {
		const struct trace_row *row = &g_array_index(trace, struct trace_row, i);

		predictions[i] = (struct prediction){ row->time_us, row->package, row->power_uw,
						      GERYON_UNKNOWN };
		if (trace_row_has_counts(row))
			predictions[i].predicted_uw =
				predict_then_learn(&models[row->package], row, settings);
		rows[i] = &predictions[i];
	}
	report_print_plain(REPORT_CSV, replay_columns, rows, trace->len);
	g_free(rows);
	g_free(predictions);
	g_free(models);
}

static int run_replay(char **operands)
{
	struct regression_settings settings = require_settings();
	g_autoptr(GArray) trace = NULL;

	if (!operands[0] || operands[1])
		usage_error("give one file, or '-' for standard input");
	trace = trace_read(operands[0]);
	print_replay(trace, &settings);
	return EXIT_SUCCESS;
}

const struct command replay_command = {
	.name = "replay",
	.operands = "PACKAGES.csv",
	.summary = "predict a trace's power with the module's regression",
	.options = { model_options },
	.columns = replay_columns,
	.run = run_replay,
};
