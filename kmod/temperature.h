/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_TEMPERATURE_H
#define GERYON_TEMPERATURE_H

#include <linux/limits.h>
#include <linux/types.h>

#define TEMPERATURE_UNKNOWN S32_MIN

int temperature_init(void);
/* Of the calling CPU's package, or die, in thousandths of a degree Celsius. Any context. */
s32 temperature_read_mc(void);

#endif
