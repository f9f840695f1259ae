// SPDX-License-Identifier: GPL-2.0-or-later
#include "names.h"
#include "quantity.h"
#include "stat.h"

/* A limit is printed as a 64-bit integer. */
#define MAX_LIMIT_UJ 9.2e18
/* The test need not be right about a change this near the limit. */
#define MAX_MARGIN 0.05
/* Above both, the other tasks are mentioned. */
#define MUCH_ELSE_SHARE 0.2
#define MUCH_ELSE_NS (50.0 * NS_PER_MS)

bool gate_is_set(const struct gate *gate)
{
	return gate->baseline || gate->against || !isnan(gate->max_uj);
}

static char *difference(const char *what, const char *then, const char *now)
{
	g_autofree char *escaped = name_on_screen(then ? then : "-");
	g_autofree char *escaped_now = name_on_screen(now ? now : "-");

	if (!g_strcmp0(then, now))
		return NULL;
	return g_strdup_printf(
		"the baseline has another %s: '%s', not '%s'; match it, or record a new baseline",
		what, escaped, escaped_now);
}

static char *compare_setups(json_t *then, json_t *now)
{
	char *objection = NULL;
	const char *key;
	json_t *value;

	json_object_foreach(now, key, value) {
		const char *earlier = json_string_value(json_object_get(then, key));
		g_autofree char *what = g_strconcat("setup.", key, NULL);

		if (earlier && !objection)
			objection = difference(what, earlier, json_string_value(value));
	}
	return objection;
}

static char *compare_commands(const char *then, const char *now)
{
	g_autofree char *objection = difference("command", then, now);

	return objection ? g_strconcat(objection, "\nIf both do the same work, give --any-command.",
				       NULL) :
			   NULL;
}

static char *compare_conditions(const struct conditions *then, const struct conditions *now,
				bool any_command)
{
	char *objection = difference("source", then->source, now->source);

	if (!objection)
		objection = difference("CPU", then->cpu, now->cpu);
	if (!objection)
		objection = difference("estimator", then->estimator, now->estimator);
	if (!objection)
		objection = difference("set of domains", then->domains, now->domains);
	if (!objection)
		objection = compare_setups(then->setup, now->setup);
	return objection || any_command ? objection : compare_commands(then->command, now->command);
}

char *gate_objection(const struct gate *gate, const struct stat_result *result)
{
	if (!result_has_energy(result))
		return g_strdup("there is no energy figure here; see 'geryonctl status'");
	if (result->sensor_failed)
		return g_strdup("an energy counter is stuck or faulty; see 'geryonctl status'");
	if (!gate->baseline)
		return NULL;
	return compare_conditions(&gate->baseline->conditions, &result->conditions,
				  gate->any_command);
}

static char *objection_to_runs(const struct stat_result *result)
{
	if (result_count_successes(result) < result->runs->len)
		return g_strdup("the command failed");
	if (!result->complete)
		return g_strdup("the runs were cut short");
	if (result->doubt)
		return g_strdup(result->doubt);
	if (isnan(result_sample(result).mean_uj))
		return g_strdup_printf("the estimator '%s' gave no figure",
				       estimator_name(result->estimator));
	/* A counter takes seconds to be called stuck, and a short run could slip through. */
	if (result->domains && !result->shared &&
	    !(result_spread(result, FIGURE_MACHINE_UJ, result->runs->len).min > 0))
		return g_strdup("the energy counters stood still during a run");
	return NULL;
}

static char *objection_to_against(const struct stat_result *against)
{
	g_autofree char *objection =
		gate_objection(&(struct gate){ 0 }, against) ?: objection_to_runs(against);

	if (!objection && result_sample(against).mean_uj < 1)
		objection = g_strdup("its runs used no energy at all");
	return objection ? g_strconcat("in --against, ", objection, NULL) : NULL;
}

struct sample result_sample(const struct stat_result *result)
{
	struct sample sample = { .step_uj = result->step_uj };

