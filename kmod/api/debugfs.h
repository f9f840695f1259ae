/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_API_DEBUGFS_H
#define GERYON_API_DEBUGFS_H

int gy_debugfs_init(void);
void gy_debugfs_exit(void);

#endif
