// SPDX-License-Identifier: GPL-2.0-or-later
#include <glib.h>

#include "command.h"
#include "domains.h"

enum geryon_domain require_domain(const char *name)
{
	for (enum geryon_domain domain = 0; domain < GERYON_NR_DOMAINS; domain++)
		if (!g_ascii_strcasecmp(name, geryon_domain_name(domain)))
			return domain;
	usage_error("unknown domain '%s'; choose from " DOMAIN_CHOICES, name);
}

unsigned int require_domain_set(const char *names)
{
	g_auto(GStrv) parts = g_strsplit_set(names, ",+", -1);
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
