/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_WINDOW_H
#define GERYON_WINDOW_H

#include <linux/cpumask.h>
#include <linux/hrtimer.h>
#include <linux/smp.h>

#include "model/static_power.h"

struct irq_work;
struct package;

struct stretch {
	u64 duration_ns;
	u64 energy_uj[GERYON_NR_DOMAINS]; /* by lane */
	unsigned long partial_lanes; /* a reading was missed */
};

static inline struct power_sample stretch_sample(const struct stretch *stretch, unsigned int lane)
{
	return (struct power_sample){
		.energy_uj = stretch->energy_uj[lane],
		.duration_ns = stretch->duration_ns,
		.partial = stretch->partial_lanes & BIT(lane),
	};
}

static inline void stretch_move(struct stretch *to, struct stretch *from)
{
	unsigned int lane;

	to->duration_ns += from->duration_ns;
	to->partial_lanes |= from->partial_lanes;
	for (lane = 0; lane < GERYON_NR_DOMAINS; lane++)
		to->energy_uj[lane] += from->energy_uj[lane];
	*from = (struct stretch){ 0 };
}

struct window {
	struct stretch idle; /* when the package was known to be idle */
	struct stretch busy; /* the rest */
	u64 end_ns;
	unsigned int online_cpus;
	s32 temperature_mc; /* at its end, or TEMPERATURE_UNKNOWN */
	struct cpumask cpus; /* whose sheets were turned */
};

/* Under the package's lock, unless noted. */
struct window_clock {
	struct hrtimer timer;
	call_single_data_t rearm;
	u64 deadline_ns;
	u64 opened_ns;
	u64 read_ns;
	u64 wanted_ns; /* someone waits for a window that ends after this */
	struct window open;

	bool quiet;
	unsigned int beats;
	unsigned int nudges; /* since the last beat */
	u64 work_at_beat_ns;
	struct cpumask stirring;

	bool settling; /* while set, settlement owns the closed window and sheets */
	atomic_t sheets_due;
	bool ready; /* set with release once no sheet is due */
	struct window closed;
};

int windows_init(void);
void windows_exit(void);
void window_clock_init(struct window_clock *clock);

struct irq_work *window_nudge_of(unsigned int cpu);
void window_cpu_up(struct package *package, unsigned int cpu);
void window_cpu_down(unsigned int cpu);

/* Asks for a window that ends soon. May be called from any CPU. */
void window_hasten(struct package *package);
void windows_hasten(void);
/* Waits until all work up to @time_ns is settled. Returns false if the deadline came first. */
bool windows_wait(u64 time_ns, u64 deadline_ns);

/* For the worker: the window to settle, if any, and handing it back. */
struct window *window_take(struct package *package);
void window_release(struct package *package);

#endif
