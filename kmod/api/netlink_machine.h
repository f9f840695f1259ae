/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_API_NETLINK_MACHINE_H
#define GERYON_API_NETLINK_MACHINE_H

#include <net/genetlink.h>

int gy_status_get(struct sk_buff *request, struct genl_info *info);
int gy_sync_books(struct sk_buff *request, struct genl_info *info);
int gy_books_dump(struct sk_buff *page, struct netlink_callback *dump);
int gy_static_set(struct sk_buff *request, struct genl_info *info);
int gy_model_set(struct sk_buff *request, struct genl_info *info);
int gy_package_dump(struct sk_buff *page, struct netlink_callback *dump);
int gy_feed_books(struct sk_buff *request, struct genl_info *info);

/* The status and the books, as part of another reply. */
int gy_put_machine(struct sk_buff *message);

#endif
