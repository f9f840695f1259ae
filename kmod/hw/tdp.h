/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_HW_TDP_H
#define GERYON_HW_TDP_H

#include <linux/types.h>

struct activity;

int gy_tdp_init(void);
/*
 * Gives each sample its energy as its weight, and returns their sum, in nanojoules.
 * @cpus have ever been in the package: taking one offline does not make the others draw more.
 */
u64 gy_tdp_weigh(struct activity *activity, unsigned int cpus, u32 usual_khz);

#endif
