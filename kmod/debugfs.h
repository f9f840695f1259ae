/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_DEBUGFS_H
#define GERYON_DEBUGFS_H

int geryon_debugfs_init(void);
void geryon_debugfs_exit(void);

#endif
