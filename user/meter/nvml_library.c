// SPDX-License-Identifier: GPL-2.0-or-later
#include <dlfcn.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>

#include <glib.h>

#include "nvml_library.h"

#define LIBRARY "libnvidia-ml.so.1"
#define AT(member) offsetof(struct nvml, member)

/* Of two names for one member, the later is preferred. */
static const struct {
	const char *name;
	size_t offset;
} symbols[] = {
	{ "nvmlInit_v2", AT(init) },
	{ "nvmlShutdown", AT(shutdown) },
	{ "nvmlErrorString", AT(error_string) },
	{ "nvmlDeviceGetCount_v2", AT(count) },
	{ "nvmlDeviceGetHandleByIndex_v2", AT(by_index) },
	{ "nvmlDeviceGetHandleByUUID", AT(by_uuid) },
	{ "nvmlDeviceGetName", AT(name) },
	{ "nvmlDeviceGetTotalEnergyConsumption", AT(energy) },
	{ "nvmlDeviceGetPowerUsage", AT(power) },
	{ "nvmlDeviceGetUUID", AT(uuid) },
	{ "nvmlDeviceGetPerformanceState", AT(performance_state) },
	{ "nvmlDeviceGetUtilizationRates", AT(utilisation) },
	{ "nvmlDeviceGetMigMode", AT(mig_mode) },
	{ "nvmlDeviceGetProcessUtilization", AT(samples) },
	{ "nvmlDeviceGetComputeRunningProcesses_v2", AT(compute_contexts) },
	{ "nvmlDeviceGetComputeRunningProcesses_v3", AT(compute_contexts) },
	{ "nvmlDeviceGetGraphicsRunningProcesses_v2", AT(graphics_contexts) },
	{ "nvmlDeviceGetGraphicsRunningProcesses_v3", AT(graphics_contexts) },
	{ "nvmlDeviceGetMPSComputeRunningProcesses_v2", AT(mps_contexts) },
	{ "nvmlDeviceGetMPSComputeRunningProcesses_v3", AT(mps_contexts) },
};

char *nvml_problem(const struct nvml *nvml, const char *action, int error)
{
	return error ? g_strdup_printf("NVML cannot %s: %s", action, nvml->error_string(error)) :
		       NULL;
}

char *nvml_open(struct nvml *nvml)
{
	sigset_t all, before;
	int error;

	nvml->library = nvml->library ?: dlopen(LIBRARY, RTLD_NOW);
	if (!nvml->library)
		return g_strdup_printf("NVIDIA's driver is not installed: %s", dlerror());
	for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++) {
		void *function = dlsym(nvml->library, symbols[i].name);

		if (function)
			memcpy((char *)nvml + symbols[i].offset, &function, sizeof(function));
		else if (symbols[i].offset < AT(uuid))
			return g_strdup_printf("NVIDIA's driver is too old: it has no %s",
					       symbols[i].name);
	}
	/* A thread of the library's must not take the signals that the program waits for. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	error = nvml->init();
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	nvml->initialised = !error;
	return nvml_problem(nvml, "start", error);
}

void nvml_close(struct nvml *nvml)
{
	if (nvml->initialised)
		nvml->shutdown();
	if (nvml->library)
		dlclose(nvml->library);
	*nvml = (struct nvml){ 0 };
}
