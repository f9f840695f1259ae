// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>

#include "server.h"

#define POOLED .threads = 128, .tasks = 200, .programs = 12, .burst_ms = 40, .gap_ms = 60
#define UNRELATED .threads = 128, .tasks = 200, .programs = 200, .burst_ms = 40, .gap_ms = 60
#define CROWD .threads = 128, .tasks = 2000, .programs = 40, .burst_ms = 5, .gap_ms = 120
#define SMALL .threads = 8, .tasks = 12, .programs = 12, .burst_ms = 40, .gap_ms = 80

const struct scenario scenarios[] = {
	{ "200-of-12", POOLED },
	{ "200-of-12-capped", POOLED, .cap_w = 300 },
	{ "200-of-12-capped-later", POOLED, .cap_w = 300, .cap_from_s = 20 },
	{ "200-of-12-frequency", POOLED, .frequency_step_ms = 700 },
	{ "200-of-12-interrupts", POOLED, .interrupts = true },
	{ "200-unrelated", UNRELATED },
	{ "200-unrelated-capped", UNRELATED, .cap_w = 300 },
	{ "2000-of-40", CROWD },
	{ "2000-of-40-capped", CROWD, .cap_w = 300 },
	{ "short-lived", .threads = 128, .tasks = 200, .programs = 12, .burst_ms = 5, .gap_ms = 10,
	  .short_lived = true },
	{ "always-busy", .threads = 128, .tasks = 200, .programs = 12, .burst_ms = 10 },
	{ "steady", .threads = 128, .tasks = 48, .programs = 12, .burst_ms = 100000000 },
	{ "4-on-2", .threads = 2, .tasks = 4, .programs = 4, .burst_ms = 30, .gap_ms = 70 },
	{ "12-on-8", SMALL },
	{ "12-on-8-hybrid", SMALL, .hybrid = true },
	{ "12-on-8-wild-counters", SMALL, .wild_counters = true },
	{ "12-on-8-lying-counters", SMALL, .counters_lie_from_s = 15 },
	{ "12-on-8-idle-later", SMALL, .first_idle_ms = 10000 },
	{ "2-on-2-steady-later", .threads = 2, .tasks = 2, .programs = 2, .burst_ms = 10,
	  .gap_ms = 15, .first_idle_ms = 400, .steady_after_idle = true },
	{ "steady-core-sensors", .threads = 128, .tasks = 48, .programs = 12, .burst_ms = 100000000,
	  .core_sensors = true },
	{ "200-unrelated-core-sensors", UNRELATED, .core_sensors = true },
	{ "200-of-12-never-idle", POOLED, .first_idle_ms = UINT_MAX },
	{ "4-steady-never-idle", .threads = 8, .tasks = 4, .programs = 4, .burst_ms = 100000000,
	  .first_idle_ms = UINT_MAX },
};

const unsigned int nr_scenarios = ARRAY_SIZE(scenarios);

const struct scenario *find_scenario(const char *name)
{
	for (unsigned int i = 0; i < nr_scenarios; i++) {
		if (!strcmp(scenarios[i].name, name))
			return &scenarios[i];
	}
	return NULL;
}
