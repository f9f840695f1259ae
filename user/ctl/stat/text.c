// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>
#include <sys/wait.h>

#include "names.h"
#include "quantity.h"
#include "stat.h"

#define MAX_PARTS_SHOWN 20

struct page {
	FILE *stream;
	const struct stat_result *result;
	unsigned int runs; /* that the figures are over */
};

static char *format_joules(double energy_uj)
{
	return format_energy(llround(energy_uj));
}

static char *format_watts(double power_w)
{
	return format_power(llround(power_w * 1e6));
}

static char *format_time(double duration_ns)
{
	return format_duration(llround(duration_ns));
}

static char *format_events(double count)
{
	return format_count(llround(count));
}

static char *format_joule_seconds(double product_js)
{
	return g_strdup_printf("%.4g J s", product_js);
}

static void append_spread(GString *line, const struct page *page, struct spread spread,
			  char *(*format)(double))
{
	g_autofree char *mean = isnan(spread.mean) ? g_strdup("-") : format(spread.mean);

	g_string_append_printf(line, " %13s", mean);
	if (!isnan(spread_percent(spread)))
		g_string_append_printf(line, " +- %5.1f%%", spread_percent(spread));
	else if (page->runs > 1)
		g_string_append_printf(line, "%10s", "");
}

#define ONE_COLUMN NR_FIGURES

static void print_line(const struct page *page, const char *label, enum figure of_command,
		       enum figure of_machine, char *(*format)(double))
{
	g_autoptr(GString) line = g_string_new(NULL);

	g_string_printf(line, "  %-24s", label);
	append_spread(line, page, result_spread(page->result, of_command, page->runs), format);
	if (of_machine != ONE_COLUMN)
		append_spread(line, page, result_spread(page->result, of_machine, page->runs),
			      format);
	fprintf(page->stream, "%s\n", g_strchomp(line->str));
}

static void print_energy(const struct page *page)
{
	const struct stat_result *result = page->result;
	bool by_domain = result->estimator != GERYON_ESTIMATOR_EXTERNAL;
	g_autofree char *label =
		result->domains && by_domain ?
			g_strdup_printf("energy (%s)", result->conditions.domains) :
			g_strdup("energy");

	fprintf(page->stream, "  %-24s %13s %*s\n", "", "COMMAND", page->runs > 1 ? 23 : 13,
		"MACHINE");
	print_line(page, label, FIGURE_ESTIMATES_UJ + result->estimator, FIGURE_MACHINE_UJ,
		   format_joules);
	for (enum geryon_domain domain = 0; by_domain && domain < GERYON_NR_DOMAINS; domain++) {
		g_autofree char *name = g_strconcat("  ", geryon_domain_name(domain), NULL);

		if (result->machine_domains & GERYON_DOMAIN_BIT(domain))
			print_line(page, name, FIGURE_DOMAINS_UJ + domain,
				   FIGURE_MACHINE_DOMAINS_UJ + domain, format_joules);
	}
	if (result->units)
		print_line(page, "of that, in units", FIGURE_UNITS_UJ, ONE_COLUMN, format_joules);
	print_line(page, "mean power", FIGURE_POWER_W, FIGURE_MACHINE_POWER_W, format_watts);
	print_line(page, "elapsed", FIGURE_ELAPSED_NS, FIGURE_MACHINE_NS, format_time);
	if (result->estimator == GERYON_ESTIMATOR_ENERGY)
		print_line(page, "uncertainty of energy", FIGURE_UNCERTAINTY_UJ, ONE_COLUMN,
			   format_joules);
	if (result->has_external && result->estimator != GERYON_ESTIMATOR_EXTERNAL)
		print_line(page, "external (modelled)",
			   FIGURE_ESTIMATES_UJ + GERYON_ESTIMATOR_EXTERNAL, ONE_COLUMN,
			   format_joules);
	print_line(page, "share of static energy", FIGURE_STATIC_UJ, ONE_COLUMN, format_joules);
	print_line(page, "energy-delay product", FIGURE_EDP_JS, ONE_COLUMN, format_joule_seconds);
}

static void print_module_figures(const struct page *page)
{
	char **counters = page->result->counters;

	print_energy(page);
	print_line(page, "CPU time", FIGURE_CPU_NS, ONE_COLUMN, format_time);
	for (unsigned int i = 0; i < GERYON_MAX_COUNTERS && counters[i]; i++)
		print_line(page, counters[i], FIGURE_COUNTERS + i, ONE_COLUMN, format_events);
	print_line(page, "other tasks' energy", FIGURE_OTHERS_UJ, ONE_COLUMN, format_joules);
	print_line(page, "other tasks' CPU time", FIGURE_OTHERS_CPU_NS, ONE_COLUMN, format_time);
}

static void print_shared_figures(const struct page *page)
{
	g_autofree char *label = g_strdup_printf("energy (%s)", page->result->conditions.domains);

	print_line(page, page->result->domains ? label : "energy", FIGURE_ESTIMATES_UJ, ONE_COLUMN,
		   format_joules);
	print_line(page, "mean power", FIGURE_POWER_W, ONE_COLUMN, format_watts);
	print_line(page, "elapsed", FIGURE_ELAPSED_NS, ONE_COLUMN, format_time);
	print_line(page, "CPU time", FIGURE_CPU_NS, ONE_COLUMN, format_time);
}

