// SPDX-License-Identifier: GPL-2.0
#include "access.h"
#include "netlink.h"
#include "rows.h"

struct task_message {
	struct stamp stamp;
	struct row row;
};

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
	       put_u64(message, GERYON_A_START_NS, row->start_ns) ||
	       nla_put_string(message, GERYON_A_NAME, row->name) ||
	       nla_put_u32(message, GERYON_A_UID, row->uid) ||
	       put_flag_if(message, GERYON_A_KERNEL_THREAD, row->kernel_thread) ||
	       put_flag_if(message, GERYON_A_PREDATES_LOAD, row->predates_load) ||
	       put_figures(message, &task->stamp, &row->tally, NULL);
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
	pid_t pid;

	if (error)
		return error;
	if (!info->attrs[GERYON_A_PID]) {
		GENL_SET_ERR_MSG(info, "give a PID, or ask for a dump");
		return -EINVAL;
	}
	stamp_take(&task.stamp);
	pid = min_t(u32, nla_get_u32(info->attrs[GERYON_A_PID]), INT_MAX);
	error = row_get(&task.row, pid, scope_in(info->attrs));
	if (!error)
		return reply_with(info, write_task, &task);
	if (error == -ESRCH && info->attrs[GERYON_A_EXITED] &&
	    scope_in(info->attrs) == GERYON_SCOPE_PROCESS)
		error = reply_with_exit(info, pid);

	if (error == -EAGAIN)
		GENL_SET_ERR_MSG(info,
				 "the task is not tracked: the table was full or memory short");
	else if (error == -ESRCH)
		GENL_SET_ERR_MSG(info, "no such task in the caller's PID namespace");
	return error;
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
	if (attributes && (attributes[GERYON_A_PID] || attributes[GERYON_A_EXITED])) {
		NL_SET_ERR_MSG(dump->extack, "a dump takes no PID, and lists no exited task");
		return -EINVAL;
	}
	stamp_take(&task.stamp);
	while (row_next(&task.row, &nr, scope_in(attributes)) &&
	       dump_add(page, dump, write_task, &task))
		nr++;
	dump->args[0] = nr;
	return page->len;
}
