/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_API_ACCESS_H
#define GERYON_API_ACCESS_H

#include <linux/netlink.h>

/* Each returns 0, or -EPERM with the reason in @extack. */
int gy_access_check_read(const struct sk_buff *request, struct netlink_ext_ack *extack);
/* The same, for what would tell a PID namespace of other tasks than its own. */
int gy_access_check_read_machine(const struct sk_buff *request, struct netlink_ext_ack *extack);
int gy_access_check_change(const struct sk_buff *request, struct netlink_ext_ack *extack);

#endif
