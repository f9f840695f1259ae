/* SPDX-License-Identifier: GPL-2.0 */
/* What a simulated package draws. Integer-only and free of kernel services. */
#ifndef SILICON_PHYSICS_H
#define SILICON_PHYSICS_H

#ifdef __KERNEL__
#include <linux/types.h>
#else
#include <stdbool.h>
#include <stdint.h>
#endif

#define PHYSICS_BASE_MHZ 2400
#define PHYSICS_MIN_MHZ 800
#define PHYSICS_TICK_NS 976563

enum physics_domain {
	PHYSICS_PACKAGE,
	PHYSICS_CORES,
	PHYSICS_GPU,
	PHYSICS_DRAM,
	PHYSICS_NR_DOMAINS
};

enum physics_context {
	PHYSICS_TASK,
	PHYSICS_SOFTIRQ,
	PHYSICS_HARDIRQ,
	PHYSICS_NR_CONTEXTS,
	PHYSICS_IDLE = PHYSICS_NR_CONTEXTS
};

enum physics_event {
	PHYSICS_CYCLES,
	PHYSICS_REF_CYCLES,
	PHYSICS_STALLED_CYCLES,
	PHYSICS_INSTRUCTIONS,
	PHYSICS_CACHE_MISSES,
	PHYSICS_NR_EVENTS
};

struct physics_settings {
	uint32_t static_mw; /* the idle package, its GPU included */
	uint32_t uncore_mw; /* added while any thread is busy */
	uint32_t dram_static_mw;
	uint32_t frequency_mhz;
	uint32_t cap_mw; /* 0 for none */
	uint32_t noise_permille; /* of one tick's energy, at most */
	uint32_t paused; /* no energy is drawn */
};

#define PHYSICS_DEFAULT_SETTINGS                                               \
	{                                                                      \
		.static_mw = 30000, .uncore_mw = 8000, .dram_static_mw = 4000, \
		.frequency_mhz = PHYSICS_BASE_MHZ, .noise_permille = 50,       \
	}

/* How some code behaves, alone on a core at the base frequency. */
struct physics_load {
	uint32_t core_mw;
	uint32_t cycles_per_kilo_instruction; /* without stalls */
	uint32_t misses_per_mega_instruction;
	uint32_t dram_nj_per_miss;
};

/* The truth: dynamic energy, with the uncore's shared equally among busy threads. */
struct physics_bill {
	uint64_t run_ns;
	uint64_t package_pj;
	uint64_t dram_pj;
};

struct physics_thread {
	/* The caller's to set, having first advanced the package to the time of the change. */
	struct physics_thread *sibling;
	enum physics_context context;
	struct physics_load task;

	struct physics_bill bills[PHYSICS_NR_CONTEXTS]; /* the caller may take and clear these */
	uint64_t milli_events[PHYSICS_NR_EVENTS];
	uint64_t core_pj;
	uint64_t shown_core_pj; /* as of the last tick */
};

struct physics_package {
	/* The caller's to set; the rest starts at zero. */
	struct physics_settings settings;
	struct physics_thread *threads;
	uint32_t nr_threads;
	uint64_t now_ns;
	uint64_t random; /* any seed */

	uint64_t static_pj[PHYSICS_NR_DOMAINS];
	uint64_t drawn_pj[PHYSICS_NR_DOMAINS];
	uint64_t shown_pj[PHYSICS_NR_DOMAINS]; /* as of the last tick, with noise */
	uint64_t drawn_at_tick_pj[PHYSICS_NR_DOMAINS];
	uint64_t tick;
};

struct physics_load physics_task_load(const char *name, uint32_t task_id, uint32_t seed);
void physics_advance(struct physics_package *package, uint64_t now_ns);

#endif
