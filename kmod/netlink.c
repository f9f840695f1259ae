// SPDX-License-Identifier: GPL-2.0
/* The generic-netlink family: what may be asked, and how answers are framed. */
#include <linux/module.h>

#include "measurements.h"
#include "netlink.h"
#include "readers.h"
#include "stream.h"

static struct genl_family family;

static const struct nla_policy task_get_policy[] = {
	[GERYON_A_SCOPE] = NLA_POLICY_MAX(NLA_U32, GERYON_SCOPE_THREAD),
	[GERYON_A_PID] = { .type = NLA_U32 },
	[GERYON_A_EXITED] = { .type = NLA_FLAG },
};

static const struct nla_policy total_get_policy[] = {
	[GERYON_A_GROUPING] = NLA_POLICY_MAX(NLA_U32, GERYON_GROUPING_CGROUP),
};

static const struct nla_policy cursor_policy[] = {
	[GERYON_A_SEQUENCE] = { .type = NLA_U64 },
};

static const struct nla_policy measure_start_policy[] = {
	[GERYON_A_PID] = { .type = NLA_U32 },
};

static const struct nla_policy measurement_policy[] = {
	[GERYON_A_ID] = { .type = NLA_U64 },
};

static const struct nla_policy static_set_policy[] = {
	[GERYON_A_PACKAGE] = { .type = NLA_U32 },
	[GERYON_A_DOMAIN] = NLA_POLICY_MAX(NLA_U32, GERYON_NR_DOMAINS - 1),
	[GERYON_A_STATIC_METHOD] = NLA_POLICY_RANGE(NLA_U32, GERYON_STATIC_METHOD_SET,
						    GERYON_STATIC_METHOD_CALIBRATED),
	[GERYON_A_STATIC_MW] = { .type = NLA_U32 },
};

static struct netlink_range_validation memory_range = { GERYON_MIN_MODEL_MEMORY_MS,
							GERYON_MAX_MODEL_MEMORY_MS };
static struct netlink_range_validation ppm_range = { 0, GERYON_MAX_MODEL_PPM };

static const struct nla_policy model_set_policy[] = {
	[GERYON_A_MODEL_MEMORY_MS] = NLA_POLICY_FULL_RANGE(NLA_U32, &memory_range),
	[GERYON_A_MODEL_THRESHOLD_PPM] = NLA_POLICY_FULL_RANGE(NLA_U32, &ppm_range),
	[GERYON_A_MODEL_RIDGE_PPM] = NLA_POLICY_FULL_RANGE(NLA_U32, &ppm_range),
	[GERYON_A_MODEL_LASSO_PPM] = NLA_POLICY_FULL_RANGE(NLA_U32, &ppm_range),
};

static struct netlink_range_validation timeout_range = { 1, GERYON_MAX_FEED_TIMEOUT_MS };

static const struct nla_policy feed_policy[] = {
	[GERYON_A_ENERGY_UJ] = { .type = NLA_U64 },
	[GERYON_A_TIMEOUT_MS] = NLA_POLICY_FULL_RANGE(NLA_U32, &timeout_range),
};

static const struct nla_policy learned_policy[] = {
	[GERYON_A_PACKAGE] = { .type = NLA_U32 },
	[GERYON_A_DIE] = { .type = NLA_U32 },
	[GERYON_A_LEARNED] = { .type = NLA_BINARY, .len = GERYON_MAX_LEARNED_BYTES },
};

/* For commands that take no attributes: with no policy, a dump would ignore them. */
static const struct nla_policy empty_policy[GERYON_A_PAD + 1];

int reply_with(struct genl_info *info, message_writer write, const void *subject)
{
	struct sk_buff *reply = genlmsg_new(GENLMSG_DEFAULT_SIZE, GFP_KERNEL);
	void *header;

	if (!reply) {
		GENL_SET_ERR_MSG(info, "no memory for the reply");
		return -ENOMEM;
	}
	header = genlmsg_put_reply(reply, info, &family, 0, info->genlhdr->cmd);
	if (!header || write(reply, subject)) {
		nlmsg_free(reply);
		GENL_SET_ERR_MSG(info, "the reply is too large");
		return -EMSGSIZE;
	}
	genlmsg_end(reply, header);
	return genlmsg_reply(reply, info);
}

