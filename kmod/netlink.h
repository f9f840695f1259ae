/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_NETLINK_H
#define GERYON_NETLINK_H

#include <net/genetlink.h>
#include <net/sock.h>

#include "../uapi/geryon.h"
#include "asker.h"

int geryon_netlink_init(void);
void geryon_netlink_exit(void);
int syncs_init(void);
void syncs_exit(void);

static inline struct asker asker_of(struct genl_info *info)
{
	return (struct asker){ genl_info_net(info), info->snd_portid };
}

static inline struct asker asker_of_dump(const struct netlink_callback *dump)
{
	return (struct asker){ sock_net(dump->skb->sk), NETLINK_CB(dump->skb).portid };
}

/* Writes one message's attributes. Returns non-zero if they do not fit. */
typedef int (*message_writer)(struct sk_buff *message, const void *subject);

int reply_with(struct genl_info *info, message_writer write, const void *subject);
/* Returns false, and adds nothing, if the page is full. */
bool dump_add(struct sk_buff *page, struct netlink_callback *dump, message_writer write,
	      const void *subject);

typedef void (*settled_action)(void *subject);

/*
 * Ends a handler, which must return its result. The request is acknowledged once all work so
 * far is settled. @action, if any, runs just before; it also runs if the wait times out.
 */
int ack_when_settled(struct sk_buff *request, struct genl_info *info, settled_action action,
		     void *subject);

static inline int put_u64(struct sk_buff *message, enum geryon_attribute attribute, u64 value)
{
	return nla_put_u64_64bit(message, attribute, value, GERYON_A_PAD);
}

static inline int put_flag_if(struct sk_buff *message, enum geryon_attribute attribute, bool set)
{
	return set ? nla_put_flag(message, attribute) : 0;
}

/* How far the figures reach, and which domains have any. */
struct stamp {
	u64 settled_ns;
	unsigned long known_lanes;
};

struct tally;

void stamp_take(struct stamp *stamp);
int put_activity(struct sk_buff *message, const struct tally *tally);
int put_figures(struct sk_buff *message, const struct stamp *stamp, const struct tally *tally,
		const u64 *static_uj);
int reply_with_exit(struct genl_info *info, pid_t pid);

struct package_lane {
	struct package *package;
	unsigned int lane;
};

/* Dumps a message for each package and domain, whose subject is a struct package_lane. */
int dump_package_lanes(struct sk_buff *page, struct netlink_callback *dump, message_writer write);
int put_package_lane(struct sk_buff *message, const struct package_lane *which);
int put_sharing(struct sk_buff *message, const struct package_lane *which);
int put_model_settings(struct sk_buff *message);

int status_get(struct sk_buff *request, struct genl_info *info);
int sync_books(struct sk_buff *request, struct genl_info *info);
int books_dump(struct sk_buff *page, struct netlink_callback *dump);
int static_set(struct sk_buff *request, struct genl_info *info);
int model_dump(struct sk_buff *page, struct netlink_callback *dump);
int model_set(struct sk_buff *request, struct genl_info *info);
int task_get(struct sk_buff *request, struct genl_info *info);
int task_dump(struct sk_buff *page, struct netlink_callback *dump);
int total_dump(struct sk_buff *page, struct netlink_callback *dump);
int exit_dump(struct sk_buff *page, struct netlink_callback *dump);
int measure_start(struct sk_buff *request, struct genl_info *info);
int measure_get(struct sk_buff *request, struct genl_info *info);
int measure_stop(struct sk_buff *request, struct genl_info *info);
int package_dump(struct sk_buff *page, struct netlink_callback *dump);
int external_get(struct sk_buff *request, struct genl_info *info);
int external_load(struct sk_buff *request, struct genl_info *info);
int external_unload(struct sk_buff *request, struct genl_info *info);
int learned_dump(struct sk_buff *page, struct netlink_callback *dump);
int learned_set(struct sk_buff *request, struct genl_info *info);
int feed_books(struct sk_buff *request, struct genl_info *info);
int window_start(struct sk_buff *request, struct genl_info *info);
int window_dump(struct sk_buff *page, struct netlink_callback *dump);
int window_stop(struct sk_buff *request, struct genl_info *info);

extern const struct nla_policy external_load_policy[GERYON_A_LAYER + 1];

#endif
