// SPDX-License-Identifier: GPL-2.0
#include "access.h"
#include "counters.h"
#include "netlink.h"
#include "package.h"
#include "params.h"
#include "rows.h"

struct task_message {
	struct row row;
	u64 settled_ns;
	unsigned long known_lanes;
};

static int put_counter(struct sk_buff *message, unsigned int index, u64 count)
{
	struct nlattr *nest = nla_nest_start(message, GERYON_A_COUNTER);

	if (!nest || nla_put_u32(message, GERYON_A_COUNTER_INDEX, index) ||
	    put_u64(message, GERYON_A_VALUE, count))
		return -EMSGSIZE;
	nla_nest_end(message, nest);
	return 0;
}

static int put_estimates(struct sk_buff *message, unsigned int lane,
			 const struct estimates *estimates)
{
	struct nlattr *nest = nla_nest_start(message, GERYON_A_ENERGY);

	if (!nest || nla_put_u32(message, GERYON_A_DOMAIN, lane_domains[lane]) ||
	    put_u64(message, GERYON_A_ENERGY_UJ, estimates->energy_uj) ||
	    put_u64(message, GERYON_A_USAGE_UJ, estimates->usage_uj) ||
	    put_u64(message, GERYON_A_RATIO_UJ, estimates->ratio_uj) ||
	    put_u64(message, GERYON_A_REGRESSION_UJ, estimates->regression_uj) ||
	    put_u64(message, GERYON_A_UNCERTAINTY_UJ, estimates_uncertainty_uj(estimates)))
		return -EMSGSIZE;
	nla_nest_end(message, nest);
	return 0;
}

static int put_tally(struct sk_buff *message, const struct tally *tally, unsigned long known_lanes)
{
	bool never_counted = tally->cpu_ns && tally->uncounted_ns == tally->cpu_ns;
	unsigned int i;

	if (put_u64(message, GERYON_A_CPU_NS, tally->cpu_ns) ||
	    (params.interrupts && put_u64(message, GERYON_A_INTERRUPT_NS, tally->interrupt_ns)) ||
	    (nr_counters && put_u64(message, GERYON_A_UNCOUNTED_NS, tally->uncounted_ns)))
		return -EMSGSIZE;
	for (i = 0; i < nr_counters && !never_counted; i++) {
		if (put_counter(message, i, tally->counts[i]))
			return -EMSGSIZE;
	}
	for_each_set_bit(i, &known_lanes, GERYON_NR_DOMAINS) {
		if (put_estimates(message, i, &tally->lanes[i]))
			return -EMSGSIZE;
	}
	return 0;
}

static int write_task(struct sk_buff *message, const void *subject)
{
	const struct task_message *task = subject;
	const struct row *row = &task->row;

	return nla_put_u32(message, GERYON_A_SCOPE, row->scope) ||
	       put_u64(message, GERYON_A_ID, row->id) ||
	       nla_put_u32(message, GERYON_A_PID, row->pid) ||
	       (row->scope == GERYON_SCOPE_THREAD ?
			nla_put_u32(message, GERYON_A_TID, row->tid) :
			nla_put_u32(message, GERYON_A_THREADS, row->threads)) ||
	       nla_put_string(message, GERYON_A_NAME, row->name) ||
	       nla_put_u32(message, GERYON_A_UID, row->uid) ||
	       put_flag_if(message, GERYON_A_KERNEL_THREAD, row->kernel_thread) ||
	       put_flag_if(message, GERYON_A_PREDATES_LOAD, row->predates_load) ||
	       put_u64(message, GERYON_A_SETTLED_NS, task->settled_ns) ||
	       put_tally(message, &row->tally, task->known_lanes);
}

static void begin_message(struct task_message *task)
{
	unsigned int lane;

	mutex_lock(&ledger_lock);
	task->settled_ns = packages_settled_ns();
	task->known_lanes = 0;
	for (lane = 0; lane < nr_lanes; lane++)
		__assign_bit(lane, &task->known_lanes, lane_has_moved(lane));
	mutex_unlock(&ledger_lock);
}

static enum geryon_scope scope_in(struct nlattr *const *attributes)
{
	return attributes && attributes[GERYON_A_SCOPE] ? nla_get_u32(attributes[GERYON_A_SCOPE]) :
							  GERYON_SCOPE_PROCESS;
}

int task_get(struct sk_buff *request, struct genl_info *info)
{
	int error = access_check_read(request, info->extack);
	struct task_message task;

	if (error)
		return error;
	if (!info->attrs[GERYON_A_PID]) {
		GENL_SET_ERR_MSG(info, "give a PID, or ask for a dump");
		return -EINVAL;
	}
	begin_message(&task);
	error = row_get(&task.row, min_t(u32, nla_get_u32(info->attrs[GERYON_A_PID]), INT_MAX),
			scope_in(info->attrs));

	if (error == -EAGAIN)
		GENL_SET_ERR_MSG(info,
				 "the task is not tracked: the table was full or memory short");
	else if (error)
		GENL_SET_ERR_MSG(info, "no such task in the caller's PID namespace");
	return error ?: reply_with(info, write_task, &task);
}

int task_dump(struct sk_buff *page, struct netlink_callback *dump)
{
	struct nlattr **attributes = genl_info_dump(dump)->attrs;
	/* Asked again for every page: the socket may have changed hands. */
	int error = access_check_read(dump->skb, dump->extack);
	struct task_message task;
	int nr = dump->args[0];

	if (error)
		return error;
	if (attributes && attributes[GERYON_A_PID]) {
		NL_SET_ERR_MSG(dump->extack, "a dump takes no PID");
		return -EINVAL;
	}
	begin_message(&task);
	while (row_next(&task.row, &nr, scope_in(attributes)) &&
	       dump_add(page, dump, write_task, &task))
		nr++;
	dump->args[0] = nr;
	return page->len;
}
