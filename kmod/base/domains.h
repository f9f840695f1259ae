/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_BASE_DOMAINS_H
#define GERYON_BASE_DOMAINS_H

#include "../uapi/geryon.h"

/* All are fixed at load. */
extern enum geryon_source gy_energy_source;
/* The domains that this machine has are indexed densely, to keep records and loops short. */
extern unsigned int gy_nr_domains;
extern enum geryon_domain gy_domain_list[GERYON_NR_DOMAINS];

const char *gy_domain_name(enum geryon_domain domain);
/* -ENOENT if the machine lacks it. */
int gy_domain_index_of(enum geryon_domain domain);

static inline bool source_is_rapl(void)
{
	return gy_energy_source == GERYON_SOURCE_RAPL_MSR ||
	       gy_energy_source == GERYON_SOURCE_RAPL_PERF;
}

static inline bool source_is_modelled(void)
{
	return gy_energy_source == GERYON_SOURCE_TDP_MODEL;
}

static inline bool source_is_fed(void)
{
	return gy_energy_source == GERYON_SOURCE_FEED;
}

#endif
