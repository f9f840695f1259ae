/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_WINDOW_FEED_H
#define GERYON_WINDOW_FEED_H

#include <linux/types.h>

/* @energy_uj is NULL to mark a gap. Returns -ERANGE for more than any machine draws. */
int gy_feed_enter(const u64 *energy_uj, u32 timeout_ms);

#endif
