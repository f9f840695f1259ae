/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_API_NETLINK_WINDOWS_H
#define GERYON_API_NETLINK_WINDOWS_H

#include <net/genetlink.h>

int gy_window_start(struct sk_buff *request, struct genl_info *info);
int gy_window_dump(struct sk_buff *page, struct netlink_callback *dump);
int gy_window_stop(struct sk_buff *request, struct genl_info *info);

#endif
