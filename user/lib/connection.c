// SPDX-License-Identifier: LGPL-2.1-or-later
/* The socket: sends a request, feeds the replies to its decoder, and keeps the refusal's text. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>

#include "internal.h"

#define SYNC_TRIES 7
#define REQUEST_BYTES 256
#define MAX_ERRNO 4095
#define DUMP_TRIES 32

/* The kernel fills a dump's datagrams up to the reader's buffer, and no further than this. */
#define DATAGRAM_BYTES 32768
#define ERROR_BYTES 256

struct geryon {
	struct nl_sock *socket; /* NULL until the first request, and after a broken one */
	unsigned int socket_generation;
	int family;
	char error[ERROR_BYTES];
};

struct exchange {
	struct geryon *geryon;
	const struct request *request;
	bool replied;
	bool finished;
	int error;
};

struct geryon *geryon_new(void)
{
	return calloc(1, sizeof(struct geryon));
}

static void disconnect(struct geryon *geryon)
{
	nl_socket_free(geryon->socket);
	geryon->socket = NULL;
	geryon->socket_generation++;
}

unsigned int geryon_socket_generation(const struct geryon *geryon)
{
	return geryon->socket_generation;
}

void geryon_free(struct geryon *geryon)
{
	if (!geryon)
		return;
	disconnect(geryon);
	free(geryon);
}

const char *geryon_error(const struct geryon *geryon)
{
	return geryon->error;
}

int geryon_fail(struct geryon *geryon, int error, const char *text)
{
	snprintf(geryon->error, sizeof(geryon->error), "%s", text);
	return error;
}

static int fail_not_loaded(struct geryon *geryon)
{
	return geryon_fail(geryon, -ENODEV, "the geryon module is not loaded");
}

static int fail_in_libnl(struct geryon *geryon, int libnl_error)
{
	snprintf(geryon->error, sizeof(geryon->error), "netlink: %s", nl_geterror(libnl_error));
	return libnl_error == -NLE_NOMEM ? -ENOMEM : -EIO;
}

static int enable_option(struct nl_sock *socket, int option)
{
	int on = 1;

	return setsockopt(nl_socket_get_fd(socket), SOL_NETLINK, option, &on, sizeof(on));
}

static int connect_to_module(struct geryon *geryon)
{
	int error;

	geryon->socket = nl_socket_alloc();
	if (!geryon->socket)
		return fail_in_libnl(geryon, -NLE_NOMEM);
	/* libnl makes it close-on-exec, so a measured command cannot keep a measurement alive. */
	error = genl_connect(geryon->socket);
	if (error)
		return fail_in_libnl(geryon, error);
	if (enable_option(geryon->socket, NETLINK_EXT_ACK) ||
	    enable_option(geryon->socket, NETLINK_CAP_ACK))
		return geryon_fail(geryon, -EIO, "netlink: this kernel has no extended acks");
	nl_socket_set_msg_buf_size(geryon->socket, DATAGRAM_BYTES);

	geryon->family = genl_ctrl_resolve(geryon->socket, GERYON_FAMILY_NAME);
	if (geryon->family == -NLE_OBJ_NOTFOUND)
		return fail_not_loaded(geryon);
	return geryon->family < 0 ? fail_in_libnl(geryon, geryon->family) : 0;
}

static int fail_malformed(struct geryon *geryon)
{
	return geryon_fail(geryon, -EPROTO, "the module's reply is malformed");
}

/* An ack and the end of a dump both hold an errno, @fixed_bytes in all, and then attributes. */
static int finish(struct exchange *exchange, struct nlmsghdr *header, int fixed_bytes)
{
	int error = nlmsg_datalen(header) < fixed_bytes ? INT_MIN : *(int *)nlmsg_data(header);
	struct nlattr *text = NULL;

	exchange->finished = true;
	if (error >= 0)
		return NL_STOP;
	if (error < -MAX_ERRNO) {
		exchange->error = fail_malformed(exchange->geryon);
		return NL_STOP;
	}
	if (header->nlmsg_flags & NLM_F_ACK_TLVS)
		text = nlmsg_find_attr(header, fixed_bytes, NLMSGERR_ATTR_MSG);

	if (text && memchr(nla_data(text), 0, nla_len(text)))
		exchange->error = geryon_fail(exchange->geryon, error, nla_get_string(text));
	/* The module explains its refusals, so it is gone, or on its way out. */
	else if (error == -ENOENT || error == -EPROTONOSUPPORT)
		exchange->error = fail_not_loaded(exchange->geryon);
	else
		exchange->error = geryon_fail(exchange->geryon, error, strerror(-error));
	return NL_STOP;
}

static int on_refusal(struct sockaddr_nl *sender, struct nlmsgerr *refusal, void *exchange)
{
	struct nlmsghdr *header = (struct nlmsghdr *)((char *)refusal - NLMSG_HDRLEN);

	(void)sender;
	return finish(exchange, header, sizeof(*refusal));
}

static int on_ack(struct nl_msg *message, void *exchange)
{
	return finish(exchange, nlmsg_hdr(message), sizeof(struct nlmsgerr));
}

