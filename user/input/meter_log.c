// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <math.h>
#include <string.h>

#include "meter_file.h"
#include "meter_log.h"
#include "statistics.h"

#define GAP_STEPS 5
#define LEAST_COVERAGE 0.9

enum quantity {
	POWER,
	INTERVAL_ENERGY,
	CUMULATIVE_ENERGY,
};

struct series {
	const char *file;
	struct meter_reading *readings;
	size_t count;
	enum quantity quantity;
	double step_s;
	double max_step_s;
};

static struct meter_choices choices;
static const char *asked_energy, *asked_gap, *asked_stamp;

const struct command_option meter_log_options[] = {
	{ "column", 0, "NAME", "the meter's column, by heading or number; A+B sums two",
	  .value = &choices.column },
	{ "metric", 0, "NAME", "the metric, where rows hold several", .value = &choices.metric },
	{ "device", 0, "NAME", "the device, where rows hold several", .value = &choices.device },
	{ "unit", 0, "W|mW|uW|kW|J|mJ|uJ|kJ|Wh|kWh", "the unit of bare numbers",
	  .value = &choices.unit },
	{ "energy", 0, "interval|cumulative", "whether energy is per interval or a running total",
	  .value = &asked_energy },
	{ "decimal", 0, "comma|point", "the decimal mark, where 1,234 may be either",
	  .value = &choices.decimal },
	{ "time-column", 0, "NAME", "the column of times, by heading or number",
	  .value = &choices.time_column },
	{ "time-unit", 0, "s|ms|us|ns|min|h|days", "the unit of times that are numbers",
	  .value = &choices.time_unit },
	{ "timezone", 0, "ZONE", "the zone of times that name none (default: local)",
	  .value = &calendar_asked_zone },
	{ "date-order", 0, "dmy|mdy|ymd", "the order of a date such as 01/02/24",
	  .value = &calendar_asked_order },
	{ "stamp", 0, "end|start", "which edge of an interval is stamped (default: end)",
	  .value = &asked_stamp },
	{ "max-gap", 0, "TIME", "longest step that is no gap (default: 5 usual steps)",
	  .value = &asked_gap },
	{ 0 },
};

static bool is_second_of(const char *option, const char *asked, const char *first,
			 const char *second)
{
	if (asked && g_ascii_strcasecmp(asked, first) && g_ascii_strcasecmp(asked, second))
		usage_error("%s takes %s or %s, not '%s'", option, first, second, asked);
	return asked && !g_ascii_strcasecmp(asked, second);
}

static int compare_times(const void *a, const void *b)
{
	const struct meter_reading *first = a, *second = b;

	return (first->time_s > second->time_s) - (first->time_s < second->time_s);
}

/* Returns how often time went back. The sort is stable. */
static size_t sort_readings(GArray *all)
{
	const struct meter_reading *readings = (void *)all->data;
	size_t steps_back = 0;

	for (size_t i = 1; i < all->len; i++)
		steps_back += readings[i].time_s < readings[i - 1].time_s;
	if (steps_back)
		g_array_sort(all, compare_times);
	return steps_back;
}

/* A counter rises at nearly every step. Energy per interval falls about as often as it rises. */
static enum quantity find_quantity(const struct series *series, const struct meter_readings *read)
{
	bool is_cumulative = is_second_of("--energy", asked_energy, "interval", "cumulative");
	bool is_coarse = strchr(read->unit->symbol, 'h'); /* such a counter moves rarely */
	size_t rises = 0, falls = 0, steps = series->count - 1;

	if (read->unit->kind != UNIT_ENERGY && asked_energy)
		errx(EXIT_FAILURE, "%s: --energy needs a unit of energy, not %s; give --unit",
		     series->file, read->unit->symbol);
	if (read->unit->kind != UNIT_ENERGY)
		return POWER;
	if (asked_energy || read->is_mojitos)
		return is_cumulative ? CUMULATIVE_ENERGY : INTERVAL_ENERGY;
	for (size_t i = 1; i < series->count; i++) {
		rises += series->readings[i].value > series->readings[i - 1].value;
		falls += series->readings[i].value < series->readings[i - 1].value;
	}
	if (heading_has_word(read->column, "cumul* accum* counter") && falls * 4 <= rises)
		return CUMULATIVE_ENERGY;
	if (falls * 4 >= rises && (falls || !is_coarse))
		return INTERVAL_ENERGY;
	if (rises >= 4 && falls * 8 <= rises && (rises * 2 > steps || is_coarse))
		return CUMULATIVE_ENERGY;
	errx(EXIT_FAILURE,
	     "%s: %s may be energy per interval or a running total; give --energy interval or --energy cumulative",
	     series->file, quote_for_message(read->column));
}

