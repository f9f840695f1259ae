// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Sends generic-netlink requests given in hexadecimal, as they are, and prints
 * each datagram of the replies the same way. Tests build and parse the messages.
 * Only the family is filled in here, because it is new at every load.
 */
#include <err.h>
#include <linux/genetlink.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define USAGE "usage: netlink-relay [-q] [-b COMMAND_AFTER_FIRST_PAGE] [HEX... | <LINES_OF_HEX]"
#define FAMILY_NAME "geryon"
#define MAX_REQUEST_BYTES (1 << 17)
/* The kernel sizes a dump's pages by the reader's buffer, so a small one makes many. */
#define PAGE_BYTES 4096

static union {
	struct nlmsghdr header;
	unsigned char bytes[MAX_REQUEST_BYTES];
} buffer;

static int socket_fd;
static unsigned short family;
static bool only_endings;
static const char *after_first_page;

static void find_family(void)
{
	struct {
		struct nlmsghdr header;
		struct genlmsghdr generic;
		struct nlattr attribute;
		char name[8];
	} lookup = {
		{ sizeof(lookup), GENL_ID_CTRL, NLM_F_REQUEST, 0, 0 },
		{ CTRL_CMD_GETFAMILY, 1, 0 },
		{ NLA_HDRLEN + sizeof(FAMILY_NAME), CTRL_ATTR_FAMILY_NAME },
		FAMILY_NAME,
	};
	struct nlattr *attribute = (void *)(buffer.bytes + NLMSG_HDRLEN + GENL_HDRLEN);

	if (send(socket_fd, &lookup, sizeof(lookup), 0) < 0 ||
	    recv(socket_fd, buffer.bytes, PAGE_BYTES, 0) < 0)
		err(1, "netlink");
	if (buffer.header.nlmsg_type == NLMSG_ERROR)
		errx(1, "the module is not loaded");
	while (attribute->nla_type != CTRL_ATTR_FAMILY_ID)
		attribute = (void *)((char *)attribute + NLA_ALIGN(attribute->nla_len));
	family = *(unsigned short *)(attribute + 1);
}

static unsigned int digit_value(char digit)
{
	return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

static void send_request(const char *hex)
{
	size_t length = strlen(hex) / 2;

	if (length > sizeof(buffer))
		errx(2, "the request is too long");
	for (size_t i = 0; i < length; i++)
		buffer.bytes[i] = digit_value(hex[2 * i]) << 4 | digit_value(hex[2 * i + 1]);
	buffer.header.nlmsg_type = family;
	if (send(socket_fd, buffer.bytes, length, 0) < 0)
		err(1, "send");
}

static bool ends_reply(ssize_t length)
{
	for (struct nlmsghdr *message = &buffer.header; NLMSG_OK(message, length);
	     message = NLMSG_NEXT(message, length))
		if (message->nlmsg_type == NLMSG_DONE || message->nlmsg_type == NLMSG_ERROR)
			return true;
	return false;
}

/* Says whether the reply goes on. */
static bool print_datagram(void)
{
	static const char digits[] = "0123456789abcdef";
	ssize_t length = recv(socket_fd, buffer.bytes, PAGE_BYTES, MSG_TRUNC);

	if (length < 0)
		err(1, "recv");
	if (length > PAGE_BYTES)
		errx(1, "a datagram of %zd bytes was cut short", length);
	if (only_endings && !ends_reply(length))
		return true;
	for (ssize_t i = 0; i < length; i++) {
		putchar_unlocked(digits[buffer.bytes[i] >> 4]);
		putchar_unlocked(digits[buffer.bytes[i] & 15]);
	}
	putchar('\n');
	return !ends_reply(length);
}

static void relay(const char *hex)
{
	bool more, is_dump;

	send_request(hex);
	is_dump = buffer.header.nlmsg_flags & NLM_F_DUMP;
	more = print_datagram();
	if (more && after_first_page && is_dump && system(after_first_page))
		errx(1, "failed: %s", after_first_page);
	while (more)
		more = print_datagram();
}

int main(int argc, char **argv)
{
	static char input[1 << 18], output[1 << 16], line[2 * MAX_REQUEST_BYTES + 2];
	int option, on = 1;

	while ((option = getopt(argc, argv, "b:q")) != -1) {
		if (option == 'b')
			after_first_page = optarg;
		else if (option == 'q')
			only_endings = true;
		else
			errx(2, USAGE);
	}
	socket_fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC);
	if (socket_fd < 0 || setsockopt(socket_fd, SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on)) ||
	    setsockopt(socket_fd, SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on)))
		err(1, "netlink");
	setvbuf(stdin, input, _IOFBF, sizeof(input));
	setvbuf(stdout, output, _IOFBF, sizeof(output));
	find_family();

	for (int i = optind; i < argc; i++)
		relay(argv[i]);
	while (optind == argc && fgets(line, sizeof(line), stdin))
		relay(line);
	return 0;
}
