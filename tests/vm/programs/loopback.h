/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef LOOPBACK_H
#define LOOPBACK_H

#include <arpa/inet.h>
#include <err.h>
#include <sys/socket.h>

/* A UDP socket that is connected to itself. */
static inline int loopback_socket(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int udp = socket(AF_INET, SOCK_DGRAM, 0);
	socklen_t length = sizeof(address);

	if (udp < 0 || bind(udp, (struct sockaddr *)&address, length) ||
	    getsockname(udp, (struct sockaddr *)&address, &length) ||
	    connect(udp, (struct sockaddr *)&address, length))
		err(1, "loopback socket");
	return udp;
}

#endif
