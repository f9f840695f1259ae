/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What each kind of meter provides, and what it may use. */
#ifndef GERYON_METER_DRIVER_H
#define GERYON_METER_DRIVER_H

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>

#include <glib.h>

#include "meter.h"

struct meter_reading {
	bool is_energy;
	double value; /* microwatts, or a counter's microjoules */
	double range_uj; /* at which the counter wraps; 0 if it is not known to */
};

/* One meter, as its spec describes it. */
struct meter_device {
	const struct meter_driver *driver;
	char *name;
	char *target; /* "" if none was given */
	char *channel; /* with unit and user, NULL if not given */
	char *unit;
	char *user;
	double scale;
	int64_t interval_us;
	int64_t timeout_us;
	bool reads_at_edges; /* it is a counter, and so quick that each take may read it */
	int stop_fd; /* readable once the meter is to stop */
	void *state; /* the driver's: state_size bytes, zero at first */
};

/* A meter that this machine seems to have. */
struct meter_candidate {
	char *spec;
	char *description;
};

/* Functions that return text return NULL, or a problem for the caller to free. */
struct meter_driver {
	const char *kind;
	const char *const *options; /* beside those that all have; or NULL */
	int64_t interval_us; /* unless the user or configure() gives one */
	bool paces_itself; /* read() waits for the next reading */
	size_t state_size;
	/* In the main thread, so it must not wait for the device. */
	char *(*configure)(struct meter_device *device);
	/* In the meter's thread. It opens the device if need be, so a lost one can come back. */
	char *(*read)(struct meter_device *device, struct meter_reading *reading);
	void (*close)(struct meter_device *device); /* with discover, may be NULL */
	void (*discover)(GPtrArray *candidates);
};

extern const struct meter_driver meter_command_driver, meter_stream_driver, meter_hwmon_driver,
	meter_powercap_driver, meter_nvml_driver, meter_mcp_driver, meter_ipmi_driver;

/* Exits if @spec is wrong. @interval_us is for a spec that gives none, and may be 0. */
void meter_device_init(struct meter_device *device, const char *spec, int64_t interval_us);
void meter_device_clear(struct meter_device *device);
/* Exits with a usage error that names @what, unless @text is a time that a meter can keep. */
int64_t meter_require_time_us(const char *what, const char *text);

/* Of struct meter_candidate. */
GPtrArray *meter_discover(void);
/* Takes both texts. */
void meter_add_candidate(GPtrArray *candidates, char *spec, char *description);

#define METER_MAX_WAITED 2

/* poll(), which returns false if the deadline or the order to stop comes first. */
bool meter_wait(const struct meter_device *device, struct pollfd *fds, size_t count,
		int64_t deadline_us);

/* text.c: a reading as a command prints it. */

#define METER_UNITS "uW, mW, W, kW, uJ, mJ, J, kJ, Wh or kWh"

bool meter_unit_is_known(const char *unit);

/*
 * A number and perhaps a unit, after any label that ends in ':' or '='. A bare number is in
 * @unit, or in watts if that is NULL. Returns NULL, or a problem for the caller to free.
 */
char *meter_parse_line(const char *line, const char *unit, struct meter_reading *reading);

/*
 * ledger.c: turns one meter's readings into energy and gaps. It has no clock and no lock of its
 * own.
 */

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

#endif /* GERYON_METER_DRIVER_H */
