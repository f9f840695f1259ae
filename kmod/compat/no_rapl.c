// SPDX-License-Identifier: GPL-2.0
/* Stands in for rapl.c where the architecture has no such registers. */
#include "../rapl.h"

void rapl_probe(void)
{
}

unsigned long rapl_domains(void)
{
	return 0;
}

bool rapl_knows_cpu(void)
{
	return false;
}

const char *rapl_why_missing(void)
{
	return "only x86 CPUs have RAPL registers";
}

const char *rapl_doubt(void)
{
	return NULL;
}

bool rapl_counts_per_die(void)
{
	return false;
}

bool rapl_counts_per_core(void)
{
	return false;
}

bool rapl_domain_is_uncertain(enum geryon_domain domain)
{
	return false;
}

u32 rapl_read_tdp_mw(void)
{
	return 0;
}

void rapl_describe(struct sensor *sensor)
{
}

bool rapl_read(enum geryon_domain domain, u32 *count)
{
	return false;
}
