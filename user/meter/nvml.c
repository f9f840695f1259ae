// SPDX-License-Identifier: GPL-2.0-or-later
/* An NVIDIA GPU, through the library that comes with its driver. */
#include "command.h"
#include "driver.h"
#include "nvml_library.h"
#include "quantity.h"

#define INTERVAL_US 100000
#define MAX_INDEX 1023

struct gpu {
	struct nvml nvml;
	unsigned int index;
	void *handle; /* NULL until it is found */
};

static bool names_uuid(const struct meter_device *device)
{
	return g_str_has_prefix(device->target, "GPU-");
}

static char *configure_nvml(struct meter_device *device)
{
	struct gpu *gpu = device->state;

	if (*device->target && !names_uuid(device))
		gpu->index = require_number("a GPU that is not named by its UUID", device->target,
					    0, MAX_INDEX);
	device->reads_at_edges = true;
	return NULL;
}

static char *find_gpu(const struct meter_device *device, struct gpu *gpu)
{
	struct nvml *nvml = &gpu->nvml;
	char *problem = nvml->initialised ? NULL : nvml_open(nvml);
	unsigned int count = 0;

	if (!nvml->initialised)
		return problem;
	if (names_uuid(device))
		return nvml_problem(nvml, "find it", nvml->by_uuid(device->target, &gpu->handle));
	if (!nvml->count(&count) && (gpu->index >= count || (!*device->target && count > 1)))
		return g_strdup_printf("this machine has %u GPUs; name one that 'geryonctl meters' "
				       "lists",
				       count);
	return nvml_problem(nvml, "find it", nvml->by_index(gpu->index, &gpu->handle));
}

static char *read_nvml(struct meter_device *device, struct meter_reading *reading)
{
	struct gpu *gpu = device->state;
	char *problem = gpu->handle ? NULL : find_gpu(device, gpu);
	unsigned long long energy_mj = 0;
	unsigned int power_mw = 0;
	int error;

	if (problem)
		return problem;
	error = gpu->nvml.energy(gpu->handle, &energy_mj);
	/* GPUs before Volta have no counter. */
	reading->is_energy = error != NVML_ERROR_NOT_SUPPORTED;
	if (!reading->is_energy)
		error = gpu->nvml.power(gpu->handle, &power_mw);
	reading->value = 1e3 * (reading->is_energy ? (double)energy_mj : power_mw);
	if (error)
		gpu->handle = NULL;
	return nvml_problem(&gpu->nvml, "read it", error);
}

static void close_nvml(struct meter_device *device)
{
	struct gpu *gpu = device->state;

	if (gpu->nvml.initialised)
		gpu->nvml.shutdown();
}

static void discover_nvml(GPtrArray *candidates)
{
	struct nvml nvml = { 0 };
	unsigned int count = 0;

	g_free(nvml_open(&nvml));
	if (!nvml.initialised)
		return;
	nvml.count(&count);
	for (unsigned int i = 0; i < count; i++) {
		char name[NVML_TEXT_BYTES];
		void *handle;
		bool named = !nvml.by_index(i, &handle) && !nvml.name(handle, name, sizeof(name));

		meter_add_candidate(candidates, g_strdup_printf("nvml:%u", i),
				    named ? g_strdup(name) : NULL);
	}
	nvml.shutdown();
}

const struct meter_driver meter_nvml_driver = {
	.kind = "nvml",
	.interval_us = INTERVAL_US,
	.state_size = sizeof(struct gpu),
	.configure = configure_nvml,
	.read = read_nvml,
	.close = close_nvml,
	.discover = discover_nvml,
};