static void add_part(struct part *sum, const struct part *part, double weight)
{
	sum->energy_uj += part->energy_uj * weight;
	sum->cpu_ns += part->cpu_ns * weight;
	if (part->processes != GERYON_UNKNOWN)
		sum->processes = or_zero(sum->processes) + part->processes;
}

/* Their counts of processes are sums. */
static GPtrArray *mean_parts(const struct page *page)
{
	g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	GPtrArray *means = parts_new();

	for (unsigned int run = 0; run < page->runs; run++) {
		const GPtrArray *parts = result_run(page->result, run)->parts;

		for (unsigned int i = 0; i < parts->len; i++) {
			const struct part *part = parts->pdata[i];
			g_autofree char *key = g_strconcat(part->kind, " ", part->name, NULL);
			struct part *mean = g_hash_table_lookup(by_key, key);

			if (!mean) {
				mean = part_new(part->kind, g_strdup(part->name), 0, 0);
				g_hash_table_insert(by_key, g_steal_pointer(&key), mean);
				g_ptr_array_add(means, mean);
			}
			add_part(mean, part, 1.0 / page->runs);
		}
	}
	parts_sort(means);
	return means;
}

static void print_part(const struct page *page, const struct part *part, double whole_uj)
{
	bool by_name = page->result->split == SPLIT_BY_NAME;
	double number = by_name ? figure_of(part->processes) / page->runs : figure_of(part->pid);
	double percent = 100 * part->energy_uj / whole_uj;
	g_autofree char *count =
		isnan(number) ? NULL : g_strdup_printf("%.7g", round(number * 10) / 10);
	g_autofree char *energy = isnan(part->energy_uj) ? NULL : format_joules(part->energy_uj);
	g_autofree char *share = isfinite(percent) ? g_strdup_printf("%.1f%%", percent) : NULL;
	g_autofree char *time = isnan(part->cpu_ns) ? NULL : format_time(part->cpu_ns);
	g_autofree char *name = name_on_screen(part->name);

	fprintf(page->stream, "  %9s %10s %7s %10s  %-8s %s\n", count ?: "-", energy ?: "-",
		share ?: "-", time ?: "-", part->kind, name);
}

static void print_parts(const struct page *page)
{
	bool by_name = page->result->split == SPLIT_BY_NAME;
	g_autoptr(GPtrArray) parts =
		by_name ? mean_parts(page) :
			  g_ptr_array_ref(result_run(page->result, page->runs - 1)->parts);
	struct part rest = { "", .pid = GERYON_UNKNOWN, .processes = GERYON_UNKNOWN };
	double whole_uj = 0;

	for (unsigned int i = 0; i < parts->len; i++)
		whole_uj += ((struct part *)parts->pdata[i])->energy_uj;
	if (!by_name && page->runs > 1)
		fprintf(page->stream, "\n  In run %u:", page->runs);
	fprintf(page->stream, "\n  %9s %10s %7s %10s  %-8s %s\n", by_name ? "PROCESSES" : "PID",
		"ENERGY", "SHARE", "CPU", "KIND", "NAME");
	for (unsigned int i = 0; i < parts->len; i++) {
		if (i < MAX_PARTS_SHOWN)
			print_part(page, parts->pdata[i], whole_uj);
		else
			add_part(&rest, parts->pdata[i], 1);
	}
	if (parts->len <= MAX_PARTS_SHOWN)
		return;
	rest.name = g_strdup_printf("%u more, which --json lists", parts->len - MAX_PARTS_SHOWN);
	print_part(page, &rest, whole_uj);
	g_free(rest.name);
}

static void print_meter(const struct page *page, unsigned int index)
{
	g_autofree char *name = name_on_screen(meters_name(page->result->meters, index));
	g_autofree char *label = g_strdup_printf("  meter %u", index + 1);
	double *energies_uj = g_new(double, page->runs);
	g_autoptr(GString) line = g_string_new(NULL);
	struct spread spread;

	for (unsigned int i = 0; i < page->runs; i++)
		energies_uj[i] = figure_of(result_run(page->result, i)->meters[index].energy_uj);
	spread = spread_of(energies_uj, page->runs);
	g_free(energies_uj);
	g_string_printf(line, "  %-24s", label);
	append_spread(line, page, spread, format_joules);
	fprintf(page->stream, "%s  %s%s\n", line->str, isnan(spread.mean) ? "GAP in " : "", name);
}

static void print_meters(const struct page *page)
{
	fprintf(page->stream, "\n  %-24s %13s\n", "", "METERS");
	print_line(page, "energy", FIGURE_METER_UJ, ONE_COLUMN, format_joules);
	for (unsigned int i = 0; i < result_count_meters(page->result); i++)
		print_meter(page, i);
	print_line(page, "mean power", FIGURE_METER_POWER_W, ONE_COLUMN, format_watts);
	print_line(page, "time metered", FIGURE_METER_NS, ONE_COLUMN, format_time);
}

