// SPDX-License-Identifier: GPL-2.0-or-later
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
		g_free(result_run(result, i)->meters);
	}
	meters_free(result->meters);
	g_array_unref(result->runs);
	g_strfreev(result->counters);
	conditions_clear(&result->conditions);
}
