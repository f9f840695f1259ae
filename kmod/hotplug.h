/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_HOTPLUG_H
#define GERYON_HOTPLUG_H

int hotplug_init(void);
void hotplug_exit(void);

#endif
