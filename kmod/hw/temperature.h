/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_HW_TEMPERATURE_H
#define GERYON_HW_TEMPERATURE_H

#include <linux/limits.h>
#include <linux/types.h>

#define TEMPERATURE_UNKNOWN S32_MIN

#ifdef CONFIG_X86
void gy_temperature_probe(void);
/* Of the calling CPU's package, or die, in thousandths of a degree Celsius. Any context. */
s32 gy_temperature_read_mc(void);
#else
#define gy_temperature_probe() ((void)0)
#define gy_temperature_read_mc() TEMPERATURE_UNKNOWN
#endif

#endif
