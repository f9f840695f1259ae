/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_HW_SENSOR_H
#define GERYON_HW_SENSOR_H

#include <linux/spinlock.h>

#include "model/energy_counter.h"
#include "model/perf_count.h"

struct perf_event;

/* One RAPL counter, read from its register or through perf. */
struct sensor {
	enum geryon_domain domain;
	bool present;
	bool faulty;
	struct energy_counter energy_counter;
	u64 resolution_uj;
	raw_spinlock_t *lock; /* its readers hold this */
	struct perf_event *event;
	struct perf_count count;
};

#endif
