// SPDX-License-Identifier: GPL-2.0
/* Requests about who used what: exit records, tasks, totals and measurements. */
#include <linux/pid.h>
#include <linux/pid_namespace.h>

#include "acct/cgroups.h"
#include "acct/exits.h"
#include "acct/folding.h"
#include "acct/measurements.h"
#include "acct/readers.h"
#include "acct/rows.h"
#include "acct/threads.h"
#include "api/access.h"
#include "api/figures.h"
#include "api/netlink_machine.h"
#include "api/netlink_tasks.h"
#include "base/ledger.h"
#include "settle/batches.h"
#include "window/package.h"

/* Four pages, less what a socket buffer keeps for itself. */
#define WITH_MACHINE_BYTES (15 * 1024)

struct answer {
	message_writer write;
	const void *subject;
};

static int write_with_machine(struct sk_buff *message, const void *subject)
{
	const struct answer *answer = subject;

	return answer->write(message, answer->subject) || gy_put_machine(message);
}

static int reply_about_task(struct genl_info *info, message_writer write, const void *subject)
{
	struct answer answer = { write, subject };

	if (info->attrs[GERYON_A_WITH_MACHINE])
		return gy_reply_within(info, WITH_MACHINE_BYTES, write_with_machine, &answer);
	return reply_with(info, write, subject);
}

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
	gy_stamp_take(&exit->stamp);
	exit->missed = 0;
	return exit;
}

static void copy_record(struct exit_message *exit, const struct exit_record *record)
{
	const struct total *cgroup = gy_cgroup_find_total(record->ending.cgroup_id);

	exit->record = *record;
	exit->pid = gy_exit_record_pid(record);
	/* The path is the host's, and says more than a namespace should know. */
	exit->cgroup = cgroup && task_active_pid_ns(current) == &init_pid_ns ?
			       gy_cgroup_total_path(cgroup, exit->path) :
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
	       gy_put_figures(message, &exit->stamp, &record->usage, NULL);
}

static int reply_with_exit(struct genl_info *info, pid_t pid)
{
	struct exit_message *exit = new_message(info->extack);
	const struct exit_record *record;
	int error;

	if (!exit)
		return -ENOMEM;
	mutex_lock(&gy_ledger_lock);
	record = gy_exit_record_find(pid);
	if (record)
		copy_record(exit, record);
	mutex_unlock(&gy_ledger_lock);
	error = record ? reply_about_task(info, write_exit, exit) : -ESRCH;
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
		mutex_lock(&gy_ledger_lock);
		if (args[CURSOR] < gy_exits_oldest()) {
			args[MISSED] += gy_exits_oldest() - args[CURSOR];
			args[CURSOR] = gy_exits_oldest();
		}
		/* A loss is reported with a record, so it is worth one from past the end. */
		found = args[CURSOR] < (args[MISSED] ? gy_exits_next() : args[END]);
		if (found)
			copy_record(exit, gy_exit_record_at(args[CURSOR]));
		mutex_unlock(&gy_ledger_lock);
		if (!found || exit->pid)
			return found;
	}
}

int gy_exit_dump(struct sk_buff *page, struct netlink_callback *dump)
{
	struct nlattr **attributes = genl_info_dump(dump)->attrs;
	int error = gy_access_check_read(dump->skb, dump->extack);
	struct exit_message *exit;
	long *args = dump->args;

	if (error)
		return error;
	if (task_active_pid_ns(current)->level >= EXIT_NAMESPACE_LEVELS)
		return refuse(dump->extack, -EOPNOTSUPP,
			      "exits are kept for PID namespaces up to three deep");
	exit = new_message(dump->extack);
	if (!exit)
		return -ENOMEM;
	/* Records written from here on are the next dump's, so that this one ends. */
	if (!args[END]) {
		mutex_lock(&gy_ledger_lock);
		args[END] = gy_exits_next();
		args[CURSOR] = gy_exits_oldest();
		if (attributes && attributes[GERYON_A_SEQUENCE])
			args[CURSOR] = clamp_t(u64, nla_get_u64(attributes[GERYON_A_SEQUENCE]), 1,
					       args[END]);
		mutex_unlock(&gy_ledger_lock);
	}
	while (next_record(dump, exit)) {
		exit->missed = args[MISSED];
		if (!gy_dump_add(page, dump, write_exit, exit))
			break;
		args[MISSED] = 0;
		args[CURSOR]++;
	}
	kfree(exit);
	return page->len;
}