static int on_end_of_dump(struct nl_msg *message, void *exchange)
{
	return finish(exchange, nlmsg_hdr(message), sizeof(int));
}

static int on_inconsistent_dump(struct nl_msg *message, void *context)
{
	struct exchange *exchange = context;

	(void)message;
	if (!exchange->error)
		exchange->error = geryon_fail(exchange->geryon, -EBUSY,
					      "the table kept changing while it was read");
	return NL_OK;
}

static int on_reply(struct nl_msg *message, void *context)
{
	struct nlmsghdr *header = nlmsg_hdr(message);
	struct exchange *exchange = context;
	const struct request *request = exchange->request;
	struct attributes reply;
	int error;

	/* After a bad reply the rest is still read, so that the next request finds none of it. */
	if (exchange->error || !request->decode)
		return NL_OK;
	exchange->replied = true;

	error = geryon_parse(&reply, nlmsg_attrdata(header, GENL_HDRLEN),
			     nlmsg_attrlen(header, GENL_HDRLEN));
	if (!error)
		error = request->decode(&reply, request->result);
	if (error == -EPROTO)
		exchange->error = fail_malformed(exchange->geryon);
	else if (error)
		exchange->error = geryon_fail(exchange->geryon, error, strerror(-error));
	return NL_OK;
}

static int send_request(struct geryon *geryon, const struct request *request)
{
	struct nl_msg *message = nlmsg_alloc_size(REQUEST_BYTES + request->payload_bytes);
	int error = -NLE_NOMEM;

	if (message &&
	    genlmsg_put(message, NL_AUTO_PORT, NL_AUTO_SEQ, geryon->family, 0,
			request->dump ? NLM_F_DUMP : 0, request->command, GERYON_FAMILY_VERSION))
		error = 0;
	for (size_t i = 0; !error && i < ARRAY_SIZE(request->arguments); i++) {
		const struct argument *argument = &request->arguments[i];

		if (argument->type)
			error = geryon_put(message, argument->type, argument->value);
	}
	if (!error && request->encode)
		error = request->encode(message, request->payload);
	if (!error)
		error = nl_send_auto(geryon->socket, message);
	nlmsg_free(message);
	return error < 0 ? error : 0;
}

static int converse(struct geryon *geryon, const struct request *request)
{
	struct exchange exchange = { .geryon = geryon, .request = request };
	struct nl_cb *callbacks = nl_cb_alloc(NL_CB_DEFAULT);
	int error;

	if (!callbacks)
		return fail_in_libnl(geryon, -NLE_NOMEM);
	nl_cb_set(callbacks, NL_CB_VALID, NL_CB_CUSTOM, on_reply, &exchange);
	nl_cb_set(callbacks, NL_CB_ACK, NL_CB_CUSTOM, on_ack, &exchange);
	nl_cb_set(callbacks, NL_CB_FINISH, NL_CB_CUSTOM, on_end_of_dump, &exchange);
	nl_cb_set(callbacks, NL_CB_DUMP_INTR, NL_CB_CUSTOM, on_inconsistent_dump, &exchange);
	nl_cb_err(callbacks, NL_CB_CUSTOM, on_refusal, &exchange);

	error = send_request(geryon, request);
	while (!error && !exchange.finished)
		error = nl_recvmsgs(geryon->socket, callbacks);
	nl_cb_put(callbacks);

	if (!exchange.finished)
		return fail_in_libnl(geryon, error);
	if (!exchange.error && request->decode && !request->dump && !exchange.replied)
		return geryon_fail(geryon, -EPROTO, "the module sent no reply");
	return exchange.error;
}

int geryon_request(struct geryon *geryon, const struct request *request)
{
	int error = geryon->socket ? 0 : connect_to_module(geryon);

	if (!error)
		error = converse(geryon, request);
	/* The socket may hold half an answer, and a module loaded anew has another family id. */
	if (error == -EIO || error == -ENOMEM || error == -ENODEV)
		disconnect(geryon);
	return error;
}

static int request_list_once(struct geryon *geryon, struct request *request, void *items)
{
	struct list list;
	int error;

	if (geryon_list_init(&list))
		return geryon_fail(geryon, -ENOMEM, strerror(ENOMEM));
	request->result = &list;
	error = geryon_request(geryon, request);
	request->result = NULL;
	if (error && request->free_items)
		request->free_items(list.items);
	else if (error)
		geryon_list_free(list.items);
	else
		memcpy(items, &list.items, sizeof(list.items));
	return error;
}

int geryon_request_list(struct geryon *geryon, struct request *request, void *items)
{
	int error = -EBUSY;

	for (int try = 0; try < DUMP_TRIES && error == -EBUSY; try++)
		error = request_list_once(geryon, request, items);
	return error;
}

/* The module gives up after 1.5 s, and a feed's next reading may take longer. */
int geryon_sync(struct geryon *geryon)
{
	int error = -ETIMEDOUT;

	for (int try = 0; try < SYNC_TRIES && error == -ETIMEDOUT; try++)
		error = geryon_request(geryon, &(struct request){ .command = GERYON_CMD_SYNC });
	return error;
}
