// SPDX-License-Identifier: GPL-2.0
/* Which energy domains this machine has, and from what source. */
#include <linux/cache.h>
#include <linux/errno.h>

#include "base/domains.h"

static const char *const domain_names[GERYON_NR_DOMAINS] = {
	[GERYON_DOMAIN_PACKAGE] = "package", [GERYON_DOMAIN_CORES] = "cores",
	[GERYON_DOMAIN_GPU] = "gpu",	     [GERYON_DOMAIN_DRAM] = "dram",
	[GERYON_DOMAIN_PSYS] = "psys",
};

enum geryon_source gy_energy_source __read_mostly;
unsigned int gy_nr_domains __read_mostly;
enum geryon_domain gy_domain_list[GERYON_NR_DOMAINS] __read_mostly;

const char *gy_domain_name(enum geryon_domain domain)
{
	return domain_names[domain];
}

int gy_domain_index_of(enum geryon_domain domain)
{
	unsigned int domain_index;

	for (domain_index = 0; domain_index < gy_nr_domains; domain_index++) {
		if (gy_domain_list[domain_index] == domain)
			return domain_index;
	}
	return -ENOENT;
}
