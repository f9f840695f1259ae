// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "loads.h"

const struct load loads[] = {
	{ "services", "24 services, most named java, python3 or node, under the limit",
	  .services = 24, .service_cpus = 12 },
	{ "noisy", "the same, with a noisy register", .services = 24, .service_cpus = 12,
	  .noisy = true },
	{ "packed", "60 services and batch jobs, 90% busy, at the limit", .services = 60,
	  .service_cpus = 38, .job_cpus = 24, .fewest_threads = 2, .most_threads = 16 },
	{ "capped", "24 services and jobs under a low cap", .services = 24, .service_cpus = 18,
	  .job_cpus = 16, .fewest_threads = 2, .most_threads = 8, .cap = 0.65 },
	{ "jobs", "jobs of 4 to 16 threads on every CPU, at the limit", .job_cpus = 64,
	  .fewest_threads = 4, .most_threads = 16 },
	{ "spechpc", "real SPEChpc runs laid over each other", .job_cpus = 32, .fewest_threads = 6,
	  .most_threads = 20, .recorded = true },
	{ "never-idle", "the first load, never seen idle", .services = 24, .service_cpus = 12,
	  .never_idle = true },
	{ "hundred", "100 busy services", .services = 100, .service_cpus = 48 },
	{ "steady", "four steady tasks, never seen idle", .steady_tasks = 4, .never_idle = true },
	{},
};

const struct load *find_load(const char *name)
{
	for (const struct load *load = loads; load->name; load++)
		if (!strcmp(load->name, name))
			return load;
	return NULL;
}
