// SPDX-License-Identifier: GPL-2.0
#include <linux/pid.h>

#include "access.h"
#include "measurements.h"
#include "netlink.h"
#include "package.h"
#include "thread.h"

struct measurement_message {
	struct stamp stamp;
	struct measurement copy;
	unsigned int processes;
};

static int check_request(struct sk_buff *request, struct genl_info *info,
			 enum geryon_attribute needed)
{
	int error = access_check_read(request, info->extack);

	if (error || info->attrs[needed])
		return error;
	GENL_SET_ERR_MSG(info, "a measurement is started by PID, and read or stopped by its id");
	return -EINVAL;
}

/* With ledger_lock held, no process is freed, so the pointer outlasts the RCU section. */
static struct process *find_process(pid_t nr)
{
	struct process *process = ERR_PTR(-ESRCH);
	struct task_struct *task;

	rcu_read_lock();
	task = pid_task(find_vpid(nr), PIDTYPE_PID);
	if (task)
		process =
			process_find(task) ?: ERR_PTR(task->flags & PF_EXITING ? -ESRCH : -EAGAIN);
	rcu_read_unlock();
	return process;
}

static void explain(struct genl_info *info, int error)
{
	if (error == -ESRCH)
		GENL_SET_ERR_MSG(info, "no such task in the caller's PID namespace");
	else if (error == -EAGAIN)
		GENL_SET_ERR_MSG(info,
				 "the task is not tracked: the table was full or memory short");
	else if (error == -ENOSPC)
		GENL_SET_ERR_MSG(info, "too many measurements at once: raise max_measurements");
	else if (error == -E2BIG)
		GENL_SET_ERR_MSG(
			info,
			"at most " __stringify(
				GERYON_MAX_NESTED_MEASUREMENTS) " measurements can follow one process");
	else if (error == -ENOENT)
		GENL_SET_ERR_MSG(info, "this socket has no such measurement");
	else
		GENL_SET_ERR_MSG(info, "no memory for the measurement");
}

static int write_id(struct sk_buff *message, const void *id)
{
	return put_u64(message, GERYON_A_ID, *(const u64 *)id);
}

int measure_start(struct sk_buff *request, struct genl_info *info)
{
	int error = check_request(request, info, GERYON_A_PID);
	struct asker asker = asker_of(info);
	struct measurement *measurement;
	struct process *process;
	u64 id = 0;

	if (error)
		return error;
	mutex_lock(&ledger_lock);
	process = find_process(min_t(u32, nla_get_u32(info->attrs[GERYON_A_PID]), INT_MAX));
	measurement = IS_ERR(process) ? ERR_CAST(process) : measurement_start(&asker, process);
	error = PTR_ERR_OR_ZERO(measurement);
	if (!error)
		id = measurement->id;
	mutex_unlock(&ledger_lock);

	if (error)
		explain(info, error);
	return error ?: reply_with(info, write_id, &id);
}

static struct measurement *find_named(struct genl_info *info)
{
	struct asker asker = asker_of(info);
	struct measurement *measurement =
		measurement_find(&asker, nla_get_u64(info->attrs[GERYON_A_ID]));

	if (!measurement)
		explain(info, -ENOENT);
	return measurement;
}

static int write_measurement(struct sk_buff *message, const void *subject)
{
	const struct measurement_message *reply = subject;
	const struct bill *bill = &reply->copy.bill;

	return write_id(message, &reply->copy.id) ||
	       nla_put_u32(message, GERYON_A_PROCESSES, reply->processes) ||
	       put_figures(message, &reply->stamp, &bill->tally, bill->static_uj);
}

int measure_get(struct sk_buff *request, struct genl_info *info)
{
	int error = check_request(request, info, GERYON_A_ID);
	struct measurement_message reply;
	struct measurement *measurement;

	if (error)
		return error;
	stamp_take(&reply.stamp);
	mutex_lock(&ledger_lock);
	measurement = find_named(info);
	if (measurement) {
		reply.copy = *measurement;
		reply.processes = measurement_processes(measurement);
	}
	mutex_unlock(&ledger_lock);
	return measurement ? reply_with(info, write_measurement, &reply) : -ENOENT;
}

int measure_stop(struct sk_buff *request, struct genl_info *info)
{
	int error = check_request(request, info, GERYON_A_ID);
	struct measurement *measurement;

	if (error)
		return error;
	mutex_lock(&ledger_lock);
	measurement = find_named(info);
	if (measurement)
		measurement_stop(measurement);
	mutex_unlock(&ledger_lock);
	return measurement ? 0 : -ENOENT;
}
