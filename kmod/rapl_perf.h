/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_RAPL_PERF_H
#define GERYON_RAPL_PERF_H

#include "sensor.h"

struct package;

/* Returns a bit for each domain that the power PMU counts. If any, its driver is now watched. */
unsigned long rapl_perf_find_domains(void);
void rapl_perf_exit(void);
/* For the calling CPU's package. */
void rapl_perf_describe(struct sensor *sensor);
/* On any CPU of the sensor's package, with its lock held. */
bool rapl_perf_read(struct sensor *sensor, u32 *count);

/* From the hotplug callbacks: before the CPU joins the package, and after it has left. */
void rapl_perf_cpu_up(struct package *package, unsigned int cpu);
void rapl_perf_cpu_down(struct package *package, unsigned int cpu);

#endif
