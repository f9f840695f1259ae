/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Energy domains on the command line. A set holds GERYON_DOMAIN_BIT()s. */
#ifndef GERYONCTL_DOMAINS_H
#define GERYONCTL_DOMAINS_H

#include <libgeryon.h>

#define DOMAIN_CHOICES "package|cores|gpu|dram|psys"
#define ALL_DOMAINS (GERYON_DOMAIN_BIT(GERYON_NR_DOMAINS) - 1)

/* These exit with a usage error. A set is joined by ',' or '+', and must not overlap. */
enum geryon_domain require_domain(const char *name);
unsigned int require_domain_set(const char *names);

/* Such as "package+dram". The caller frees the text. */
char *format_domain_set(unsigned int domains);

#endif /* GERYONCTL_DOMAINS_H */