static int explain(struct genl_info *info, int error)
{
	static const char *const reasons[] = {
		[ESRCH] = "no such task in the caller's PID namespace",
		[EAGAIN] = "the task is not tracked: the table was full or memory short",
		[ENOSPC] = "too many measurements at once: raise max_measurements",
		[E2BIG] = "at most " __stringify(
			GERYON_MAX_NESTED_MEASUREMENTS) " measurements can follow one process",
		[ENOENT] = "this socket has no such measurement",
		[ENOMEM] = "no memory for the request",
	};

	if (error < 0 && -error < ARRAY_SIZE(reasons) && reasons[-error])
		refuse(info->extack, error, reasons[-error]);
	return error;
}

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
	       gy_put_figures(message, &task->stamp, &row->usage, NULL);
}

static enum geryon_scope scope_in(struct nlattr *const *attributes)
{
	return attributes && attributes[GERYON_A_SCOPE] ? nla_get_u32(attributes[GERYON_A_SCOPE]) :
							  GERYON_SCOPE_PROCESS;
}

int gy_task_get(struct sk_buff *request, struct genl_info *info)
{
	int error = gy_access_check_read(request, info->extack);
	struct task_message task;
	pid_t pid;

	if (error)
		return error;
	if (!info->attrs[GERYON_A_PID])
		return refuse(info->extack, -EINVAL, "give a PID, or ask for a dump");
	gy_stamp_take(&task.stamp);
	pid = min_t(u32, nla_get_u32(info->attrs[GERYON_A_PID]), INT_MAX);
	error = gy_row_get(&task.row, pid, scope_in(info->attrs));
	if (!error)
		return reply_about_task(info, write_task, &task);
	if (error == -ESRCH && info->attrs[GERYON_A_EXITED] &&
	    scope_in(info->attrs) == GERYON_SCOPE_PROCESS)
		error = reply_with_exit(info, pid);
	return explain(info, error);
}

int gy_task_dump(struct sk_buff *page, struct netlink_callback *dump)
{
	struct nlattr **attributes = genl_info_dump(dump)->attrs;
	/* Asked again for every page: the socket may have changed hands. */
	int error = gy_access_check_read(dump->skb, dump->extack);
	struct task_message task;
	int nr = dump->args[0];

	if (error)
		return error;
	if (attributes && (attributes[GERYON_A_PID] || attributes[GERYON_A_EXITED]))
		return refuse(dump->extack, -EINVAL,
			      "a dump takes no PID, and lists no exited task");
	gy_stamp_take(&task.stamp);
	while (gy_row_next(&task.row, &nr, scope_in(attributes)) &&
	       gy_dump_add(page, dump, write_task, &task))
		nr++;
	dump->args[0] = nr;
	return page->len;
}

struct total_message {
	struct stamp stamp;
	enum geryon_grouping grouping;
	enum geryon_row_kind kind;
	const struct total *total;
	const struct group_usage *group;
	struct group_usage idle;
	char path[CGROUP_PATH_BYTES];
};

static int put_identity(struct sk_buff *message, struct total_message *row)
{
	const struct total *total = row->total;

	if (put_u64(message, GERYON_A_ID, total->id))
		return -EMSGSIZE;
	switch (row->grouping) {
	case GERYON_GROUPING_NAME:
		return nla_put_string(message, GERYON_A_NAME, total->name);
	case GERYON_GROUPING_USER:
		return nla_put_u32(message, GERYON_A_UID,
				   from_kuid_munged(current_user_ns(), KUIDT_INIT(total->key)));
	default:
		return nla_put_string(message, GERYON_A_CGROUP,
				      gy_cgroup_total_path(total, row->path)) ||
		       (total->parent && put_u64(message, GERYON_A_PARENT_ID, total->parent->id)) ||
		       put_flag_if(message, GERYON_A_REMOVED, READ_ONCE(total->removed));
	}
}

