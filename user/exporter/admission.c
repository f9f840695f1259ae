// SPDX-License-Identifier: GPL-2.0-or-later
/* The exporter may read the module, and must not lend that to those whom the module refuses. */
#include <err.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>

#include "client.h"
#include "command.h"
#include "files.h"
#include "server.h"

#define MAX_FILE_BYTES (1 << 20)
#define MIN_TOKEN_LENGTH 16
#define MAX_TOKEN_LENGTH 4096
#define BEARER "Bearer "

/*
 * TCP has no SO_PEERCRED, but a local peer's socket is in the kernel's own table, under the
 * connection's addresses reversed; see sock_diag(7). Two of the kernel's answers mislead. With no
 * such connection it gives whatever listens on that port, and a socket that its owner has closed
 * is said to be root's.
 */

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

/* False unless the kernel names the owner, so for any peer outside this network namespace. */
static bool peer_uid(int connection, uid_t *uid)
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

static char *read_file(const char *path, bool is_secret)
{
	struct stat status;
	g_autoptr(GString) text = read_whole_file(path, MAX_FILE_BYTES, &status);

	if (!text && errno == EFBIG)
		errx(EXIT_USAGE, "%s: larger than 1 MiB", path);
	if (!text)
		err(EXIT_USAGE, "cannot read %s", path);
	if (is_secret && status.st_mode & (S_IROTH | S_IWOTH))
		errx(EXIT_USAGE, "%s: every user has access to this secret; chmod o= it", path);
	if (strlen(text->str) != text->len)
		errx(EXIT_USAGE, "%s: has NUL bytes, as UTF-16 and DER do; save it as text", path);
	return g_strdup(text->str);
}

/* Digests are compared, so that the time taken tells nothing of the token. */
static char *digest_of(const char *token)
{
	g_autofree char *bare = g_strstrip(g_strdup(token));

	return g_compute_checksum_for_string(G_CHECKSUM_SHA256, bare, -1);
}

static char *read_token(const char *path)
{
	g_autofree char *token = g_strstrip(read_file(path, true));
	size_t length = 0;

	while (g_ascii_isgraph(token[length]))
		length++;
	if (token[length] || length < MIN_TOKEN_LENGTH || length > MAX_TOKEN_LENGTH)
		errx(EXIT_USAGE,
		     "%s: a token is one word of %d to %d ASCII characters, as from "
		     "'openssl rand -hex 32'",
		     path, MIN_TOKEN_LENGTH, MAX_TOKEN_LENGTH);
	return digest_of(token);
}

static bool is_loopback(const struct sockaddr_storage *address)
{
	if (address->ss_family == AF_INET6)
		return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
	return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> IN_CLASSA_NSHIFT ==
	       IN_LOOPBACKNET;
}

/* Looked up each time, since Prometheus may be installed later. */
static bool find_user(const char *name_or_number, uid_t *uid)
{
	const struct passwd *user;
	guint64 number;

	if (g_ascii_string_to_unsigned(name_or_number, 10, 0, UINT32_MAX - 1, &number, NULL)) {
		*uid = number;
		return true;
	}
	user = getpwnam(name_or_number);
	if (user)
		*uid = user->pw_uid;
	return user;
}

void admission_init(struct admission *admission, const struct exporter_config *config)
{
	uid_t uid;

	*admission = (struct admission){ .users = config->allow_users };
	if (config->listen.ss_family == AF_UNSPEC)
		return;
	if (!config->tls_certificate != !config->tls_key)
		errx(EXIT_USAGE, "tls_certificate and tls_key go together; set both");
	if (config->token_file && !config->tls_key && !is_loopback(&config->listen))
		errx(EXIT_USAGE, "the token would cross the network in the clear; "
				 "set tls_certificate and tls_key");
	if (config->token_file)
		admission->token_digest = read_token(config->token_file);
	else if (!is_loopback(&config->listen))
		warnx("other hosts will be refused until token_file is set; see geryon.conf(5)");
	if (config->tls_key) {
		admission->certificate = read_file(config->tls_certificate, false);
		admission->key = read_file(config->tls_key, true);
	}
	for (char *const *user = admission->users; *user; user++)
		if (strcmp(*user, "prometheus") != 0 && !find_user(*user, &uid))
			warnx("allow_users: there is no user '%s'", *user);
}

void admission_clear(struct admission *admission)
{
	g_free(admission->token_digest);
	g_free(admission->certificate);
	g_free(admission->key);
}

static bool has_token(const struct admission *admission, const char *authorization)
{
	g_autofree char *digest = NULL;

	if (!admission->token_digest || !authorization ||
	    g_ascii_strncasecmp(authorization, BEARER, strlen(BEARER)))
		return false;
	digest = digest_of(authorization + strlen(BEARER));
	return !strcmp(digest, admission->token_digest);
}

static bool is_listed(char *const *users, uid_t uid)
{
	uid_t listed;

	for (; *users; users++)
		if (find_user(*users, &listed) && listed == uid)
			return true;
	return false;
}

static bool is_member(uid_t uid, gid_t gid)
{
	const struct passwd *user = getpwuid(uid);
	static gid_t groups[NGROUPS_MAX];
	int count = NGROUPS_MAX;

	if (!user || getgrouplist(user->pw_name, user->pw_gid, groups, &count) < 0)
		return false;
	while (count--)
		if (groups[count] == gid)
			return true;
	return false;
}

/* The group that the module was given, whatever it is called. */
static bool is_in_modules_group(uid_t uid)
{
	gid_t gid;

	return module_readers_gid(&gid) && is_member(uid, gid);
}

char *admission_refusal(const struct admission *admission, int connection,
			const char *authorization)
{
	uid_t uid;

	if (has_token(admission, authorization))
		return NULL;
	if (!peer_uid(connection, &uid))
		return g_strdup(admission->token_digest ?
					"a client that is no local user needs the bearer token" :
					"a client that is no local user needs a bearer token, "
					"and token_file is not set");
	if (!uid || is_listed(admission->users, uid) || is_in_modules_group(uid))
		return NULL;
	return g_strdup_printf("uid %u is not in allow_users, nor in the loaded module's group",
			       uid);
}
