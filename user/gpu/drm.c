// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>
#include <unistd.h>

#include "drivers.h"
#include "files.h"
#include "quantity.h"

/* Reading a sensor keeps the card awake. The drivers let it sleep after 1 to 10 s alone. */
#define REST_NS (15 * NS_PER_S)
/* gpu_busy_percent is of a moment, so only a wide gap from the clients' sum means anything. */
#define LEAST_UNSEEN 0.5

/* The first that a card has is read. Intel's energy1 is the whole card's. */
static const struct sensor {
	const char *file;
	bool is_counter;
} sensors[] = {
	{ "energy1_input", true },
	{ "energy2_input", true },
	{ "power1_average", false },
	{ "power1_input", false },
};

struct card {
	char *address;
	char *name;
	const char *driver;
	char *device; /* its directory */
	char *hwmon;
	const struct sensor *sensor;
	bool may_sleep;
	bool has_busy_percent;
	uint64_t rest_ends_ns;
	uint64_t rest_uw;
};

static void card_free(void *pointer)
{
	struct card *card = pointer;

	g_free(card->address);
	g_free(card->name);
	g_free(card->device);
	g_free(card->hwmon);
	g_free(card);
}

void drm_init(struct drm *drm, const char *root)
{
	*drm = (struct drm){ g_strdup(root), g_ptr_array_new_with_free_func(card_free), NULL };
}

void drm_clear(struct drm *drm)
{
	drm_clients_free(drm->clients);
	g_ptr_array_unref(drm->cards);
	g_free(drm->root);
}

static bool has_file(const char *directory, const char *name)
{
	g_autofree char *path = g_build_filename(directory, name, NULL);

	return !access(path, F_OK);
}

static bool file_says(const char *directory, const char *name, const char *text)
{
	g_autofree char *found = sysfs_read_text(directory, name);

	return !g_strcmp0(found, text);
}

/* Finds or adds it. */
static struct card *card_at(struct drm *drm, const char *device)
{
	g_autofree char *address = g_path_get_basename(device);
	struct card *card;

	for (unsigned int i = 0; i < drm->cards->len; i++) {
		card = drm->cards->pdata[i];
		if (!strcmp(card->address, address))
			return card;
	}
	card = g_new0(struct card, 1);
	card->address = g_steal_pointer(&address);
	card->device = g_strdup(device);
	card->name = sysfs_read_text(device, "product_name");
	g_ptr_array_add(drm->cards, card);
	return card;
}

static void consider(struct drm *drm, const char *driver, const char *hwmon)
{
	g_autofree char *parent = g_path_get_dirname(hwmon);
	g_autofree char *device = g_path_get_dirname(parent);
	const struct sensor *sensor = sensors;
	struct card *card;

	/*
	 * i915 has another for each tile. Only an APU has a northbridge voltage: its power includes
	 * the CPU's, which RAPL has. Intel's integrated GPUs have no hwmon.
	 */
	if (!file_says(hwmon, "name", driver) || file_says(hwmon, "in1_label", "vddnb"))
		return;
	while (!has_file(hwmon, sensor->file))
		if (++sensor == sensors + G_N_ELEMENTS(sensors))
			return;
	card = card_at(drm, device);
	g_free(card->hwmon);
	card->hwmon = g_strdup(hwmon);
	card->driver = driver;
	card->sensor = sensor;
	card->may_sleep = file_says(device, "power/control", "auto");
	card->has_busy_percent = has_file(device, "gpu_busy_percent");
}

void drm_search(struct drm *drm)
{
	static const char *const drivers[] = { "amdgpu", "i915", "xe" };

	for (size_t i = 0; i < G_N_ELEMENTS(drivers); i++) {
		g_autofree char *pattern = g_build_filename(drm->root, "sys/bus/pci/drivers",
							    drivers[i], "*:*/hwmon/hwmon*", NULL);
		g_auto(GStrv) found = find_paths(pattern);

		for (char **hwmon = found; *hwmon; hwmon++)
			consider(drm, drivers[i], *hwmon);
	}
	if (drm->cards->len && !drm->clients)
		drm->clients = drm_clients_new(drm->root);
}

