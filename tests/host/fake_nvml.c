// SPDX-License-Identifier: GPL-2.0-or-later
/* Stands in for libnvidia-ml: GPU 0 counts 250 W, GPU 1 only tells 75 W, and GPU 2 is lost. */
#include <stdio.h>
#include <string.h>
#include <time.h>

enum {
	SUCCESS = 0,
	UNINITIALIZED = 1,
	NOT_SUPPORTED = 3,
	NOT_FOUND = 6,
	GPU_IS_LOST = 15
};

static char gpus[3][16] = { "New", "Old", "Lost" };
static _Atomic int users;

int nvmlInit_v2(void)
{
	users++;
	return SUCCESS;
}

int nvmlShutdown(void)
{
	users--;
	return SUCCESS;
}

const char *nvmlErrorString(int error)
{
	return error == GPU_IS_LOST ? "GPU is lost" : "Not Found";
}

int nvmlDeviceGetCount_v2(unsigned int *count)
{
	*count = 3;
	return users ? SUCCESS : UNINITIALIZED;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned int index, void **gpu)
{
	*gpu = gpus[index];
	return users ? SUCCESS : UNINITIALIZED;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, void **gpu)
{
	if (strcmp(uuid, "GPU-01d") != 0)
		return NOT_FOUND;
	return nvmlDeviceGetHandleByIndex_v2(1, gpu);
}

int nvmlDeviceGetName(void *gpu, char *name, unsigned int size)
{
	snprintf(name, size, "%s", (char *)gpu);
	return SUCCESS;
}

int nvmlDeviceGetTotalEnergyConsumption(void *gpu, unsigned long long *energy_mj)
{
	struct timespec now;

	if (gpu != gpus[0])
		return gpu == gpus[1] ? NOT_SUPPORTED : GPU_IS_LOST;
	clock_gettime(CLOCK_MONOTONIC, &now);
	*energy_mj = now.tv_sec * 250000ULL + now.tv_nsec / 4000;
	return users ? SUCCESS : UNINITIALIZED;
}

int nvmlDeviceGetPowerUsage(void *gpu, unsigned int *power_mw)
{
	*power_mw = 75000;
	return gpu == gpus[1] ? SUCCESS : NOT_SUPPORTED;
}
