/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Power meters, which need no module. Each is read by a thread of its own, so one that hangs
 * holds up nothing. Those threads take no signals, and reap their own children: while they run,
 * wait for processes by PID, never with wait(). One thread at a time may use a set.
 */
#ifndef GERYON_METER_H
#define GERYON_METER_H

#include <glib.h>
#include <libgeryon.h>

#include "command.h"

/* With fewer, the edges decide the figure. */
#define METER_ENOUGH_READINGS 10

struct meters;

/* What one meter saw between two takes. */
struct meter_take {
	uint64_t energy_uj; /* GERYON_UNKNOWN if there was any gap */
	uint64_t covered_uj; /* outside the gaps */
	uint64_t gap_ns;
	uint64_t readings;
	char problem[256]; /* printable; the cause of the last gap, or "" */
};

/* --meter, which may be repeated, and --meter-interval. */
extern const struct command_option meter_options[];

bool meters_are_asked_for(void);
/* Those that the options name, or NULL if none. Exits if they are wrong, or name no device. */
struct meters *meters_from_options(void);
/* The same for a NULL-terminated list of KIND[,OPTION=VALUE]...[:TARGET]. */
struct meters *meters_new(char *const *specs);
/* Stops them, and ends their commands. @meters may be NULL. */
void meters_free(struct meters *meters);

unsigned int meters_count(const struct meters *meters);
/* The spec as the user typed it: any bytes. */
const char *meters_name(const struct meters *meters, unsigned int index);
/* The longest that any of them may be silent without leaving a gap. */
int64_t meters_timeout_us(const struct meters *meters);

/*
 * Starts them, and waits until each has answered, failed or timed out. Returns NULL, or what is
 * wrong with the first that did not answer, for the caller to free. They run on either way.
 */
char *meters_start(struct meters *meters);

/*
 * The sum of the energy since the start or the last take, or GERYON_UNKNOWN if any meter had a
 * gap. A counter that is quick to read is read now; otherwise a meter's last power stands in
 * for the time since its last reading, up to its timeout.
 */
uint64_t meters_take(struct meters *meters);

/*
 * Instead of meters_take(), to go at the meters' own pace with nothing standing in. Returns
 * false if @deadline_us, on GLib's monotonic clock, comes before each meter has a new reading
 * and before any has a gap.
 */
bool meters_take_readings(struct meters *meters, int64_t deadline_us, uint64_t *energy_uj);

/* One meter's part in the last take. */
const struct meter_take *meters_taken(const struct meters *meters, unsigned int index);

/* After a take, warns of each meter whose gap has just begun or ended. */
void meters_warn_of_gaps(struct meters *meters);

#endif /* GERYON_METER_H */
