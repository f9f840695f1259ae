/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_ARITH_STATIC_POWER_H
#define GERYON_ARITH_STATIC_POWER_H

#include "base.h"

#define STATIC_POWER_BINS 32

struct power_sample {
	u64 energy_uj;
	u64 duration_ns;
	u64 busy_ns; /* per CPU, so at most duration_ns */
	bool partial; /* some of the energy was not seen */
};

struct static_power {
	enum geryon_static_method method;
	u64 level_uw;
	u64 low_uw; /* with high_uw, the range of an extrapolated level */
	u64 high_uw;

	struct power_sample idle;
	bool seen_whole_machine_idle;
	struct power_sample by_load[STATIC_POWER_BINS];
	u64 since_extrapolation_ns;
};

/* A level that is set or calibrated stays as it is. */
void static_power_set(struct static_power *power, u64 level_uw, enum geryon_static_method method);
void static_power_unset(struct static_power *power);
void static_power_observe_idle(struct static_power *power, const struct power_sample *sample,
			       bool whole_machine_idle);
void static_power_observe_load(struct static_power *power, const struct power_sample *sample);
/* Busy windows drew excess_uj less than the level alone, so it is too high. */
void static_power_lower(struct static_power *power, u64 excess_uj, u64 duration_ns);

#endif
