// SPDX-License-Identifier: GPL-2.0
#include <linux/pid_namespace.h>

#include "access.h"
#include "cgroups.h"
#include "exits.h"
#include "netlink.h"
#include "package.h"
#include "totals.h"

/* A copy, so that the ring need not be locked while it is sent. */
struct exit_message {
	struct stamp stamp;
	struct exit_record record;
	pid_t pid;
	u64 missed;
	const char *cgroup;
	char path[CGROUP_PATH_BYTES];
};

static struct exit_message *new_message(struct netlink_ext_ack *extack)
{
	struct exit_message *exit = kmalloc(sizeof(*exit), GFP_KERNEL);

	if (!exit) {
		NL_SET_ERR_MSG(extack, "no memory for the reply");
		return NULL;
	}
	stamp_take(&exit->stamp);
	exit->missed = 0;
	return exit;
}

static void copy_record(struct exit_message *exit, const struct exit_record *record)
{
	const struct total *cgroup = cgroup_find_total(record->ending.cgroup_id);

	exit->record = *record;
	exit->pid = exit_record_pid(record);
	/* The path is the host's, and says more than a namespace should know. */
	exit->cgroup = cgroup && task_active_pid_ns(current) == &init_pid_ns ?
			       cgroup_total_path(cgroup, exit->path) :
			       NULL;
}

static int write_exit(struct sk_buff *message, const void *subject)
{
	const struct exit_message *exit = subject;
	const struct exit_record *record = &exit->record;
	const struct ending *ending = &record->ending;

	return nla_put_u32(message, GERYON_A_SCOPE, GERYON_SCOPE_PROCESS) ||
	       nla_put_flag(message, GERYON_A_EXITED) ||
	       put_u64(message, GERYON_A_SEQUENCE, record->sequence) ||
	       (exit->missed && put_u64(message, GERYON_A_MISSED, exit->missed)) ||
	       put_u64(message, GERYON_A_ID, record->id) ||
	       nla_put_u32(message, GERYON_A_PID, exit->pid) ||
	       nla_put_string(message, GERYON_A_NAME, ending->name) ||
	       nla_put_u32(message, GERYON_A_UID,
			   from_kuid_munged(current_user_ns(), ending->uid)) ||
	       (exit->cgroup && nla_put_string(message, GERYON_A_CGROUP, exit->cgroup)) ||
	       put_flag_if(message, GERYON_A_KERNEL_THREAD, ending->kernel_thread) ||
	       put_flag_if(message, GERYON_A_PREDATES_LOAD, record->predates_load) ||
	       put_u64(message, GERYON_A_START_NS, ending->start_ns) ||
	       put_u64(message, GERYON_A_END_NS, ending->end_ns) ||
	       nla_put_u32(message, GERYON_A_WAIT_STATUS, ending->wait_status) ||
	       put_figures(message, &exit->stamp, &record->tally, NULL);
}

int reply_with_exit(struct genl_info *info, pid_t pid)
{
	struct exit_message *exit = new_message(info->extack);
	const struct exit_record *record;
	int error;

	if (!exit)
		return -ENOMEM;
	mutex_lock(&ledger_lock);
	record = exit_record_find(pid);
	if (record)
		copy_record(exit, record);
	mutex_unlock(&ledger_lock);
	error = record ? reply_with(info, write_exit, exit) : -ESRCH;
	kfree(exit);
	return error;
}

enum {
	CURSOR,
	END,
	MISSED
};

/* Moves the cursor to the next record that the caller may see, and copies it. */
static bool next_record(struct netlink_callback *dump, struct exit_message *exit)
{
	long *args = dump->args;

	for (;; args[CURSOR]++) {
		bool found;

		if (args[CURSOR] >= args[END] && !args[MISSED])
			return false;
		cond_resched();
		mutex_lock(&ledger_lock);
		if (args[CURSOR] < exits_oldest()) {
			args[MISSED] += exits_oldest() - args[CURSOR];
			args[CURSOR] = exits_oldest();
		}
		/* A loss is reported with a record, so it is worth one from past the end. */
		found = args[CURSOR] < (args[MISSED] ? exits_next() : args[END]);
		if (found)
			copy_record(exit, exit_record_at(args[CURSOR]));
		mutex_unlock(&ledger_lock);
		if (!found || exit->pid)
			return found;
	}
}

int exit_dump(struct sk_buff *page, struct netlink_callback *dump)
{
	struct nlattr **attributes = genl_info_dump(dump)->attrs;
	int error = access_check_read(dump->skb, dump->extack);
	struct exit_message *exit;
	long *args = dump->args;

	if (error)
		return error;
	if (task_active_pid_ns(current)->level >= EXIT_NAMESPACE_LEVELS) {
		NL_SET_ERR_MSG(dump->extack, "exits are kept for PID namespaces up to three deep");
		return -EOPNOTSUPP;
	}
	exit = new_message(dump->extack);
	if (!exit)
		return -ENOMEM;
	/* Records written from here on are the next dump's, so that this one ends. */
	if (!args[END]) {
		mutex_lock(&ledger_lock);
		args[END] = exits_next();
		args[CURSOR] = exits_oldest();
		if (attributes && attributes[GERYON_A_SEQUENCE])
			args[CURSOR] = clamp_t(u64, nla_get_u64(attributes[GERYON_A_SEQUENCE]), 1,
					       args[END]);
		mutex_unlock(&ledger_lock);
	}
	while (next_record(dump, exit)) {
		exit->missed = args[MISSED];
		if (!dump_add(page, dump, write_exit, exit))
			break;
		args[MISSED] = 0;
		args[CURSOR]++;
	}
	kfree(exit);
	return page->len;
}
