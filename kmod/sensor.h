/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_SENSOR_H
#define GERYON_SENSOR_H

#include "model/odometer.h"
#include "model/perf_count.h"
#include "source.h"

struct perf_event;

/* One RAPL counter, read from its register or through perf. */
struct sensor {
	enum geryon_domain domain;
	bool present;
	bool faulty;
	struct odometer odometer;
	u64 resolution_uj;
	struct perf_event *event;
	struct perf_count count;
};

int sensors_init(void);
void sensors_exit(void);

/* These act on the package, or for AMD's cores domain the core, of the calling CPU. */
void sensor_probe(struct sensor *sensor, enum geryon_domain domain);
/* Returns false if some of the energy since the last reading is missing. */
bool sensor_read(struct sensor *sensor, u64 now_ns, u64 *energy_uj);

#endif
