// SPDX-License-Identifier: GPL-2.0-or-later
/* Stands in for libnvidia-ml. Where NVIDIA's nvml.h is to hand, the compiler holds it to that. */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "cards.h"

#if __has_include(<nvml.h>)
#include <nvml.h>
#else
typedef enum {
	NVML_SUCCESS = 0,
	NVML_ERROR_UNINITIALIZED = 1,
	NVML_ERROR_INVALID_ARGUMENT = 2,
	NVML_ERROR_NOT_SUPPORTED = 3,
	NVML_ERROR_NOT_FOUND = 6,
	NVML_ERROR_INSUFFICIENT_SIZE = 7,
	NVML_ERROR_DRIVER_NOT_LOADED = 9,
	NVML_ERROR_GPU_IS_LOST = 15,
} nvmlReturn_t;
typedef struct nvmlDevice_st *nvmlDevice_t;
typedef int nvmlPstates_t;
typedef struct {
	unsigned int gpu, memory;
} nvmlUtilization_t;
typedef struct {
	unsigned int pid;
	unsigned long long usedGpuMemory;
	unsigned int gpuInstanceId, computeInstanceId;
} nvmlProcessInfo_t;
typedef struct {
	unsigned int pid;
	unsigned long long timeStamp;
	unsigned int smUtil, memUtil, encUtil, decUtil;
} nvmlProcessUtilizationSample_t;
#endif

#define SAMPLE_US (TICKS_A_SAMPLE * TICK_NS / 1000)

static int users;

static uint64_t clock_us(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * UINT64_C(1000000) + now.tv_nsec / 1000;
}

static nvmlReturn_t ask(const struct card *card)
{
	uint64_t start_us = card->delay_us ? clock_us(CLOCK_THREAD_CPUTIME_ID) : 0;

	while (start_us && (double)(clock_us(CLOCK_THREAD_CPUTIME_ID) - start_us) < card->delay_us)
		;
	cards_now();
	if (!users)
		return NVML_ERROR_UNINITIALIZED;
	return card->mode == LOST ? NVML_ERROR_GPU_IS_LOST : NVML_SUCCESS;
}

#define CARD ((struct card *)device)

nvmlReturn_t nvmlInit_v2(void)
{
	if (!cards_now()->count)
		return NVML_ERROR_DRIVER_NOT_LOADED;
	users++;
	return NVML_SUCCESS;
}

nvmlReturn_t nvmlShutdown(void)
{
	users--;
	return NVML_SUCCESS;
}

const char *nvmlErrorString(nvmlReturn_t result)
{
	if (result == NVML_ERROR_DRIVER_NOT_LOADED)
		return "Driver Not Loaded";
	return result == NVML_ERROR_GPU_IS_LOST ? "GPU is lost" : "Not Supported";
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned int *count)
{
	*count = cards_now()->count;
	return users ? NVML_SUCCESS : NVML_ERROR_UNINITIALIZED;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned int index, nvmlDevice_t *device)
{
	if (index >= cards_now()->count)
		return NVML_ERROR_INVALID_ARGUMENT;
	*device = (nvmlDevice_t)&cards_now()->all[index];
	return ask(&cards_now()->all[index]);
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char *uuid, nvmlDevice_t *device)
{
	return strncmp(uuid, "GPU-", 4) ? NVML_ERROR_NOT_FOUND :
					  nvmlDeviceGetHandleByIndex_v2(uuid[4] - 'a', device);
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *uuid, unsigned int length)
{
	snprintf(uuid, length, "GPU-%c", (int)('a' + (CARD - cards_now()->all)));
	return ask(CARD);
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned int length)
{
	snprintf(name, length, "Simulated GPU");
	return ask(CARD);
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long *energy)
{
	nvmlReturn_t result = ask(CARD);

	*energy = (unsigned long long)(CARD->counter_j * 1000);
	return CARD->mode == OLD ? NVML_ERROR_NOT_SUPPORTED : result;
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned int *power)
{
	nvmlReturn_t result = ask(CARD);

	*power = (unsigned int)(CARD->power_w * 1000);
	return result;
}

