// SPDX-License-Identifier: GPL-2.0
/* The generic-netlink family: what may be asked. A test holds the policies to the spec. */
#include <linux/module.h>

#include "acct/measurements.h"
#include "acct/readers.h"
#include "api/netlink.h"
#include "api/netlink_machine.h"
#include "api/netlink_models.h"
#include "api/netlink_tasks.h"
#include "api/netlink_windows.h"
#include "api/reply.h"
#include "settle/stream.h"

static const struct nla_policy task_get_policy[] = {
	[GERYON_A_SCOPE] = NLA_POLICY_MAX(NLA_U32, GERYON_SCOPE_THREAD),
	[GERYON_A_PID] = { .type = NLA_U32 },
	[GERYON_A_EXITED] = { .type = NLA_FLAG },
	[GERYON_A_WITH_MACHINE] = { .type = NLA_FLAG },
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

#define MAX_INPUT_NAME 31

static const struct nla_policy input_policy[] = {
	[GERYON_A_NAME] = { .type = NLA_NUL_STRING, .len = MAX_INPUT_NAME },
	[GERYON_A_LOW] = { .type = NLA_U64 },
	[GERYON_A_HIGH] = { .type = NLA_U64 },
};

static const struct nla_policy layer_policy[] = {
	[GERYON_A_WEIGHTS] = { .type = NLA_BINARY },
	[GERYON_A_BIASES] = { .type = NLA_BINARY },
	[GERYON_A_SHIFT] = { .type = NLA_U32 },
};

static struct netlink_range_validation interval_range = { GERYON_MIN_INTERVAL_MS,
							  GERYON_MAX_INTERVAL_MS };
static struct netlink_range_validation limit_range = { 1, GERYON_MAX_LIMIT_MW };

static const struct nla_policy external_load_policy[] = {
	[GERYON_A_NAME] = { .type = NLA_NUL_STRING, .len = GERYON_MAX_EXTERNAL_NAME },
	[GERYON_A_INTERVAL_MS] = NLA_POLICY_FULL_RANGE(NLA_U32, &interval_range),
	[GERYON_A_LIMIT_MW] = NLA_POLICY_FULL_RANGE(NLA_U32, &limit_range),
	[GERYON_A_INPUT] = NLA_POLICY_NESTED(input_policy),
	[GERYON_A_LAYER] = NLA_POLICY_NESTED(layer_policy),
};

/* For commands that take no attributes: with no policy, a dump would ignore them. */
static const struct nla_policy empty_policy[GERYON_A_PAD + 1];

#define POLICY(table) .policy = (table), .maxattr = ARRAY_SIZE(table) - 1

static const struct genl_ops operations[] = {
	{ .cmd = GERYON_CMD_STATUS_GET, .doit = gy_status_get, POLICY(empty_policy) },
	{ .cmd = GERYON_CMD_BOOKS_GET, .dumpit = gy_books_dump, POLICY(empty_policy) },
	{ .cmd = GERYON_CMD_TASK_GET,
	  .doit = gy_task_get,
	  .dumpit = gy_task_dump,
	  POLICY(task_get_policy) },
	{ .cmd = GERYON_CMD_SYNC, .doit = gy_sync_books, POLICY(empty_policy) },
	{ .cmd = GERYON_CMD_STATIC_SET, .doit = gy_static_set, POLICY(static_set_policy) },
	{ .cmd = GERYON_CMD_MODEL_GET, .dumpit = gy_model_dump, POLICY(empty_policy) },
	{ .cmd = GERYON_CMD_MODEL_SET, .doit = gy_model_set, POLICY(model_set_policy) },
	{ .cmd = GERYON_CMD_TOTAL_GET, .dumpit = gy_total_dump, POLICY(total_get_policy) },
	{ .cmd = GERYON_CMD_EXIT_GET, .dumpit = gy_exit_dump, POLICY(cursor_policy) },
	{ .cmd = GERYON_CMD_MEASURE_START, .doit = gy_measure_start, POLICY(measure_start_policy) },
	{ .cmd = GERYON_CMD_MEASURE_GET, .doit = gy_measure_get, POLICY(measurement_policy) },
	{ .cmd = GERYON_CMD_MEASURE_STOP, .doit = gy_measure_stop, POLICY(measurement_policy) },
	{ .cmd = GERYON_CMD_PACKAGE_GET, .dumpit = gy_package_dump, POLICY(empty_policy) },
	{ .cmd = GERYON_CMD_EXTERNAL_GET, .doit = gy_external_get, POLICY(empty_policy) },
	{ .cmd = GERYON_CMD_EXTERNAL_LOAD, .doit = gy_external_load, POLICY(external_load_policy) },
	{ .cmd = GERYON_CMD_EXTERNAL_UNLOAD, .doit = gy_external_unload, POLICY(empty_policy) },
	{ .cmd = GERYON_CMD_FEED, .doit = gy_feed_books, POLICY(feed_policy) },
	{ .cmd = GERYON_CMD_WINDOW_START, .doit = gy_window_start, POLICY(empty_policy) },
	{ .cmd = GERYON_CMD_WINDOW_GET, .dumpit = gy_window_dump, POLICY(cursor_policy) },
	{ .cmd = GERYON_CMD_WINDOW_STOP, .doit = gy_window_stop, POLICY(empty_policy) },
	{ .cmd = GERYON_CMD_LEARNED_GET, .dumpit = gy_learned_dump, POLICY(empty_policy) },
	{ .cmd = GERYON_CMD_LEARNED_SET, .doit = gy_learned_set, POLICY(learned_policy) },
};

static int on_socket_event(struct notifier_block *block, unsigned long event, void *data)
{
	const struct netlink_notify *socket = data;
	struct client client = { socket->net, socket->portid };

	if (event != NETLINK_URELEASE || socket->protocol != NETLINK_GENERIC)
		return NOTIFY_DONE;
	gy_measurements_forget(&client);
	gy_readers_forget(&client);
	gy_stream_leave(&client);
	return NOTIFY_OK;
}

static struct notifier_block socket_notifier = { .notifier_call = on_socket_event };

int gy_netlink_init(void)
{
	int error = netlink_register_notifier(&socket_notifier) ?:
			    gy_family_register(operations, ARRAY_SIZE(operations));

	if (error)
		netlink_unregister_notifier(&socket_notifier);
	return error;
}

void gy_netlink_exit(void)
{
	gy_family_unregister();
	netlink_unregister_notifier(&socket_notifier);
}