bool dump_add(struct sk_buff *page, struct netlink_callback *dump, message_writer write,
	      const void *subject)
{
	const struct genlmsghdr *request = nlmsg_data(dump->nlh);
	void *header = genlmsg_put(page, NETLINK_CB(dump->skb).portid, dump->nlh->nlmsg_seq,
				   &family, NLM_F_MULTI, request->cmd);

	if (!header)
		return false;
	if (write(page, subject)) {
		genlmsg_cancel(page, header);
		return false;
	}
	genl_dump_check_consistent(dump, header);
	genlmsg_end(page, header);
	return true;
}

#define POLICY(table) .policy = (table), .maxattr = ARRAY_SIZE(table) - 1

static const struct genl_ops operations[] = {
	{ .cmd = GERYON_CMD_STATUS_GET, .doit = status_get, POLICY(empty_policy) },
	{ .cmd = GERYON_CMD_BOOKS_GET, .dumpit = books_dump, POLICY(empty_policy) },
	{ .cmd = GERYON_CMD_TASK_GET,
	  .doit = task_get,
	  .dumpit = task_dump,
	  POLICY(task_get_policy) },
	{ .cmd = GERYON_CMD_SYNC, .doit = sync_books, POLICY(empty_policy) },
	{ .cmd = GERYON_CMD_STATIC_SET, .doit = static_set, POLICY(static_set_policy) },
	{ .cmd = GERYON_CMD_MODEL_GET, .dumpit = model_dump, POLICY(empty_policy) },
	{ .cmd = GERYON_CMD_MODEL_SET, .doit = model_set, POLICY(model_set_policy) },
	{ .cmd = GERYON_CMD_TOTAL_GET, .dumpit = total_dump, POLICY(total_get_policy) },
	{ .cmd = GERYON_CMD_EXIT_GET, .dumpit = exit_dump, POLICY(cursor_policy) },
	{ .cmd = GERYON_CMD_MEASURE_START, .doit = measure_start, POLICY(measure_start_policy) },
	{ .cmd = GERYON_CMD_MEASURE_GET, .doit = measure_get, POLICY(measurement_policy) },
	{ .cmd = GERYON_CMD_MEASURE_STOP, .doit = measure_stop, POLICY(measurement_policy) },
	{ .cmd = GERYON_CMD_PACKAGE_GET, .dumpit = package_dump, POLICY(empty_policy) },
	{ .cmd = GERYON_CMD_EXTERNAL_GET, .doit = external_get, POLICY(empty_policy) },
	{ .cmd = GERYON_CMD_EXTERNAL_LOAD, .doit = external_load, POLICY(external_load_policy) },
	{ .cmd = GERYON_CMD_EXTERNAL_UNLOAD, .doit = external_unload, POLICY(empty_policy) },
	{ .cmd = GERYON_CMD_FEED, .doit = feed_books, POLICY(feed_policy) },
	{ .cmd = GERYON_CMD_WINDOW_START, .doit = window_start, POLICY(empty_policy) },
	{ .cmd = GERYON_CMD_WINDOW_GET, .dumpit = window_dump, POLICY(cursor_policy) },
	{ .cmd = GERYON_CMD_WINDOW_STOP, .doit = window_stop, POLICY(empty_policy) },
	{ .cmd = GERYON_CMD_LEARNED_GET, .dumpit = learned_dump, POLICY(empty_policy) },
	{ .cmd = GERYON_CMD_LEARNED_SET, .doit = learned_set, POLICY(learned_policy) },
};

static struct genl_family family __ro_after_init = {
	.name = GERYON_FAMILY_NAME,
	.version = GERYON_FAMILY_VERSION,
	.module = THIS_MODULE,
	.ops = operations,
	.n_ops = ARRAY_SIZE(operations),
	.netnsok = true,
	/* A long dump must not hold up every other family. */
	.parallel_ops = true,
};

static int on_socket_event(struct notifier_block *block, unsigned long event, void *data)
{
	const struct netlink_notify *socket = data;
	struct asker asker = { socket->net, socket->portid };

	if (event != NETLINK_URELEASE || socket->protocol != NETLINK_GENERIC)
		return NOTIFY_DONE;
	measurements_forget(&asker);
	readers_forget(&asker);
	stream_leave(&asker);
	return NOTIFY_OK;
}

static struct notifier_block socket_notifier = { .notifier_call = on_socket_event };

int geryon_netlink_init(void)
{
	int error = netlink_register_notifier(&socket_notifier) ?: genl_register_family(&family);

	if (error)
		netlink_unregister_notifier(&socket_notifier);
	return error;
}

void geryon_netlink_exit(void)
{
	genl_unregister_family(&family);
	netlink_unregister_notifier(&socket_notifier);
}
