// SPDX-License-Identifier: GPL-2.0
/* What user space may tell the books about power: a feed's readings, and static levels. */
#include "access.h"
#include "netlink.h"
#include "package.h"

int feed_books(struct sk_buff *request, struct genl_info *info)
{
	const struct nlattr *energy = info->attrs[GERYON_A_ENERGY_UJ];
	int error = access_check_change(request, info->extack);
	u64 energy_uj = energy ? nla_get_u64(energy) : 0;

	if (error)
		return error;
	if (!source_is_fed()) {
		GENL_SET_ERR_MSG(info, "the module takes a feed only if loaded with source=feed");
		return -EOPNOTSUPP;
	}
	if (!info->attrs[GERYON_A_TIMEOUT_MS]) {
		GENL_SET_ERR_MSG(info, "say how long the next reading may take");
		return -EINVAL;
	}
	error = feed_enter(energy ? &energy_uj : NULL,
			   nla_get_u32(info->attrs[GERYON_A_TIMEOUT_MS]));
	if (error)
		GENL_SET_ERR_MSG(info, "the reading implies more than 100 kW");
	return error;
}

static bool is_addressed(const struct package *package, unsigned int lane, const struct nlattr *id)
{
	return package_has_lane(package, lane) && (!id || nla_get_u32(id) == package->id);
}

int static_set(struct sk_buff *request, struct genl_info *info)
{
	const struct nlattr *level_mw = info->attrs[GERYON_A_STATIC_MW];
	const struct nlattr *method = info->attrs[GERYON_A_STATIC_METHOD];
	const struct nlattr *id = info->attrs[GERYON_A_PACKAGE];
	int lane, error = access_check_change(request, info->extack);
	struct package *package;

	if (error)
		return error;
	if (!info->attrs[GERYON_A_DOMAIN]) {
		GENL_SET_ERR_MSG(info, "name the domain whose static power is to be set");
		return -EINVAL;
	}
	if (level_mw && nla_get_u32(level_mw) > GERYON_MAX_STATIC_MW) {
		NL_SET_ERR_MSG_ATTR(info->extack, level_mw, "static power is at most 10 kW");
		return -ERANGE;
	}
	lane = lane_of(nla_get_u32(info->attrs[GERYON_A_DOMAIN]));

	error = -ENOENT;
	mutex_lock(&ledger_lock);
	for_each_package(package) {
		if (lane < 0 || !is_addressed(package, lane, id))
			continue;
		if (level_mw)
			package_set_static(package, lane, nla_get_u32(level_mw),
					   method ? nla_get_u32(method) : GERYON_STATIC_METHOD_SET);
		else
			static_power_unset(&package->books[lane].static_power);
		error = 0;
	}
	mutex_unlock(&ledger_lock);
	if (error)
		GENL_SET_ERR_MSG(info, "this machine has no such package and domain");
	return error;
}
