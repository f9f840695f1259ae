// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * One package, a tick at a time.
 *
 *   package = idle + awake + leakage above idle + the sum over threads of
 *             heat x voltage^2 x (cycles, instructions and vectors at their costs)
 *             + lines at their cost, which falls as traffic grows
 *
 * An instruction takes the hypotenuse of its time in the core and its wait for memory, as the two
 * partly overlap. That wait grows with all threads' demand, so bandwidth saturates.
 */
#include "fitted.h"
#include "random.h"
#include "silicon.h"

#define STEP_GHZ 0.1
#define STEP_SAVES 0.04 /* of the power, roughly */
#define WIDE_VECTORS 0.15 /* for each instruction: more than that lowers a core's turbo */
#define LIMIT_GAIN 20 /* watts allowed for each watt that the mean is under the limit */
#define DRIFT 0.02
#define DRIFT_S 3.0

struct clock {
	double ghz, voltage_squared;
};

struct totals {
	double package_w, dram_w, lines_per_ns[2];
};

struct silicon silicon_at_rest(const struct machine *machine, GRand *dice)
{
	return (struct silicon){ .machine = machine,
				 .dice = dice,
				 .limit_w = machine->tdp_w,
				 .most_ghz = machine->one_core_ghz,
				 .ghz = machine->nominal_ghz,
				 .mean_w = machine->idle_w,
				 .queue = { 1, 1 },
				 .line_nj = machine->line_nj };
}

double silicon_temperature_c(const struct silicon *silicon)
{
	return silicon->machine->idle_c + silicon->die_c + silicon->sink_c;
}

static struct clock clock_at(const struct machine *machine, double ghz)
{
	return (struct clock){ ghz, pow(voltage_at(machine, ghz), 2) };
}

static double turbo_ghz(const struct machine *machine, int cores)
{
	double range = machine->one_core_ghz - machine->all_cores_ghz;

	return machine->one_core_ghz - STEP_GHZ * round(range * cores / CORES / STEP_GHZ);
}

static void replay_thread(struct thread *thread, struct totals *totals)
{
	const struct recorded_run *run = thread->recorded;
	struct usage *usage = &thread->usage;

	usage->cycles += run->cycles_per_ns * TICK_NS;
	usage->instructions += run->instructions_per_ns * TICK_NS;
	usage->misses += run->lines_per_ns * TICK_NS;
	usage->vectors += run->vectors_per_ns * TICK_NS;
	usage->own_nj += run->package_w * TICK_NS;
	usage->wall_nj += run->package_w * TICK_NS;
	totals->package_w += run->package_w;
	totals->dram_w += run->dram_w;
}

static void run_thread(const struct silicon *silicon, struct thread *thread, struct clock clock,
		       double share_of_core, int half, struct totals *totals)
{
	const struct machine *machine = silicon->machine;
	const struct behaviour *code = &thread->behaviour;
	struct usage *usage = &thread->usage;
	double core_ns = 1 / (code->ipc * share_of_core * clock.ghz);
	double wait_ns = code->lines * code->wait_ns * silicon->queue[half];
	double rate = 1 / sqrt(core_ns * core_ns + wait_ns * wait_ns);
	double lines = rate * code->lines;
	double scale = code->heat * clock.voltage_squared;
	double scalar_w = scale * (machine->cycle_nj * clock.ghz * share_of_core +
				   machine->instruction_nj * rate);
	double vector_w = scale * machine->vector_nj * rate * code->vectors;
	double line_w = silicon->line_nj * lines;

	usage->cycles += clock.ghz * TICK_NS;
	usage->instructions += rate * TICK_NS;
	usage->misses += lines / code->lines_per_miss * TICK_NS;
	usage->vectors += rate * code->vectors * TICK_NS;
	usage->own_nj += (scalar_w + vector_w + line_w) * TICK_NS;
	usage->wall_nj += (scalar_w * machine->wall.scalar + vector_w * machine->wall.vector +
			   line_w * machine->wall.line) *
			  TICK_NS;
	totals->package_w += scalar_w + vector_w + line_w;
	totals->dram_w += machine->dram_line_nj * lines;
	totals->lines_per_ns[half] += lines;
}

static bool is_wide(const struct thread *thread)
{
	return thread && thread->behaviour.vectors > WIDE_VECTORS;
}