/* A clock can be coarser than the meter, and logs that were appended can overlap. */
static void merge_equal_times(struct series *series)
{
	struct meter_reading *readings = series->readings;
	size_t kept = 0;

	for (size_t first = 0, next; first < series->count; first = next) {
		double sum = 0, least = INFINITY, most = 0, value;

		for (next = first;
		     next < series->count && readings[next].time_s == readings[first].time_s;
		     next++) {
			sum += readings[next].value;
			least = fmin(least, readings[next].value);
			most = fmax(most, readings[next].value);
		}
		if (series->quantity == CUMULATIVE_ENERGY)
			value = most;
		else if (series->quantity == INTERVAL_ENERGY && least < most)
			value = sum;
		else
			value = sum / (double)(next - first);
		readings[kept++] = (struct meter_reading){ readings[first].time_s, value };
	}
	series->count = kept;
}

static void measure_steps(struct series *series)
{
	size_t count = series->count - 1;
	g_autofree double *steps = g_new(double, series->count);
	uint64_t gap_ns;

	if (series->count < 2)
		errx(EXIT_FAILURE,
		     "%s has readings at one time only, so they cover no known interval",
		     series->file);
	for (size_t i = 0; i < count; i++)
		steps[i] = series->readings[i + 1].time_s - series->readings[i].time_s;
	sort_numbers(steps, count);
	series->step_s = steps[(count - 1) / 2];
	/* Not the median, or a log that is slow for half of its rows would be all gaps there. */
	series->max_step_s = GAP_STEPS * steps[(count - 1) * 9 / 10];
	if (!asked_gap)
		return;
	if (!parse_duration_ns(asked_gap, &gap_ns) || !gap_ns)
		usage_error("--max-gap takes a time such as 30s, not '%s'", asked_gap);
	series->max_step_s = (double)gap_ns / NS_PER_S;
	series->step_s = fmin(series->step_s, series->max_step_s);
}

/* The time that reading @index covers. With no neighbour on that side, it is one usual step. */
static struct meter_sample span_of(const struct series *series, size_t index, bool stamps_start)
{
	const struct meter_reading *reading = &series->readings[index];
	double time_s = reading->time_s, other_s = stamps_start ? INFINITY : -INFINITY;

	if (stamps_start ? index + 1 < series->count : index > 0)
		other_s = reading[stamps_start ? 1 : -1].time_s;
	/* A counter goes on counting while nobody reads it. */
	if (series->quantity != CUMULATIVE_ENERGY && fabs(other_s - time_s) > series->max_step_s)
		other_s = time_s + (stamps_start ? series->step_s : -series->step_s);
	return (struct meter_sample){ .start_s = fmin(time_s, other_s),
				      .end_s = fmax(time_s, other_s) };
}

static void append_sample(struct meter_log *log, struct meter_sample sample)
{
	if (log->count) {
		const struct meter_sample *last = &log->samples[log->count - 1];

		sample.earlier_s = last->earlier_s + (last->end_s - last->start_s);
		sample.earlier_j = last->earlier_j + (last->end_s - last->start_s) * last->power_w;
		log->gaps += sample.start_s > last->end_s;
	}
	log->samples[log->count++] = sample;
}

