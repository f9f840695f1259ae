// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Sends generic-netlink requests given in hexadecimal, as they are, and prints
 * each datagram of the replies the same way. Tests build and parse the messages.
 */
#include <err.h>
#include <linux/netlink.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* The kernel sizes a dump's pages by the reader's buffer, so a small one makes many. */
#define BUFFER_BYTES 4096

static union {
	struct nlmsghdr header;
	unsigned char bytes[BUFFER_BYTES];
} buffer;

static void send_request(int socket_fd, const char *hex)
{
	size_t length = strlen(hex) / 2;

	if (length > sizeof(buffer))
		errx(2, "the request is too long");
	for (size_t i = 0; i < length; i++)
		buffer.bytes[i] = strtoul((char[]){ hex[2 * i], hex[2 * i + 1], 0 }, NULL, 16);
	if (send(socket_fd, buffer.bytes, length, 0) < 0)
		err(1, "send");
}

/* Says whether the reply goes on. */
static bool print_datagram(int socket_fd)
{
	static const char digits[] = "0123456789abcdef";
	ssize_t length = recv(socket_fd, buffer.bytes, sizeof(buffer), MSG_TRUNC);

	if (length < 0)
		err(1, "recv");
	if (length > BUFFER_BYTES)
		errx(1, "a datagram of %zd bytes was cut short", length);
	for (ssize_t i = 0; i < length; i++) {
		putchar_unlocked(digits[buffer.bytes[i] >> 4]);
		putchar_unlocked(digits[buffer.bytes[i] & 15]);
	}
	putchar('\n');

	for (struct nlmsghdr *message = &buffer.header; NLMSG_OK(message, length);
	     message = NLMSG_NEXT(message, length))
		if (message->nlmsg_type == NLMSG_DONE || message->nlmsg_type == NLMSG_ERROR)
			return false;
	return true;
}

int main(int argc, char **argv)
{
	static char output[1 << 16];
	int socket_fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_GENERIC);
	const char *after_first_page = NULL;
	int option, on = 1;

	while ((option = getopt(argc, argv, "b:")) != -1) {
		if (option != 'b')
			errx(2, "usage: netlink-relay [-b COMMAND_AFTER_FIRST_PAGE] HEX...");
		after_first_page = optarg;
	}
	if (socket_fd < 0 || setsockopt(socket_fd, SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on)) ||
	    setsockopt(socket_fd, SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on)))
		err(1, "netlink");
	setvbuf(stdout, output, _IOFBF, sizeof(output));

	for (int i = optind; i < argc; i++) {
		bool more, is_dump;

		send_request(socket_fd, argv[i]);
		is_dump = buffer.header.nlmsg_flags & NLM_F_DUMP;
		more = print_datagram(socket_fd);
		if (more && after_first_page && is_dump && system(after_first_page))
			errx(1, "failed: %s", after_first_page);
		while (more)
			more = print_datagram(socket_fd);
	}
	return 0;
}
