// SPDX-License-Identifier: GPL-2.0-or-later
#include "names.h"
#include "quantity.h"
#include "stat.h"

/* A limit is printed as a 64-bit integer. */
#define MAX_LIMIT_UJ 9.2e18

bool gate_is_set(const struct gate *gate)
{
	return gate->baseline || !isnan(gate->max_uj);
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

static char *objection_to_runs(const struct stat_result *result, struct spread energy_uj)
{
	if (result_count_successes(result) < result->runs->len)
		return g_strdup("the command failed");
	if (!result->complete)
		return g_strdup("the runs were cut short");
	if (isnan(energy_uj.mean))
		return g_strdup_printf("the estimator '%s' gave no figure",
				       estimator_name(result->estimator));
	/* A counter takes seconds to be called stuck, and a short run could slip through. */
	if (result->domains &&
	    !(result_spread(result, FIGURE_MACHINE_UJ, result->runs->len).min > 0))
		return g_strdup("the energy counters stood still during a run");
	return NULL;
}

static void warn_of_spread(struct verdict *verdict, const struct gate *gate, const char *whose,
			   struct spread energy_uj)
{
	if (spread_percent(energy_uj) > gate->tolerance_percent)
		g_ptr_array_add(verdict->warnings,
				g_strdup_printf("%s spread, %.1f%%, exceeds the tolerance of %g%%, "
						"so chance may decide; use longer runs or --warmup",
						whose, spread_percent(energy_uj),
						gate->tolerance_percent));
}

static void gather_warnings(struct verdict *verdict, const struct gate *gate,
			    const struct stat_result *result, struct spread energy_uj)
{
	warn_of_spread(verdict, gate, "the runs'", energy_uj);
	if (gate->baseline)
		warn_of_spread(verdict, gate, "the baseline's", gate->baseline->energy_uj);
	if (result_modelled_by(result) && !result->counters[0])
		g_ptr_array_add(verdict->warnings,
				g_strdup("these joules are modelled with no counters, "
					 "so the gate compares only CPU time"));
}

static char *describe(const struct verdict *verdict, const struct gate *gate, double mean_uj,
		      const char *model)
{
	g_autofree char *mean = format_energy(llround(mean_uj));
	g_autofree char *limit = format_energy((uint64_t)verdict->limit_uj);
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%s is %s the limit of %s", mean,
			verdict->outcome == GATE_PASSED ? "within" : "over", limit);
	if (gate->baseline)
		g_string_append_printf(text, " (%+.1f%% on the baseline, tolerance %g%%)",
				       verdict->change_percent, gate->tolerance_percent);
	if (model)
		g_string_append_printf(text, "; modelled by %s", model);
	return g_string_free(text, FALSE);
}

struct verdict gate_judge(const struct gate *gate, const struct stat_result *result)
{
	struct spread energy_uj =
		result_spread(result, FIGURE_ESTIMATES_UJ + result->estimator, result->runs->len);
	double baseline_uj = gate->baseline ? gate->baseline->energy_uj.mean : NAN;
	struct verdict verdict = {
		.outcome = GATE_REFUSED,
		.limit_uj = fmin(gate->max_uj, baseline_uj * (100 + gate->tolerance_percent) / 100),
		.change_percent = NAN,
		.message = gate_objection(gate, result),
		.warnings = g_ptr_array_new_with_free_func(g_free),
	};

	if (verdict.limit_uj > MAX_LIMIT_UJ)
		verdict.limit_uj = MAX_LIMIT_UJ;
	if (!verdict.message)
		verdict.message = objection_to_runs(result, energy_uj);
	if (verdict.message)
		return verdict;

	verdict.outcome = energy_uj.mean <= verdict.limit_uj ? GATE_PASSED : GATE_EXCEEDED;
	verdict.change_percent = 100 * (energy_uj.mean - baseline_uj) / baseline_uj;
	verdict.message = describe(&verdict, gate, energy_uj.mean, result_modelled_by(result));
	gather_warnings(&verdict, gate, result, energy_uj);
	return verdict;
}

void verdict_clear(struct verdict *verdict)
{
	g_free(verdict->message);
	g_ptr_array_unref(verdict->warnings);
}
