// SPDX-License-Identifier: GPL-2.0
/* Requests about the machine: its status and settings, its books, and what they are told. */
#include "acct/exits.h"
#include "api/access.h"
#include "api/figures.h"
#include "api/netlink_machine.h"
#include "base/health.h"
#include "base/ledger.h"
#include "base/params.h"
#include "hw/counters.h"
#include "hw/rapl.h"
#include "hw/source.h"
#include "window/feed.h"
#include "window/package.h"

static const struct setting {
	enum geryon_attribute attribute;
	u32 *value;
} settings[] = {
	{ GERYON_A_MODEL_MEMORY_MS, &gy_model_settings.memory_ms },
	{ GERYON_A_MODEL_THRESHOLD_PPM, &gy_model_settings.error_threshold_ppm },
	{ GERYON_A_MODEL_RIDGE_PPM, &gy_model_settings.ridge_ppm },
	{ GERYON_A_MODEL_LASSO_PPM, &gy_model_settings.lasso_ppm },
};

static int put_model_settings(struct sk_buff *message)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(settings); i++) {
		if (nla_put_u32(message, settings[i].attribute, READ_ONCE(*settings[i].value)))
			return -EMSGSIZE;
	}
	return 0;
}

int gy_model_set(struct sk_buff *request, struct genl_info *info)
{
	int error = gy_access_check_change(request, info->extack);
	unsigned int i;

	if (error)
		return error;
	mutex_lock(&gy_ledger_lock);
	for (i = 0; i < ARRAY_SIZE(settings); i++) {
		if (info->attrs[settings[i].attribute])
			WRITE_ONCE(*settings[i].value,
				   nla_get_u32(info->attrs[settings[i].attribute]));
	}
	mutex_unlock(&gy_ledger_lock);
	return 0;
}

static int put_note(struct sk_buff *message, enum geryon_attribute attribute, const char *note)
{
	return note ? nla_put_string(message, attribute, note) : 0;
}

static int put_health(struct sk_buff *message, enum health_figure figure)
{
	struct nlattr *nest = nla_nest_start(message, GERYON_A_HEALTH);

	if (!nest || nla_put_string(message, GERYON_A_NAME, gy_health_labels[figure].name) ||
	    put_u64(message, GERYON_A_VALUE, health_read(figure)) ||
	    put_flag_if(message, GERYON_A_LOSS, gy_health_labels[figure].means_loss))
		return -EMSGSIZE;
	nla_nest_end(message, nest);
	return 0;
}

static int write_status(struct sk_buff *message, const void *unused)
{
	unsigned int i;

	if (nla_put_string(message, GERYON_A_VERSION, GERYON_VERSION) ||
	    nla_put_u32(message, GERYON_A_SOURCE, gy_energy_source) ||
	    put_flag_if(message, GERYON_A_MEASURED, gy_nr_domains && !source_is_modelled()) ||
	    put_note(message, GERYON_A_SOURCE_NOTE, gy_source_note()) ||
	    put_note(message, GERYON_A_COUNTERS_NOTE, gy_counters_note()) ||
	    put_u64(message, GERYON_A_WINDOW_NS, window_ns()) ||
	    put_u64(message, GERYON_A_LOADED_NS, gy_books_opened_ns) ||
	    put_flag_if(message, GERYON_A_INTERRUPTS, gy_params.interrupts) ||
	    put_model_settings(message) || put_u64(message, GERYON_A_SEQUENCE, gy_exits_next()))
		return -EMSGSIZE;
	for (i = 0; i < gy_nr_counters; i++) {
		if (nla_put_string(message, GERYON_A_COUNTER_NAME, gy_counter_name(i)))
			return -EMSGSIZE;
	}
	for (i = 0; i < NR_HEALTH_FIGURES; i++) {
		if (put_health(message, i))
			return -EMSGSIZE;
	}
	return 0;
}

int gy_status_get(struct sk_buff *request, struct genl_info *info)
{
	return gy_access_check_read(request, info->extack) ?: reply_with(info, write_status, NULL);
}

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

static int write_books(struct sk_buff *message, const void *subject)
{
	const struct package_domain *which = subject;
	enum geryon_domain domain = gy_domain_list[which->domain_index];
	struct package *package = which->package;
	bool has_tdp = domain == GERYON_DOMAIN_PACKAGE && package->tdp_mw;

	return gy_put_package_domain(message, which) || gy_put_sharing(message, which) ||
	       nla_put_u32(message, GERYON_A_DOMAIN_STATE,
			   gy_package_domain_state(package, which->domain_index)) ||
	       put_flag_if(message, GERYON_A_UNIT_UNCERTAIN, gy_rapl_domain_is_uncertain(domain)) ||
	       nla_put_u32(message, GERYON_A_CPUS, cpumask_weight(&package->online)) ||
	       put_u64(message, GERYON_A_SETTLED_NS, package->settled_ns) ||
	       (has_tdp && nla_put_u32(message, GERYON_A_TDP_MW, package->tdp_mw)) ||
	       put_amounts(message, &package->books[which->domain_index]) ||
	       put_static_power(message, &package->books[which->domain_index].static_power);
}

int gy_books_dump(struct sk_buff *page, struct netlink_callback *dump)
{
	return gy_dump_package_domains(page, dump, write_books);
}

