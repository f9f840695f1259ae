/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_MODEL_RAPL_UNITS_H
#define GERYON_MODEL_RAPL_UNITS_H

#include "base.h"

struct rapl_cpu {
	bool intel;
	unsigned int family;
	unsigned int model;
};

/* Whether its registers' units are documented. */
bool gy_rapl_cpu_is_known(const struct rapl_cpu *cpu);
/* Microjoules per count, with 32 binary places. */
u64 gy_rapl_energy_unit(const struct rapl_cpu *cpu, u64 unit_register, enum geryon_domain domain);
bool gy_rapl_unit_is_uncertain(const struct rapl_cpu *cpu, enum geryon_domain domain);
u32 gy_rapl_tdp_mw(const struct rapl_cpu *cpu, u64 unit_register, u64 power_info_register);

#endif
