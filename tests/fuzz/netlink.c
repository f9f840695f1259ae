// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * libgeryon over the real libnl, with no socket. The first byte picks what is asked. The rest
 * is the datagram that answers each request, and an ack follows unless it ends the answer itself.
 */
#include <string.h>

#include <libgeryon.h>
#include <netlink/genl/genl.h>

#include "fuzz.h"

#define FAMILY 42

static struct input datagram;
static bool is_answered;

STAND_IN(int, genl_connect, struct nl_sock *socket)
{
	/* Then libnl does not check sequence numbers. */
	nl_socket_disable_auto_ack(socket);
	return 0;
}

STAND_IN(int, setsockopt, int fd G_GNUC_UNUSED, int level G_GNUC_UNUSED, int name G_GNUC_UNUSED,
	 const void *value G_GNUC_UNUSED, socklen_t size G_GNUC_UNUSED)
{
	return 0;
}

STAND_IN(int, genl_ctrl_resolve, struct nl_sock *socket G_GNUC_UNUSED,
	 const char *name G_GNUC_UNUSED)
{
	return FAMILY;
}

STAND_IN(int, nl_send_auto, struct nl_sock *socket G_GNUC_UNUSED,
	 struct nl_msg *message G_GNUC_UNUSED)
{
	is_answered = false;
	return 0;
}

static int receive(struct nl_sock *socket G_GNUC_UNUSED, struct sockaddr_nl *sender G_GNUC_UNUSED,
		   unsigned char **buffer, struct ucred **credentials G_GNUC_UNUSED)
{
	static const struct {
		struct nlmsghdr header;
		struct nlmsgerr error;
	} ack = { .header = { sizeof(ack), NLMSG_ERROR } };
	struct input next =
		is_answered ? (struct input){ (const char *)&ack, sizeof(ack) } : datagram;

	is_answered = true;
	*buffer = g_memdup2(next.bytes, next.size);
	return (int)next.size;
}

STAND_IN(int, nl_recvmsgs, struct nl_sock *socket, struct nl_cb *callbacks)
{
	nl_cb_overwrite_recv(callbacks, receive);
	return __real_nl_recvmsgs(socket, callbacks);
}

/* Under ASan, a copy shows whether a string ends within its block. */
static void touch(const char *text)
{
	g_free(g_strdup(text));
}

static void touch_task(const struct geryon_task *task)
{
	g_assert(task->name);
	touch(task->name);
	touch(task->cgroup);
	geryon_task_energy_uj(task, GERYON_DEFAULT_DOMAINS, GERYON_ESTIMATOR_ENERGY);
}

/* Each of these says whether it got at least one thing. */
static bool ask_status(struct geryon *geryon)
{
	struct geryon_status *status;

	if (geryon_get_status(geryon, &status))
		return false;
	touch(status->version);
	touch(status->source_note);
	touch(status->counters_note);
	touch(geryon_source_name(status->source));
	g_strfreev(g_strdupv(status->counters));
	for (struct geryon_health **each = status->health; *each; each++)
		touch((*each)->name);
	geryon_status_free(status);
	return true;
}

static bool ask_books(struct geryon *geryon)
{
	struct geryon_book **books;
	size_t count = 0;

	if (geryon_get_books(geryon, &books))
		return false;
	for (; books[count]; count++) {
		touch(geryon_domain_name(books[count]->domain));
		touch(geryon_domain_state_name(books[count]->state));
		touch(geryon_static_method_name(books[count]->static_method));
	}
	geryon_books_free(books);
	return count;
}

static bool ask_packages(struct geryon *geryon)
{
	struct geryon_package **packages;
	size_t count = 0;

	if (geryon_get_packages(geryon, &packages))
		return false;
	for (; packages[count]; count++)
		for (const struct geryon_book *const *book = packages[count]->books; *book; book++)
			touch(geryon_domain_name((*book)->domain));
	geryon_packages_free(packages);
	return count;
}

static bool ask_models(struct geryon *geryon)
{
	struct geryon_model **models;
	size_t count = 0;

	if (geryon_get_models(geryon, &models))
		return false;
	for (; models[count]; count++)
		for (struct geryon_coefficient **each = models[count]->coefficients; *each; each++)
			touch((*each)->name);
	geryon_models_free(models);
	return count;
}

