/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_HW_RAPL_H
#define GERYON_HW_RAPL_H

#include "hw/sensor.h"

#ifdef CONFIG_X86
/* The rest answer from what this found. */
void gy_rapl_probe(void);
/* A bit for each domain whose register answers. */
unsigned long gy_rapl_domains(void);
bool gy_rapl_knows_cpu(void);
const char *gy_rapl_why_missing(void);
const char *gy_rapl_caveat(void);
bool gy_rapl_counts_per_die(void);
bool gy_rapl_counts_per_core(void);
bool gy_rapl_domain_is_uncertain(enum geryon_domain domain);

/* These read the calling CPU's registers. */
u32 gy_rapl_read_tdp_mw(void);
void gy_rapl_describe(struct sensor *sensor);
bool gy_rapl_read(enum geryon_domain domain, u32 *count);

#else
/* clang-format off */
static inline void gy_rapl_probe(void) {}
static inline unsigned long gy_rapl_domains(void) { return 0; }
static inline bool gy_rapl_knows_cpu(void) { return false; }
static inline const char *gy_rapl_why_missing(void) { return "only x86 CPUs have RAPL registers"; }
static inline const char *gy_rapl_caveat(void) { return NULL; }
static inline bool gy_rapl_counts_per_die(void) { return false; }
static inline bool gy_rapl_counts_per_core(void) { return false; }
static inline bool gy_rapl_domain_is_uncertain(enum geryon_domain domain) { return false; }
static inline u32 gy_rapl_read_tdp_mw(void) { return 0; }
static inline void gy_rapl_describe(struct sensor *sensor) {}
static inline bool gy_rapl_read(enum geryon_domain domain, u32 *count) { return false; }
/* clang-format on */
#endif

#endif