static void build_samples(struct meter_log *log, const struct series *series)
{
	bool is_counter = series->quantity == CUMULATIVE_ENERGY;
	bool stamps_start = is_second_of("--stamp", asked_stamp, "end", "start") && !is_counter;
	size_t resets = 0;

	log->samples = g_new(struct meter_sample, series->count);
	for (size_t i = is_counter; i < series->count; i++) {
		struct meter_sample sample = span_of(series, i, stamps_start);
		double value = series->readings[i].value;

		if (is_counter)
			value -= series->readings[i - 1].value;
		if (value < 0) {
			resets++;
			continue;
		}
		sample.power_w = value;
		if (series->quantity != POWER)
			sample.power_w /= sample.end_s - sample.start_s;
		if (!(sample.power_w <= METER_MAX_POWER_W))
			errx(EXIT_FAILURE,
			     "%s: %g W at %s is more than a gigawatt; give the right --unit",
			     series->file, sample.power_w, format_unix_time(sample.end_s));
		append_sample(log, sample);
	}
	if (!log->count)
		errx(EXIT_FAILURE, "%s: the counter only falls; is it --energy interval?",
		     series->file);
	if (resets)
		warnx("%s: the counter was reset or wrapped, and those steps are left out (%zu in all)",
		      series->file, resets);
}

static void warn_of_gaps(const struct meter_log *log, const char *file)
{
	const struct meter_sample *after = log->samples + 1, *last = &log->samples[log->count - 1];
	double missing_s = last->start_s - log->samples->start_s - last->earlier_s;
	g_autofree char *time = NULL;

	if (!log->gaps)
		return;
	while (after->start_s <= after[-1].end_s)
		after++;
	time = format_unix_time(after[-1].end_s);
	warnx("%s: %zu %s from %s on, %.10g s in all, counted as unknown; --max-gap bridges gaps",
	      file, log->gaps, log->gaps == 1 ? "gap" : "gaps", time, round(missing_s * 1e3) / 1e3);
}

static double mean_value(const struct series *series)
{
	double sum = 0;

	for (size_t i = 0; i < series->count; i++)
		sum += series->readings[i].value;
	return sum / (double)series->count;
}

struct meter_log *meter_log_read(const char *path)
{
	static const char *const suffixes[] = { "", " per interval", ", cumulative" };
	struct meter_log *log = g_new0(struct meter_log, 1);
	struct series series = { .file = sheet_name(path) };
	struct meter_readings read;
	double energy_j, covered_s;

	meter_readings_read(&read, path, &choices);
	log->out_of_order = sort_readings(read.all);
	series.readings = (void *)read.all->data;
	series.count = log->readings = read.all->len;
	series.quantity = find_quantity(&series, &read);
	log->mean_w = mean_value(&series);
	merge_equal_times(&series);
	measure_steps(&series);
	build_samples(log, &series);
	g_array_unref(read.all);

	energy_j = meter_log_energy_j(log, -INFINITY, INFINITY, &covered_s);
	if (series.quantity != POWER)
		log->mean_w = energy_j / covered_s;
	log->step_s = series.step_s;
	log->skipped_lines = read.skipped_lines;
	log->column = read.column;
	log->unit = g_strconcat(read.unit->symbol, suffixes[series.quantity], NULL);
	if (series.count < log->readings)
		warnx("%s: readings that share a time were merged (%zu into %zu)", series.file,
		      log->readings, series.count);
	warn_of_gaps(log, series.file);
	return log;
}

void meter_log_free(struct meter_log *log)
{
	g_free(log->samples);
	g_free(log->column);
	g_free(log->unit);
	g_free(log);
}

/* The energy and the measured time before @time_s. */
static double energy_until_j(const struct meter_log *log, double time_s, double *covered_s)
{
	const struct meter_sample *sample = log->samples;
	double part_s;

	for (size_t count = log->count; count > 1; count -= count / 2)
		if (sample[count / 2].start_s <= time_s)
			sample += count / 2;
	part_s = CLAMP(time_s, sample->start_s, sample->end_s) - sample->start_s;
	*covered_s = sample->earlier_s + part_s;
	return sample->earlier_j + part_s * sample->power_w;
}

double meter_log_energy_j(const struct meter_log *log, double from_s, double to_s,
			  double *covered_s)
{
	double before_s, until_s;
	double energy_j =
		energy_until_j(log, to_s, &until_s) - energy_until_j(log, from_s, &before_s);

	if (covered_s)
		*covered_s = until_s - before_s;
	return energy_j;
}

double meter_log_power_w(const struct meter_log *log, double from_s, double to_s)
{
	double covered_s, energy_j = meter_log_energy_j(log, from_s, to_s, &covered_s);

	return covered_s > 0 && covered_s >= LEAST_COVERAGE * (to_s - from_s) ?
		       energy_j / covered_s :
		       NAN;
}
