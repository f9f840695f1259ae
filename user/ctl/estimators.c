// SPDX-License-Identifier: GPL-2.0-or-later
#include <glib.h>

#include "command.h"
#include "estimators.h"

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
