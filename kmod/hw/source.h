/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_HW_SOURCE_H
#define GERYON_HW_SOURCE_H

#include "hw/sensor.h"

int gy_source_init(void);
void gy_source_exit(void);
/* Why energy is missing, modelled or doubtful, or NULL. */
const char *gy_source_note(void);

/* These act on the package, or for AMD's cores domain the core, of the calling CPU. */
void gy_sensor_probe(struct sensor *sensor, enum geryon_domain domain, raw_spinlock_t *lock);
/* Returns false if some of the energy since the last reading is missing. */
bool gy_sensor_read(struct sensor *sensor, u64 now_ns, u64 *energy_uj);

#endif
