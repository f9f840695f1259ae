// SPDX-License-Identifier: GPL-2.0-or-later
/* The report on a recording. */
#include <err.h>
#include <math.h>
#include <string.h>

#include "parts.h"

#define MAX_PHASES_LISTED 1000

/* A figure of a host row: its offset, or this for package plus DRAM. */
#define PACKAGE_AND_DRAM sizeof(struct host_row)
#define HOST(member) offsetof(struct host_row, member)

/* What ranks and draws the programs: the first of these that the recording has. */
enum basis {
	BY_ENERGY,
	BY_EXTERNAL_MODEL,
	BY_CPU_TIME,
	NR_BASES
};

struct program_sums {
	double processes;
	double sums[NR_BASES]; /* joules or seconds; NAN until one is known */
	double *rates; /* for each host row; programs that are not drawn share one array */
};

struct survey {
	const struct recording *recording;
	const struct page_grouping *grouping;
	GHashTable *programs; /* or units and the like; by name */
	GHashTable *seen; /* "id name", as a process counts once for each name that it had */
	enum basis basis;
	bool has_cgroups;
};

static double host_figure(const struct host_row *row, size_t figure)
{
	return figure == PACKAGE_AND_DRAM ? host_row_rapl_uj(row) :
					    *(const double *)((const char *)row + figure);
}

static double process_figure(const struct process_row *row, enum basis basis)
{
	if (basis == BY_CPU_TIME)
		return row->cpu_ns / 1e9;
	return (basis == BY_ENERGY ? row->energy_uj : row->external_uj) / 1e6;
}

/* Over the rows from @from_s to @to_s, and the parts of those that reach beyond. */
static struct energy_line sum_between(const struct recording *recording, const char *name,
				      size_t figure, double from_s, double to_s)
{
	struct energy_line line = { name, 0, 0 };

	for (size_t i = 0; i < recording->nr_host; i++) {
		const struct host_row *row = &recording->host[i];
		double time_s;

		if (row->time_s <= from_s || row->time_s - row->interval_s >= to_s ||
		    isnan(host_figure(row, figure)))
			continue;
		time_s = fmin(row->interval_s, row->time_s - from_s) - fmax(0, row->time_s - to_s);
		line.energy_j += host_figure(row, figure) / 1e6 * time_s / row->interval_s;
		line.duration_s += time_s;
	}
	if (!line.duration_s)
		line.energy_j = NAN;
	return line;
}

static struct energy_line sum_of(const struct recording *recording, const char *name, size_t figure)
{
	return sum_between(recording, name, figure, -INFINITY, INFINITY);
}

static void sum_process(const struct process_row *row, void *context)
{
	struct survey *survey = context;
	g_autofree char *name = page_group_of(survey->grouping, row);
	struct program_sums *program = g_hash_table_lookup(survey->programs, name);

	survey->has_cgroups |= *row->cgroup != '\0';
	if (!program) {
		program = g_new(struct program_sums, 1);
		*program = (struct program_sums){ .sums = { NAN, NAN, NAN } };
		g_hash_table_insert(survey->programs, g_strdup(name), program);
	}
	program->processes +=
		g_hash_table_add(survey->seen, g_strdup_printf("%.0f %s", row->id, name));
	for (enum basis basis = 0; basis < NR_BASES; basis++) {
		double figure = process_figure(row, basis);

		if (isnan(figure))
			continue;
		program->sums[basis] = fmax(program->sums[basis], 0) + figure;
		survey->basis = MIN(survey->basis, basis);
	}
}

static int compare_consumers(const void *pointer_a, const void *pointer_b)
{
	const struct consumer *a = pointer_a, *b = pointer_b;
	double order = fmax(b->energy_j, -1) - fmax(a->energy_j, -1);

	if (!order)
		order = fmax(b->time_s, -1) - fmax(a->time_s, -1);
	return order ? (order > 0) - (order < 0) : strcmp(a->name, b->name);
}

static GArray *rank_programs(struct survey *survey)
{
	GArray *consumers = g_array_new(FALSE, FALSE, sizeof(struct consumer));
	GHashTableIter programs;
	void *name, *value;

	recording_each_process(survey->recording, sum_process, survey);
	if (page_grouping_needs_cgroups(survey->grouping) && !survey->has_cgroups)
		errx(EXIT_FAILURE,
		     "--by %s needs the processes' cgroups, and %s has none\n"
		     "Use --by name, or record again with this Geryon, its module and cgroup v2.",
		     survey->grouping->option, survey->recording->directory);
	g_hash_table_iter_init(&programs, survey->programs);
	while (g_hash_table_iter_next(&programs, &name, &value)) {
		const struct program_sums *program = value;
		struct consumer consumer = { name, program->processes, program->sums[BY_CPU_TIME],
					     program->sums[MIN(survey->basis, BY_EXTERNAL_MODEL)] };

		g_array_append_val(consumers, consumer);
	}
	g_array_sort(consumers, compare_consumers);
	return consumers;
}