	for (unsigned int i = 0; i < result->runs->len; i++) {
		const double *figures = result_run(result, i)->figures;

		sample_add(&sample, figures[FIGURE_ESTIMATES_UJ + result->estimator],
			   figures[FIGURE_OTHERS_SHARE]);
	}
	return sample;
}

/* Both tests. One that was not asked for has passed. */
struct trial {
	struct sample before; /* empty if there is no baseline */
	struct sample now;
	struct change change;
	enum gate_outcome by_baseline;
	enum gate_outcome by_budget;
};

static struct change try_pairs(const struct trial *trial, const struct stat_result *against,
			       const struct stat_result *result)
{
	enum figure figure = FIGURE_ESTIMATES_UJ + result->estimator;
	struct sample gaps = { 0 };

	for (unsigned int i = 0; i < MIN(trial->before.count, trial->now.count); i++) {
		double before = result_run(against, i)->figures[figure] / trial->before.mean_uj;
		double now = result_run(result, i)->figures[figure] / fmax(trial->now.mean_uj, 1);

		sample_add(&gaps, now - before, 0);
	}
	return change_in_pairs(&trial->before, &trial->now, &gaps);
}

static struct trial try_runs(const struct gate *gate, const struct stat_result *result)
{
	struct trial trial = { .now = result_sample(result) };
	double tolerance = gate->tolerance_percent / 100, margin = fmin(tolerance, MAX_MARGIN);

	if (gate->against || gate->baseline) {
		trial.before =
			gate->against ? result_sample(gate->against) : gate->baseline->sample;
		trial.change = gate->against ? try_pairs(&trial, gate->against, result) :
					       change_between(&trial.before, &trial.now);
		trial.by_baseline = change_judge(trial.change, 1 + tolerance, margin);
	}
	if (!isnan(gate->max_uj))
		trial.by_budget =
			change_judge(change_from_budget(gate->max_uj, &trial.now), 1, margin);
	return trial;
}

bool gate_has_enough(const struct gate *gate, const struct stat_result *result)
{
	struct trial trial = try_runs(gate, result);

	/* More runs would not mend these. */
	if (result->doubt || result->sensor_failed || isnan(trial.now.mean_uj) ||
	    isnan(trial.before.mean_uj))
		return true;
	return MAX(trial.by_baseline, trial.by_budget) != GATE_UNDECIDED;
}

static void warn_of_others(struct verdict *verdict, const struct stat_result *result,
			   const struct sample *now)
{
	double cpu_ns = result_spread(result, FIGURE_OTHERS_CPU_NS, now->count).mean;
	double energy_uj = result_spread(result, FIGURE_OTHERS_UJ, now->count).mean;
	g_autofree char *unit = name_on_screen(result->busiest_unit ?: "");
	g_autofree char *energy = isnan(energy_uj) ? NULL : format_energy(llround(energy_uj));
	GString *text;

	if (!(now->mean_share > MUCH_ELSE_SHARE && cpu_ns > MUCH_ELSE_NS))
		return;
	text = g_string_new(NULL);
	g_string_printf(text, "much else ran meanwhile: other tasks had %.0f%% of the CPU time",
			100 * now->mean_share);
	if (energy)
		g_string_append_printf(text, ", and %s a run", energy);
	if (*unit)
		g_string_append_printf(text, ", most of it in %s", unit);
	if (!result->shared)
		g_string_append(text, "; if that is the command's doing, count it with --unit");
	g_ptr_array_add(verdict->warnings, g_string_free(text, FALSE));
}

static void gather_warnings(struct verdict *verdict, const struct stat_result *result,
			    const struct trial *trial)
{
	warn_of_others(verdict, result, &trial->now);
	if (trial->before.count && !trial->change.freedom)
		g_ptr_array_add(verdict->warnings,
				g_strdup("one run against one shows no spread, so chance may "
					 "decide; use --repeat here and for the baseline"));
	if (result_modelled_by(result) && !result->has_counters)
		g_ptr_array_add(verdict->warnings,
				g_strdup("these joules are modelled with no counters, "
					 "so the gate compares only CPU time"));
}

