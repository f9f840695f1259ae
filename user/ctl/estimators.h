/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Estimators on the command line. */
#ifndef GERYONCTL_ESTIMATORS_H
#define GERYONCTL_ESTIMATORS_H

#include <libgeryon.h>

#define ESTIMATOR_CHOICES "energy|usage|ratio|regression|external"
#define NR_ESTIMATORS (GERYON_ESTIMATOR_EXTERNAL + 1)

const char *estimator_name(enum geryon_estimator estimator);
/* Exits with a usage error. Takes a name, or its JSON field. */
enum geryon_estimator require_estimator(const char *name);

#endif /* GERYONCTL_ESTIMATORS_H */
