/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What gpus.c is made of. */
#ifndef GERYON_GPU_DRIVERS_H
#define GERYON_GPU_DRIVERS_H

#include "gpus.h"
#include "nvml_library.h"

/* nvidia.c: through NVML. */

struct nvidia {
	struct nvml nvml;
	GPtrArray *cards;
	char *problem; /* of the last search, if the library is installed */
	GArray *samples; /* room for NVML's answers */
	GArray *contexts;
};

void nvidia_init(struct nvidia *nvidia);
void nvidia_clear(struct nvidia *nvidia);
void nvidia_search(struct nvidia *nvidia);
/* Adds a reading for each card. Returns whether all of them answered. */
bool nvidia_read(struct nvidia *nvidia, GPtrArray *readings, uint64_t now_ns);

/* fdinfo.c: a DRM client's figures, as the kernel's drm-usage-stats.rst has them. */

#define MAX_FDINFO_BYTES 8192
#define MAX_DRM_ENGINES 16

struct drm_engine {
	char name[24];
	enum gpu_engine kind;
	uint64_t busy_ns;
	uint64_t cycles;
	uint64_t total_cycles; /* zero if the driver counts time */
	uint64_t capacity;
};

struct drm_usage {
	char address[24]; /* on the PCI bus */
	uint64_t client;
	unsigned int nr_engines;
	struct drm_engine engines[MAX_DRM_ENGINES];
};

/* Writes over @text. Returns whether it is a PCI device's, and tells its client from others. */
bool drm_usage_parse(struct drm_usage *usage, char *text);
/* Moves @most up to @now, and adds the parts of @elapsed_ns that the engines were busy to @busy. */
void drm_usage_advance(struct drm_usage *most, const struct drm_usage *now, uint64_t elapsed_ns,
		       double *busy);

/* drm_clients.c: who has a DRM device open. */

struct drm_clients;

struct drm_clients *drm_clients_new(const char *root);
void drm_clients_free(struct drm_clients *clients);
/* Gives each client's use to its device's reading, of those that @readings has by address. */
void drm_clients_read(struct drm_clients *clients, GHashTable *readings, uint64_t now_ns);
/* Whether other users' processes are closed to us. */
bool drm_clients_are_hidden(const struct drm_clients *clients);

/* drm.c: AMD's and Intel's cards, through hwmon. */

struct drm {
	char *root;
	GPtrArray *cards;
	struct drm_clients *clients; /* NULL until there is a card */
};

void drm_init(struct drm *drm, const char *root);
void drm_clear(struct drm *drm);
void drm_search(struct drm *drm);
/* As nvidia_read(). */
bool drm_read(struct drm *drm, GPtrArray *readings, uint64_t now_ns);

#endif /* GERYON_GPU_DRIVERS_H */
