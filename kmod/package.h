/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_PACKAGE_H
#define GERYON_PACKAGE_H

#include <linux/cpumask.h>
#include <linux/mutex.h>
#include <linux/rculist.h>
#include <linux/sched/isolation.h>

#include "model/attribution.h"
#include "feed.h"
#include "platform.h"
#include "rapl.h"
#include "tally.h"
#include "window.h"

/* Less work than this in a window is an idle machine's housekeeping. */
#define REAL_WORK_NS (2 * NSEC_PER_MSEC)

/* The CPUs that share a set of energy registers: a package, or on some Intel parts a die. */
struct package {
	struct list_head list; /* only grows while the module is loaded */
	u32 id;
	u32 die;
	u32 tdp_mw;

	/* Taken in hard interrupts. */
	raw_spinlock_t lock;
	struct cpumask members; /* every CPU that has been online */
	struct cpumask online;
	struct sensor sensors[GERYON_NR_DOMAINS]; /* by lane */
	struct feed feed;
	struct window_clock clock;

	/* ledger_lock */
	struct books books[GERYON_NR_DOMAINS]; /* by lane */
	struct platform_claim platform;
	struct tally activity; /* time and counts alone */
	u32 frequency_khz; /* kept only where cycles are not counted */
	u64 settled_ns;
	u64 last_busy_ns; /* the end of the last window with real work in it */
	bool has_recalled; /* what was learned before this load */
	struct attribution attribution;
};

/* Protects every settled figure: the books and the tallies. */
extern struct mutex ledger_lock;
extern struct list_head packages;
extern u64 books_opened_ns;

#define for_each_package(package) list_for_each_entry_lockless(package, &packages, list)

/* A nohz_full CPU has been promised no interrupts. */
static inline bool cpu_is_undisturbed(unsigned int cpu)
{
	return !housekeeping_cpu(cpu, HK_TYPE_TICK);
}

int packages_init(void);
void packages_exit(void);

/* Runs on the CPU, from its hotplug thread. Creates the package if it is new. */
struct package *package_of(unsigned int cpu);
bool package_has_lane(const struct package *package, unsigned int lane);
enum geryon_domain_state package_lane_state(struct package *package, unsigned int lane);

/* These need ledger_lock. */
void package_set_static(struct package *package, unsigned int lane, u32 level_mw,
			enum geryon_static_method method);
bool lane_has_moved(unsigned int lane);
/* The time up to which every online package is settled. */
u64 packages_settled_ns(void);

#endif
