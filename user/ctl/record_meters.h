/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Fits the meters' energy to a recording's intervals. */
#ifndef GERYONCTL_RECORD_METERS_H
#define GERYONCTL_RECORD_METERS_H

#include "meter.h"
#include "record_row.h"

struct meter_log {
	struct meters *meters; /* NULL if there are none */
	struct record_span taken; /* the last take */
	uint64_t carried_uj[MAX_RECORDED_METERS]; /* what was taken after the last row's end */
	uint64_t readings[MAX_RECORDED_METERS];
};

/* Exits if the options are wrong. */
void meter_log_init(struct meter_log *log);
unsigned int meter_log_count(const struct meter_log *log);
/* Warns of a meter that does not answer. */
void meter_log_start(struct meter_log *log);
/* Takes from the meters, and fills in @host, whose span has just ended. */
void meter_log_fill(struct meter_log *log, struct machine_row *host);
void meter_log_warn_of_few_readings(const struct meter_log *log);
void meter_log_stop(struct meter_log *log);

/* The part of @taken_uj, and of *@carried_uj, that belongs in @row. The rest is carried. */
uint64_t meter_share_uj(const struct record_span *row, const struct record_span *taken,
			uint64_t taken_uj, uint64_t *carried_uj);

#endif /* GERYONCTL_RECORD_METERS_H */
