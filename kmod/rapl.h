/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_RAPL_H
#define GERYON_RAPL_H

#include "sensor.h"

/* The rest answer from what this found. */
void rapl_probe(void);
/* A bit for each domain whose register answers. */
unsigned long rapl_domains(void);
bool rapl_knows_cpu(void);
const char *rapl_why_missing(void);
const char *rapl_doubt(void);
bool rapl_counts_per_die(void);
bool rapl_counts_per_core(void);
bool rapl_domain_is_uncertain(enum geryon_domain domain);

/* These read the calling CPU's registers. */
u32 rapl_read_tdp_mw(void);
void rapl_describe(struct sensor *sensor);
bool rapl_read(enum geryon_domain domain, u32 *count);

#endif
