// SPDX-License-Identifier: LGPL-2.1-or-later
#include <errno.h>
#include <stdlib.h>

#include "internal.h"

static void decode_exit(struct geryon_task *task, const struct attributes *reply)
{
	task->exited = has(reply, GERYON_A_EXITED);
	task->sequence = get_u64(reply, GERYON_A_SEQUENCE);
	task->start_ns = get_u64(reply, GERYON_A_START_NS);
	task->end_ns = get_u64(reply, GERYON_A_END_NS);
	task->wait_status = get_u32(reply, GERYON_A_WAIT_STATUS);
}

int geryon_decode_task(const struct attributes *reply, void *tasks)
{
	size_t name_bytes = text_bytes(reply, GERYON_A_NAME);
	struct geryon_task *visible;
	struct task *task;
	char *text;

	if (!name_bytes || !has(reply, GERYON_A_ID))
		return -EPROTO;
	task = geryon_list_add(tasks,
			       sizeof(*task) + name_bytes + text_bytes(reply, GERYON_A_CGROUP));
	if (!task)
		return -ENOMEM;
	if (geryon_decode_figures(task, reply))
		return -EPROTO;

	text = (char *)(task + 1);
	visible = &task->visible;
	visible->id = get_u64(reply, GERYON_A_ID);
	visible->pid = get_u32(reply, GERYON_A_PID);
	visible->tid = get_u32(reply, GERYON_A_TID);
	visible->uid = get_u32(reply, GERYON_A_UID);
	visible->threads = get_u32(reply, GERYON_A_THREADS);
	visible->name = get_text(reply, GERYON_A_NAME, text);
	visible->cgroup = get_text(reply, GERYON_A_CGROUP, text + name_bytes);
	visible->kernel_thread = has(reply, GERYON_A_KERNEL_THREAD);
	visible->predates_load = has(reply, GERYON_A_PREDATES_LOAD);
	decode_exit(visible, reply);
	return 0;
}

static int request_task(struct geryon *geryon, pid_t pid, struct argument option,
			struct geryon_task **task)
{
	struct request request = {
		.command = GERYON_CMD_TASK_GET,
		.arguments = { { GERYON_A_PID, pid }, option },
		.decode = geryon_decode_task,
	};
	void **items;
	int error = geryon_request_list(geryon, &request, &items);

	if (error)
		return error;
	*task = items[0];
	free(items);
	return 0;
}

int geryon_get_task(struct geryon *geryon, pid_t pid, enum geryon_scope scope,
		    struct geryon_task **task)
{
	return request_task(geryon, pid, (struct argument){ GERYON_A_SCOPE, scope }, task);
}

int geryon_get_process_or_exit(struct geryon *geryon, pid_t pid, struct geryon_task **task)
{
	const struct argument or_exited = { GERYON_A_EXITED, true };
	int error = request_task(geryon, pid, or_exited, task);

	if (error != -ESRCH)
		return error;
	/* A process's last switch comes just after its parent's wait returns. */
	error = geryon_sync(geryon);
	if (error && error != -ETIMEDOUT)
		return error;
	return request_task(geryon, pid, or_exited, task);
}

void geryon_task_free(struct geryon_task *task)
{
	free(task);
}

int geryon_get_tasks(struct geryon *geryon, enum geryon_scope scope, struct geryon_task ***tasks)
{
	struct request request = {
		.command = GERYON_CMD_TASK_GET,
		.dump = true,
		.arguments = { { GERYON_A_SCOPE, scope } },
		.decode = geryon_decode_task,
	};
	void **items;
	int error = geryon_request_list(geryon, &request, &items);

	if (!error)
		*tasks = (struct geryon_task **)items;
	return error;
}

void geryon_tasks_free(struct geryon_task **tasks)
{
	geryon_list_free((void **)tasks);
}