static int put_nest(struct sk_buff *message, enum geryon_attribute attribute, message_writer write,
		    const void *subject)
{
	struct nlattr *nest = nla_nest_start(message, attribute);

	if (!nest || write(message, subject))
		return -EMSGSIZE;
	nla_nest_end(message, nest);
	return 0;
}

int gy_put_machine(struct sk_buff *message)
{
	int error = put_nest(message, GERYON_A_STATUS, write_status, NULL);
	struct package_domain which;

	mutex_lock(&gy_ledger_lock);
	for_each_package(which.package) {
		for (which.domain_index = 0; which.domain_index < gy_nr_domains;
		     which.domain_index++) {
			if (!error && gy_package_has_domain(which.package, which.domain_index))
				error = put_nest(message, GERYON_A_BOOK, write_books, &which);
		}
	}
	mutex_unlock(&gy_ledger_lock);
	return error;
}

static int write_package(struct sk_buff *message, const void *subject)
{
	const struct package *package = subject;
	struct nlattr *nest;
	unsigned int domain_index;

	for (domain_index = 0; domain_index < gy_nr_domains; domain_index++) {
		if (!gy_package_has_domain(package, domain_index))
			continue;
		nest = nla_nest_start(message, GERYON_A_ENERGY);
		if (!nest || nla_put_u32(message, GERYON_A_DOMAIN, gy_domain_list[domain_index]) ||
		    put_amounts(message, &package->books[domain_index]))
			return -EMSGSIZE;
		nla_nest_end(message, nest);
	}
	return gy_put_package(message, package) ||
	       nla_put_u32(message, GERYON_A_CPUS, cpumask_weight(&package->online)) ||
	       put_u64(message, GERYON_A_SETTLED_NS, package->settled_ns) ||
	       (package->frequency_khz &&
		nla_put_u32(message, GERYON_A_FREQUENCY_KHZ, package->frequency_khz)) ||
	       gy_put_activity(message, &package->activity);
}

int gy_package_dump(struct sk_buff *page, struct netlink_callback *dump)
{
	int error = gy_access_check_read(dump->skb, dump->extack);
	long *sent = &dump->args[0];
	struct package *package;
	long position = 0;

	if (error)
		return error;
	mutex_lock(&gy_ledger_lock);
	for_each_package(package) {
		if (position++ < *sent)
			continue;
		if (!gy_dump_add(page, dump, write_package, package))
			break;
		++*sent;
	}
	mutex_unlock(&gy_ledger_lock);
	return page->len;
}

int gy_feed_books(struct sk_buff *request, struct genl_info *info)
{
	const struct nlattr *energy = info->attrs[GERYON_A_ENERGY_UJ];
	int error = gy_access_check_change(request, info->extack);
	u64 energy_uj = energy ? nla_get_u64(energy) : 0;

	if (error)
		return error;
	if (!source_is_fed())
		return refuse(info->extack, -EOPNOTSUPP,
			      "the module takes a feed only if loaded with source=feed");
	if (!info->attrs[GERYON_A_TIMEOUT_MS])
		return refuse(info->extack, -EINVAL, "say how long the next reading may take");
	error = gy_feed_enter(energy ? &energy_uj : NULL,
			      nla_get_u32(info->attrs[GERYON_A_TIMEOUT_MS]));
	if (error)
		GENL_SET_ERR_MSG(info, "the reading implies more than 100 kW");
	return error;
}

static bool is_addressed(const struct package *package, unsigned int domain_index,
			 const struct nlattr *id)
{
	return gy_package_has_domain(package, domain_index) &&
	       (!id || nla_get_u32(id) == package->id);
}

int gy_static_set(struct sk_buff *request, struct genl_info *info)
{
	const struct nlattr *level_mw = info->attrs[GERYON_A_STATIC_MW];
	const struct nlattr *method = info->attrs[GERYON_A_STATIC_METHOD];
	const struct nlattr *id = info->attrs[GERYON_A_PACKAGE];
	int domain_index, error = gy_access_check_change(request, info->extack);
	struct package *package;

	if (error)
		return error;
	if (!info->attrs[GERYON_A_DOMAIN])
		return refuse(info->extack, -EINVAL,
			      "name the domain whose static power is to be set");
	if (level_mw && nla_get_u32(level_mw) > GERYON_MAX_STATIC_MW) {
		NL_SET_ERR_MSG_ATTR(info->extack, level_mw, "static power is at most 10 kW");
		return -ERANGE;
	}
	domain_index = gy_domain_index_of(nla_get_u32(info->attrs[GERYON_A_DOMAIN]));

	error = -ENOENT;
	mutex_lock(&gy_ledger_lock);
	for_each_package(package) {
		if (domain_index < 0 || !is_addressed(package, domain_index, id))
			continue;
		if (level_mw)
			gy_package_set_static(package, domain_index, nla_get_u32(level_mw),
					      method ? nla_get_u32(method) :
						       GERYON_STATIC_METHOD_SET);
		else
			gy_static_power_unset(&package->books[domain_index].static_power);
		error = 0;
	}
	mutex_unlock(&gy_ledger_lock);
	if (error)
		GENL_SET_ERR_MSG(info, "this machine has no such package and domain");
	return error;
}

int gy_sync_books(struct sk_buff *request, struct genl_info *info)
{
	return gy_access_check_read(request, info->extack) ?:
		       gy_ack_when_settled(request, info, NULL, NULL);
}
