// SPDX-License-Identifier: GPL-2.0-or-later
#include "choices.h"
#include "command.h"

enum geryon_domain require_domain(const char *name)
{
	for (enum geryon_domain domain = 0; domain < GERYON_NR_DOMAINS; domain++)
		if (!g_ascii_strcasecmp(name, geryon_domain_name(domain)))
			return domain;
	usage_error("unknown domain '%s'; choose from " DOMAIN_CHOICES, name);
}

unsigned int require_domain_set(const char *names)
{
	g_auto(GStrv) parts = g_strsplit_set(names ?: "package+dram", ",+", -1);
	unsigned int domains = 0;

	if (!parts[0])
		usage_error("--domain needs one of " DOMAIN_CHOICES);
	for (char **name = parts; *name; name++)
		domains |= GERYON_DOMAIN_BIT(require_domain(g_strstrip(*name)));
	if (geryon_domains_overlap(domains))
		usage_error(
			"the domains '%s' overlap: package holds cores and gpu, and psys holds all",
			names);
	return domains;
}

char *format_domain_set(unsigned int domains)
{
	GString *text = g_string_new(NULL);

	for (enum geryon_domain domain = 0; domain < GERYON_NR_DOMAINS; domain++)
		if (domains & GERYON_DOMAIN_BIT(domain))
			g_string_append_printf(text, "%s%s", text->len ? "+" : "",
					       geryon_domain_name(domain));
	return g_string_free(text, FALSE);
}

const char *estimator_name(enum geryon_estimator estimator)
{
	static const char *const names[NR_ESTIMATORS] = {
		[GERYON_ESTIMATOR_ENERGY] = "energy",
		[GERYON_ESTIMATOR_USAGE] = "usage",
		[GERYON_ESTIMATOR_RATIO] = "ratio",
		[GERYON_ESTIMATOR_REGRESSION] = "regression",
		[GERYON_ESTIMATOR_EXTERNAL] = "external",
	};

	return names[estimator];
}

enum geryon_estimator require_estimator(const char *name)
{
	for (enum geryon_estimator estimator = 0; estimator < NR_ESTIMATORS; estimator++) {
		g_autofree char *field = g_strconcat(estimator_name(estimator), "_uj", NULL);

		if (!g_ascii_strcasecmp(name, estimator_name(estimator)) ||
		    !g_ascii_strcasecmp(name, field))
			return estimator;
	}
	usage_error("unknown estimator '%s'; choose from " ESTIMATOR_CHOICES, name);
}
