// SPDX-License-Identifier: GPL-2.0
/* Hands what each package has learned to user space, which keeps it for the next load. */
#include <linux/slab.h>

#include "access.h"
#include "model/saved.h"
#include "compat/arch.h"
#include "counters.h"
#include "netlink.h"
#include "package.h"

/* After this, the module's own costs are better than any saved ones. */
#define YOUTH_NS (300 * NSEC_PER_SEC)

struct learned_message {
	const struct package *package;
	struct saved_state state;
};

static bool learns(void)
{
	return nr_lanes && !source_is_modelled();
}

static struct hardware hardware_of(const struct package *package)
{
	return (struct hardware){
		/* A feed may cover more than the package. */
		.model = arch_cpu_model() << 1 | source_is_fed(),
		.cpus = cpumask_weight(&package->members),
		.nominal_khz = arch_nominal_khz(),
		.inputs = counters_include_cycles() |
			  (model_counters.instructions < nr_counters) << 1 |
			  (model_counters.misses < nr_counters) << 2 | rapl_counts_per_core() << 3,
	};
}

static void find_levels(struct package *package, struct static_power **levels)
{
	unsigned int lane;

	for (lane = 0; lane < nr_lanes; lane++) {
		if (package_has_lane(package, lane))
			levels[lane_domains[lane]] = &package->books[lane].static_power;
	}
}

static int write_learned(struct sk_buff *message, const void *subject)
{
	const struct learned_message *learned = subject;

	return nla_put_u32(message, GERYON_A_PACKAGE, learned->package->id) ||
	       nla_put_u32(message, GERYON_A_DIE, learned->package->die) ||
	       nla_put(message, GERYON_A_LEARNED, sizeof(learned->state), &learned->state);
}

static void copy_learned(struct learned_message *learned, struct package *package)
{
	struct static_power *levels[GERYON_NR_DOMAINS] = {};
	struct hardware hardware = hardware_of(package);

	learned->package = package;
	mutex_lock(&ledger_lock);
	find_levels(package, levels);
	saved_state_write(&learned->state, &hardware, &package->attribution, levels);
	mutex_unlock(&ledger_lock);
}

int learned_dump(struct sk_buff *page, struct netlink_callback *dump)
{
	int error = access_check_read_machine(dump->skb, dump->extack);
	struct learned_message *learned;
	struct package *package;
	long position = 0;

	if (error || !learns())
		return error;
	learned = kmalloc(sizeof(*learned), GFP_KERNEL);
	if (!learned) {
		NL_SET_ERR_MSG(dump->extack, "no memory for the reply");
		return -ENOMEM;
	}
	for_each_package(package) {
		if (position++ < dump->args[0])
			continue;
		copy_learned(learned, package);
		if (!dump_add(page, dump, write_learned, learned))
			break;
		dump->args[0] = position;
	}
	kfree(learned);
	return page->len;
}

static enum saved_fault recall(struct package *package, const struct saved_state *state,
			       size_t size)
{
	struct static_power *levels[GERYON_NR_DOMAINS] = {};
	struct hardware hardware = hardware_of(package);
	enum saved_fault fault;
	bool wants_costs;

	mutex_lock(&ledger_lock);
	wants_costs = !package->has_recalled && ktime_get_ns() - books_opened_ns < YOUTH_NS;
	find_levels(package, levels);
	fault = saved_state_read(state, size, &hardware, wants_costs ? &package->attribution : NULL,
				 levels);
	package->has_recalled |= !fault;
	mutex_unlock(&ledger_lock);
	return fault;
}

static struct package *find_package(u32 id, u32 die)
{
	struct package *package;

	for_each_package(package) {
		if (package->id == id && package->die == die)
			return package;
	}
	return NULL;
}

int learned_set(struct sk_buff *request, struct genl_info *info)
{
	static const struct {
		int error;
		const char *text;
	} refusals[] = {
		[SAVED_FAULT_VERSION] = { -EPROTONOSUPPORT, "it was saved by a newer module" },
		[SAVED_FAULT_DAMAGED] = { -EBADMSG, "it is damaged" },
		[SAVED_FAULT_HARDWARE] = { -EXDEV, "it was learned on other hardware" },
	};
	const struct nlattr *learned = info->attrs[GERYON_A_LEARNED];
	int error = access_check_change(request, info->extack);
	struct saved_state *state;
	struct package *package;
	enum saved_fault fault;

	if (error)
		return error;
	if (!learned || !info->attrs[GERYON_A_PACKAGE] || !info->attrs[GERYON_A_DIE]) {
		GENL_SET_ERR_MSG(info, "give a package, a die and what it had learned");
		return -EINVAL;
	}
	package = find_package(nla_get_u32(info->attrs[GERYON_A_PACKAGE]),
			       nla_get_u32(info->attrs[GERYON_A_DIE]));
	if (!package || !learns()) {
		GENL_SET_ERR_MSG(info, "this machine measures no such package");
		return -EXDEV;
	}
	/* An attribute is not aligned for it. */
	state = kmalloc(sizeof(*state), GFP_KERNEL);
	if (!state) {
		GENL_SET_ERR_MSG(info, "no memory for what was learned");
		return -ENOMEM;
	}
	nla_memcpy(state, learned, sizeof(*state));
	fault = recall(package, state, nla_len(learned));
	kfree(state);
	info->extack->_msg = refusals[fault].text;
	return refusals[fault].error;
}
