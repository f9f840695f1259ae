/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_RAPL_H
#define GERYON_RAPL_H

#include "arith/odometer.h"

/*
 * The domains that this machine has are numbered densely, as lanes, so that
 * tallies and loops are no longer than they need be. Fixed at load.
 */
extern unsigned int nr_lanes;
extern enum geryon_domain lane_domains[GERYON_NR_DOMAINS];

struct sensor {
	enum geryon_domain domain;
	bool present;
	bool faulty;
	struct odometer odometer;
};

int rapl_init(void);
void rapl_exit(void);

/* Why energy is missing or doubtful, or NULL. */
const char *rapl_note(void);
const char *domain_name(enum geryon_domain domain);
int lane_of(enum geryon_domain domain);
bool rapl_counts_per_die(void);
bool rapl_counts_per_core(void);
bool rapl_domain_is_uncertain(enum geryon_domain domain);

/* These act on the package, or for AMD's cores domain the core, of the calling CPU. */
u32 rapl_read_tdp_mw(void);
void sensor_probe(struct sensor *sensor, enum geryon_domain domain);
/* Returns false if some of the energy since the last reading is missing. */
bool sensor_read(struct sensor *sensor, u64 now_ns, u64 *energy_uj);

#endif
