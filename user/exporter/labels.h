/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A series' labels, as the text between its braces. The caller frees them. */
#ifndef GERYON_EXPORTER_LABELS_H
#define GERYON_EXPORTER_LABELS_H

#include <glib.h>
#include <libgeryon.h>

#include "config.h"
#include "series_set.h"

/* From names and values. A value is any bytes, or NULL to leave its label out. */
char *labels_of(const char *name, ...) G_GNUC_NULL_TERMINATED;
/* Whether labels_of() could have written them. */
bool labels_are_valid(const char *labels);
char *labels_of_domain(uint64_t package, uint64_t die, enum geryon_domain domain);

/* For a series that is no group, such as "other". */
char *labels_of_kind(enum breakdown per, const char *kind);
char *labels_of_total(enum breakdown per, const struct geryon_total *total, char *const *keep_units,
		      enum series_rank *rank);
char *labels_of_process(const struct geryon_task *process);

#endif /* GERYON_EXPORTER_LABELS_H */
