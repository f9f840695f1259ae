// SPDX-License-Identifier: GPL-2.0-or-later
/* Fills a history as geryond would have by now. What has expired by then is left out. */
#include <err.h>
#include <stdlib.h>

#include "history.h"
#include "quantity.h"

#define NR_USERS 30
#define MAX_WATTS 20

static GArray *make_groups(struct history *history, int count)
{
	GArray *usages = g_array_new(FALSE, FALSE, sizeof(struct usage));

	for (enum group_source source = 0; source < NR_GROUP_SOURCES; source++) {
		for (int i = 0; i < (source == FROM_USERS ? NR_USERS : count); i++) {
			g_autofree char *name = g_strdup_printf("%d", 1000 + i);
			g_autofree char *id = g_strdup_printf("%064x", i);
			struct history_group group = { source, name, "", "", "", 0, 1000 + i };
			struct usage usage = { .source = source };

			if (source == FROM_CGROUPS) {
				group = (struct history_group){
					source, "", "docker", id, "", 0, 0
				};
				history_names_write(history, 0, id,
						    &(struct container_facts){ .name = name });
			}
			usage.group = history_group_id(history, &group, 0);
			g_array_append_val(usages, usage);
		}
	}
	return usages;
}

static void add_reading(struct history *history, GArray *usages, struct span span, GRand *random)
{
	uint64_t length_ms = span_length_ms(span);
	uint64_t most_uj = length_ms * 1000 * MAX_WATTS * usages->len;
	const uint64_t figures[NR_MACHINE_FIGURES] = { [MACHINE_TOTAL_UJ] = most_uj,
						       [MACHINE_STATIC_UJ] = most_uj / 4,
						       [MACHINE_MEASURED_MS] = length_ms };

	for (unsigned int i = 0; i < usages->len; i++)
		for (size_t figure = 0; figure < NR_USAGE_FIGURES; figure++)
			g_array_index(usages, struct usage, i).figures[figure] =
				length_ms * g_rand_int_range(random, 1, 1000 * MAX_WATTS);
	history_add(history, span, figures, usages);
}

/* Each level begins a day before it need, so that expiry has left its holes. */
static enum period_level level_at(const struct history_config *config, int64_t age_ms)
{
	uint64_t age_ns = MAX(age_ms - 2 * DAY_MS, 0) * NS_PER_MS;

	if (age_ns < config->keep_minutes_ns)
		return LEVEL_MINUTE;
	return age_ns < config->keep_hours_ns ? LEVEL_HOUR : LEVEL_DAY;
}

int main(int argc, char **argv)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autoptr(GArray) usages = NULL;
	int64_t now_ms = unix_time_ms(), at_ms;
	struct history history;
	struct config config;

	if (argc != 3)
		errx(EXIT_FAILURE, "give an empty file and a number of groups");
	config_load(&config, "/dev/null");
	history_open_to_write(&history, argv[1]);
	usages = make_groups(&history, (int)strtol(argv[2], NULL, 10));
	at_ms = now_ms - (int64_t)(config.history.keep_days_ns / NS_PER_MS) - DAY_MS;
	while (at_ms < now_ms && !history.fault) {
		enum period_level level = level_at(&config.history, now_ms - at_ms);
		struct span span = local_period(level, at_ms);

		if (level == LEVEL_MINUTE && span.from_ms % HOUR_MS == 0)
			history_expire(&history, &config.history, at_ms);
		add_reading(&history, usages, span, random);
		at_ms = span.to_ms;
	}
	if (!history_commit(&history))
		errx(EXIT_FAILURE, "%s", history.problem);
	history_close(&history);
	config_clear(&config);
	return EXIT_SUCCESS;
}
