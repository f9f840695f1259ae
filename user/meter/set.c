// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>
#include <sys/eventfd.h>

#include "driver.h"
#include "names.h"

#define MAX_METERS 1024
#define EDGE_WAIT_US 20000
#define STOP_WAIT_US 500000
/* Loading a GPU's driver can take seconds. */
#define MIN_START_WAIT_US (5LL * G_USEC_PER_SEC)

struct meter {
	struct meters *set;
	struct meter_device device;
	struct meter_take taken;
	bool warned;
	GThread *thread;

	/* Under the set's lock. */
	struct meter_ledger ledger;
	GCond wake;
	bool edge_wanted;
	bool is_reading;
	bool ended;
};

struct meters {
	GMutex lock;
	GCond changed;
	bool stopping;
	int stop_fd;
	unsigned int count;
	struct meter *end;
	struct meter each[];
};

static GPtrArray *asked_specs;
static const char *asked_interval;

const struct command_option meter_options[] = {
	{ "meter", 0, "METER", "read this meter; several are added up", .values = &asked_specs },
	{ "meter-interval", 0, "TIME", "read the meters this often (default: by kind)",
	  .value = &asked_interval },
	{ 0 },
};

struct meters *meters_new(char *const *specs)
{
	unsigned int count = g_strv_length((char **)specs);
	int64_t interval_us =
		asked_interval ? meter_require_time_us("--meter-interval", asked_interval) : 0;
	struct meters *meters;

	if (count > MAX_METERS)
		usage_error("there can be at most %d meters, not %u", MAX_METERS, count);
	meters = g_malloc0(sizeof(*meters) + count * sizeof(struct meter));
	meters->count = count;
	meters->end = meters->each + count;
	meters->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (meters->stop_fd < 0)
		err(EXIT_FAILURE, "cannot set up the meters");
	g_mutex_init(&meters->lock);
	g_cond_init(&meters->changed);
	for (struct meter *meter = meters->each; meter < meters->end; meter++) {
		meter->set = meters;
		g_cond_init(&meter->wake);
		meter_device_init(&meter->device, *specs++, interval_us);
		meter->device.stop_fd = meters->stop_fd;
	}
	return meters;
}

bool meters_are_asked_for(void)
{
	return asked_specs;
}

struct meters *meters_from_options(void)
{
	if (asked_specs) {
		g_ptr_array_add(asked_specs, NULL);
		return meters_new((char **)asked_specs->pdata);
	}
	if (asked_interval)
		usage_error("--meter-interval needs --meter");
	return NULL;
}

unsigned int meters_count(const struct meters *meters)
{
	return meters->count;
}

const char *meters_name(const struct meters *meters, unsigned int index)
{
	return meters->each[index].device.name;
}

const struct meter_take *meters_taken(const struct meters *meters, unsigned int index)
{
	return &meters->each[index].taken;
}

int64_t meters_timeout_us(const struct meters *meters)
{
	int64_t timeout_us = 0;

	for (unsigned int i = 0; i < meters->count; i++)
		timeout_us = MAX(timeout_us, meters->each[i].device.timeout_us);
	return timeout_us;
}

/* Drops the lock meanwhile. Returns whether the meter answered. */
static bool read_once(struct meter *meter)
{
	struct meter_device *device = &meter->device;
	struct meter_reading reading = { 0 };
	g_autofree char *problem = NULL;

	meter->is_reading = true;
	g_mutex_unlock(&meter->set->lock);
	problem = device->driver->read(device, &reading);
	reading.value *= device->scale;
	reading.range_uj *= device->scale;
	g_mutex_lock(&meter->set->lock);

	if (problem)
		ledger_fail(&meter->ledger, g_get_monotonic_time(), problem);
	else
		ledger_add(&meter->ledger, g_get_monotonic_time(), &reading);
	meter->is_reading = meter->edge_wanted = false;
	g_cond_broadcast(&meter->set->changed);
	return !problem;
}

static void close_device(struct meter_device *device)
{
	if (device->driver->close)
		device->driver->close(device);
}

static void *keep_reading(void *argument)
{
	struct meter *meter = argument;
	struct meters *set = meter->set;

	g_mutex_lock(&set->lock);
	while (!set->stopping) {
		int64_t next_us = g_get_monotonic_time() + meter->device.interval_us;

		if (read_once(meter) && meter->device.driver->paces_itself)
			continue;
		while (!set->stopping && !meter->edge_wanted &&
		       g_cond_wait_until(&meter->wake, &set->lock, next_us))
			continue;
	}
	g_mutex_unlock(&set->lock);
	close_device(&meter->device);

	g_mutex_lock(&set->lock);
	meter->ended = true;
	g_cond_broadcast(&set->changed);
	g_mutex_unlock(&set->lock);
	return NULL;
}

