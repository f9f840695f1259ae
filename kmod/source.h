/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_SOURCE_H
#define GERYON_SOURCE_H

#include "model/base.h"

/* All fixed at load. */
extern enum geryon_source energy_source;

/*
 * The domains that this machine has are numbered densely, as lanes, so that
 * tallies and loops are no longer than they need be.
 */
extern unsigned int nr_lanes;
extern enum geryon_domain lane_domains[GERYON_NR_DOMAINS];

int source_init(void);
/* Why energy is missing, modelled or doubtful, or NULL. */
const char *source_note(void);
const char *domain_name(enum geryon_domain domain);
int lane_of(enum geryon_domain domain);

static inline bool source_is_rapl(void)
{
	return energy_source == GERYON_SOURCE_RAPL_MSR || energy_source == GERYON_SOURCE_RAPL_PERF;
}

static inline bool source_is_modelled(void)
{
	return energy_source == GERYON_SOURCE_TDP_MODEL;
}

static inline bool source_is_fed(void)
{
	return energy_source == GERYON_SOURCE_FEED;
}

#endif
