// SPDX-License-Identifier: GPL-2.0
/* The attributes that several replies have in common. */
#include "api/access.h"
#include "api/figures.h"
#include "base/ledger.h"
#include "base/params.h"
#include "hw/counters.h"
#include "hw/rapl.h"
#include "settle/external.h"
#include "window/package.h"

void gy_stamp_take(struct stamp *stamp)
{
	unsigned int domain_index;

	mutex_lock(&gy_ledger_lock);
	stamp->settled_ns = gy_packages_settled_ns();
	stamp->known_domains = 0;
	for (domain_index = 0; domain_index < gy_nr_domains; domain_index++)
		__assign_bit(domain_index, &stamp->known_domains,
			     gy_domain_has_moved(domain_index));
	mutex_unlock(&gy_ledger_lock);
}

static int put_high(struct sk_buff *message, enum geryon_attribute attribute, u32 high)
{
	return high ? nla_put_u32(message, attribute, high) : 0;
}

int gy_put_counter(struct sk_buff *message, unsigned int index, u64 value, u32 high)
{
	struct nlattr *nest = nla_nest_start(message, GERYON_A_COUNTER);

	if (!nest || nla_put_u32(message, GERYON_A_COUNTER_INDEX, index) ||
	    put_u64(message, GERYON_A_VALUE, value) || put_high(message, GERYON_A_VALUE_HIGH, high))
		return -EMSGSIZE;
	nla_nest_end(message, nest);
	return 0;
}

static int put_learned(struct sk_buff *message, const struct estimates *estimates)
{
	return put_u64(message, GERYON_A_REGRESSION_UJ, estimates->regression_uj) ||
	       put_u64(message, GERYON_A_UNCERTAINTY_UJ, estimates_uncertainty_uj(estimates));
}

static int put_estimates(struct sk_buff *message, unsigned int domain_index,
			 const struct estimates *estimates, const u64 *static_uj)
{
	struct nlattr *nest = nla_nest_start(message, GERYON_A_ENERGY);

	if (!nest || nla_put_u32(message, GERYON_A_DOMAIN, gy_domain_list[domain_index]) ||
	    put_u64(message, GERYON_A_ENERGY_UJ, estimates->energy_uj) ||
	    put_u64(message, GERYON_A_USAGE_UJ, estimates->usage_uj) ||
	    put_u64(message, GERYON_A_RATIO_UJ, estimates->ratio_uj) ||
	    (!source_is_modelled() && put_learned(message, estimates)) ||
	    (static_uj && put_u64(message, GERYON_A_STATIC_UJ, static_uj[domain_index])))
		return -EMSGSIZE;
	nla_nest_end(message, nest);
	return 0;
}

int gy_put_activity(struct sk_buff *message, const struct usage *usage)
{
	bool never_counted = usage->cpu_ns && usage->uncounted_ns == usage->cpu_ns;
	unsigned int i;

	if (put_u64(message, GERYON_A_CPU_NS, usage->cpu_ns) ||
	    (gy_params.interrupts &&
	     put_u64(message, GERYON_A_INTERRUPT_NS, usage->interrupt_ns)) ||
	    (gy_nr_counters && put_u64(message, GERYON_A_UNCOUNTED_NS, usage->uncounted_ns)) ||
	    put_high(message, GERYON_A_CPU_NS_HIGH, usage->high.cpu_ns) ||
	    put_high(message, GERYON_A_INTERRUPT_NS_HIGH, usage->high.interrupt_ns) ||
	    (gy_nr_counters &&
	     put_high(message, GERYON_A_UNCOUNTED_NS_HIGH, usage->high.uncounted_ns)))
		return -EMSGSIZE;
	for (i = 0; i < gy_nr_counters && !never_counted; i++) {
		if (gy_put_counter(message, i, usage->counts[i], usage->high.counts[i]))
			return -EMSGSIZE;
	}
	return 0;
}

int gy_put_figures(struct sk_buff *message, const struct stamp *stamp, const struct usage *usage,
		   const u64 *static_uj)
{
	bool has_external = usage->external_uj || READ_ONCE(gy_external_model);
	unsigned int i;

	if (put_u64(message, GERYON_A_SETTLED_NS, stamp->settled_ns) ||
	    gy_put_activity(message, usage) ||
	    (has_external && put_u64(message, GERYON_A_EXTERNAL_UJ, usage->external_uj)))
		return -EMSGSIZE;
	for_each_set_bit(i, &stamp->known_domains, GERYON_NR_DOMAINS) {
		if (put_estimates(message, i, &usage->domains[i], static_uj))
			return -EMSGSIZE;
	}
	return 0;
}

int gy_put_package(struct sk_buff *message, const struct package *package)
{
	return nla_put_u32(message, GERYON_A_PACKAGE, package->id) ||
	       (gy_rapl_counts_per_die() && nla_put_u32(message, GERYON_A_DIE, package->die));
}

int gy_put_package_domain(struct sk_buff *message, const struct package_domain *which)
{
	return gy_put_package(message, which->package) ||
	       nla_put_u32(message, GERYON_A_DOMAIN, gy_domain_list[which->domain_index]);
}

int gy_dump_package_domains(struct sk_buff *page, struct netlink_callback *dump,
			    message_writer write)
{
	int error = gy_access_check_read(dump->skb, dump->extack);
	long *sent = &dump->args[0];
	struct package_domain which;
	long position = 0;

	if (error)
		return error;
	mutex_lock(&gy_ledger_lock);
	for_each_package(which.package) {
		for (which.domain_index = 0; which.domain_index < gy_nr_domains;
		     which.domain_index++) {
			if (!gy_package_has_domain(which.package, which.domain_index) ||
			    position++ < *sent)
				continue;
			if (!gy_dump_add(page, dump, write, &which))
				goto unlock;
			++*sent;
		}
	}
unlock:
	mutex_unlock(&gy_ledger_lock);
	return page->len;
}

int gy_put_sharing(struct sk_buff *message, const struct package_domain *which)
{
	const struct estimator *estimator = attribution_estimator(
		&which->package->attribution, gy_domain_list[which->domain_index]);

	if (source_is_modelled())
		return 0;
	return nla_put_u32(message, GERYON_A_SHARING,
			   estimator->fallen_back     ? GERYON_SHARING_CPU_TIME :
			   estimator->learner.holding ? GERYON_SHARING_HOLDING :
							GERYON_SHARING_LEARNING);
}
