// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Power is taken to run in a straight line from one reading to the next. A counter gives the
 * energy between two readings exactly, so what was advanced on it is made good at the next.
 * From the last reading before a failure, or before too long a silence, to the first one
 * after it, nothing is known.
 */
#include <math.h>

#include "driver.h"
#include "names.h"
#include "quantity.h"

#define MAX_POWER_UW 1e13
/* A restart looks like a wrap, but for the power that it implies. */
#define MAX_RISE_AT_WRAP 10
#define MAX_FIRST_WRAP_UW 2e9

void ledger_init(struct meter_ledger *ledger, int64_t now_us, int64_t timeout_us)
{
	*ledger = (struct meter_ledger){
		.timeout_us = timeout_us,
		.booked_us = now_us,
		.last_us = now_us,
		.power_uw = NAN,
	};
}

static void book_gap(struct meter_ledger *ledger, int64_t now_us)
{
	ledger->gap_us += now_us - ledger->booked_us;
	ledger->booked_us = now_us;
}

void ledger_fail(struct meter_ledger *ledger, int64_t now_us, const char *problem)
{
	g_autofree char *printable = name_on_screen(problem);

	g_strlcpy(ledger->problem, printable, sizeof(ledger->problem));
	ledger->anchored = false;
	ledger->power_uw = NAN;
	ledger->advance_uj = 0;
	ledger->energy_uj = fmax(ledger->energy_uj, 0);
	book_gap(ledger, now_us);
}

void ledger_expire(struct meter_ledger *ledger, int64_t now_us)
{
	g_autofree char *timeout = NULL, *problem = NULL;

	if (now_us - ledger->last_us <= ledger->timeout_us)
		return;
	if (!ledger->anchored && ledger->problem[0]) {
		book_gap(ledger, now_us);
		return;
	}
	timeout = format_duration(ledger->timeout_us * NS_PER_US);
	problem = g_strdup_printf(
		"%s for %s; if it is that slow, give it a longer timeout=",
		ledger->stands_still ? "its counter stood still" : "it gave no reading", timeout);
	ledger_fail(ledger, now_us, problem);
}

static void add_power(struct meter_ledger *ledger, int64_t now_us, double power_uw)
{
	double open_us = (double)(now_us - ledger->booked_us);
	double slope = (power_uw - ledger->power_uw) / (double)MAX(now_us - ledger->last_us, 1);

	ledger->energy_uj += (power_uw - slope * open_us / 2) * open_us / G_USEC_PER_SEC;
	ledger->booked_us = now_us;
}

static void add_energy(struct meter_ledger *ledger, int64_t now_us,
		       const struct meter_reading *reading)
{
	double elapsed_s = (double)MAX(now_us - ledger->last_us, 1) / G_USEC_PER_SEC;
	double step_uj = reading->value - ledger->last.value, limit_uw = MAX_POWER_UW;

	if (step_uj < 0) {
		step_uj += reading->range_uj;
		limit_uw = isnan(ledger->power_uw) ? MAX_FIRST_WRAP_UW :
						     MAX_RISE_AT_WRAP * ledger->power_uw;
	}
	if (step_uj < 0 || step_uj > limit_uw * elapsed_s) {
		ledger_fail(ledger, now_us, "its counter restarted or jumped");
		return;
	}
	/* If part of the step is already a gap, the rest cannot be told from it. */
	if (isnan(ledger->power_uw) && ledger->booked_us > ledger->last_us)
		book_gap(ledger, now_us);
	else
		ledger->energy_uj += step_uj - ledger->advance_uj;
	ledger->advance_uj = 0;
	ledger->power_uw = step_uj / elapsed_s;
	ledger->booked_us = now_us;
}

void ledger_add(struct meter_ledger *ledger, int64_t now_us, const struct meter_reading *reading)
{
	if (!isfinite(reading->value) || reading->value < 0 ||
	    (!reading->is_energy && reading->value > MAX_POWER_UW)) {
		ledger_fail(ledger, now_us, "its reading is below zero, or beyond belief");
		return;
	}
	/* A counter that has not moved may only not have been brought up to date. */
	if (reading->is_energy && ledger->last.is_energy && reading->value == ledger->last.value) {
		ledger->stands_still = true;
		return;
	}
	ledger_expire(ledger, now_us);
	if (!ledger->anchored)
		book_gap(ledger, now_us);
	else if (reading->is_energy != ledger->last.is_energy)
		ledger_fail(ledger, now_us, "it changed between power and energy");
	else if (reading->is_energy)
		add_energy(ledger, now_us, reading);
	else
		add_power(ledger, now_us, reading->value);

	if (!reading->is_energy)
		ledger->power_uw = reading->value;
	ledger->anchored = true;
	ledger->stands_still = false;
	ledger->last = *reading;
	ledger->last_us = now_us;
	ledger->readings++;
}

void ledger_hold(struct meter_ledger *ledger, int64_t now_us)
{
	double held_uj;

	ledger_expire(ledger, now_us);
	if (isnan(ledger->power_uw)) {
		book_gap(ledger, now_us);
		return;
	}
	held_uj = ledger->power_uw * (double)(now_us - ledger->booked_us) / G_USEC_PER_SEC;
	ledger->energy_uj += held_uj;
	ledger->advance_uj += held_uj;
	ledger->booked_us = now_us;
}

void ledger_take(struct meter_ledger *ledger, struct meter_take *take)
{
	uint64_t whole_uj = (uint64_t)llround(fmax(ledger->energy_uj, 0));

	*take = (struct meter_take){
		.energy_uj = ledger->gap_us ? GERYON_UNKNOWN : whole_uj,
		.covered_uj = whole_uj,
		.gap_ns = ledger->gap_us * NS_PER_US,
		.readings = ledger->readings,
	};
	if (ledger->gap_us)
		g_strlcpy(take->problem,
			  ledger->problem[0] ? ledger->problem : "it gave no reading",
			  sizeof(take->problem));
	ledger->energy_uj -= (double)whole_uj;
	ledger->gap_us = 0;
	ledger->readings = 0;
}
