// SPDX-License-Identifier: GPL-2.0
/* The attributes that tasks, totals, exit records and measurements have in common. */
#include "counters.h"
#include "external.h"
#include "netlink.h"
#include "package.h"
#include "params.h"
#include "tally.h"

void stamp_take(struct stamp *stamp)
{
	unsigned int lane;

	mutex_lock(&ledger_lock);
	stamp->settled_ns = packages_settled_ns();
	stamp->known_lanes = 0;
	for (lane = 0; lane < nr_lanes; lane++)
		__assign_bit(lane, &stamp->known_lanes, lane_has_moved(lane));
	mutex_unlock(&ledger_lock);
}

static int put_high(struct sk_buff *message, enum geryon_attribute attribute, u32 high)
{
	return high ? nla_put_u32(message, attribute, high) : 0;
}

static int put_counter(struct sk_buff *message, const struct tally *tally, unsigned int index)
{
	struct nlattr *nest = nla_nest_start(message, GERYON_A_COUNTER);

	if (!nest || nla_put_u32(message, GERYON_A_COUNTER_INDEX, index) ||
	    put_u64(message, GERYON_A_VALUE, tally->counts[index]) ||
	    put_high(message, GERYON_A_VALUE_HIGH, tally->high.counts[index]))
		return -EMSGSIZE;
	nla_nest_end(message, nest);
	return 0;
}

static int put_learned(struct sk_buff *message, const struct estimates *estimates)
{
	return put_u64(message, GERYON_A_REGRESSION_UJ, estimates->regression_uj) ||
	       put_u64(message, GERYON_A_UNCERTAINTY_UJ, estimates_uncertainty_uj(estimates));
}

static int put_estimates(struct sk_buff *message, unsigned int lane,
			 const struct estimates *estimates, const u64 *static_uj)
{
	struct nlattr *nest = nla_nest_start(message, GERYON_A_ENERGY);

	if (!nest || nla_put_u32(message, GERYON_A_DOMAIN, lane_domains[lane]) ||
	    put_u64(message, GERYON_A_ENERGY_UJ, estimates->energy_uj) ||
	    put_u64(message, GERYON_A_USAGE_UJ, estimates->usage_uj) ||
	    put_u64(message, GERYON_A_RATIO_UJ, estimates->ratio_uj) ||
	    (!source_is_modelled() && put_learned(message, estimates)) ||
	    (static_uj && put_u64(message, GERYON_A_STATIC_UJ, static_uj[lane])))
		return -EMSGSIZE;
	nla_nest_end(message, nest);
	return 0;
}

int put_activity(struct sk_buff *message, const struct tally *tally)
{
	bool never_counted = tally->cpu_ns && tally->uncounted_ns == tally->cpu_ns;
	unsigned int i;

	if (put_u64(message, GERYON_A_CPU_NS, tally->cpu_ns) ||
	    (params.interrupts && put_u64(message, GERYON_A_INTERRUPT_NS, tally->interrupt_ns)) ||
	    (nr_counters && put_u64(message, GERYON_A_UNCOUNTED_NS, tally->uncounted_ns)) ||
	    put_high(message, GERYON_A_CPU_NS_HIGH, tally->high.cpu_ns) ||
	    put_high(message, GERYON_A_INTERRUPT_NS_HIGH, tally->high.interrupt_ns) ||
	    (nr_counters &&
	     put_high(message, GERYON_A_UNCOUNTED_NS_HIGH, tally->high.uncounted_ns)))
		return -EMSGSIZE;
	for (i = 0; i < nr_counters && !never_counted; i++) {
		if (put_counter(message, tally, i))
			return -EMSGSIZE;
	}
	return 0;
}

int put_figures(struct sk_buff *message, const struct stamp *stamp, const struct tally *tally,
		const u64 *static_uj)
{
	bool has_external = tally->external_uj || READ_ONCE(external_model);
	unsigned int i;

	if (put_u64(message, GERYON_A_SETTLED_NS, stamp->settled_ns) ||
	    put_activity(message, tally) ||
	    (has_external && put_u64(message, GERYON_A_EXTERNAL_UJ, tally->external_uj)))
		return -EMSGSIZE;
	for_each_set_bit(i, &stamp->known_lanes, GERYON_NR_DOMAINS) {
		if (put_estimates(message, i, &tally->lanes[i], static_uj))
			return -EMSGSIZE;
	}
	return 0;
}
