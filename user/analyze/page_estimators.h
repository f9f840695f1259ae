/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The report's section on how well each estimator follows the meter. */
#ifndef GERYON_ANALYZE_PAGE_ESTIMATORS_H
#define GERYON_ANALYZE_PAGE_ESTIMATORS_H

#include "host_periods.h"
#include "scoring.h"

void section_estimators(GString *page, const struct host_periods *periods,
			const struct scoring_request *request);

#endif /* GERYON_ANALYZE_PAGE_ESTIMATORS_H */