nvmlReturn_t nvmlDeviceGetPerformanceState(nvmlDevice_t device, nvmlPstates_t *state)
{
	*state = 0;
	return ask(CARD);
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *utilization)
{
	nvmlReturn_t result = ask(CARD);

	*utilization = (nvmlUtilization_t){ CARD->is_busy ? 100 : 0, 0 };
	return CARD->mode == MIG ? NVML_ERROR_NOT_SUPPORTED : result;
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned int *current, unsigned int *pending)
{
	nvmlReturn_t result = ask(CARD);

	*current = *pending = CARD->mode == MIG;
	return result;
}

static nvmlReturn_t list(const struct card *card, enum mode only, unsigned int *count,
			 nvmlProcessInfo_t *infos)
{
	nvmlReturn_t result = ask(card);
	unsigned int room = *count;

	*count = 0;
	if (result || card->mode == HIDDEN || (only && card->mode != only))
		return result;
	for (const struct job *job = card->jobs; job < card->jobs + card->nr_jobs; job++)
		if (!job->end_tick && (*count)++ < room)
			*infos++ = (nvmlProcessInfo_t){ job->pid, 1 << 30, ~0U, ~0U };
	return *count > room ? NVML_ERROR_INSUFFICIENT_SIZE : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned int *count,
						     nvmlProcessInfo_t *infos)
{
	return list(CARD, SOUND, count, infos);
}

nvmlReturn_t nvmlDeviceGetMPSComputeRunningProcesses_v3(nvmlDevice_t device, unsigned int *count,
							nvmlProcessInfo_t *infos)
{
	return list(CARD, MPS, count, infos);
}

nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses_v3(nvmlDevice_t device, unsigned int *count,
						      nvmlProcessInfo_t *infos)
{
	(void)infos;
	*count = 0;
	return ask(CARD);
}

/* The mean of the samples from @first to just before @end, stamped with the last that shows work. */
static nvmlProcessUtilizationSample_t sample_of(const struct job *job, uint64_t first, uint64_t end)
{
	nvmlProcessUtilizationSample_t sample = { .pid = job->pid };
	double percent = 0;

	for (uint64_t i = first; i < end; i++) {
		if (!job->busy[i % KEPT_SAMPLES])
			continue;
		percent += 100 * job->busy[i % KEPT_SAMPLES] /
			   (double)((end - first) * TICKS_A_SAMPLE);
		sample.timeStamp = (i + 1) * SAMPLE_US;
	}
	sample.smUtil = (unsigned int)(percent + 0.01);
	sample.memUtil = (unsigned int)(percent * job->memory);
	return sample;
}

nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t device,
					     nvmlProcessUtilizationSample_t *samples,
					     unsigned int *count, unsigned long long after_us)
{
	static uint64_t epoch_us;
	nvmlReturn_t result = ask(CARD);
	uint64_t end = cards_now()->tick / TICKS_A_SAMPLE, first = end - (KEPT_SAMPLES - 1);
	unsigned int room = *count;

	if (result || CARD->mode == MIG)
		return result ?: NVML_ERROR_NOT_SUPPORTED;
	epoch_us = epoch_us ?: clock_us(CLOCK_REALTIME) - clock_us(CLOCK_MONOTONIC);
	first = first > end ? 0 : first;
	if (after_us > epoch_us + first * SAMPLE_US)
		first = (after_us - epoch_us) / SAMPLE_US;
	*count = 0;
	for (unsigned int i = 0; CARD->mode != HIDDEN && i < CARD->nr_jobs; i++) {
		nvmlProcessUtilizationSample_t sample = sample_of(&CARD->jobs[i], first, end);

		if (!sample.timeStamp || (*count)++ >= room)
			continue;
		sample.timeStamp += epoch_us;
		*samples++ = sample;
	}
	if (*count > room)
		return NVML_ERROR_INSUFFICIENT_SIZE;
	return *count ? NVML_SUCCESS : NVML_ERROR_NOT_FOUND;
}
