// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>
#include <unistd.h>

#include "files.h"
#include "recorder.h"

#define MAX_CPU_LIST_BYTES 32768
/* The kubelet maps shares of 2 to 262,144, at 1,024 a CPU, onto weights of 1 to 10,000. */
#define SHARES_PER_WEIGHT (262142.0 / 9999)
#define SHARES_PER_CPU 1024

/* "QUOTA PERIOD", where the first may be "max". */
static double quota_cpus(const char *directory)
{
	g_autofree char *text = sysfs_read_text(directory, "cpu.max");
	char *period;
	double quota_us = g_ascii_strtod(text ?: "", &period);

	return quota_us > 0 ? quota_us / g_ascii_strtod(period, NULL) : INFINITY;
}

/* Such as "0-3,8", or nothing for all that its parent has. */
static double set_cpus(const char *directory)
{
	g_autofree char *path = g_build_filename(directory, "cpuset.cpus", NULL);
	g_autoptr(GString) list = read_whole_file(path, MAX_CPU_LIST_BYTES, NULL);
	uint64_t count = 0;

	for (char *next = list ? list->str : ""; g_ascii_isdigit(*next); next += *next == ',') {
		uint64_t first = g_ascii_strtoull(next, &next, 10);

		count += *next == '-' ? g_ascii_strtoull(next + 1, &next, 10) - first + 1 : 1;
	}
	return count ? (double)count : INFINITY;
}

double cgroup_limit_cpus(const char *directory)
{
	double cpus = fmin(quota_cpus(directory), set_cpus(directory));

	return isfinite(cpus) ? fmin(cpus, (double)sysconf(_SC_NPROCESSORS_CONF)) : 0;
}

double pod_request_part_cpus(const char *pod_directory)
{
	g_autofree char *text = sysfs_read_text(pod_directory, "cpu.weight");
	double weight = g_ascii_strtod(text ?: "", NULL);
	struct stat status;

	/* A directory has two links, and one from each below it. */
	if (weight <= 1 || stat(pod_directory, &status) || status.st_nlink <= 2)
		return 0;
	/* The kubelet rounds down, so the middle of the step is nearest. */
	return (2 + (weight - 0.5) * SHARES_PER_WEIGHT) / SHARES_PER_CPU /
	       (double)(status.st_nlink - 2);
}