static void start_threads(struct meters *meters)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	for (struct meter *meter = meters->each; meter < meters->end; meter++) {
		g_autoptr(GError) error = NULL;

		ledger_init(&meter->ledger, g_get_monotonic_time(), meter->device.timeout_us);
		meter->thread = g_thread_try_new("meter", keep_reading, meter, &error);
		if (!meter->thread)
			errx(EXIT_FAILURE, "cannot start a meter: %s", error->message);
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static bool has_failed(const struct meter_ledger *ledger)
{
	return !ledger->anchored && ledger->problem[0];
}

static void await_power(struct meter *meter, int64_t start_us)
{
	struct meter_ledger *ledger = &meter->ledger;

	while (isnan(ledger->power_uw) && !has_failed(ledger)) {
		int64_t deadline_us = ledger->anchored ?
					      ledger->last_us + ledger->timeout_us :
					      start_us + MAX(ledger->timeout_us, MIN_START_WAIT_US);

		/* A counter needs two readings, and one that keeps jumping never has them. */
		if (ledger->readings > 2 ||
		    !g_cond_wait_until(&meter->set->changed, &meter->set->lock, deadline_us + 1))
			return;
	}
}

char *meters_start(struct meters *meters)
{
	int64_t start_us = g_get_monotonic_time();

	start_threads(meters);
	g_mutex_lock(&meters->lock);
	for (struct meter *meter = meters->each; meter < meters->end; meter++)
		await_power(meter, start_us);
	g_mutex_unlock(&meters->lock);

	meters_take(meters);
	for (struct meter *meter = meters->each; meter < meters->end; meter++) {
		g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&meters->lock);
		g_autofree char *name = name_on_screen(meter->device.name);

		meter->warned = isnan(meter->ledger.power_uw);
		if (meter->warned)
			return g_strdup_printf("meter '%s': %s", name, meter->taken.problem);
	}
	return NULL;
}

/* One that is in the middle of a reading may be hung, and is not waited for. */
static void read_edges(struct meters *meters)
{
	int64_t deadline_us = g_get_monotonic_time() + EDGE_WAIT_US;

	for (struct meter *meter = meters->each; meter < meters->end; meter++) {
		meter->edge_wanted = meter->device.reads_at_edges && !meter->is_reading;
		if (meter->edge_wanted)
			g_cond_signal(&meter->wake);
	}
	for (struct meter *meter = meters->each; meter < meters->end; meter++)
		while (meter->edge_wanted &&
		       g_cond_wait_until(&meters->changed, &meters->lock, deadline_us))
			continue;
}

static uint64_t take_booked(struct meters *meters)
{
	uint64_t sum_uj = 0;
	bool has_gap = false;

	for (struct meter *meter = meters->each; meter < meters->end; meter++) {
		ledger_take(&meter->ledger, &meter->taken);
		sum_uj += meter->taken.covered_uj;
		has_gap |= meter->taken.gap_ns > 0;
	}
	return has_gap ? GERYON_UNKNOWN : sum_uj;
}

uint64_t meters_take(struct meters *meters)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&meters->lock);
	int64_t now_us;

	read_edges(meters);
	now_us = g_get_monotonic_time();
	for (struct meter *meter = meters->each; meter < meters->end; meter++)
		ledger_hold(&meter->ledger, now_us);
	return take_booked(meters);
}

static bool has_news(struct meters *meters)
{
	bool all_read = true;

	for (struct meter *meter = meters->each; meter < meters->end; meter++) {
		/* A gap that goes on is no news, or the caller would spin. */
		if (meter->ledger.anchored)
			ledger_expire(&meter->ledger, g_get_monotonic_time());
		if (meter->ledger.gap_us)
			return true;
		all_read &= meter->ledger.readings > 0;
	}
	return all_read;
}

bool meters_take_readings(struct meters *meters, int64_t deadline_us, uint64_t *energy_uj)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&meters->lock);

	while (!has_news(meters))
		if (!g_cond_wait_until(&meters->changed, &meters->lock, deadline_us))
			return false;
	*energy_uj = take_booked(meters);
	return true;
}

void meters_warn_of_gaps(struct meters *meters)
{
	for (struct meter *meter = meters->each; meter < meters->end; meter++) {
		g_autofree char *name = NULL;
		bool has_gap = meter->taken.gap_ns;

		if (has_gap == meter->warned || (!has_gap && !meter->taken.readings))
			continue;
		name = name_on_screen(meter->device.name);
		if (has_gap)
			warnx("meter '%s' has a gap: %s", name, meter->taken.problem);
		else
			warnx("meter '%s' is back", name);
		meter->warned = has_gap;
	}
}

/* Returns false if a thread is stuck in its device. */
static bool stop_threads(struct meters *meters)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&meters->lock);
	int64_t deadline_us = g_get_monotonic_time() + STOP_WAIT_US;

	meters->stopping = true;
	eventfd_write(meters->stop_fd, 1);
	for (struct meter *meter = meters->each; meter < meters->end; meter++)
		g_cond_signal(&meter->wake);
	for (struct meter *meter = meters->each; meter < meters->end; meter++)
		while (meter->thread && !meter->ended)
			if (!g_cond_wait_until(&meters->changed, &meters->lock, deadline_us))
				return false;
	return true;
}

void meters_free(struct meters *meters)
{
	/* A stuck thread keeps the set, which it will touch if it ever returns. */
	if (!meters || !stop_threads(meters))
		return;
	for (struct meter *meter = meters->each; meter < meters->end; meter++) {
		if (meter->thread)
			g_thread_join(meter->thread);
		else
			close_device(&meter->device);
		meter_device_clear(&meter->device);
		g_cond_clear(&meter->wake);
	}
	close(meters->stop_fd);
	g_cond_clear(&meters->changed);
	g_mutex_clear(&meters->lock);
	g_free(meters);
}
