// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "drivers.h"

/* By the names that amdgpu, i915 and xe give them. */
static enum gpu_engine kind_of(const char *name)
{
	static const char *const video[] = { "dec", "enc",  "enc_1", "jpeg",	      "vpe",
					     "vcs", "vecs", "video", "video-enhance", NULL };
	static const char *const copying[] = { "dma", "copy", "bcs", NULL };

	if (g_strv_contains(video, name))
		return GPU_VIDEO;
	return g_strv_contains(copying, name) ? GPU_MEMORY : GPU_COMPUTE;
}

/* Finds or adds it. NULL if there is no room. */
static struct drm_engine *engine_named(struct drm_usage *usage, const char *name)
{
	struct drm_engine *engine = usage->engines;

	for (; engine < usage->engines + usage->nr_engines; engine++)
		if (!strcmp(engine->name, name))
			return engine;
	if (usage->nr_engines == MAX_DRM_ENGINES || strlen(name) >= sizeof(engine->name))
		return NULL;
	*engine = (struct drm_engine){ .kind = kind_of(name), .capacity = 1 };
	g_strlcpy(engine->name, name, sizeof(engine->name));
	usage->nr_engines++;
	return engine;
}

static void take_figure(struct drm_usage *usage, const char *key, uint64_t figure)
{
	/* The first starts as the second does. */
	static const struct {
		const char *prefix;
		size_t offset;
	} figures[] = {
		{ "drm-engine-capacity-", offsetof(struct drm_engine, capacity) },
		{ "drm-engine-", offsetof(struct drm_engine, busy_ns) },
		{ "drm-cycles-", offsetof(struct drm_engine, cycles) },
		{ "drm-total-cycles-", offsetof(struct drm_engine, total_cycles) },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(figures); i++) {
		struct drm_engine *engine;

		if (!g_str_has_prefix(key, figures[i].prefix))
			continue;
		engine = engine_named(usage, key + strlen(figures[i].prefix));
		if (engine && figure)
			G_STRUCT_MEMBER(uint64_t, engine, figures[i].offset) = figure;
		return;
	}
}

bool drm_usage_parse(struct drm_usage *usage, char *text)
{
	bool has_client = false;

	*usage = (struct drm_usage){ 0 };
	for (char *value; (value = strsep(&text, "\n"));) {
		const char *key = strsep(&value, ":");

		if (!value || !g_str_has_prefix(key, "drm-"))
			continue;
		g_strstrip(value);
		if (!strcmp(key, "drm-pdev")) {
			g_strlcpy(usage->address, value, sizeof(usage->address));
		} else if (!g_ascii_isdigit(*value)) {
			continue;
		} else if (!strcmp(key, "drm-client-id")) {
			usage->client = g_ascii_strtoull(value, NULL, 10);
			has_client = true;
		} else {
			take_figure(usage, key, g_ascii_strtoull(value, NULL, 10));
		}
	}
	return has_client && *usage->address;
}

/* A figure may dip for a while, and the reader is to stay with the larger one. */
static double rise(uint64_t *most, uint64_t now)
{
	uint64_t gain = now - MIN(now, *most);

	*most += gain;
	return (double)gain;
}

void drm_usage_advance(struct drm_usage *most, const struct drm_usage *now, uint64_t elapsed_ns,
		       double *busy)
{
	for (const struct drm_engine *each = now->engines; each < now->engines + now->nr_engines;
	     each++) {
		struct drm_engine *engine = engine_named(most, each->name);
		double used, whole;

		if (!engine)
			continue;
		/* The GPU's own clock did not start with the client, so the first gain is tiny. */
		used = each->total_cycles ? rise(&engine->cycles, each->cycles) :
					    rise(&engine->busy_ns, each->busy_ns);
		whole = each->total_cycles ? rise(&engine->total_cycles, each->total_cycles) :
					     (double)elapsed_ns;
		if (elapsed_ns && whole)
			busy[engine->kind] += MIN(used / whole / (double)each->capacity, 1);
	}
}
