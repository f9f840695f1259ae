/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_HW_CORE_ENERGY_H
#define GERYON_HW_CORE_ENERGY_H

#include <linux/types.h>

struct core_energy {
	u64 since_ns;
	u64 recent_uj; /* drawn in this window, near enough */
	u64 asleep_uj; /* drawn over a long idle interval */
	u64 stale_uj; /* drawn long ago, by tasks that have been settled */
};

/* All run on the CPU concerned. */
void gy_core_energy_online(unsigned int cpu);
void gy_core_energy_offline(unsigned int cpu);
void gy_core_energy_read(struct core_energy *sum, u64 now_ns, bool was_idle);

#endif
