// SPDX-License-Identifier: GPL-2.0-or-later
#include "drivers.h"
#include "files.h"
#include "quantity.h"

/* After a fault the waits between searches double, up to the second. */
#define FIRST_WAIT_NS NS_PER_S
#define LONGEST_WAIT_NS (60 * NS_PER_S)

struct gpus {
	struct nvidia nvidia;
	struct drm drm;
	bool is_sound;
	uint64_t searched_ns; /* zero until the first reading */
	uint64_t wait_ns;
};

struct gpu_reading *gpu_reading_new(const char *id, const char *name, const char *driver)
{
	struct gpu_reading *reading = g_new(struct gpu_reading, 1);

	*reading = (struct gpu_reading){
		.id = g_strdup(id),
		.name = g_strdup(name),
		.driver = driver,
		.counter_uj = GERYON_UNKNOWN,
		.power_uw = GERYON_UNKNOWN,
		.uses = g_array_new(FALSE, TRUE, sizeof(struct gpu_use)),
	};
	return reading;
}

void gpu_reading_free(void *pointer)
{
	struct gpu_reading *reading = pointer;

	g_free(reading->id);
	g_free(reading->name);
	g_free(reading->problem);
	g_array_unref(reading->uses);
	g_free(reading);
}

struct gpu_use *gpu_reading_use(struct gpu_reading *reading, uint32_t pid)
{
	GArray *uses = reading->uses;
	unsigned int index = 0;

	while (index < uses->len && g_array_index(uses, struct gpu_use, index).pid != pid)
		index++;
	if (index == uses->len)
		g_array_append_vals(uses, &(struct gpu_use){ .pid = pid }, 1);
	return &g_array_index(uses, struct gpu_use, index);
}

struct gpus *gpus_open(const char *root)
{
	struct gpus *gpus = g_new0(struct gpus, 1);

	nvidia_init(&gpus->nvidia);
	drm_init(&gpus->drm, root);
	nvidia_search(&gpus->nvidia);
	drm_search(&gpus->drm);
	gpus->wait_ns = FIRST_WAIT_NS;
	return gpus;
}

void gpus_close(struct gpus *gpus)
{
	if (!gpus)
		return;
	nvidia_clear(&gpus->nvidia);
	drm_clear(&gpus->drm);
	g_free(gpus);
}

bool gpus_are_present(const struct gpus *gpus)
{
	return gpus->nvidia.cards->len || gpus->drm.cards->len;
}

const char *gpus_problem(const struct gpus *gpus)
{
	return gpus->nvidia.problem;
}

bool gpus_may_come(const char *root)
{
	static const char *const vendors[] = { "0x10de", "0x1002", "0x8086", NULL };
	g_autofree char *pattern = g_build_filename(root, "sys/bus/pci/devices/*", NULL);
	g_auto(GStrv) devices = find_paths(pattern);

	for (char **device = devices; *device; device++) {
		g_autofree char *class = sysfs_read_text(*device, "class");
		g_autofree char *vendor = NULL;

		/* Display controllers, and the accelerators that AMD's newest call themselves. */
		if (!class || !(g_str_has_prefix(class, "0x03") || g_str_has_prefix(class, "0x12")))
			continue;
		vendor = sysfs_read_text(*device, "vendor");
		/* Intel's integrated one is always there, and RAPL has it. */
		if (vendor && g_strv_contains(vendors, vendor) &&
		    !g_str_has_suffix(*device, "/0000:00:02.0"))
			return true;
	}
	return false;
}

static void search_if_due(struct gpus *gpus, uint64_t now_ns)
{
	gpus->searched_ns = gpus->searched_ns ?: now_ns;
	if (now_ns - gpus->searched_ns < (gpus->is_sound ? LONGEST_WAIT_NS : gpus->wait_ns))
		return;
	nvidia_search(&gpus->nvidia);
	drm_search(&gpus->drm);
	gpus->searched_ns = now_ns;
	gpus->wait_ns = MIN(2 * gpus->wait_ns, LONGEST_WAIT_NS);
}

GPtrArray *gpus_read(struct gpus *gpus, uint64_t now_ns)
{
	GPtrArray *readings = g_ptr_array_new_with_free_func(gpu_reading_free);

	search_if_due(gpus, now_ns);
	gpus->is_sound = nvidia_read(&gpus->nvidia, readings, now_ns);
	gpus->is_sound &= drm_read(&gpus->drm, readings, now_ns);
	gpus->is_sound &= readings->len > 0;
	if (gpus->is_sound)
		gpus->wait_ns = FIRST_WAIT_NS;
	return readings;
}
