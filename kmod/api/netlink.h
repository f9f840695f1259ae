/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_API_NETLINK_H
#define GERYON_API_NETLINK_H

int gy_netlink_init(void);
void gy_netlink_exit(void);

#endif
