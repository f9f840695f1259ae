/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_BASE_CALIBRATION_H
#define GERYON_BASE_CALIBRATION_H

#include "../uapi/geryon.h"

int gy_calibration_init(void);
/* The level that calibration= gives, or -ENOENT. */
int gy_calibrated_mw(u32 package_id, enum geryon_domain domain);

#endif
