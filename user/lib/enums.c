// SPDX-License-Identifier: LGPL-2.1-or-later
/* What the contract's enumerations are called, and how the domains nest. */
#include "internal.h"

#define NAME_OF(names, value) ((size_t)(value) < ARRAY_SIZE(names) ? (names)[value] : NULL)

const char *geryon_domain_name(enum geryon_domain domain)
{
	static const char *const names[] = {
		[GERYON_DOMAIN_PACKAGE] = "package", [GERYON_DOMAIN_CORES] = "cores",
		[GERYON_DOMAIN_GPU] = "gpu",	     [GERYON_DOMAIN_DRAM] = "dram",
		[GERYON_DOMAIN_PSYS] = "psys",
	};

	return NAME_OF(names, domain);
}

const char *geryon_domain_state_name(enum geryon_domain_state state)
{
	static const char *const names[] = {
		[GERYON_DOMAIN_STATE_LIVE] = "live",
		[GERYON_DOMAIN_STATE_STUCK] = "stuck",
		[GERYON_DOMAIN_STATE_FAULTY] = "faulty",
		[GERYON_DOMAIN_STATE_OFFLINE] = "offline",
	};

	return NAME_OF(names, state);
}

const char *geryon_row_kind_name(enum geryon_row_kind kind)
{
	static const char *const names[] = {
		[GERYON_ROW_KIND_ORDINARY] = "ordinary",
		[GERYON_ROW_KIND_OTHER] = "other",
		[GERYON_ROW_KIND_IDLE] = "idle",
	};

	return NAME_OF(names, kind);
}

const char *geryon_sharing_name(enum geryon_sharing sharing)
{
	static const char *const names[] = {
		[GERYON_SHARING_LEARNING] = "learning",
		[GERYON_SHARING_HOLDING] = "holding",
		[GERYON_SHARING_CPU_TIME] = "cpu-time",
	};

	return NAME_OF(names, sharing);
}

const char *geryon_source_name(enum geryon_source source)
{
	static const char *const names[] = {
		[GERYON_SOURCE_NONE] = "none",		 [GERYON_SOURCE_RAPL_MSR] = "rapl-msr",
		[GERYON_SOURCE_RAPL_PERF] = "rapl-perf", [GERYON_SOURCE_TDP_MODEL] = "tdp-model",
		[GERYON_SOURCE_FEED] = "feed",
	};

	return NAME_OF(names, source);
}

const char *geryon_static_method_name(enum geryon_static_method method)
{
	static const char *const names[] = {
		[GERYON_STATIC_METHOD_UNKNOWN] = "unknown",
		[GERYON_STATIC_METHOD_EXTRAPOLATED] = "extrapolated",
		[GERYON_STATIC_METHOD_IDLE] = "idle",
		[GERYON_STATIC_METHOD_SET] = "set",
		[GERYON_STATIC_METHOD_CALIBRATED] = "calibrated",
	};

	return NAME_OF(names, method);
}

bool geryon_domains_overlap(unsigned int domains)
{
	const unsigned int psys = GERYON_DOMAIN_BIT(GERYON_DOMAIN_PSYS);
	const unsigned int inside_package =
		GERYON_DOMAIN_BIT(GERYON_DOMAIN_CORES) | GERYON_DOMAIN_BIT(GERYON_DOMAIN_GPU);

	if (domains & psys)
		return domains != psys;
	return (domains & GERYON_DOMAIN_BIT(GERYON_DOMAIN_PACKAGE)) && (domains & inside_package);
}
