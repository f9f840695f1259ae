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
	struct geryon_measurement *added; /* a list, through this, with no baselines */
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

static int read_one(const struct geryon_measurement *measurement, struct task *reading)
{
	struct request request = {
		.command = GERYON_CMD_MEASURE_GET,
		.decode = decode_reading,
		.result = reading,
	};

	return request_about(measurement, &request);
}

static int take_reading(const struct geryon_measurement *measurement, struct task *reading)
{
	int error = geryon_sync(measurement->geryon) ?: read_one(measurement, reading);

	for (measurement = measurement->added; measurement && !error;
	     measurement = measurement->added) {
		struct task part = { 0 };

		error = read_one(measurement, &part);
		geryon_figures_add(reading, &part);
		reading->visible.processes += part.visible.processes;
	}
	return error;
}

static int start_one(struct geryon *geryon, pid_t pid, struct geryon_measurement **measurement)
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
	*measurement = started;
	return 0;
}

int geryon_measure_start(struct geryon *geryon, pid_t pid, struct geryon_measurement **measurement)
{
	struct geryon_measurement *started = NULL;
	int error = start_one(geryon, pid, &started);

	if (!started)
		return error;
	error = take_reading(started, &started->baseline);
	if (!error)
		*measurement = started;
	else if (started->socket_generation == geryon_socket_generation(geryon))
		geryon_measure_stop(started);
	else
		free(started);
	return error;
}

int geryon_measure_add(struct geryon_measurement *measurement, pid_t pid)
{
	struct geryon_measurement *added = NULL;
	int error = start_one(measurement->geryon, pid, &added);

	if (added) {
		added->added = measurement->added;
		measurement->added = added;
	}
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
	int first_error = 0;

	while (measurement) {
		struct geryon_measurement *next = measurement->added;
		struct request request = { .command = GERYON_CMD_MEASURE_STOP };
		int error = request_about(measurement, &request);

		first_error = first_error ?: error;
		free(measurement);
		measurement = next;
	}
	return first_error;
}