static int write_total(struct sk_buff *message, const void *subject)
{
	struct total_message *row = (struct total_message *)subject;
	bool has_runs = row->total && row->grouping == GERYON_GROUPING_NAME;
	/* A run that was counted just as its row was folded is later taken from "other". */
	u64 runs = has_runs ? max(atomic_long_read(&row->total->runs), 0L) : 0;

	return nla_put_u32(message, GERYON_A_GROUPING, row->grouping) ||
	       nla_put_u32(message, GERYON_A_ROW_KIND, row->kind) ||
	       (row->kind == GERYON_ROW_KIND_ORDINARY && put_identity(message, row)) ||
	       (has_runs && put_u64(message, GERYON_A_RUNS, runs)) ||
	       gy_put_figures(message, &row->stamp, &row->group->usage, row->group->static_uj);
}

static void sum_idle(struct group_usage *idle)
{
	const struct package *package;
	unsigned int domain_index;

	for (domain_index = 0; domain_index < gy_nr_domains; domain_index++) {
		idle->static_uj[domain_index] = -gy_batches_static_uj(domain_index);
		for_each_package(package) {
			idle->static_uj[domain_index] += package->books[domain_index].static_uj;
			if (gy_domain_list[domain_index] == GERYON_DOMAIN_PSYS)
				idle->static_uj[domain_index] -= package->psys.owed_static_uj;
		}
	}
}

/* The table's rows are followed by "other" and "idle". Returns false if the page is full. */
static bool add_row(struct sk_buff *page, struct netlink_callback *dump, struct total_message *row,
		    const struct total_table *table, unsigned int position)
{
	if (position < table->limit) {
		row->kind = GERYON_ROW_KIND_ORDINARY;
		/* Pairs with the release in totals.c's insert(). */
		row->total = smp_load_acquire(&table->rows[position]);
		if (!row->total)
			return true;
	} else if (position == table->limit) {
		row->kind = GERYON_ROW_KIND_OTHER;
		row->total = table->other;
	} else {
		row->kind = GERYON_ROW_KIND_IDLE;
		row->total = NULL;
		sum_idle(&row->idle);
	}
	row->group = row->total ? &row->total->group : &row->idle;
	/* If rows were folded since the last message, the reader is told to start again. */
	dump->seq = gy_folding_generation(row->grouping);
	return gy_dump_add(page, dump, write_total, row);
}

enum {
	POSITION,
	STARTED_AT,
	GENERATION
};

static void begin_page(struct netlink_callback *dump, enum geryon_grouping grouping)
{
	mutex_lock(&gy_ledger_lock);
	if (!dump->args[GENERATION]) {
		dump->args[STARTED_AT] = jiffies;
		dump->args[GENERATION] = gy_folding_generation(grouping);
	}
	gy_folding_note_dump(grouping, true);
	mutex_unlock(&gy_ledger_lock);
}

static void end_dump(struct netlink_callback *dump, enum geryon_grouping grouping)
{
	struct client client = client_of_dump(dump);

	mutex_lock(&gy_ledger_lock);
	if (dump->args[GENERATION] == gy_folding_generation(grouping))
		gy_readers_note(grouping, &client, dump->args[STARTED_AT]);
	gy_folding_note_dump(grouping, false);
	mutex_unlock(&gy_ledger_lock);
}

int gy_total_dump(struct sk_buff *page, struct netlink_callback *dump)
{
	struct nlattr **attributes = genl_info_dump(dump)->attrs;
	int error = gy_access_check_read_machine(dump->skb, dump->extack);
	const struct total_table *table;
	long *position = &dump->args[POSITION];
	struct total_message *row;
	bool has_room = true;

	if (error)
		return error;
	if (!attributes || !attributes[GERYON_A_GROUPING])
		return refuse(dump->extack, -EINVAL, "give a grouping: name, user or cgroup");
	row = kzalloc(sizeof(*row), GFP_KERNEL);
	if (!row)
		return refuse(dump->extack, -ENOMEM, "no memory for the reply");
	row->grouping = nla_get_u32(attributes[GERYON_A_GROUPING]);
	table = &gy_total_tables[row->grouping];
	gy_stamp_take(&row->stamp);
	begin_page(dump, row->grouping);

	for (; *position < table->limit + 2; ++*position) {
		if (*position < table->limit && !READ_ONCE(table->rows[*position]))
			continue;
		mutex_lock(&gy_ledger_lock);
		has_room = add_row(page, dump, row, table, *position);
		mutex_unlock(&gy_ledger_lock);
		if (!has_room)
			break;
	}
	if (has_room)
		end_dump(dump, row->grouping);
	kfree(row);
	return page->len;
}