static void rate_process(const struct process_row *row, void *context)
{
	const struct survey *survey = context;
	g_autofree char *name = page_group_of(survey->grouping, row);
	const struct program_sums *program = g_hash_table_lookup(survey->programs, name);

	/* A recording that is still being written may have a new name by now. */
	if (program)
		program->rates[row->host_index] +=
			fmax(0, process_figure(row, survey->basis)) /
			survey->recording->host[row->host_index].interval_s;
}

static void add_programs(struct time_chart *chart, const struct host_periods *periods,
			 struct survey *survey, const GArray *consumers)
{
	size_t nr_rows = survey->recording->nr_host;
	double *rates = g_new0(double, (NR_CHART_COLOURS + 1) * nr_rows);

	for (size_t i = 0; i < consumers->len; i++) {
		struct program_sums *program = g_hash_table_lookup(
			survey->programs, g_array_index(consumers, struct consumer, i).name);

		program->rates = &rates[MIN(i, NR_CHART_COLOURS) * nr_rows];
	}
	recording_each_process(survey->recording, rate_process, survey);
	for (size_t i = 0; i < MIN(consumers->len, NR_CHART_COLOURS); i++)
		host_periods_average(periods, &rates[i * nr_rows],
				     chart_add(chart,
					       g_array_index(consumers, struct consumer, i).name,
					       chart_colours[i], false));
	host_periods_average(periods, &rates[NR_CHART_COLOURS * nr_rows],
			     chart_add(chart, survey->grouping->others, COLOUR_OTHERS, false));
	g_free(rates);
}

static void average_power(const struct host_periods *periods, size_t figure, double *means_w)
{
	const struct recording *recording = periods->recording;
	double *powers_w = g_new(double, recording->nr_host);

	for (size_t i = 0; i < recording->nr_host; i++)
		powers_w[i] = host_figure(&recording->host[i], figure) / 1e6 /
			      recording->host[i].interval_s;
	host_periods_average(periods, powers_w, means_w);
	g_free(powers_w);
}

static void draw_power(GString *page, const struct host_periods *periods, struct survey *survey,
		       const GArray *consumers)
{
	struct time_chart chart = host_periods_chart(periods, "Power (W)");

	page_heading(page, "Power over time");
	if (survey->basis == BY_ENERGY)
		average_power(periods, HOST(static_uj),
			      chart_add(&chart, "Static", COLOUR_STATIC, false));
	if (survey->basis != BY_CPU_TIME)
		add_programs(&chart, periods, survey, consumers);
	if (survey->basis == BY_ENERGY) {
		average_power(periods, HOST(interrupts_uj),
			      chart_add(&chart, "Interrupts", COLOUR_INTERRUPTS, false));
		average_power(periods, HOST(unattributed_uj),
			      chart_add(&chart, "Unattributed", COLOUR_UNATTRIBUTED, false));
	} else {
		average_power(periods, PACKAGE_AND_DRAM,
			      chart_add(&chart, "Package and DRAM", COLOUR_INTERRUPTS, true));
	}
	average_power(periods, HOST(meter_uj), chart_add(&chart, "Meter", COLOUR_METER, true));
	average_power(periods, HOST(external_uj),
		      chart_add(&chart, "Trained model", "#c1272d", true));
	chart_draw(page, &chart);
	if (survey->basis != BY_CPU_TIME)
		return;

	page_heading(page, "CPU time");
	chart = host_periods_chart(periods, "Busy CPUs");
	add_programs(&chart, periods, survey, consumers);
	chart_draw(page, &chart);
}

static void list_phases(GString *page, const struct recording *recording)
{
	static const size_t figures[] = { HOST(meter_uj), PACKAGE_AND_DRAM, HOST(tasks_uj) };

	page_heading(page, "Phases");
	page_paragraph(page, "Mean power in each phase. The numbers are those above the charts.");
	page_begin_table(page, "phases", "Phase|Duration|Meter|Package and DRAM|Tasks");
	for (size_t i = 0; i < MIN(recording->nr_phases, MAX_PHASES_LISTED); i++) {
		const struct recording_phase *phase = &recording->phases[i];
		g_autofree char *name = g_strdup_printf("%zu. %s", i + 1, phase->name);

		page_row(page, name);
		page_duration(page, phase->stop_s - phase->start_s);
		for (size_t k = 0; k < G_N_ELEMENTS(figures); k++) {
			struct energy_line line = sum_between(recording, name, figures[k],
							      phase->start_s, phase->stop_s);

			page_number(page, line.energy_j / line.duration_s, 1, "W");
		}
	}
	page_end_table(page);
	if (recording->nr_phases > MAX_PHASES_LISTED)
		page_paragraph(page, "There are %zu phases in all.", recording->nr_phases);
}

