/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_HOTPLUG_H
#define GERYON_HOTPLUG_H

int gy_hotplug_init(void);
void gy_hotplug_exit(void);

#endif