struct measurement_message {
	struct stamp stamp;
	struct measurement copy;
	unsigned int processes;
};

static int check_request(struct sk_buff *request, struct genl_info *info,
			 enum geryon_attribute needed)
{
	int error = gy_access_check_read(request, info->extack);

	if (error || info->attrs[needed])
		return error;
	return refuse(info->extack, -EINVAL,
		      "a measurement is started by PID, and read or stopped by its id");
}

/* With gy_ledger_lock held, no process is freed, so the pointer outlasts the RCU section. */
static struct process *find_process(pid_t nr)
{
	struct process *process = ERR_PTR(-ESRCH);
	struct task_struct *task;

	rcu_read_lock();
	task = pid_task(find_vpid(nr), PIDTYPE_PID);
	if (task)
		process = gy_process_find(task) ?:
				  ERR_PTR(task->flags & PF_EXITING ? -ESRCH : -EAGAIN);
	rcu_read_unlock();
	return process;
}

static int write_id(struct sk_buff *message, const void *id)
{
	return put_u64(message, GERYON_A_ID, *(const u64 *)id);
}

static int start_on(struct process *process, struct client client, u64 *id)
{
	struct measured *measured = process->measured;
	const struct measurement *measurement = gy_measurement_start(&client, &measured);

	if (IS_ERR(measurement))
		return PTR_ERR(measurement);
	gy_process_set_measured(process, measured);
	*id = measurement->id;
	return 0;
}

int gy_measure_start(struct sk_buff *request, struct genl_info *info)
{
	int error = check_request(request, info, GERYON_A_PID);
	struct process *process;
	u64 id = 0;

	if (error)
		return error;
	mutex_lock(&gy_ledger_lock);
	process = find_process(min_t(u32, nla_get_u32(info->attrs[GERYON_A_PID]), INT_MAX));
	error = PTR_ERR_OR_ZERO(process) ?: start_on(process, client_of(info), &id);
	mutex_unlock(&gy_ledger_lock);

	return explain(info, error) ?: reply_with(info, write_id, &id);
}

static struct measurement *find_named(struct genl_info *info)
{
	struct client client = client_of(info);
	struct measurement *measurement =
		gy_measurement_find(&client, nla_get_u64(info->attrs[GERYON_A_ID]));

	if (!measurement)
		explain(info, -ENOENT);
	return measurement;
}

static int write_measurement(struct sk_buff *message, const void *subject)
{
	const struct measurement_message *reply = subject;
	const struct group_usage *group = &reply->copy.group;

	return write_id(message, &reply->copy.id) ||
	       nla_put_u32(message, GERYON_A_PROCESSES, reply->processes) ||
	       gy_put_figures(message, &reply->stamp, &group->usage, group->static_uj);
}

int gy_measure_get(struct sk_buff *request, struct genl_info *info)
{
	int error = check_request(request, info, GERYON_A_ID);
	struct measurement_message reply;
	struct measurement *measurement;

	if (error)
		return error;
	gy_stamp_take(&reply.stamp);
	mutex_lock(&gy_ledger_lock);
	measurement = find_named(info);
	if (measurement) {
		reply.copy = *measurement;
		reply.processes = gy_measurement_processes(measurement);
	}
	mutex_unlock(&gy_ledger_lock);
	return measurement ? reply_with(info, write_measurement, &reply) : -ENOENT;
}

int gy_measure_stop(struct sk_buff *request, struct genl_info *info)
{
	int error = check_request(request, info, GERYON_A_ID);
	struct measurement *measurement;

	if (error)
		return error;
	mutex_lock(&gy_ledger_lock);
	measurement = find_named(info);
	if (measurement)
		gy_measurement_stop(measurement);
	mutex_unlock(&gy_ledger_lock);
	return measurement ? 0 : -ENOENT;
}
