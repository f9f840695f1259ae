// SPDX-License-Identifier: GPL-2.0-or-later
/* The live meters' drivers. Plain files stand for sysfs, pipes, the serial port and the BMC. */
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <linux/ipmi.h>

#include "driver.h"
#include "fuzz.h"

#define STEP_US 100000
#define MCP_REQUEST_BYTES 8
/* Above any pid_max, so the driver's kill() and waitpid() find nobody. */
#define NO_PROCESS INT_MAX

static struct input bmc_reply;

STAND_IN(gboolean, g_spawn_async_with_pipes, const char *directory G_GNUC_UNUSED,
	 char **arguments G_GNUC_UNUSED, char **environment G_GNUC_UNUSED,
	 GSpawnFlags flags G_GNUC_UNUSED, GSpawnChildSetupFunc prepare G_GNUC_UNUSED,
	 void *context G_GNUC_UNUSED, GPid *pid, int *input G_GNUC_UNUSED, int *output, int *errors,
	 GError **error G_GNUC_UNUSED)
{
	*pid = NO_PROCESS;
	*output = open(scratch_path("output"), O_RDONLY);
	*errors = open(scratch_path("errors"), O_RDONLY);
	return TRUE;
}

STAND_IN(void, g_usleep, gulong duration_us G_GNUC_UNUSED)
{
}

/* A file is always ready, so a deadline could pass only because the host is busy. */
STAND_IN(gint64, g_get_monotonic_time, void)
{
	return G_USEC_PER_SEC;
}

STAND_IN(int, tcgetattr, int fd G_GNUC_UNUSED, struct termios *line)
{
	*line = (struct termios){ 0 };
	return 0;
}

STAND_IN(int, tcsetattr, int fd G_GNUC_UNUSED, int when G_GNUC_UNUSED,
	 const struct termios *line G_GNUC_UNUSED)
{
	return 0;
}

STAND_IN(int, tcflush, int fd G_GNUC_UNUSED, int queue G_GNUC_UNUSED)
{
	return 0;
}

STAND_IN(int, ioctl, int fd G_GNUC_UNUSED, unsigned long request, void *argument)
{
	struct ipmi_recv *reply = argument;
	static long asked;

	if (request == IPMICTL_SEND_COMMAND) {
		asked = ((struct ipmi_req *)argument)->msgid;
		return 0;
	}
	g_assert(request == IPMICTL_RECEIVE_MSG_TRUNC);
	reply->recv_type = IPMI_RESPONSE_RECV_TYPE;
	reply->msgid = asked;
	reply->msg.data_len = MIN(reply->msg.data_len, bmc_reply.size);
	memcpy(reply->msg.data, bmc_reply.bytes, reply->msg.data_len);
	return 0;
}

static void close_device(struct meter_device *device)
{
	if (device->driver->close)
		device->driver->close(device);
	meter_device_clear(device);
}

static void write_files(const char *const *names, struct input *rest)
{
	for (; *names; names++)
		scratch_write(*names, take_part(rest));
}

#define FILES(...) ((const char *[]){ __VA_ARGS__, NULL })

/*
 * Takes a reading, and another each time that @rest has new content for the @changing files.
 * Says whether the ledger took any.
 */
static bool read_meter(const char *kind, const char *target, const char *const *changing,
		       struct input rest)
{
	g_autofree char *spec = g_strconcat(kind, ":", target, NULL);
	struct meter_device device;
	struct meter_ledger ledger;
	struct meter_take take;
	int64_t now_us = 0;

	write_files(changing, &rest);
	meter_device_init(&device, spec, 0);
	ledger_init(&ledger, now_us, device.timeout_us);
	for (;;) {
		struct meter_reading reading = { 0 };
		g_autofree char *problem = device.driver->read(&device, &reading);

		now_us += STEP_US;
		if (problem)
			ledger_fail(&ledger, now_us, problem);
		else
			ledger_add(&ledger, now_us, &reading);
		if (!rest.size)
			break;
		write_files(changing, &rest);
	}
	ledger_hold(&ledger, now_us + STEP_US);
	ledger_take(&ledger, &take);
	g_assert(take.covered_uj <= INT64_MAX);
	close_device(&device);
	return take.readings;
}

static bool read_command(struct input input)
{
	bool as_command = read_meter("command", "never run", FILES("output", "errors"), input);

	return read_meter("stream", "never run", FILES("output", "errors"), input) || as_command;
}

/* Also a guest's feed. */
static bool read_powercap(struct input input)
{
	write_files(FILES("max_energy_range_uj"), &input);
	return read_meter("powercap", scratch_directory(), FILES("energy_uj"), input);
}

/* The chip's name decides whether it has a current, and the labels which channel is meant. */
static bool read_hwmon(struct input input)
{
	write_files(FILES("name", "power1_label", "in1_label", "power1_average_interval",
			  "update_interval"),
		    &input);
	return read_meter("hwmon,channel=wall", scratch_directory(),
			  FILES("power1_average", "curr1_input", "in1_input"), input);
}

static bool read_ipmi(struct input input)
{
	bmc_reply = input;
	return read_meter("ipmi", scratch_path("ipmi"), FILES("ipmi"), (struct input){ "", 0 });
}

/* The driver writes its request over the start of the file, and reads on from there. */
static bool read_mcp(struct input input)
{
	size_t size = MCP_REQUEST_BYTES + input.size;
	g_autofree char *port = g_malloc0(size);

	memcpy(port + MCP_REQUEST_BYTES, input.bytes, input.size);
	return read_meter("mcp39f511n", scratch_write("port", (struct input){ port, size }),
			  FILES(NULL), (struct input){ "", 0 });
}

/* A spec up to its target, which is ours. The meter is never read. */
static bool read_spec(struct input input)
{
	g_autofree char *head = g_strdelimit(text_of(input), ":\n", ' ');
	g_autofree char *spec = g_strconcat(head, ":", scratch_directory(), NULL);
	struct meter_device device;

	/* One would look up a user, and the other load a library. */
	if (strcasestr(head, "user") || strcasestr(head, "nvml"))
		return false;
	write_files(FILES("name", "energy_uj", "power1_input", "power2_input"),
		    &(struct input){ "", 0 });
	meter_device_init(&device, spec, 0);
	g_assert(device.scale > 0 && device.interval_us > 0 && device.timeout_us > 0);
	close_device(&device);
	return true;
}

const struct target meter_targets[] = {
	{ "meter_command", read_command, 1000 },
	{ "meter_powercap", read_powercap, 500 },
	{ "meter_hwmon", read_hwmon, 300 },
	{ "meter_ipmi", read_ipmi, 500 },
	{ "meter_mcp", read_mcp, 500 },
	{ "meter_spec", read_spec, 500 },
	{ 0 },
};