static const char *fact(const struct recording *recording, const char *key)
{
	return json_string_value(json_object_get(recording->metadata, key)) ?: "unknown";
}

static void introduce(GString *page, const struct survey *survey, bool has_books, bool modelled)
{
	const struct recording *recording = survey->recording;

	section_period(page, recording->host->time_s - recording->host->interval_s,
		       recording->host[recording->nr_host - 1].time_s);
	page_paragraph(page, "Processor: %s. Kernel: %s. Energy source: %s.",
		       fact(recording, "cpu"), fact(recording, "kernel"),
		       has_books ? fact(recording, "source") : "none");
	if (has_books && modelled)
		page_notice(page, "Package, DRAM and program figures are modelled, not measured.");
	if (survey->basis == BY_EXTERNAL_MODEL)
		page_notice(page,
			    "The energy of programs is modelled by a trained model, not measured.");
	if (survey->basis == BY_CPU_TIME)
		page_notice(page,
			    "No process has an energy figure, so programs are ranked by CPU time.");
}

static void show_totals(GString *page, const struct recording *recording, bool modelled,
			const struct page_request *request)
{
	const struct energy_line totals[] = {
		sum_of(recording, "Meter", HOST(meter_uj)),
		sum_of(recording, "Trained model (modelled)", HOST(external_uj)),
		sum_of(recording, modelled ? "Platform (modelled)" : "Platform", HOST(psys_uj)),
		sum_of(recording, modelled ? "Package and DRAM (modelled)" : "Package and DRAM",
		       PACKAGE_AND_DRAM),
		{ 0 },
	};
	size_t known = 0;

	for (const struct energy_line *line = totals; line->name; line++)
		known += !isnan(line->energy_j);
	if (known)
		section_totals(page, totals, request);
	if (known > 1)
		page_paragraph(page, "The sources overlap, so their figures do not add up.");
}

static struct recording *open_with_meter(const char *directory, const char *meter_path)
{
	struct recording *recording = recording_open(directory);
	struct meter_log *log;
	size_t covered = 0;

	if (!meter_path)
		return recording;
	log = meter_log_read(meter_path);
	for (struct host_row *row = recording->host; row < recording->host + recording->nr_host;
	     row++) {
		row->meter_uj = 1e6 * row->interval_s *
				meter_log_power_w(log, row->time_s - row->interval_s, row->time_s);
		covered += !isnan(row->meter_uj);
	}
	meter_log_free(log);
	if (!covered)
		errx(EXIT_FAILURE,
		     "%s covers no row of %s; see --timezone, or find the lag with join",
		     meter_path, directory);
	return recording;
}

void page_of_recording(GString *page, const char *directory, const struct page_request *request)
{
	struct recording *recording = open_with_meter(directory, request->meter_path);
	g_autoptr(GHashTable) programs =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct survey survey = { recording, request->grouping, programs, seen,
				 .basis = BY_CPU_TIME };
	g_autoptr(GArray) consumers = rank_programs(&survey);
	bool modelled = json_is_false(json_object_get(recording->metadata, "measured"));
	struct energy_line total = sum_of(recording, "Package and DRAM", PACKAGE_AND_DRAM);
	const struct energy_line books[] = {
		sum_of(recording, "Static", HOST(static_uj)),
		sum_of(recording, "Tasks", HOST(tasks_uj)),
		sum_of(recording, "Interrupts", HOST(interrupts_uj)),
		sum_of(recording, "Unattributed", HOST(unattributed_uj)),
		total,
		{ 0 },
	};
	struct host_periods periods;

	host_periods_init(&periods, recording);
	introduce(page, &survey, !isnan(total.energy_j), modelled);
	show_totals(page, recording, modelled, request);
	draw_power(page, &periods, &survey, consumers);
	section_consumers(page, consumers, "Processes|CPU time", request);
	if (!isnan(total.energy_j))
		section_books(page, books, request);
	section_estimators(page, &periods, &request->scoring);
	if (recording->nr_phases)
		list_phases(page, recording);
	host_periods_clear(&periods);
	recording_free(recording);
}
