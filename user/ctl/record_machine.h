/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A recording's rows for the packages and the host. */
#ifndef GERYONCTL_RECORD_MACHINE_H
#define GERYONCTL_RECORD_MACHINE_H

#include "record_row.h"

/* The module's figures at one moment. */
struct machine_reading {
	struct geryon_package **packages;
	struct geryon_external *external;
};

void machine_reading_clear(struct machine_reading *reading);

/* The mean of the times that the online packages' figures reach. */
uint64_t machine_reading_time_ns(const struct machine_reading *reading);

/* Fills in @batch's host and packages. @books say which sensors have stopped. */
void machine_rows(struct record_batch *batch, const struct machine_reading *before,
		  const struct machine_reading *now, struct geryon_book **books, char **counted);

#endif /* GERYONCTL_RECORD_MACHINE_H */
