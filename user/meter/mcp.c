// SPDX-License-Identifier: GPL-2.0-or-later
/* Microchip's MCP39F511N, a mains meter with two channels, on a serial port. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>
#include <sys/file.h>

#include "command.h"
#include "driver.h"
#include "files.h"
#include "quantity.h"

#define INTERVAL_US 100000
#define ATTEMPTS 4
#define REPLY_WAIT_US 150000
#define LOCK_WAIT_US 2000
#define UW_PER_COUNT 1e4

#define ACKNOWLEDGE 0x06
#define REPLY_BYTES 11 /* that, the length, two powers and a checksum */

/* Header, length, go to the active powers at 0x0016, read eight bytes, checksum. */
static const uint8_t request[] = { 0xa5, 0x08, 0x41, 0x00, 0x16, 0x4e, 0x08, 0x5a };

struct mcp {
	int fd;
	unsigned int channel; /* 0 for both */
};

static char *configure_mcp(struct meter_device *device)
{
	struct mcp *mcp = device->state;

	if (!*device->target)
		usage_error("name the serial port, as in 'mcp39f511n:/dev/ttyACM0'");
	if (device->channel)
		mcp->channel = require_number("an MCP39F511N's channel=", device->channel, 1, 2);
	mcp->fd = -1;
	return NULL;
}

static void close_mcp(struct meter_device *device)
{
	struct mcp *mcp = device->state;

	if (mcp->fd >= 0)
		close(mcp->fd);
	mcp->fd = -1;
}

static bool open_port(struct mcp *mcp, const char *path)
{
	struct termios line;

	mcp->fd = open(path, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
	if (mcp->fd < 0 || tcgetattr(mcp->fd, &line))
		return false;
	cfmakeraw(&line);
	line.c_cflag = (line.c_cflag & ~(CSTOPB | CRTSCTS)) | CLOCAL | CREAD;
	line.c_iflag &= ~IXOFF;
	return !cfsetspeed(&line, B115200) && !tcsetattr(mcp->fd, TCSANOW, &line);
}

/* Each channel may be a meter of its own, so they take turns at the port. */
static bool lock_port(const struct meter_device *device, int fd)
{
	int64_t deadline_us = g_get_monotonic_time() + device->timeout_us;

	while (flock(fd, LOCK_EX | LOCK_NB)) {
		if (errno != EWOULDBLOCK || g_get_monotonic_time() > deadline_us) {
			errno = EBUSY;
			return false;
		}
		g_usleep(LOCK_WAIT_US);
	}
	return true;
}

/* Noise may come first, and may itself look like the start of a reply. */
static const uint8_t *find_reply(const uint8_t *bytes, size_t length)
{
	for (const uint8_t *frame = bytes; frame + REPLY_BYTES <= bytes + length; frame++) {
		uint8_t sum = 0;

		for (int i = 0; i < REPLY_BYTES - 1; i++)
			sum += frame[i];
		if (frame[0] == ACKNOWLEDGE && frame[1] == REPLY_BYTES &&
		    frame[REPLY_BYTES - 1] == sum)
			return frame;
	}
	return NULL;
}

/* Returns 0, ETIMEDOUT for silence, EBADMSG for a broken frame, or the port's error. */
static int exchange(const struct meter_device *device, int fd, uint32_t *counts)
{
	int64_t deadline_us = g_get_monotonic_time() + REPLY_WAIT_US;
	struct pollfd port = { .fd = fd, .events = POLLIN };
	const uint8_t *reply;
	uint8_t bytes[128];
	size_t length = 0;

	if (tcflush(fd, TCIFLUSH) || write(fd, request, sizeof(request)) < 0)
		return errno;
	while (!(reply = find_reply(bytes, length))) {
		ssize_t got;

		if (length == sizeof(bytes) || !meter_wait(device, &port, 1, deadline_us))
			return length ? EBADMSG : ETIMEDOUT;
		got = read(fd, bytes + length, sizeof(bytes) - length);
		if (got > 0)
			length += got;
		else if (!got || errno != EAGAIN)
			return got ? errno : ENODEV;
	}
	memcpy(counts, reply + 2, 2 * sizeof(*counts));
	return 0;
}

static char *lose_port(struct meter_device *device, int error)
{
	close_mcp(device);
	return g_strdup_printf("cannot use %s: %s", device->target,
			       error == ENOTTY ? "it is no serial port" : g_strerror(error));
}

static char *read_mcp(struct meter_device *device, struct meter_reading *reading)
{
	struct mcp *mcp = device->state;
	uint32_t counts[2] = { 0 };
	int error = ETIMEDOUT;

	if ((mcp->fd < 0 && !open_port(mcp, device->target)) || !lock_port(device, mcp->fd))
		return lose_port(device, errno);
	for (int i = 0; i < ATTEMPTS && (error == ETIMEDOUT || error == EBADMSG); i++)
		error = exchange(device, mcp->fd, counts);
	flock(mcp->fd, LOCK_UN);
	if (error == ETIMEDOUT)
		return g_strdup("it does not answer");
	if (error == EBADMSG)
		return g_strdup("it sends only broken frames");
	if (error)
		return lose_port(device, error);
	for (unsigned int channel = 1; channel <= 2; channel++)
		if (!mcp->channel || mcp->channel == channel)
			reading->value += GUINT32_FROM_LE(counts[channel - 1]) * UW_PER_COUNT;
	return NULL;
}

/* The board's USB id is that of its bridge chip, which other things have too. */
static void discover_mcp(GPtrArray *candidates)
{
	g_auto(GStrv) ports = find_paths("/sys/class/tty/ttyACM*");

	for (size_t i = 0; ports[i]; i++) {
		const char *port = ports[i];
		g_autofree char *vendor = sysfs_read_text(port, "device/../idVendor");
		g_autofree char *product = sysfs_read_text(port, "device/../idProduct");

		if (!g_strcmp0(vendor, "04d8") && !g_strcmp0(product, "00dd"))
			meter_add_candidate(
				candidates,
				g_strconcat("mcp39f511n:/dev", strrchr(port, '/'), NULL),
				g_strdup("both channels"));
	}
}

const struct meter_driver meter_mcp_driver = {
	.kind = "mcp39f511n",
	.options = (const char *const[]){ "channel", NULL },
	.interval_us = INTERVAL_US,
	.state_size = sizeof(struct mcp),
	.configure = configure_mcp,
	.read = read_mcp,
	.close = close_mcp,
	.discover = discover_mcp,
};
