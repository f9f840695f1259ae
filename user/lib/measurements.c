// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The module adds whole windows to a measurement, so the first holds work from before the start.
 * That window is settled at once, and taken as a baseline.
 */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "internal.h"

struct geryon_measurement {
	struct geryon *geryon;
	unsigned int socket_generation;
	uint64_t id;
	struct task baseline;
};

static int decode_id(const struct attributes *reply, void *id)
{
	*(uint64_t *)id = get_u64(reply, GERYON_A_ID);
	return has(reply, GERYON_A_ID) ? 0 : -EPROTO;
}

static int decode_reading(const struct attributes *reply, void *result)
{
	struct task *reading = result;
	int error = geryon_decode_figures(reading, reply);

	reading->visible.processes = get_u32(reply, GERYON_A_PROCESSES);
	return error;
}

static int request_about(const struct geryon_measurement *measurement, struct request *request)
{
	/* A module loaded anew may have given the id to another measurement. */
	if (measurement->socket_generation != geryon_socket_generation(measurement->geryon))
		return geryon_fail(measurement->geryon, -ENOENT,
				   "the measurement ended when its connection was lost");
	request->arguments[0] = (struct argument){ GERYON_A_ID, measurement->id };
	return geryon_request(measurement->geryon, request);
}

static int take_reading(const struct geryon_measurement *measurement, struct task *reading)
{
	struct request request = {
		.command = GERYON_CMD_MEASURE_GET,
		.decode = decode_reading,
		.result = reading,
	};
	int error = geryon_sync(measurement->geryon);

	return error ? error : request_about(measurement, &request);
}

int geryon_measure_start(struct geryon *geryon, pid_t pid, struct geryon_measurement **measurement)
{
	struct geryon_measurement *started = calloc(1, sizeof(*started));
	struct request request = {
		.command = GERYON_CMD_MEASURE_START,
		.arguments = { { GERYON_A_PID, pid ? pid : getpid() } },
		.decode = decode_id,
	};
	int error;

	if (!started)
		return geryon_fail(geryon, -ENOMEM, "out of memory");
	request.result = &started->id;
	error = geryon_request(geryon, &request);
	if (error) {
		free(started);
		return error;
	}
	started->geryon = geryon;
	started->socket_generation = geryon_socket_generation(geryon);
	error = take_reading(started, &started->baseline);
	if (!error)
		*measurement = started;
	else if (started->socket_generation == geryon_socket_generation(geryon))
		geryon_measure_stop(started);
	else
		free(started);
	return error;
}

int geryon_measure_read(struct geryon_measurement *measurement, struct geryon_task **figures)
{
	struct task *reading = calloc(1, sizeof(*reading));
	int error;

	if (!reading)
		return geryon_fail(measurement->geryon, -ENOMEM, "out of memory");
	error = take_reading(measurement, reading);
	if (error) {
		free(reading);
		return error;
	}
	geryon_figures_subtract(reading, &measurement->baseline);
	*figures = &reading->visible;
	return 0;
}

int geryon_measure_stop(struct geryon_measurement *measurement)
{
	int error;

	if (!measurement)
		return 0;
	error = request_about(measurement, &(struct request){ .command = GERYON_CMD_MEASURE_STOP });
	free(measurement);
	return error;
}
