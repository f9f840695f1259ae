/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_HW_RAPL_DRIVER_H
#define GERYON_HW_RAPL_DRIVER_H

/*
 * Calls @on_change(true) before a RAPL device gains or loses its driver, and @on_change(false)
 * once none is doing so any more. The calls may sleep, and never overlap.
 */
int gy_rapl_driver_watch(void (*on_change)(bool under_way));
/* Does nothing unless watching. */
void gy_rapl_driver_unwatch(void);

#endif