/* Returns whether the card is known to be doing nothing. */
static bool weigh_unseen_work(const struct card *card, struct gpu_reading *reading,
			      bool sees_clients)
{
	g_autofree char *problem = NULL;
	double percent = 0, unseen;

	if (card->has_busy_percent)
		problem = sysfs_read_number(card->device, "gpu_busy_percent", &percent);
	if (!card->has_busy_percent || problem)
		return sees_clients && !gpu_reading_has_work(reading);
	unseen = CLAMP(percent, 0, 100) / 100;
	for (unsigned int i = 0; i < reading->uses->len; i++)
		unseen -= gpu_use_busiest(&g_array_index(reading->uses, struct gpu_use, i));
	if (unseen >= LEAST_UNSEEN) {
		gpu_reading_use(reading, UNSEEN_PID)->busy[GPU_COMPUTE] = unseen;
		reading->problem =
			g_strdup("it does work that fdinfo does not show, such as ROCm's");
	}
	return !percent && !gpu_reading_has_work(reading);
}

/* Returns whether its sensor is sound. */
static bool read_card(struct card *card, struct gpu_reading *reading, bool sees_clients,
		      uint64_t now_ns)
{
	double figure = 0;

	if (card->may_sleep && file_says(card->device, "power/runtime_status", "suspended")) {
		reading->problem = g_strdup("it is asleep, and to read it would wake it");
		card->rest_ends_ns = 0;
		return true;
	}
	if (!reading->uses->len && now_ns < card->rest_ends_ns) {
		reading->power_uw = card->rest_uw;
		reading->is_at_rest = true;
		return true;
	}
	reading->problem = sysfs_read_number(card->hwmon, card->sensor->file, &figure);
	if (reading->problem)
		return false;
	*(card->sensor->is_counter ? &reading->counter_uj : &reading->power_uw) =
		(uint64_t)MAX(figure, 0);
	reading->is_at_rest = weigh_unseen_work(card, reading, sees_clients);
	card->rest_uw = reading->power_uw;
	card->rest_ends_ns = card->may_sleep && reading->is_at_rest ? now_ns + REST_NS : 0;
	return true;
}

bool drm_read(struct drm *drm, GPtrArray *readings, uint64_t now_ns)
{
	g_autoptr(GHashTable) by_address = NULL;
	bool is_sound = true, sees_clients;

	if (!drm->cards->len)
		return true;
	by_address = g_hash_table_new(g_str_hash, g_str_equal);
	for (unsigned int i = 0; i < drm->cards->len; i++) {
		struct card *card = drm->cards->pdata[i];
		struct gpu_reading *reading = gpu_reading_new(
			card->address, card->name && *card->name ? card->name : card->driver,
			card->driver);

		g_ptr_array_add(readings, reading);
		g_hash_table_insert(by_address, card->address, reading);
	}
	drm_clients_read(drm->clients, by_address, now_ns);
	sees_clients = !drm_clients_are_hidden(drm->clients);
	for (unsigned int i = 0; i < drm->cards->len; i++) {
		struct card *card = drm->cards->pdata[i];
		struct gpu_reading *reading = g_hash_table_lookup(by_address, card->address);

		is_sound &= read_card(card, reading, sees_clients, now_ns);
		if (sees_clients ||
		    (reading->counter_uj == GERYON_UNKNOWN && reading->power_uw == GERYON_UNKNOWN))
			continue;
		g_free(reading->problem);
		reading->problem = g_strdup("other users' processes cannot be seen without "
					    "CAP_SYS_PTRACE; see geryonctl-gpu(8)");
	}
	return is_sound;
}
