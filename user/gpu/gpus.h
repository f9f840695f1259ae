/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The machine's GPUs, as their drivers show them. Documentation/gpu.md has the rules. */
#ifndef GERYON_GPU_GPUS_H
#define GERYON_GPU_GPUS_H

#include <stdbool.h>
#include <stdint.h>

#include <glib.h>
#include <libgeryon.h>

enum gpu_engine {
	GPU_COMPUTE,
	GPU_MEMORY,
	GPU_VIDEO,

	NR_GPU_ENGINES
};

/* Stands for work that the device shows, and no process does. */
#define UNSEEN_PID 0

struct gpu_use {
	uint32_t pid;
	bool holds_context; /* which keeps the device out of its idle state */
	double busy[NR_GPU_ENGINES]; /* parts of the time since the last reading */
};

/* With neither figure, the device could not be read. */
struct gpu_reading {
	char *id; /* the same after a reload of the driver */
	char *name;
	const char *driver;
	char *problem; /* why energy goes unmeasured or unattributed, or NULL */
	uint64_t counter_uj; /* or GERYON_UNKNOWN */
	uint64_t power_uw; /* likewise */
	bool is_at_rest; /* known to be in its idle state */
	GArray *uses; /* struct gpu_use, one for each process */
};

/* gpus.c: all of them. */

struct gpus;

/* @root is "/" but in tests. Loads nothing that finds no GPU. */
struct gpus *gpus_open(const char *root);
void gpus_close(struct gpus *gpus);
bool gpus_are_present(const struct gpus *gpus);
/* Why a driver that is installed shows none, or NULL. */
const char *gpus_problem(const struct gpus *gpus);
/* Whether the bus has a card whose driver may yet be loaded. */
bool gpus_may_come(const char *root);
/* An array of struct gpu_reading. Now and then it looks for devices that have come, or come back. */
GPtrArray *gpus_read(struct gpus *gpus, uint64_t now_ns);

/* For the drivers. */
struct gpu_reading *gpu_reading_new(const char *id, const char *name, const char *driver);
void gpu_reading_free(void *reading);
/* Finds or adds it. It is good until the next call. */
struct gpu_use *gpu_reading_use(struct gpu_reading *reading, uint32_t pid);

static inline double gpu_use_busiest(const struct gpu_use *use)
{
	return MAX(use->busy[GPU_COMPUTE], MAX(use->busy[GPU_MEMORY], use->busy[GPU_VIDEO]));
}

static inline bool gpu_reading_has_work(const struct gpu_reading *reading)
{
	for (unsigned int i = 0; i < reading->uses->len; i++)
		if (gpu_use_busiest(&g_array_index(reading->uses, struct gpu_use, i)))
			return true;
	return false;
}

#endif /* GERYON_GPU_GPUS_H */
