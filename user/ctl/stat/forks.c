// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The module keeps no parents, so they come from the kernel's process connector. That is closed to
 * containers, and before Linux 6.6 to ordinary users. They look up each new PID in /proc instead,
 * and miss the lives that are over by then.
 */
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <unistd.h>
#include <arpa/inet.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <linux/cn_proc.h>
#include <linux/connector.h>
#include <linux/filter.h>
#include <linux/netlink.h>

#include "process_tree.h"
#include "quantity.h"
#include "stat.h"

#define PAYLOAD (NLMSG_HDRLEN + sizeof(struct cn_msg))
#define QUEUE_BYTES (8 << 20)

static int listener = -1;
static pid_t looked_up, newest; /* without it */

static bool tell(enum proc_cn_mcast_op wish)
{
	char packet[PAYLOAD + sizeof(wish)];
	struct nlmsghdr header = { .nlmsg_len = sizeof(packet), .nlmsg_type = NLMSG_DONE };
	struct cn_msg message = { .id = { CN_IDX_PROC, CN_VAL_PROC }, .len = sizeof(wish) };

	memcpy(packet, &header, sizeof(header));
	memcpy(packet + NLMSG_HDRLEN, &message, sizeof(message));
	memcpy(packet + PAYLOAD, &wish, sizeof(wish));
	return send(listener, packet, sizeof(packet), 0) > 0;
}

/* Execs, exits and the rest would fill the queue. */
static bool take_only_forks(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, PAYLOAD + offsetof(struct proc_event, what)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, htonl(PROC_EVENT_FORK), 0, 1),
		BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	struct sock_fprog filter = { G_N_ELEMENTS(code), code };
	int bytes = QUEUE_BYTES;

	if (setsockopt(listener, SOL_SOCKET, SO_RCVBUFFORCE, &bytes, sizeof(bytes)))
		setsockopt(listener, SOL_SOCKET, SO_RCVBUF, &bytes, sizeof(bytes));
	return !setsockopt(listener, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter));
}

static bool hear_next(struct fork *fork, bool *lost)
{
	for (;;) {
		char packet[PAYLOAD + sizeof(struct proc_event)];
		struct sockaddr_nl sender = { 0 };
		socklen_t size = sizeof(sender);
		ssize_t length = recvfrom(listener, packet, sizeof(packet), 0,
					  (struct sockaddr *)&sender, &size);
		struct proc_event event;

		if (length < 0 && errno != ENOBUFS)
			return false;
		if (length < 0)
			*lost = true;
		if (length != sizeof(packet) || sender.nl_pid)
			continue;
		/* It is not aligned there. */
		memcpy(&event, packet + PAYLOAD, sizeof(event));
		*fork = (struct fork){ event.event_data.fork.parent_tgid,
				       event.event_data.fork.child_tgid, event.timestamp_ns };
		if (event.event_data.fork.child_pid == fork->child)
			return true;
	}
}

/* In a namespace the kernel ignores the wish without a word, or sends another's PIDs. */
static bool hears_own_fork(void)
{
	pid_t child = fork();
	struct fork heard;
	bool lost;

	if (!child)
		_exit(EXIT_SUCCESS);
	if (child < 0)
		err(EXIT_FAILURE, "cannot start a process");
	waitpid(child, NULL, 0);
	while (hear_next(&heard, &lost))
		if (heard.parent == getpid() && heard.child == child)
			return true;
	return false;
}

static bool open_listener(void)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = CN_IDX_PROC };

	listener = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_CONNECTOR);
	return listener >= 0 && take_only_forks() &&
	       !bind(listener, (struct sockaddr *)&address, sizeof(address)) &&
	       tell(PROC_CN_MCAST_LISTEN) && hears_own_fork();
}

bool forks_listen(void)
{
	static bool stops_at_exit;

	if (!stops_at_exit)
		stops_at_exit = !atexit(forks_stop);
	if (open_listener())
		return true;
	forks_stop();
	looked_up = newest = process_read_newest();
	return false;
}

/* PIDs are given out in order, to threads too. */
static bool look_up_next(struct fork *fork)
{
	if (looked_up == newest)
		newest = process_read_newest();
	if (looked_up > newest)
		looked_up = 0;
	while (looked_up < newest) {
		pid_t pid = ++looked_up;
		bool is_process = !tgkill(pid, pid, 0) || errno == EPERM;
		uint64_t parent = is_process ? process_read_parent(pid) : GERYON_UNKNOWN;

		if (parent != GERYON_UNKNOWN) {
			*fork = (struct fork){ (pid_t)parent, pid, monotonic_ns() };
			return true;
		}
	}
	return false;
}

bool forks_next(struct fork *fork, bool *lost)
{
	return listener >= 0 ? hear_next(fork, lost) : look_up_next(fork);
}

/* Before Linux 6.6, closing alone would leave the kernel announcing for ever. */
void forks_stop(void)
{
	if (listener < 0)
		return;
	tell(PROC_CN_MCAST_IGNORE);
	close(listener);
	listener = -1;
}
