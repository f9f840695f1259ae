// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * TCP has no SO_PEERCRED, but a local peer's socket is in the kernel's own table, under the
 * connection's addresses reversed; see sock_diag(7). Two of the kernel's answers mislead. With no
 * such connection it gives whatever listens on that port, and a socket that its owner has closed
 * is said to be root's.
 */
#include <string.h>
#include <unistd.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>

#include "server.h"

#define REPLY_BYTES 1024

union endpoint {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* The kernel takes a pair of v4-mapped addresses for the IPv4 ones. */
static void put_endpoint(const union endpoint *end, __be32 *address, __be16 *port)
{
	if (end->any.sa_family == AF_INET) {
		*address = end->v4.sin_addr.s_addr;
		*port = end->v4.sin_port;
	} else {
		memcpy(address, &end->v6.sin6_addr, sizeof(end->v6.sin6_addr));
		*port = end->v6.sin6_port;
	}
}

/* The kernel has answered by the time that send() returns. */
static bool ask_kernel(const struct inet_diag_req_v2 *question, struct inet_diag_msg *answer)
{
	const struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 body;
	} request = { { sizeof(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0 }, *question };
	union {
		struct nlmsghdr header;
		char bytes[REPLY_BYTES];
	} reply;
	int diag = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	bool is_found;

	if (diag < 0)
		return false;
	is_found = send(diag, &request, sizeof(request), 0) == sizeof(request) &&
		   recv(diag, &reply, sizeof(reply), MSG_DONTWAIT) >=
			   (ssize_t)NLMSG_LENGTH(sizeof(*answer)) &&
		   reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
	close(diag);
	if (is_found)
		memcpy(answer, NLMSG_DATA(&reply.header), sizeof(*answer));
	return is_found;
}

static bool find_socket(const union endpoint *at, const union endpoint *talking_to,
			struct inet_diag_msg *found)
{
	struct inet_diag_req_v2 question = {
		.sdiag_family = at->any.sa_family,
		.sdiag_protocol = IPPROTO_TCP,
		.id.idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE },
	};

	if (at->any.sa_family != AF_INET && at->any.sa_family != AF_INET6)
		return false;
	/* A socket with a link-local address is bound to its interface. */
	if (at->any.sa_family == AF_INET6)
		question.id.idiag_if = at->v6.sin6_scope_id;
	put_endpoint(at, question.id.idiag_src, &question.id.idiag_sport);
	put_endpoint(talking_to, question.id.idiag_dst, &question.id.idiag_dport);
	return ask_kernel(&question, found);
}

/* A client may shut its own side down once it has asked. */
static bool can_receive(const struct inet_diag_msg *socket)
{
	return socket->idiag_inode &&
	       (socket->idiag_state == TCP_ESTABLISHED || socket->idiag_state == TCP_FIN_WAIT1 ||
		socket->idiag_state == TCP_FIN_WAIT2);
}

bool peer_uid(int connection, uid_t *uid)
{
	socklen_t our_length = sizeof(union endpoint), their_length = our_length;
	union endpoint ours = { 0 }, theirs = { 0 };
	struct inet_diag_msg peer;

	if (getsockname(connection, &ours.any, &our_length) ||
	    getpeername(connection, &theirs.any, &their_length) ||
	    !find_socket(&theirs, &ours, &peer) || !can_receive(&peer))
		return false;
	*uid = peer.idiag_uid;
	return true;
}

bool peers_can_be_known(int listener)
{
	socklen_t length = sizeof(union endpoint);
	union endpoint ours = { 0 };
	struct inet_diag_msg found;

	return !getsockname(listener, &ours.any, &length) && find_socket(&ours, &ours, &found);
}