static void append_remedy(GString *text, const struct trial *trial)
{
	/* That is, over half of the variance. */
	double most = trial->change.error * M_SQRT1_2;

	if (trial->by_baseline == GATE_UNDECIDED && trial->change.error_of_load > most)
		g_string_append_printf(
			text,
			"\nOther tasks had %.0f%% of the CPU time, and %.0f%% in the "
			"baseline. Use a quiet machine, or --against.",
			100 * trial->now.mean_share, 100 * trial->before.mean_share);
	else if (trial->by_baseline == GATE_UNDECIDED && trial->change.error_of_before > most)
		g_string_append(text, "\nThe runs vary too much for this baseline. Record one "
				      "with --repeat 50, or use --against.");
	else
		g_string_append(text, "\nAllow more runs with --max-runs, or make each longer.");
}

static char *describe(const struct verdict *verdict, const struct gate *gate,
		      const struct trial *trial, const char *model)
{
	g_autofree char *mean = format_energy(llround(trial->now.mean_uj));
	g_autofree char *limit = format_energy((uint64_t)verdict->limit_uj);
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%s is %s the limit of %s", mean,
			trial->now.mean_uj <= verdict->limit_uj ? "within" : "over", limit);
	if (trial->before.count) {
		g_string_append_printf(text, " (%+.1f%% on the baseline", verdict->change_percent);
		if (fabs(verdict->adjusted_percent - verdict->change_percent) >= 0.1)
			g_string_append_printf(text, ", or %+.1f%% at the same load",
					       verdict->adjusted_percent);
		g_string_append_printf(text, ", standard error %.1f%%, tolerance %g%%)",
				       verdict->error_percent, gate->tolerance_percent);
	}
	if (trial->now.count > 1)
		g_string_append_printf(text, ", after %u runs", trial->now.count);
	if (model)
		g_string_append_printf(text, "; modelled by %s", model);
	if (verdict->outcome == GATE_UNDECIDED)
		append_remedy(text, trial);
	return g_string_free(text, FALSE);
}

struct verdict gate_judge(const struct gate *gate, const struct stat_result *result)
{
	struct trial trial = try_runs(gate, result);
	double baseline_uj = trial.before.count ? trial.before.mean_uj : NAN;
	struct verdict verdict = {
		.outcome = GATE_REFUSED,
		.limit_uj = fmin(gate->max_uj, baseline_uj * (100 + gate->tolerance_percent) / 100),
		.baseline_uj = NAN,
		.change_percent = NAN,
		.adjusted_percent = NAN,
		.error_percent = NAN,
		.message = gate_objection(gate, result),
		.warnings = g_ptr_array_new_with_free_func(g_free),
	};

	if (verdict.limit_uj > MAX_LIMIT_UJ)
		verdict.limit_uj = MAX_LIMIT_UJ;
	/* A failure of that one cuts the command's runs short, so it is named first. */
	if (!verdict.message && gate->against &&
	    result_count_successes(gate->against) < gate->against->runs->len)
		verdict.message = objection_to_against(gate->against);
	if (!verdict.message)
		verdict.message = objection_to_runs(result);
	if (!verdict.message && gate->against)
		verdict.message = objection_to_against(gate->against);
	if (verdict.message)
		return verdict;

	verdict.outcome = MAX(trial.by_baseline, trial.by_budget);
	if (trial.before.count) {
		verdict.baseline_uj = baseline_uj;
		verdict.change_percent = 100 * (trial.now.mean_uj - baseline_uj) / baseline_uj;
		verdict.adjusted_percent = 100 * expm1(trial.change.estimate);
		verdict.error_percent = 100 * trial.change.error;
	}
	verdict.message = describe(&verdict, gate, &trial, result_modelled_by(result));
	gather_warnings(&verdict, result, &trial);
	return verdict;
}

void verdict_clear(struct verdict *verdict)
{
	g_free(verdict->message);
	g_ptr_array_unref(verdict->warnings);
}
