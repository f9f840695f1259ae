// SPDX-License-Identifier: GPL-2.0-or-later
/* The whole server's power, from its BMC: DCMI's Get Power Reading, through ipmi_devintf. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <sys/ioctl.h>
#include <linux/ipmi.h>

#include "driver.h"

#define DEFAULT_DEVICE "/dev/ipmi0"

#define NETFN_GROUP_EXTENSION 0x2c
#define DCMI_GROUP 0xdc
#define DCMI_GET_POWER_READING 0x02
#define DCMI_SYSTEM_POWER 0x01
#define DCMI_MEASURING 0x40

/* The driver leaves the completion code at the start of a reply. */
enum reply_offset {
	REPLY_COMPLETION = 0,
	REPLY_GROUP = 1,
	REPLY_CURRENT_W = 2,
	REPLY_STATE = 18,
	REPLY_BYTES,
};

struct bmc {
	int fd;
	long sequence;
};

static const char *path_of(const struct meter_device *device)
{
	return *device->target ? device->target : DEFAULT_DEVICE;
}

static char *configure_ipmi(struct meter_device *device)
{
	((struct bmc *)device->state)->fd = -1;
	return NULL;
}

static void close_ipmi(struct meter_device *device)
{
	struct bmc *bmc = device->state;

	if (bmc->fd >= 0)
		close(bmc->fd);
	bmc->fd = -1;
}

static char *lose_device(struct meter_device *device)
{
	char *problem = g_strdup_printf("cannot use %s: %s%s", path_of(device), g_strerror(errno),
					errno == ENOENT ? "; is ipmi_devintf loaded?" : "");

	close_ipmi(device);
	return problem;
}

static bool send_request(struct bmc *bmc)
{
	struct ipmi_system_interface_addr address = {
		.addr_type = IPMI_SYSTEM_INTERFACE_ADDR_TYPE,
		.channel = IPMI_BMC_CHANNEL,
	};
	unsigned char data[] = { DCMI_GROUP, DCMI_SYSTEM_POWER, 0, 0 };
	struct ipmi_req request = {
		.addr = (unsigned char *)&address,
		.addr_len = sizeof(address),
		.msgid = ++bmc->sequence,
		.msg = { NETFN_GROUP_EXTENSION, DCMI_GET_POWER_READING, sizeof(data), data },
	};

	return !ioctl(bmc->fd, IPMICTL_SEND_COMMAND, &request);
}

static char *parse_reply(const struct ipmi_msg *reply, struct meter_reading *reading)
{
	const unsigned char *data = reply->data;

	if (reply->data_len && data[REPLY_COMPLETION] == IPMI_INVALID_CMD_COMPLETION_CODE)
		return g_strdup("the BMC has no DCMI power reading");
	if (reply->data_len && data[REPLY_COMPLETION])
		return g_strdup_printf("the BMC refused, with completion code 0x%02x",
				       data[REPLY_COMPLETION]);
	if (reply->data_len < REPLY_BYTES || data[REPLY_GROUP] != DCMI_GROUP)
		return g_strdup("the BMC's reply is no DCMI power reading");
	reading->value = 1e6 * (data[REPLY_CURRENT_W] | data[REPLY_CURRENT_W + 1] << 8);
	/* A server that is asking draws something: zero is what a BMC with no sensor says. */
	if (!(data[REPLY_STATE] & DCMI_MEASURING) || !reading->value)
		return g_strdup("the BMC is not measuring power");
	return NULL;
}

static char *read_ipmi(struct meter_device *device, struct meter_reading *reading)
{
	int64_t deadline_us = g_get_monotonic_time() + device->timeout_us;
	struct bmc *bmc = device->state;

	if (bmc->fd < 0)
		bmc->fd = open(path_of(device), O_RDWR | O_NOCTTY | O_CLOEXEC);
	if (bmc->fd < 0 || !send_request(bmc))
		return lose_device(device);
	for (;;) {
		struct pollfd driver = { .fd = bmc->fd, .events = POLLIN };
		unsigned char data[IPMI_MAX_MSG_LENGTH];
		struct ipmi_addr address;
		struct ipmi_recv reply = {
			.addr = (unsigned char *)&address,
			.addr_len = sizeof(address),
			.msg = { .data_len = sizeof(data), .data = data },
		};

		if (!meter_wait(device, &driver, 1, deadline_us))
			return g_strdup("the BMC does not answer");
		if (ioctl(bmc->fd, IPMICTL_RECEIVE_MSG_TRUNC, &reply))
			return lose_device(device);
		/* The answer to a request that was given up may still come. */
		if (reply.recv_type == IPMI_RESPONSE_RECV_TYPE && reply.msgid == bmc->sequence)
			return parse_reply(&reply.msg, reading);
	}
}

static void discover_ipmi(GPtrArray *candidates)
{
	if (!access(DEFAULT_DEVICE, F_OK))
		meter_add_candidate(candidates, g_strdup("ipmi"), g_strdup("the whole server"));
}

const struct meter_driver meter_ipmi_driver = {
	.kind = "ipmi",
	.interval_us = G_USEC_PER_SEC,
	.state_size = sizeof(struct bmc),
	.configure = configure_ipmi,
	.read = read_ipmi,
	.close = close_ipmi,
	.discover = discover_ipmi,
};