static bool ask_external(struct geryon *geryon)
{
	struct geryon_external *external;

	if (geryon_get_external(geryon, &external))
		return false;
	touch(external->name);
	for (struct geryon_input_state **each = external->inputs; *each; each++)
		touch((*each)->input.name);
	geryon_external_free(external);
	return true;
}

static bool ask_task(struct geryon *geryon)
{
	struct geryon_task *task;

	if (geryon_get_process_or_exit(geryon, 1, &task))
		return false;
	touch_task(task);
	geryon_task_free(task);
	return true;
}

static bool use_tasks(struct geryon_task **tasks)
{
	size_t count = 0;

	for (; tasks[count]; count++)
		touch_task(tasks[count]);
	geryon_task_free(geryon_tasks_sum((const struct geryon_task *const *)tasks, count));
	geryon_tasks_free(tasks);
	return count;
}

static bool ask_tasks(struct geryon *geryon)
{
	struct geryon_task **tasks;

	return !geryon_get_tasks(geryon, GERYON_SCOPE_PROCESS, &tasks) && use_tasks(tasks);
}

static bool ask_exits(struct geryon *geryon)
{
	uint64_t cursor = GERYON_OLDEST_EXIT, missed;
	struct geryon_task **exits;

	return !geryon_get_exits(geryon, &cursor, &missed, &exits) && use_tasks(exits);
}

static bool ask_cgroups(struct geryon *geryon)
{
	struct geryon_total **totals;
	size_t count = 0;

	if (geryon_get_totals(geryon, GERYON_GROUPING_CGROUP, &totals))
		return false;
	for (; totals[count]; count++) {
		const struct geryon_total *total = totals[count];

		/* The programs count on a path, and on a root to climb to. */
		g_assert(total->cgroup || total->kind != GERYON_ROW_KIND_ORDINARY);
		for (const struct geryon_total *heir = total; heir; heir = heir->parent)
			touch(heir->cgroup);
		touch(total->name);
		touch_task(total->subtree);
	}
	geryon_totals_free(totals);
	return count;
}

static bool ask_measurement(struct geryon *geryon)
{
	struct geryon_measurement *measurement;
	struct geryon_task *figures = NULL;
	bool is_read;

	if (geryon_measure_start(geryon, 1, &measurement))
		return false;
	is_read = !geryon_measure_read(measurement, &figures);
	geryon_task_free(figures);
	return !geryon_measure_stop(measurement) && is_read;
}

static bool ask_windows(struct geryon *geryon)
{
	struct geryon_window **windows;
	uint64_t cursor = 1;
	size_t count = 0;

	if (geryon_get_windows(geryon, &cursor, &windows))
		return false;
	for (; windows[count]; count++) {
		const struct geryon_window *window = windows[count];

		for (const struct geryon_window_energy *const *each = window->energies; *each;
		     each++)
			touch(geryon_domain_name((*each)->domain));
		for (struct geryon_activity **each = window->activity; *each; each++)
			touch_task((*each)->task);
	}
	geryon_windows_free(windows);
	return count;
}

static bool ask_task_and_machine(struct geryon *geryon)
{
	struct geryon_status *status;
	struct geryon_book **books;
	struct geryon_task *task;

	if (geryon_get_process_and_machine(geryon, 1, &task, &status, &books))
		return false;
	touch_task(task);
	touch(status->version);
	geryon_task_free(task);
	geryon_status_free(status);
	geryon_books_free(books);
	return true;
}

static bool read_replies(struct input input)
{
	/* Seeds rely on the order. */
	static bool (*const questions[])(struct geryon *) = {
		ask_status,   ask_books,       ask_packages, ask_models,
		ask_external, ask_task,	       ask_tasks,    ask_exits,
		ask_cgroups,  ask_measurement, ask_windows,  ask_task_and_machine,
	};
	struct geryon *geryon;
	bool accepted;

	if (!input.size)
		return false;
	datagram = (struct input){ input.bytes + 1, input.size - 1 };
	geryon = geryon_new();
	accepted = questions[(unsigned char)input.bytes[0] % G_N_ELEMENTS(questions)](geryon);
	geryon_free(geryon);
	return accepted;
}

const struct target netlink_targets[] = {
	{ "netlink", read_replies, 10000 },
	{ 0 },
};
