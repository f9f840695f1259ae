// SPDX-License-Identifier: GPL-2.0-or-later
#include "quantity.h"
#include "stat.h"

#define PLAIN_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "%+,-./:=@_"

bool result_has_energy(const struct stat_result *result)
{
	return result->estimator == GERYON_ESTIMATOR_EXTERNAL ? result->has_external :
								result->domains != 0;
}

const char *result_modelled_by(const struct stat_result *result)
{
	if (result->estimator == GERYON_ESTIMATOR_EXTERNAL && result->has_external)
		return "external-model";
	if (!result->domains || result->measured)
		return NULL;
	return result->conditions.source ? result->conditions.source : "a newer source";
}

unsigned int result_count_meters(const struct stat_result *result)
{
	return result->meters ? meters_count(result->meters) : 0;
}

unsigned int result_count_successes(const struct stat_result *result)
{
	unsigned int count = 0;

	while (count < result->runs->len && !result_run(result, count)->wait_status)
		count++;
	return count;
}

struct spread result_spread(const struct stat_result *result, enum figure figure,
			    unsigned int count)
{
	g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(double));

	for (unsigned int i = 0; i < count; i++)
		g_array_append_val(values, result_run(result, i)->figures[figure]);
	return spread_of((double *)values->data, count);
}

void usage_add(struct usage *usage, const struct geryon_task *task,
	       const struct stat_result *result)
{
	double *figures = usage->figures;

	for (enum geryon_estimator estimator = 0; estimator < NR_ESTIMATORS; estimator++)
		figures[FIGURE_ESTIMATES_UJ + estimator] +=
			figure_of(geryon_task_energy_uj(task, result->domains, estimator));
	for (enum geryon_domain domain = 0; domain < GERYON_NR_DOMAINS; domain++)
		figures[FIGURE_DOMAINS_UJ + domain] += figure_of(
			geryon_task_energy_uj(task, GERYON_DOMAIN_BIT(domain), result->estimator));
	for (unsigned int i = 0; i < GERYON_MAX_COUNTERS; i++)
		figures[FIGURE_COUNTERS + i] += figure_of(geryon_task_counter(task, i));
	figures[FIGURE_UNCERTAINTY_UJ] +=
		figure_of(geryon_task_uncertainty_uj(task, result->domains));
	figures[FIGURE_STATIC_UJ] += figure_of(geryon_task_static_uj(task, result->domains));
	figures[FIGURE_CPU_NS] += figure_of(task->cpu_ns);
}

struct usage usage_since(const struct usage *now, const struct usage *start)
{
	struct usage growth = *now;

	for (enum figure figure = 0; figure < NR_TASK_FIGURES; figure++)
		if (!isnan(start->figures[figure]))
			growth.figures[figure] -= start->figures[figure];
	return growth;
}

struct run run_new(int wait_status, int64_t elapsed_us)
{
	struct run run = { .wait_status = wait_status, .processes_left = GERYON_UNKNOWN };

	for (enum figure figure = 0; figure < NR_FIGURES; figure++)
		run.figures[figure] = NAN;
	run.figures[FIGURE_ELAPSED_NS] = (double)elapsed_us * NS_PER_US;
	return run;
}

void run_derive(struct run *run, enum geryon_estimator estimator, double span_ns)
{
	double *figures = run->figures;
	double energy_j = figures[FIGURE_ESTIMATES_UJ + estimator] / 1e6;
	double elapsed_s = figures[FIGURE_ELAPSED_NS] / NS_PER_S;
	double own_cpus = figures[FIGURE_CPU_NS] / figures[FIGURE_ELAPSED_NS];
	double other_cpus = figures[FIGURE_OTHERS_CPU_NS] / span_ns;

	figures[FIGURE_POWER_W] = energy_j / elapsed_s;
	figures[FIGURE_EDP_JS] = energy_j * elapsed_s;
	figures[FIGURE_OTHERS_SHARE] = other_cpus == 0 ? 0 : other_cpus / (other_cpus + own_cpus);
}

struct part *part_new(const char *kind, char *name, double energy_uj, double cpu_ns)
{
	struct part *part = g_new(struct part, 1);

	*part = (struct part){ kind, name, GERYON_UNKNOWN, GERYON_UNKNOWN, energy_uj, cpu_ns };
	return part;
}

static void part_free(void *part)
{
	g_free(((struct part *)part)->name);
	g_free(part);
}

GPtrArray *parts_new(void)
{
	return g_ptr_array_new_with_free_func(part_free);
}

static int compare_parts(const void *slot_a, const void *slot_b)
{
	const struct part *a = *(struct part *const *)slot_a, *b = *(struct part *const *)slot_b;

	return (a->energy_uj < b->energy_uj) - (a->energy_uj > b->energy_uj) ?:
		       (a->cpu_ns < b->cpu_ns) - (a->cpu_ns > b->cpu_ns);
}

void parts_sort(GPtrArray *parts)
{
	g_ptr_array_sort(parts, compare_parts);
}

char *quote_command(char *const *words)
{
	GString *line = g_string_new(NULL);

	for (; *words; words++) {
		g_autofree char *word = g_utf8_make_valid(*words, -1);
		g_autofree char *quoted = g_shell_quote(word);
		bool is_plain = word[0] && !word[strspn(word, PLAIN_CHARACTERS)];

		g_string_append_printf(line, "%s%s", line->len ? " " : "",
				       is_plain ? word : quoted);
	}
	return g_string_free(line, FALSE);
}

void conditions_clear(struct conditions *conditions)
{
	g_free(conditions->source);
	g_free(conditions->cpu);
	g_free(conditions->estimator);
	g_free(conditions->domains);
	g_free(conditions->command);
	json_decref(conditions->setup);
}

void result_clear(struct stat_result *result)
{
	for (unsigned int i = 0; i < result->runs->len; i++) {
		if (result_run(result, i)->series)
			g_array_unref(result_run(result, i)->series);
		if (result_run(result, i)->parts)
			g_ptr_array_unref(result_run(result, i)->parts);
		g_free(result_run(result, i)->meters);
	}
	meters_free(result->meters);
	g_free(result->doubt);
	g_free(result->busiest_unit);
	g_array_unref(result->runs);
	g_strfreev(result->counters);
	conditions_clear(&result->conditions);
}
