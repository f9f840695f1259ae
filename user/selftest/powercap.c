// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Packages are intel-rapl:N, on AMD too, and are named package-P or package-P-die-D. Their
 * parts are intel-rapl:N:M. Psys stands beside the packages, as psys or psys-P. The numbers
 * N and M are only the order of registration. intel-rapl-mmio shows the same packages again.
 */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "files.h"
#include "selftest.h"

#define ZONES "/sys/class/powercap/intel-rapl:*"
#define TPMI_DEVICES "/sys/bus/auxiliary/devices/intel_vsec.tpmi-rapl.*"

static const char *const zone_names[GERYON_NR_DOMAINS] = {
	[GERYON_DOMAIN_PACKAGE] = "package", [GERYON_DOMAIN_CORES] = "core",
	[GERYON_DOMAIN_GPU] = "uncore",	     [GERYON_DOMAIN_DRAM] = "dram",
	[GERYON_DOMAIN_PSYS] = "psys",
};

static char **read_name_words(const char *directory)
{
	g_autofree char *name = sysfs_read_text(directory, "name");

	return g_strsplit(name && *name ? name : "?", "-", -1);
}

static bool identify(struct zone *zone, const char *directory)
{
	const char *first = strchr(directory, ':'), *last = strrchr(directory, ':');
	g_autofree char *top =
		last == first ? g_strdup(directory) : g_strndup(directory, last - directory);
	g_auto(GStrv) own = read_name_words(directory), place = read_name_words(top);

	zone->package = place[1] ? g_ascii_strtoull(place[1], NULL, 10) : 0;
	zone->die =
		g_strv_length(place) == 4 ? g_ascii_strtoull(place[3], NULL, 10) : GERYON_UNKNOWN;
	for (zone->domain = 0; zone->domain < GERYON_NR_DOMAINS; zone->domain++)
		if (!strcmp(own[0], zone_names[zone->domain]))
			return true;
	return false;
}

static void zone_free(void *zone)
{
	close(((struct zone *)zone)->fd);
	g_free(zone);
}

/* Returns why not, if it cannot. */
static const char *add_zone(GPtrArray *zones, const char *directory)
{
	g_autofree char *counter = g_build_filename(directory, "energy_uj", NULL);
	g_autofree char *problem = NULL;
	struct zone zone = { 0 };

	if (!identify(&zone, directory))
		return NULL;
	problem = sysfs_read_number(directory, "max_energy_range_uj", &zone.range_uj);
	if (problem || zone.range_uj <= 0)
		return "powercap does not give its counters' range";
	/* The range is the greatest value of a 32-bit register. */
	zone.count_uj = zone.range_uj / UINT32_MAX;
	zone.fd = open(counter, O_RDONLY | O_CLOEXEC);
	if (zone.fd < 0)
		return errno == EACCES ? "only root may read powercap; use sudo" :
					 "powercap's counters cannot be opened";
	zone_read(&zone);
	zone.total_uj = 0;
	g_ptr_array_add(zones, g_memdup2(&zone, sizeof(zone)));
	return NULL;
}

static const char *missing_driver(void)
{
	g_auto(GStrv) found = find_paths(TPMI_DEVICES);

	if (!found[0])
		return "no powercap driver; try 'sudo modprobe intel_rapl_msr'";
	return "no powercap driver; try 'sudo modprobe intel_rapl_tpmi'";
}

GPtrArray *zones_open(const char **why_not)
{
	g_autoptr(GPtrArray) zones = g_ptr_array_new_with_free_func(zone_free);
	g_auto(GStrv) found = find_paths(ZONES);

	*why_not = NULL;
	for (size_t i = 0; found[i] && !*why_not; i++)
		*why_not = add_zone(zones, found[i]);
	if (!*why_not && !zones->len)
		*why_not = missing_driver();
	return *why_not ? NULL : g_steal_pointer(&zones);
}

void zone_read(struct zone *zone)
{
	char text[32] = "";
	guint64 shown_uj;

	if (pread(zone->fd, text, sizeof(text) - 1, 0) <= 0 ||
	    !g_ascii_string_to_unsigned(g_strchomp(text), 10, 0, G_MAXINT64, &shown_uj, NULL)) {
		zone->failed = true;
		return;
	}
	zone->total_uj += (double)shown_uj - (double)zone->shown_uj;
	if (shown_uj < zone->shown_uj)
		zone->total_uj += zone->range_uj + zone->count_uj;
	zone->shown_uj = shown_uj;
}

bool zone_matches(const struct zone *zone, const struct geryon_book *book)
{
	if (zone->domain != book->domain)
		return false;
	if (zone->domain == GERYON_DOMAIN_PSYS)
		return true;
	/* A book has no die where the dies all show one counter. */
	return zone->package == book->package &&
	       (book->die == GERYON_UNKNOWN || zone->die == book->die);
}