static void print_gpus(const struct page *page)
{
	fprintf(page->stream, "\n  %-24s %13s\n", "", "GPUS");
	print_line(page, "the command's energy", FIGURE_GPU_UJ, ONE_COLUMN, format_joules);
	print_line(page, "all their energy", FIGURE_GPU_MACHINE_UJ, ONE_COLUMN, format_joules);
	print_line(page, "of that, unattributed", FIGURE_GPU_UNATTRIBUTED_UJ, ONE_COLUMN,
		   format_joules);
}

static char *name_subject(const struct stat_result *result)
{
	g_autofree char *command = g_strjoinv(" ", result->command);
	g_autoptr(GString) text = g_string_new(NULL);

	if (result->command[0])
		g_string_printf(text, "'%s'", command);
	for (unsigned int i = 0; result->pids && i < result->pids->len; i++)
		g_string_append_printf(text, "%sPID %d", text->len ? " + " : "",
				       g_array_index(result->pids, pid_t, i));
	for (char **unit = result->units; unit && *unit; unit++)
		g_string_append_printf(text, "%s%s", text->len ? " + " : "", *unit);
	return name_on_screen(text->str);
}

static void print_title(const struct page *page)
{
	const struct stat_result *result = page->result;
	g_autofree char *subject = name_subject(result);
	g_autofree char *step = format_joules(result->step_uj);

	fprintf(page->stream, "\nEnergy of %s", subject);
	if (page->runs > 1)
		fprintf(page->stream, ", mean and standard deviation of %u runs", page->runs);
	if (result->meters_only && !result->meters)
		fputs("\n(on the GPUs alone: the CPUs need the module, and leave to ask it)",
		      page->stream);
	else if (result->meters_only)
		fputs("\n(by meters alone: its own share needs the module, and leave to ask it)",
		      page->stream);
	if (result->domains)
		fprintf(page->stream, "\n(%s by %s; estimator: %s)",
			result->measured ? "measured" : "modelled",
			result->conditions.source ? result->conditions.source : "a newer source",
			result->conditions.estimator);
	if (result->shared && result->domains)
		fprintf(page->stream, "\n(through the shared service, in steps of %s)", step);
	if (result->estimator == GERYON_ESTIMATOR_EXTERNAL && result->has_external)
		fputs("\n(the command's joules are modelled, by the trained model)", page->stream);
	fputs("\n\n", page->stream);
}

static void print_failure(const struct page *page, unsigned int successes)
{
	int status = result_run(page->result, successes)->wait_status;

	fprintf(page->stream, "Run %u FAILED: ", successes + 1);
	if (WIFSIGNALED(status))
		fprintf(page->stream, "signal %d (%s).", WTERMSIG(status),
			strsignal(WTERMSIG(status)));
	else
		fprintf(page->stream, "exit status %d.", WEXITSTATUS(status));
	fputs(successes ? " The figures leave it out.\n" :
			  " The figures are not those of a finished job.\n",
	      page->stream);
}

void stat_write_text(FILE *stream, const struct stat_result *result)
{
	unsigned int successes = result_count_successes(result);
	struct page page = { stream, result, MAX(successes, 1) };

	if (!result->runs->len) {
		fputs("No run was measured.\n", stream);
		return;
	}
	print_title(&page);
	if (result->meters_only)
		print_line(&page, "elapsed", FIGURE_ELAPSED_NS, ONE_COLUMN, format_time);
	else if (result->shared)
		print_shared_figures(&page);
	else
		print_module_figures(&page);
	if (result->split)
		print_parts(&page);
	if (result->gpus)
		print_gpus(&page);
	if (result->meters)
		print_meters(&page);
	fputc('\n', stream);
	if (successes < result->runs->len)
		print_failure(&page, successes);
	else if (!result->complete)
		fputs("INTERRUPTED: the figures may not be those of a finished job.\n", stream);
}

static void write_number(FILE *stream, double value)
{
	fputc(',', stream);
	if (isfinite(value))
		fprintf(stream, "%.6f", value);
}

void stat_write_series(FILE *stream, const struct stat_result *result)
{
	const char *model = result_modelled_by(result);

	fprintf(stream, "run,time_s,interval_s,power_w,machine_power_w%s%s\r\n",
		result->meters ? ",meter_power_w" : "", model ? ",modelled_by" : "");
	for (unsigned int run = 0; run < result->runs->len; run++) {
		const GArray *series = result_run(result, run)->series;

		for (unsigned int i = 0; i < series->len; i++) {
			const struct power_sample *sample =
				&g_array_index(series, struct power_sample, i);

			fprintf(stream, "%u", run + 1);
			write_number(stream, sample->time_s);
			write_number(stream, sample->interval_s);
			write_number(stream, sample->power_w);
			write_number(stream, sample->machine_power_w);
			if (result->meters)
				write_number(stream, sample->meter_power_w);
			if (model)
				fprintf(stream, ",%s", model);
			fputs("\r\n", stream);
		}
	}
}
