/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_API_NETLINK_TASKS_H
#define GERYON_API_NETLINK_TASKS_H

#include <net/genetlink.h>

int gy_task_get(struct sk_buff *request, struct genl_info *info);
int gy_task_dump(struct sk_buff *page, struct netlink_callback *dump);
int gy_total_dump(struct sk_buff *page, struct netlink_callback *dump);
int gy_exit_dump(struct sk_buff *page, struct netlink_callback *dump);
int gy_measure_start(struct sk_buff *request, struct genl_info *info);
int gy_measure_get(struct sk_buff *request, struct genl_info *info);
int gy_measure_stop(struct sk_buff *request, struct genl_info *info);

#endif
