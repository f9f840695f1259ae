// SPDX-License-Identifier: GPL-2.0
/*
 * Reads what `geryonctl calibrate` stored: calibration=v1,PACKAGE:DOMAIN:MILLIWATTS,...
 * An entry for a package or a domain that the machine lacks is never asked for.
 */
#include <linux/kernel.h>

#include "base/calibration.h"
#include "base/domains.h"
#include "base/params.h"

#define VERSION_1 "v1"

struct entry {
	unsigned int package_id;
	enum geryon_domain domain;
	unsigned int level_mw;
};

/* Returns what follows the entry, or NULL if it is malformed. */
static const char *parse_entry(const char *text, struct entry *entry)
{
	char name[8];
	int length;

	if (sscanf(text, ",%9u:%7[^:]:%9u%n", &entry->package_id, name, &entry->level_mw,
		   &length) != 3 ||
	    entry->level_mw > GERYON_MAX_STATIC_MW)
		return NULL;
	for (entry->domain = 0; entry->domain < GERYON_NR_DOMAINS; entry->domain++) {
		if (!strcasecmp(name, gy_domain_name(entry->domain)))
			return text + length;
	}
	return NULL;
}

static const char *first_entry(void)
{
	return gy_params.calibration && *gy_params.calibration ?
		       gy_params.calibration + strlen(VERSION_1) :
		       "";
}

int gy_calibrated_mw(u32 package_id, enum geryon_domain domain)
{
	const char *text = first_entry();
	struct entry entry;

	while (*text && (text = parse_entry(text, &entry))) {
		if (entry.package_id == package_id && entry.domain == domain)
			return entry.level_mw;
	}
	return -ENOENT;
}

int gy_calibration_init(void)
{
	const char *text, *next;
	struct entry entry;

	if (gy_params.calibration && *gy_params.calibration &&
	    !strstarts(gy_params.calibration, VERSION_1 ",")) {
		pr_err("calibration= is not in format " VERSION_1
		       ": run 'geryonctl calibrate' again\n");
		return -EINVAL;
	}
	for (text = first_entry(); *text; text = next) {
		next = parse_entry(text, &entry);
		if (!next) {
			pr_err("calibration=: expected ,PACKAGE:DOMAIN:MILLIWATTS at '%.24s'\n",
			       text);
			return -EINVAL;
		}
	}
	return 0;
}
