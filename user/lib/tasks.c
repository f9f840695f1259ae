// SPDX-License-Identifier: LGPL-2.1-or-later
/* Processes and threads, and the records of those that have exited. */
#include <errno.h>
#include <stdlib.h>

#include "internal.h"

#define FIRST_SEQUENCE 1

static int decode_task(const struct attributes *reply, void *tasks)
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
	visible->exited = has(reply, GERYON_A_EXITED);
	visible->sequence = get_u64(reply, GERYON_A_SEQUENCE);
	visible->start_ns = get_u64(reply, GERYON_A_START_NS);
	visible->end_ns = get_u64(reply, GERYON_A_END_NS);
	visible->wait_status = get_u32(reply, GERYON_A_WAIT_STATUS);
	return 0;
}

static int request_task(struct geryon *geryon, pid_t pid, struct argument option,
			struct geryon_task **task)
{
	struct request request = {
		.command = GERYON_CMD_TASK_GET,
		.arguments = { { GERYON_A_PID, pid }, option },
		.decode = decode_task,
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

struct task_and_machine {
	struct list tasks;
	struct geryon_status *status;
	struct geryon_book **books;
};

static int decode_task_and_machine(const struct attributes *reply, void *result)
{
	struct task_and_machine *all = result;
	struct attributes status;

	if (!has(reply, GERYON_A_STATUS) ||
	    geryon_parse_nest(&status, reply->by_type[GERYON_A_STATUS]))
		return -EPROTO;
	return geryon_decode_status(&status, &all->status) ?:
		       geryon_list_each(reply, GERYON_A_BOOK, geryon_add_nested_book, &all->books) ?:
		       decode_task(reply, &all->tasks);
}

int geryon_get_process_and_machine(struct geryon *geryon, pid_t pid, struct geryon_task **task,
				   struct geryon_status **status, struct geryon_book ***books)
{
	struct task_and_machine all = { 0 };
	struct request request = {
		.command = GERYON_CMD_TASK_GET,
		.arguments = { { GERYON_A_PID, pid },
			       { GERYON_A_EXITED, true },
			       { GERYON_A_WITH_MACHINE, true } },
		.decode = decode_task_and_machine,
		.result = &all,
	};
	int error = geryon_list_init(&all.tasks) ? geryon_fail(geryon, -ENOMEM, "out of memory") :
						   geryon_request(geryon, &request);

	if (error) {
		geryon_list_free(all.tasks.items);
		geryon_status_free(all.status);
		geryon_books_free(all.books);
		return error;
	}
	*task = all.tasks.items[0];
	*status = all.status;
	*books = all.books;
	free(all.tasks.items);
	return 0;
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
		.decode = decode_task,
	};

	return geryon_request_list(geryon, &request, tasks);
}

void geryon_tasks_free(struct geryon_task **tasks)
{
	geryon_list_free((void **)tasks);
}

struct batch {
	struct list records;
	uint64_t cursor;
	uint64_t missed;
};

static int decode_record(const struct attributes *reply, void *result)
{
	struct batch *batch = result;

	if (!has(reply, GERYON_A_SEQUENCE))
		return -EPROTO;
	batch->cursor = get_u64(reply, GERYON_A_SEQUENCE) + 1;
	if (has(reply, GERYON_A_MISSED))
		batch->missed += get_u64(reply, GERYON_A_MISSED);
	return decode_task(reply, &batch->records);
}

int geryon_get_exits(struct geryon *geryon, uint64_t *cursor, uint64_t *missed,
		     struct geryon_task ***exits)
{
	/* Whoever found the ring empty has missed all that is overwritten from then on. */
	struct batch batch = { .cursor = *cursor == GERYON_OLDEST_EXIT ? FIRST_SEQUENCE : *cursor };
	struct request request = {
		.command = GERYON_CMD_EXIT_GET,
		.dump = true,
		.decode = decode_record,
		.result = &batch,
	};
	int error;

	if (*cursor != GERYON_OLDEST_EXIT)
		request.arguments[0] = (struct argument){ GERYON_A_SEQUENCE, *cursor };
	if (geryon_list_init(&batch.records))
		return geryon_fail(geryon, -ENOMEM, "out of memory");
	error = geryon_request(geryon, &request);
	if (error) {
		geryon_list_free(batch.records.items);
		return error;
	}
	*cursor = batch.cursor;
	*missed = batch.missed;
	*exits = (struct geryon_task **)batch.records.items;
	return 0;
}
