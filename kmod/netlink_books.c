// SPDX-License-Identifier: GPL-2.0
#include "access.h"
#include "netlink.h"
#include "package.h"

static int put_mw(struct sk_buff *message, enum geryon_attribute attribute, u64 power_uw)
{
	return nla_put_u32(message, attribute, DIV_ROUND_CLOSEST_ULL(power_uw, 1000));
}

static int put_static_power(struct sk_buff *message, const struct static_power *power)
{
	if (nla_put_u32(message, GERYON_A_STATIC_METHOD, power->method))
		return -EMSGSIZE;
	if (power->method == GERYON_STATIC_METHOD_UNKNOWN)
		return 0;
	if (power->method == GERYON_STATIC_METHOD_EXTRAPOLATED &&
	    (put_mw(message, GERYON_A_STATIC_LOW_MW, power->low_uw) ||
	     put_mw(message, GERYON_A_STATIC_HIGH_MW, power->high_uw)))
		return -EMSGSIZE;
	return put_mw(message, GERYON_A_STATIC_MW, power->level_uw);
}

static int put_amounts(struct sk_buff *message, const struct books *books)
{
	/* A register that has never moved has measured nothing, not zero. */
	if (!books->total_uj)
		return 0;
	return put_u64(message, GERYON_A_TOTAL_UJ, books->total_uj) ||
	       put_u64(message, GERYON_A_STATIC_UJ, books->static_uj) ||
	       put_u64(message, GERYON_A_TASKS_UJ, books->tasks_uj) ||
	       put_u64(message, GERYON_A_INTERRUPTS_UJ, books->interrupts_uj) ||
	       put_u64(message, GERYON_A_UNATTRIBUTED_UJ, books->unattributed_uj) ||
	       put_u64(message, GERYON_A_STATIC_EXCESS_UJ, books->static_excess_uj) ||
	       put_u64(message, GERYON_A_IDLE_NS, books->idle_ns) ||
	       put_u64(message, GERYON_A_IDLE_UJ, books->idle_uj);
}

static int put_package(struct sk_buff *message, const struct package *package)
{
	return nla_put_u32(message, GERYON_A_PACKAGE, package->id) ||
	       (rapl_counts_per_die() && nla_put_u32(message, GERYON_A_DIE, package->die));
}

int put_package_lane(struct sk_buff *message, const struct package_lane *which)
{
	return put_package(message, which->package) ||
	       nla_put_u32(message, GERYON_A_DOMAIN, lane_domains[which->lane]);
}

static int write_books(struct sk_buff *message, const void *subject)
{
	const struct package_lane *which = subject;
	enum geryon_domain domain = lane_domains[which->lane];
	struct package *package = which->package;
	bool has_tdp = domain == GERYON_DOMAIN_PACKAGE && package->tdp_mw;

	return put_package_lane(message, which) || put_sharing(message, which) ||
	       nla_put_u32(message, GERYON_A_DOMAIN_STATE,
			   package_lane_state(package, which->lane)) ||
	       put_flag_if(message, GERYON_A_UNIT_UNCERTAIN, rapl_domain_is_uncertain(domain)) ||
	       nla_put_u32(message, GERYON_A_CPUS, cpumask_weight(&package->online)) ||
	       put_u64(message, GERYON_A_SETTLED_NS, package->settled_ns) ||
	       (has_tdp && nla_put_u32(message, GERYON_A_TDP_MW, package->tdp_mw)) ||
	       put_amounts(message, &package->books[which->lane]) ||
	       put_static_power(message, &package->books[which->lane].static_power);
}

int dump_package_lanes(struct sk_buff *page, struct netlink_callback *dump, message_writer write)
{
	int error = access_check_read(dump->skb, dump->extack);
	long *sent = &dump->args[0];
	struct package_lane which;
	long position = 0;

	if (error)
		return error;
	mutex_lock(&ledger_lock);
	for_each_package(which.package) {
		for (which.lane = 0; which.lane < nr_lanes; which.lane++) {
			if (!package_has_lane(which.package, which.lane) || position++ < *sent)
				continue;
			if (!dump_add(page, dump, write, &which))
				goto unlock;
			++*sent;
		}
	}
unlock:
	mutex_unlock(&ledger_lock);
	return page->len;
}

int books_dump(struct sk_buff *page, struct netlink_callback *dump)
{
	return dump_package_lanes(page, dump, write_books);
}

static int write_package(struct sk_buff *message, const void *subject)
{
	const struct package *package = subject;
	struct nlattr *nest;
	unsigned int lane;

	for (lane = 0; lane < nr_lanes; lane++) {
		if (!package_has_lane(package, lane))
			continue;
		nest = nla_nest_start(message, GERYON_A_ENERGY);
		if (!nest || nla_put_u32(message, GERYON_A_DOMAIN, lane_domains[lane]) ||
		    put_amounts(message, &package->books[lane]))
			return -EMSGSIZE;
		nla_nest_end(message, nest);
	}
	return put_package(message, package) ||
	       nla_put_u32(message, GERYON_A_CPUS, cpumask_weight(&package->online)) ||
	       put_u64(message, GERYON_A_SETTLED_NS, package->settled_ns) ||
	       (package->frequency_khz &&
		nla_put_u32(message, GERYON_A_FREQUENCY_KHZ, package->frequency_khz)) ||
	       put_activity(message, &package->activity);
}

int package_dump(struct sk_buff *page, struct netlink_callback *dump)
{
	int error = access_check_read(dump->skb, dump->extack);
	long *sent = &dump->args[0];
	struct package *package;
	long position = 0;

	if (error)
		return error;
	mutex_lock(&ledger_lock);
	for_each_package(package) {
		if (position++ < *sent)
			continue;
		if (!dump_add(page, dump, write_package, package))
			break;
		++*sent;
	}
	mutex_unlock(&ledger_lock);
	return page->len;
}
