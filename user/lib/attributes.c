// SPDX-License-Identifier: LGPL-2.1-or-later
/* Checks replies against the contract. Attributes from a newer module are passed over. */
#include <errno.h>

#include "internal.h"

static const struct nla_policy policy[GERYON_A_MAX + 1] = {
	[GERYON_A_VERSION] = { .type = NLA_STRING },
	[GERYON_A_SOURCE] = { .type = NLA_U32 },
	[GERYON_A_MEASURED] = { .type = NLA_FLAG },
	[GERYON_A_SOURCE_NOTE] = { .type = NLA_STRING },
	[GERYON_A_COUNTERS_NOTE] = { .type = NLA_STRING },
	[GERYON_A_COUNTER_NAME] = { .type = NLA_STRING },
	[GERYON_A_WINDOW_NS] = { .type = NLA_U64 },
	[GERYON_A_LOADED_NS] = { .type = NLA_U64 },
	[GERYON_A_HEALTH] = { .type = NLA_NESTED },
	[GERYON_A_VALUE] = { .type = NLA_U64 },
	[GERYON_A_LOSS] = { .type = NLA_FLAG },
	[GERYON_A_PACKAGE] = { .type = NLA_U32 },
	[GERYON_A_DIE] = { .type = NLA_U32 },
	[GERYON_A_DOMAIN] = { .type = NLA_U32 },
	[GERYON_A_DOMAIN_STATE] = { .type = NLA_U32 },
	[GERYON_A_UNIT_UNCERTAIN] = { .type = NLA_FLAG },
	[GERYON_A_CPUS] = { .type = NLA_U32 },
	[GERYON_A_SETTLED_NS] = { .type = NLA_U64 },
	[GERYON_A_TOTAL_UJ] = { .type = NLA_U64 },
	[GERYON_A_STATIC_UJ] = { .type = NLA_U64 },
	[GERYON_A_TASKS_UJ] = { .type = NLA_U64 },
	[GERYON_A_INTERRUPTS_UJ] = { .type = NLA_U64 },
	[GERYON_A_UNATTRIBUTED_UJ] = { .type = NLA_U64 },
	[GERYON_A_STATIC_EXCESS_UJ] = { .type = NLA_U64 },
	[GERYON_A_STATIC_METHOD] = { .type = NLA_U32 },
	[GERYON_A_STATIC_MW] = { .type = NLA_U32 },
	[GERYON_A_STATIC_LOW_MW] = { .type = NLA_U32 },
	[GERYON_A_STATIC_HIGH_MW] = { .type = NLA_U32 },
	[GERYON_A_TDP_MW] = { .type = NLA_U32 },
	[GERYON_A_SCOPE] = { .type = NLA_U32 },
	[GERYON_A_ID] = { .type = NLA_U64 },
	[GERYON_A_PID] = { .type = NLA_U32 },
	[GERYON_A_TID] = { .type = NLA_U32 },
	[GERYON_A_NAME] = { .type = NLA_STRING },
	[GERYON_A_UID] = { .type = NLA_U32 },
	[GERYON_A_THREADS] = { .type = NLA_U32 },
	[GERYON_A_KERNEL_THREAD] = { .type = NLA_FLAG },
	[GERYON_A_PREDATES_LOAD] = { .type = NLA_FLAG },
	[GERYON_A_CPU_NS] = { .type = NLA_U64 },
	[GERYON_A_UNCOUNTED_NS] = { .type = NLA_U64 },
	[GERYON_A_COUNTER] = { .type = NLA_NESTED },
	[GERYON_A_COUNTER_INDEX] = { .type = NLA_U32 },
	[GERYON_A_ENERGY] = { .type = NLA_NESTED },
	[GERYON_A_ENERGY_UJ] = { .type = NLA_U64 },
	[GERYON_A_USAGE_UJ] = { .type = NLA_U64 },
	[GERYON_A_RATIO_UJ] = { .type = NLA_U64 },
	[GERYON_A_REGRESSION_UJ] = { .type = NLA_U64 },
	[GERYON_A_UNCERTAINTY_UJ] = { .type = NLA_U64 },
	[GERYON_A_INTERRUPT_NS] = { .type = NLA_U64 },
	[GERYON_A_SHARING] = { .type = NLA_U32 },
	[GERYON_A_IDLE_NS] = { .type = NLA_U64 },
	[GERYON_A_IDLE_UJ] = { .type = NLA_U64 },
	[GERYON_A_INTERRUPTS] = { .type = NLA_FLAG },
	[GERYON_A_MODEL_MEMORY_MS] = { .type = NLA_U32 },
	[GERYON_A_MODEL_THRESHOLD_PPM] = { .type = NLA_U32 },
	[GERYON_A_MODEL_RIDGE_PPM] = { .type = NLA_U32 },
	[GERYON_A_MODEL_LASSO_PPM] = { .type = NLA_U32 },
	[GERYON_A_SAMPLES] = { .type = NLA_U64 },
	[GERYON_A_FITS] = { .type = NLA_U64 },
	[GERYON_A_DYNAMIC_UW] = { .type = NLA_U64 },
	[GERYON_A_REGRESSION_ERROR_UW] = { .type = NLA_U64 },
	[GERYON_A_GAINED_ERROR_UW] = { .type = NLA_U64 },
	[GERYON_A_TIME_ERROR_UW] = { .type = NLA_U64 },
	[GERYON_A_PROGRAMS] = { .type = NLA_U32 },
	[GERYON_A_COEFFICIENT] = { .type = NLA_NESTED },
	[GERYON_A_GROUPING] = { .type = NLA_U32 },
	[GERYON_A_ROW_KIND] = { .type = NLA_U32 },
	[GERYON_A_CGROUP] = { .type = NLA_STRING },
	[GERYON_A_PARENT_ID] = { .type = NLA_U64 },
	[GERYON_A_REMOVED] = { .type = NLA_FLAG },
	[GERYON_A_RUNS] = { .type = NLA_U64 },
	[GERYON_A_EXITED] = { .type = NLA_FLAG },
	[GERYON_A_SEQUENCE] = { .type = NLA_U64 },
	[GERYON_A_MISSED] = { .type = NLA_U64 },
	[GERYON_A_START_NS] = { .type = NLA_U64 },
	[GERYON_A_END_NS] = { .type = NLA_U64 },
	[GERYON_A_WAIT_STATUS] = { .type = NLA_U32 },
	[GERYON_A_PROCESSES] = { .type = NLA_U32 },
	[GERYON_A_FREQUENCY_KHZ] = { .type = NLA_U32 },
	[GERYON_A_EXTERNAL_UJ] = { .type = NLA_U64 },
	[GERYON_A_INTERVAL_MS] = { .type = NLA_U32 },
	[GERYON_A_LIMIT_MW] = { .type = NLA_U32 },
	[GERYON_A_INPUT] = { .type = NLA_NESTED },
	[GERYON_A_LOW] = { .type = NLA_U64 },
	[GERYON_A_HIGH] = { .type = NLA_U64 },
	[GERYON_A_OUT_OF_RANGE] = { .type = NLA_U64 },
	[GERYON_A_LAYER] = { .type = NLA_NESTED },
	[GERYON_A_WEIGHTS] = { .type = NLA_BINARY },
	[GERYON_A_BIASES] = { .type = NLA_BINARY },
	[GERYON_A_SHIFT] = { .type = NLA_U32 },
	[GERYON_A_PREDICTED_UJ] = { .type = NLA_U64 },
	[GERYON_A_POWER_UW] = { .type = NLA_U64 },
	[GERYON_A_TIMEOUT_MS] = { .type = NLA_U32 },
	[GERYON_A_VALUE_HIGH] = { .type = NLA_U32 },
	[GERYON_A_CPU_NS_HIGH] = { .type = NLA_U32 },
	[GERYON_A_INTERRUPT_NS_HIGH] = { .type = NLA_U32 },
	[GERYON_A_UNCOUNTED_NS_HIGH] = { .type = NLA_U32 },
	[GERYON_A_ACTIVITY_KIND] = { .type = NLA_U32 },
	[GERYON_A_OWN_NS] = { .type = NLA_U64 },
	[GERYON_A_SHARED_NS] = { .type = NLA_U64 },
	[GERYON_A_CORE_UJ] = { .type = NLA_U64 },
	[GERYON_A_EFFICIENCY_CORE] = { .type = NLA_FLAG },
	[GERYON_A_ASLEEP_NS] = { .type = NLA_U64 },
	[GERYON_A_NOMINAL_KHZ] = { .type = NLA_U32 },
	[GERYON_A_TEMPERATURE_MC] = { .type = NLA_S32 },
	[GERYON_A_STATIC_UW] = { .type = NLA_U64 },
	[GERYON_A_PARTIAL] = { .type = NLA_FLAG },
	[GERYON_A_LEARNED] = { .type = NLA_BINARY },
	[GERYON_A_WITH_MACHINE] = { .type = NLA_FLAG },
	[GERYON_A_STATUS] = { .type = NLA_NESTED },
	[GERYON_A_BOOK] = { .type = NLA_NESTED },
};

int geryon_put(struct nl_msg *message, enum geryon_attribute type, uint64_t value)
{
	if (policy[type].type == NLA_FLAG)
		return nla_put_flag(message, type);
	if (policy[type].type == NLA_U64)
		return nla_put_u64(message, type, value);
	return nla_put_u32(message, type, value);
}

int geryon_parse(struct attributes *attributes, struct nlattr *head, int length)
{
	attributes->head = head;
	attributes->length = length;
	return nla_parse(attributes->by_type, GERYON_A_MAX, head, length, policy) < 0 ? -EPROTO : 0;
}

int geryon_parse_nest(struct attributes *attributes, const struct nlattr *nest)
{
	return geryon_parse(attributes, nla_data(nest), nla_len(nest));
}
