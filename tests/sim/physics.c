// SPDX-License-Identifier: GPL-2.0
/*
 * The model is deliberately harder than any estimator's:
 *
 *   package = static + uncore (if any thread is busy) + sum(core power of busy threads)
 *   core    = profile x program's factor x task's factor x f x V(f)^2 x SMT share
 *   DRAM    = static + sum(cache misses x the program's energy per miss)
 *
 * No counter shows the two factors, vector width or the energy per miss. Under
 * a power cap the frequency falls until the package fits. Milliwatts times
 * nanoseconds are picojoules, which last for 14 hours at 350 W.
 */
#include "physics.h"

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

#define SMT_SPEED_PERMILLE 650
#define SMT_POWER_PERMILLE 590
#define STALL_NS_PER_MISS 25
#define PROGRAM_SPREAD_PERMILLE 200
#define TASK_SPREAD_PERMILLE 50
#define CORES_STATIC_PERMILLE 100
#define GPU_STATIC_PERMILLE 20

static const struct profile {
	const char *prefix;
	struct physics_load load;
} profiles[] = {
	{ "compute", { 9000, 400, 100, 120 } },	 { "vector", { 15000, 550, 600, 120 } },
	{ "memory", { 6000, 700, 30000, 120 } }, { "branchy", { 7000, 1000, 2000, 120 } },
	{ "light", { 3500, 2500, 50, 120 } },
};

static const struct physics_load softirq_load = { 8000, 800, 8000, 120 };
static const struct physics_load hardirq_load = { 5000, 1500, 4000, 120 };

/* splitmix64 */
static uint64_t next_random(uint64_t *state)
{
	uint64_t bits = *state += 0x9e3779b97f4a7c15ULL;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ULL;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111ebULL;
	return bits ^ bits >> 31;
}

static uint64_t vary(uint64_t value, uint32_t spread_permille, uint64_t *random)
{
	uint64_t permille =
		1000 - spread_permille + next_random(random) % (2 * spread_permille + 1);

	return value * permille / 1000;
}

static bool starts_with(const char *name, const char *prefix)
{
	while (*prefix && *name == *prefix) {
		name++;
		prefix++;
	}
	return !*prefix;
}

/* A name that begins with a profile's has that profile; any other draws one by lot. */
struct physics_load physics_task_load(const char *name, uint32_t task_id, uint32_t seed)
{
	struct physics_load load;
	uint64_t random = seed;

	for (const char *letter = name; *letter; letter++)
		random = next_random(&random) + (unsigned char)*letter;

	load = profiles[next_random(&random) % LENGTH(profiles)].load;
	for (unsigned int i = 0; i < LENGTH(profiles); i++)
		if (starts_with(name, profiles[i].prefix))
			load = profiles[i].load;

	load.core_mw = vary(load.core_mw, PROGRAM_SPREAD_PERMILLE, &random);
	load.cycles_per_kilo_instruction =
		vary(load.cycles_per_kilo_instruction, PROGRAM_SPREAD_PERMILLE, &random);
	load.misses_per_mega_instruction =
		vary(load.misses_per_mega_instruction, PROGRAM_SPREAD_PERMILLE, &random);
	load.dram_nj_per_miss = vary(load.dram_nj_per_miss, PROGRAM_SPREAD_PERMILLE, &random);

	random += task_id;
	load.core_mw = vary(load.core_mw, TASK_SPREAD_PERMILLE, &random);
	return load;
}

static const struct physics_load *running_load(const struct physics_thread *thread)
{
	if (thread->context == PHYSICS_HARDIRQ)
		return &hardirq_load;
	return thread->context == PHYSICS_SOFTIRQ ? &softirq_load : &thread->task;
}

static bool shares_core(const struct physics_thread *thread)
{
	return thread->sibling && thread->sibling->context != PHYSICS_IDLE;
}

static uint64_t base_core_mw(const struct physics_thread *thread)
{
	uint64_t alone_mw = running_load(thread)->core_mw;

	return shares_core(thread) ? alone_mw * SMT_POWER_PERMILLE / 1000 : alone_mw;
}

static uint64_t at_frequency(uint64_t base_mw, uint64_t mhz)
{
	uint64_t voltage_permille = 600 + 400 * mhz / PHYSICS_BASE_MHZ;

	return base_mw * mhz * voltage_permille * voltage_permille / PHYSICS_BASE_MHZ / 1000000;
}

static uint32_t capped_mhz(const struct physics_settings *settings, uint64_t base_cores_mw)
{
	uint64_t fixed_mw = (uint64_t)settings->static_mw + settings->uncore_mw;
	uint32_t low = PHYSICS_MIN_MHZ, high = settings->frequency_mhz;

	while (settings->cap_mw && low < high) {
		uint32_t middle = (low + high + 1) / 2;

		if (fixed_mw + at_frequency(base_cores_mw, middle) <= settings->cap_mw)
			low = middle;
		else
			high = middle - 1;
	}
	return high;
}