static struct totals run_threads(const struct silicon *silicon, struct thread *const running[CPUS],
				 double turbo)
{
	const struct machine *machine = silicon->machine;
	struct clock plain = clock_at(machine, silicon->ghz);
	struct clock wide = clock_at(machine, fmin(silicon->ghz, turbo - machine->wide_drop_ghz));
	struct totals totals = {};

	for (int cpu = 0; cpu < CPUS; cpu++) {
		struct thread *thread = running[cpu], *sibling = running[(cpu + CORES) % CPUS];
		double dram_w = totals.dram_w, share_of_core = 1;

		if (!thread)
			continue;
		thread->usage.ticks++;
		if (sibling) {
			thread->usage.shared_ticks++;
			share_of_core =
				(thread->behaviour.sibling + sibling->behaviour.sibling) / 4;
		}
		if (thread->recorded)
			replay_thread(thread, &totals);
		else
			run_thread(silicon, thread,
				   is_wide(thread) || is_wide(sibling) ? wide : plain,
				   share_of_core, machine->halved && cpu % CORES >= CORES / 2,
				   &totals);
		if (!machine->dram_idle_w)
			continue;
		thread->usage.own_nj += (totals.dram_w - dram_w) * TICK_NS;
		thread->usage.wall_nj += (totals.dram_w - dram_w) * TICK_NS;
	}
	return totals;
}

static void load_memory(struct silicon *silicon, const struct totals *totals)
{
	const struct machine *machine = silicon->machine;
	double lines = fmax(totals->lines_per_ns[0] + totals->lines_per_ns[1], 1e-9);

	silicon->line_nj =
		machine->line_nj - machine->uncore_w * expm1(-lines / UNCORE_LINES_PER_NS) / lines;
	for (int half = 0; half <= machine->halved; half++) {
		double use =
			totals->lines_per_ns[half] * (1 + machine->halved) / machine->lines_per_ns;

		silicon->queue[half] = hypot(1, silicon->queue[half] * use);
	}
}

static void follow(double *value, double target, double seconds)
{
	*value += (target - *value) / (seconds * TICKS_PER_S);
}

/* The limit holds for a running mean. While that is low, a burst may reach a higher one. */
static bool steer(struct silicon *silicon, double package_w)
{
	const struct machine *machine = silicon->machine;
	double allowed_w;

	follow(&silicon->mean_w, package_w, machine->mean_s);
	allowed_w = fmin(silicon->limit_w * machine->burst_ratio,
			 silicon->limit_w + LIMIT_GAIN * (silicon->limit_w - silicon->mean_w));
	if (package_w > allowed_w)
		silicon->ghz -= STEP_GHZ * ceil((1 - allowed_w / package_w) / STEP_SAVES);
	else
		silicon->ghz += STEP_GHZ;
	silicon->ghz = fmax(silicon->ghz, machine->lowest_ghz);
	return package_w > allowed_w;
}

struct power silicon_run(struct silicon *silicon, struct thread *const running[CPUS])
{
	const struct machine *machine = silicon->machine;
	double warmer_c = silicon->die_c + silicon->sink_c, ceiling_ghz;
	struct power power = {};
	struct totals totals;
	int cores = 0;

	for (int core = 0; core < CORES; core++)
		cores += running[core] || running[core + CORES];
	ceiling_ghz = fmin(turbo_ghz(machine, cores), silicon->most_ghz);
	power.limited = silicon->ghz < ceiling_ghz - STEP_GHZ / 2;
	silicon->ghz = fmin(silicon->ghz, ceiling_ghz);
	totals = run_threads(silicon, running, turbo_ghz(machine, cores));

	silicon->drift = wander(silicon->dice, silicon->drift, 1 / (DRIFT_S * TICKS_PER_S), DRIFT);
	if (cores)
		power.awake_w = (machine->awake_level_w - machine->idle_w) * (1 + silicon->drift);
	power.warmth_w = machine->leak_w * (exp2(warmer_c / machine->leak_doubles_c) - 1);
	power.package_w = machine->idle_w + power.awake_w + power.warmth_w + totals.package_w;
	if (machine->dram_idle_w)
		power.dram_w = machine->dram_idle_w + totals.dram_w;

	load_memory(silicon, &totals);
	follow(&silicon->die_c, (power.package_w - machine->idle_w) * machine->die_c_per_w,
	       machine->die_s);
	follow(&silicon->sink_c, (power.package_w - machine->idle_w) * machine->sink_c_per_w,
	       machine->sink_s);
	power.limited |= steer(silicon, power.package_w);
	return power;
}
