/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The library that comes with NVIDIA's driver, loaded at run time. The layouts are nvml.h's. */
#ifndef GERYON_METER_NVML_LIBRARY_H
#define GERYON_METER_NVML_LIBRARY_H

#include <stdbool.h>

#define NVML_TEXT_BYTES 96 /* holds a name or a UUID */

enum {
	NVML_ERROR_NOT_SUPPORTED = 3,
	NVML_ERROR_NOT_FOUND = 6,
	NVML_ERROR_INSUFFICIENT_SIZE = 7,
};

struct nvml_context {
	unsigned int pid;
	unsigned long long memory_bytes;
	unsigned int gpu_instance;
	unsigned int compute_instance;
};

struct nvml_sample {
	unsigned int pid;
	unsigned long long time_us;
	unsigned int sm_percent;
	unsigned int memory_percent;
	unsigned int encoder_percent;
	unsigned int decoder_percent;
};

struct nvml_utilisation {
	unsigned int gpu_percent;
	unsigned int memory_percent;
};

typedef int nvml_list_contexts(void *gpu, unsigned int *count, struct nvml_context *contexts);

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

	/* An older driver leaves any of these NULL. */
	int (*uuid)(void *gpu, char *uuid, unsigned int size);
	int (*performance_state)(void *gpu, int *state);
	int (*utilisation)(void *gpu, struct nvml_utilisation *utilisation);
	int (*mig_mode)(void *gpu, unsigned int *current, unsigned int *pending);
	int (*samples)(void *gpu, struct nvml_sample *samples, unsigned int *count,
		       unsigned long long after_us);
	nvml_list_contexts *compute_contexts;
	nvml_list_contexts *graphics_contexts;
	nvml_list_contexts *mps_contexts;

	void *library; /* NULL if it is not installed */
	bool initialised;
};

/* These return NULL, or a problem for the caller to free. NVML counts those who start it. */
char *nvml_open(struct nvml *nvml);
char *nvml_problem(const struct nvml *nvml, const char *action, int error);
/* Lets go of the driver, and of the library, which an upgrade replaces with it. */
void nvml_close(struct nvml *nvml);

#endif /* GERYON_METER_NVML_LIBRARY_H */
