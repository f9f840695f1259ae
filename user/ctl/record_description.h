/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a recording says of itself, and of the machine that it was made on. */
#ifndef GERYONCTL_RECORD_DESCRIPTION_H
#define GERYONCTL_RECORD_DESCRIPTION_H

#include <jansson.h>

#include "meter.h"

#define RECORDING_FORMAT "geryon-recording"
#define RECORDING_VERSION 1

/* @status is NULL with no module; @meters and @filter may be too. */
json_t *recording_describe(const struct geryon_status *status, const struct meters *meters,
			   uint64_t interval_ns, const char *filter);

/* The least long-term limit that is enabled on a package under @powercap, or GERYON_UNKNOWN. */
uint64_t read_power_cap_uw(const char *powercap);

#endif /* GERYONCTL_RECORD_DESCRIPTION_H */
