// SPDX-License-Identifier: GPL-2.0-or-later
/* An NVIDIA GPU, through the library that comes with its driver. */
#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

#include "command.h"
#include "driver.h"
#include "quantity.h"

#define LIBRARY "libnvidia-ml.so.1"
#define INTERVAL_US 100000
#define MAX_INDEX 1023
#define NVML_ERROR_NOT_SUPPORTED 3
#define NVML_NAME_BYTES 96

struct nvml {
	int (*init)(void);
	int (*shutdown)(void);
	const char *(*error_string)(int error);
	int (*count)(unsigned int *count);
	int (*by_index)(unsigned int index, void **gpu);
	int (*by_uuid)(const char *uuid, void **gpu);
	int (*name)(void *gpu, char *name, unsigned int size);
	int (*energy)(void *gpu, unsigned long long *energy_mj);
	int (*power)(void *gpu, unsigned int *power_mw);
	bool initialised;
};

struct gpu {
	struct nvml nvml;
	unsigned int index;
	void *handle; /* NULL until it is found */
};

static const struct {
	const char *name;
	size_t offset;
} symbols[] = {
	{ "nvmlInit_v2", offsetof(struct nvml, init) },
	{ "nvmlShutdown", offsetof(struct nvml, shutdown) },
	{ "nvmlErrorString", offsetof(struct nvml, error_string) },
	{ "nvmlDeviceGetCount_v2", offsetof(struct nvml, count) },
	{ "nvmlDeviceGetHandleByIndex_v2", offsetof(struct nvml, by_index) },
	{ "nvmlDeviceGetHandleByUUID", offsetof(struct nvml, by_uuid) },
	{ "nvmlDeviceGetName", offsetof(struct nvml, name) },
	{ "nvmlDeviceGetTotalEnergyConsumption", offsetof(struct nvml, energy) },
	{ "nvmlDeviceGetPowerUsage", offsetof(struct nvml, power) },
};

static char *nvml_problem(const struct nvml *nvml, const char *action, int error)
{
	return error ? g_strdup_printf("NVML cannot %s: %s", action, nvml->error_string(error)) :
		       NULL;
}

/* The library stays loaded. It counts those who start it, so each meter may. */
static char *nvml_open(struct nvml *nvml)
{
	void *library = dlopen(LIBRARY, RTLD_NOW);
	int error;

	if (!library)
		return g_strdup_printf("NVIDIA's driver is not installed: %s", dlerror());
	for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++) {
		void *function = dlsym(library, symbols[i].name);

		if (!function)
			return g_strdup_printf("NVIDIA's driver is too old: it has no %s",
					       symbols[i].name);
		memcpy((char *)nvml + symbols[i].offset, &function, sizeof(function));
	}
	error = nvml->init();
	nvml->initialised = !error;
	return nvml_problem(nvml, "start", error);
}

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
		char name[NVML_NAME_BYTES];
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