/* Gives the cache misses per millisecond. */
static uint64_t count_events(struct physics_thread *thread, uint64_t mhz, uint64_t span_ns)
{
	const struct physics_load *load = running_load(thread);
	uint64_t stalls_per_kilo =
		load->misses_per_mega_instruction * mhz * STALL_NS_PER_MISS / 1000000;
	uint64_t cycles_per_kilo = load->cycles_per_kilo_instruction + stalls_per_kilo;
	uint64_t speed_permille = shares_core(thread) ? SMT_SPEED_PERMILLE : 1000;
	uint64_t instructions_per_ms = mhz * 1000 * speed_permille / cycles_per_kilo;
	const uint64_t per_ms[PHYSICS_NR_EVENTS] = {
		[PHYSICS_CYCLES] = mhz * 1000,
		[PHYSICS_REF_CYCLES] = PHYSICS_BASE_MHZ * 1000ULL,
		[PHYSICS_STALLED_CYCLES] = instructions_per_ms * stalls_per_kilo / 1000,
		[PHYSICS_INSTRUCTIONS] = instructions_per_ms,
		[PHYSICS_CACHE_MISSES] =
			instructions_per_ms * load->misses_per_mega_instruction / 1000000,
	};

	for (int event = 0; event < PHYSICS_NR_EVENTS; event++)
		thread->milli_events[event] += per_ms[event] * span_ns / 1000;
	return per_ms[PHYSICS_CACHE_MISSES];
}

static void draw_static(struct physics_package *package, uint64_t powered_ns)
{
	uint64_t package_mw = package->settings.static_mw;
	const uint64_t static_mw[PHYSICS_NR_DOMAINS] = {
		[PHYSICS_PACKAGE] = package_mw,
		[PHYSICS_CORES] = package_mw * CORES_STATIC_PERMILLE / 1000,
		[PHYSICS_GPU] = package_mw * GPU_STATIC_PERMILLE / 1000,
		[PHYSICS_DRAM] = package->settings.dram_static_mw,
	};

	for (int domain = 0; domain < PHYSICS_NR_DOMAINS; domain++) {
		package->static_pj[domain] += static_mw[domain] * powered_ns;
		package->drawn_pj[domain] += static_mw[domain] * powered_ns;
	}
	for (uint32_t i = 0; i < package->nr_threads; i++)
		package->threads[i].core_pj +=
			static_mw[PHYSICS_CORES] * powered_ns / package->nr_threads;
}

static void run_until(struct physics_package *package, uint64_t end_ns)
{
	uint64_t span_ns = end_ns - package->now_ns;
	uint64_t powered_ns = package->settings.paused ? 0 : span_ns;
	uint64_t base_cores_mw = 0, uncore_share_pj;
	uint32_t nr_busy = 0, mhz;

	package->now_ns = end_ns;
	draw_static(package, powered_ns);

	for (uint32_t i = 0; i < package->nr_threads; i++) {
		if (package->threads[i].context != PHYSICS_IDLE) {
			base_cores_mw += base_core_mw(&package->threads[i]);
			nr_busy++;
		}
	}
	if (!nr_busy)
		return;
	mhz = capped_mhz(&package->settings, base_cores_mw);
	uncore_share_pj = package->settings.uncore_mw * powered_ns / nr_busy;

	for (uint32_t i = 0; i < package->nr_threads; i++) {
		struct physics_thread *thread = &package->threads[i];
		uint64_t core_pj, dram_uw, dram_pj;
		struct physics_bill *bill;

		if (thread->context == PHYSICS_IDLE)
			continue;
		core_pj = at_frequency(base_core_mw(thread), mhz) * powered_ns;
		dram_uw =
			count_events(thread, mhz, span_ns) * running_load(thread)->dram_nj_per_miss;
		dram_pj = dram_uw * powered_ns / 1000;

		bill = &thread->bills[thread->context];
		bill->run_ns += span_ns;
		bill->package_pj += core_pj + uncore_share_pj;
		bill->dram_pj += dram_pj;
		thread->core_pj += core_pj;
		package->drawn_pj[PHYSICS_PACKAGE] += core_pj + uncore_share_pj;
		package->drawn_pj[PHYSICS_CORES] += core_pj;
		package->drawn_pj[PHYSICS_DRAM] += dram_pj;
	}
}

static uint64_t square_root(uint64_t value)
{
	uint64_t root = 1;

	while ((root + 1) * (root + 1) <= value)
		root++;
	return root;
}

/* Each tick's noise is independent, so that of n ticks is sqrt(n) times as large. */
static void show_energy(struct physics_package *package, uint64_t tick)
{
	uint64_t root_ticks = square_root(tick - package->tick);

	for (int domain = 0; domain < PHYSICS_NR_DOMAINS; domain++) {
		uint64_t new_pj = package->drawn_pj[domain] - package->drawn_at_tick_pj[domain];
		uint64_t noisy_pj = new_pj / root_ticks;

		package->shown_pj[domain] +=
			new_pj - noisy_pj +
			vary(noisy_pj, package->settings.noise_permille, &package->random);
		package->drawn_at_tick_pj[domain] = package->drawn_pj[domain];
	}
	for (uint32_t i = 0; i < package->nr_threads; i++)
		package->threads[i].shown_core_pj = package->threads[i].core_pj;
	package->tick = tick;
}

/* Runs every thread, as it stands, up to now_ns. */
void physics_advance(struct physics_package *package, uint64_t now_ns)
{
	uint64_t tick = now_ns / PHYSICS_TICK_NS;

	if (now_ns <= package->now_ns)
		return;
	if (tick * PHYSICS_TICK_NS > package->now_ns) {
		run_until(package, tick * PHYSICS_TICK_NS);
		show_energy(package, tick);
	}
	run_until(package, now_ns);
}
