// SPDX-License-Identifier: GPL-2.0
/* Chooses where energy comes from, and so which domains there are. */
#include <linux/bitops.h>
#include <linux/cache.h>
#include <linux/errno.h>

#include "params.h"
#include "rapl.h"
#include "rapl_perf.h"
#include "source.h"
#include "tdp.h"

static const char *const source_names[] = {
	[GERYON_SOURCE_NONE] = "auto",		 [GERYON_SOURCE_RAPL_MSR] = "rapl-msr",
	[GERYON_SOURCE_RAPL_PERF] = "rapl-perf", [GERYON_SOURCE_TDP_MODEL] = "tdp-model",
	[GERYON_SOURCE_FEED] = "feed",
};

static const char *const domain_names[GERYON_NR_DOMAINS] = {
	[GERYON_DOMAIN_PACKAGE] = "package", [GERYON_DOMAIN_CORES] = "cores",
	[GERYON_DOMAIN_GPU] = "gpu",	     [GERYON_DOMAIN_DRAM] = "dram",
	[GERYON_DOMAIN_PSYS] = "psys",
};

enum geryon_source energy_source __read_mostly;
unsigned int nr_lanes __read_mostly;
enum geryon_domain lane_domains[GERYON_NR_DOMAINS] __read_mostly;

static bool try_source(enum geryon_source source)
{
	unsigned long found = BIT(GERYON_DOMAIN_PACKAGE);
	unsigned int domain;

	if (source == GERYON_SOURCE_RAPL_MSR)
		found = rapl_domains();
	else if (source == GERYON_SOURCE_RAPL_PERF)
		found = rapl_perf_find_domains();
	else if (source == GERYON_SOURCE_TDP_MODEL && !tdp_is_given())
		found = 0;

	for_each_set_bit(domain, &found, GERYON_NR_DOMAINS)
		lane_domains[nr_lanes++] = domain;
	if (found)
		energy_source = source;
	return found;
}

/* The kernel may know the units of a CPU that is newer than Geryon. */
static bool try_best_source(void)
{
	return (rapl_knows_cpu() && try_source(GERYON_SOURCE_RAPL_MSR)) ||
	       try_source(GERYON_SOURCE_RAPL_PERF) || try_source(GERYON_SOURCE_RAPL_MSR) ||
	       try_source(GERYON_SOURCE_TDP_MODEL);
}

int source_init(void)
{
	unsigned int wanted = 0;

	while (strcasecmp(params.source, source_names[wanted])) {
		if (++wanted < ARRAY_SIZE(source_names))
			continue;
		pr_err("source=%s is unknown: use auto, rapl-msr, rapl-perf, tdp-model or feed\n",
		       params.source);
		return -EINVAL;
	}
	rapl_probe();
	if (wanted == GERYON_SOURCE_NONE) {
		try_best_source();
	} else if (!try_source(wanted)) {
		pr_err("source=%s %s\n", params.source,
		       wanted == GERYON_SOURCE_TDP_MODEL ? "needs tdp_mw= or vcpu_mw=" :
							   "is not to be had on this machine");
		return -EINVAL;
	}
	return 0;
}

const char *source_note(void)
{
	if (source_is_modelled())
		return "energy is modelled from the TDP, CPU time and frequency, not measured";
	if (source_is_fed())
		return NULL;
	return nr_lanes ? rapl_doubt() : rapl_why_missing();
}

const char *domain_name(enum geryon_domain domain)
{
	return domain_names[domain];
}

int lane_of(enum geryon_domain domain)
{
	unsigned int lane;

	for (lane = 0; lane < nr_lanes; lane++) {
		if (lane_domains[lane] == domain)
			return lane;
	}
	return -ENOENT;
}
