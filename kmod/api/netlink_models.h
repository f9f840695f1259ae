/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_API_NETLINK_MODELS_H
#define GERYON_API_NETLINK_MODELS_H

#include <net/genetlink.h>

int gy_model_dump(struct sk_buff *page, struct netlink_callback *dump);
int gy_external_get(struct sk_buff *request, struct genl_info *info);
int gy_external_load(struct sk_buff *request, struct genl_info *info);
int gy_external_unload(struct sk_buff *request, struct genl_info *info);
int gy_learned_dump(struct sk_buff *page, struct netlink_callback *dump);
int gy_learned_set(struct sk_buff *request, struct genl_info *info);

#endif
