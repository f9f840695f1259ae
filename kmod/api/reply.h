/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_API_REPLY_H
#define GERYON_API_REPLY_H

#include <net/genetlink.h>
#include <net/sock.h>

#include "../uapi/geryon.h"
#include "base/client.h"

int gy_replies_init(void);
void gy_replies_exit(void);
int gy_family_register(const struct genl_ops *operations, unsigned int count);
void gy_family_unregister(void);

static inline int refuse(struct netlink_ext_ack *extack, int error, const char *reason)
{
	if (extack)
		extack->_msg = reason;
	return error;
}

static inline struct client client_of(struct genl_info *info)
{
	return (struct client){ genl_info_net(info), info->snd_portid };
}

static inline struct client client_of_dump(const struct netlink_callback *dump)
{
	return (struct client){ sock_net(dump->skb->sk), NETLINK_CB(dump->skb).portid };
}

/* Writes one message's attributes. Returns non-zero if they do not fit. */
typedef int (*message_writer)(struct sk_buff *message, const void *subject);

int gy_reply_within(struct genl_info *info, size_t size, message_writer write, const void *subject);

static inline int reply_with(struct genl_info *info, message_writer write, const void *subject)
{
	return gy_reply_within(info, GENLMSG_DEFAULT_SIZE, write, subject);
}

/* Returns false, and adds nothing, if the page is full. */
bool gy_dump_add(struct sk_buff *page, struct netlink_callback *dump, message_writer write,
		 const void *subject);

typedef void (*settled_action)(void *subject);

/*
 * Ends a handler, which must return its result. The request is acknowledged once all work so
 * far is settled. @action, if any, runs just before; it also runs if the wait times out.
 */
int gy_ack_when_settled(struct sk_buff *request, struct genl_info *info, settled_action action,
			void *subject);

static inline int put_u64(struct sk_buff *message, enum geryon_attribute attribute, u64 value)
{
	return nla_put_u64_64bit(message, attribute, value, GERYON_A_PAD);
}

static inline int put_flag_if(struct sk_buff *message, enum geryon_attribute attribute, bool set)
{
	return set ? nla_put_flag(message, attribute) : 0;
}

#endif
