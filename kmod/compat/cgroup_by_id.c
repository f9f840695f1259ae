// SPDX-License-Identifier: GPL-2.0
/* Before 5.14, a module can find a cgroup by its id only by looking at each. */
#include <linux/cgroup.h>

#ifndef HAVE_CGROUP_GET_FROM_ID
struct cgroup *cgroup_get_from_id(u64 id)
{
	struct cgroup *found = ERR_PTR(-ENOENT);
	struct cgroup_subsys_state *css;

	rcu_read_lock();
	css_for_each_descendant_pre(css, &cgrp_dfl_root.cgrp.self) {
		if (cgroup_id(css->cgroup) != id)
			continue;
		if (cgroup_tryget(css->cgroup))
			found = css->cgroup;
		break;
	}
	rcu_read_unlock();
	return found;
}
#endif
