/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns one meter's readings into energy and gaps. It has no clock and no lock of its own. */
#ifndef GERYON_METER_LEDGER_H
#define GERYON_METER_LEDGER_H

#include "meter.h"
#include "meter_driver.h"

struct meter_ledger {
	int64_t timeout_us;
	int64_t booked_us; /* all time up to here is energy or gap */
	bool anchored; /* @last is good, and nothing has failed since */
	struct meter_reading last;
	int64_t last_us;
	bool stands_still; /* the counter has answered since, with the same figure */
	double power_uw; /* at @last_us; NAN unless known */
	double advance_uj; /* what a counter has been credited with since @last_us */

	/* Since the last take. */
	double energy_uj; /* below zero if an advance was too high */
	int64_t gap_us;
	uint64_t readings;
	char problem[sizeof(((struct meter_take *)0)->problem)];
};

void ledger_init(struct meter_ledger *ledger, int64_t now_us, int64_t timeout_us);
void ledger_add(struct meter_ledger *ledger, int64_t now_us, const struct meter_reading *reading);
void ledger_fail(struct meter_ledger *ledger, int64_t now_us, const char *problem);
/* Books a gap if the meter has been silent for too long. */
void ledger_expire(struct meter_ledger *ledger, int64_t now_us);
/* Books the time since the last reading at the last power, or as a gap. */
void ledger_hold(struct meter_ledger *ledger, int64_t now_us);
/* Hands over what is booked. */
void ledger_take(struct meter_ledger *ledger, struct meter_take *take);

#endif /* GERYON_METER_LEDGER_H */
