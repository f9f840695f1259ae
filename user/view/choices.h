/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Energy domains on the command line. A set holds GERYON_DOMAIN_BIT()s. */
#ifndef GERYON_VIEW_CHOICES_H
#define GERYON_VIEW_CHOICES_H

#include <libgeryon.h>

#define DOMAIN_CHOICES "package|cores|gpu|dram|psys"
#define ALL_DOMAINS (GERYON_DOMAIN_BIT(GERYON_NR_DOMAINS) - 1)

/* These exit with a usage error. A set is joined by ',' or '+', and must not overlap. */
enum geryon_domain require_domain(const char *name);
unsigned int require_domain_set(const char *names); /* NULL is the default set */

/* Such as "package+dram". The caller frees the text. */
char *format_domain_set(unsigned int domains);

/* Estimators on the command line. */
#define ESTIMATOR_CHOICES "energy|usage|ratio|regression|external"
#define NR_ESTIMATORS (GERYON_ESTIMATOR_EXTERNAL + 1)

const char *estimator_name(enum geryon_estimator estimator);
/* Exits with a usage error. Takes a name, or its JSON field. */
enum geryon_estimator require_estimator(const char *name);

#endif /* GERYON_VIEW_CHOICES_H */
