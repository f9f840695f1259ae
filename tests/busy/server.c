// SPDX-License-Identifier: GPL-2.0-or-later
/* One run: workloads, scheduler, silicon and registers, a window at a time. */
#include <math.h>

#include "register.h"
#include "server.h"
#include "silicon.h"
#include "workloads.h"

#define IDLE_S 2
/* A server that is never seen idle was busy, and warm, before the trace began. */
#define WARM_UP_S 60

enum {
	PACKAGE,
	DRAM,
	OTHER_PACKAGE,
	OTHER_DRAM,
	REGISTERS
};

struct server {
	const struct plan *plan;
	struct trace *trace;
	struct scheduler scheduler;
	struct silicon silicon;
	struct energy_register registers[REGISTERS];
	double awake_nj, warmth_nj; /* in this window */

	/* Since the load began, or the trace if that was later. */
	struct {
		double ticks, limited_ticks, thread_ticks, cycles;
		double package_w, dram_w, warmth_w;
	} sum;
	double all_ticks;
};

static void tick(struct server *server)
{
	const struct machine *machine = server->plan->machine;
	struct power power;

	schedule(&server->scheduler);
	power = silicon_run(&server->silicon, server->scheduler.running);
	register_draw(&server->registers[PACKAGE], power.package_w);
	register_draw(&server->registers[DRAM], power.dram_w);
	if (server->plan->second_socket) {
		register_draw(&server->registers[OTHER_PACKAGE],
			      machine->idle_w + (power.awake_w ? machine->neighbour_w : 0));
		register_draw(&server->registers[OTHER_DRAM], machine->dram_idle_w);
	}
	server->awake_nj += power.awake_w * TICK_NS;
	server->warmth_nj += power.warmth_w * TICK_NS;
	server->all_ticks++;
	server->sum.ticks++;
	server->sum.limited_ticks += power.limited;
	server->sum.package_w += power.package_w;
	server->sum.dram_w += power.dram_w;
	server->sum.warmth_w += power.warmth_w;
}

static void record_threads(struct server *server)
{
	const GPtrArray *threads = server->scheduler.threads;
	double ticks = 0;

	for (guint i = 0; i < threads->len; i++)
		ticks += ((struct thread *)threads->pdata[i])->usage.ticks;
	server->sum.thread_ticks += ticks;
	for (guint i = 0; i < threads->len; i++) {
		const struct thread *thread = threads->pdata[i];
		const struct usage *usage = &thread->usage;
		struct group *group = thread->group;

		if (!usage->ticks)
			continue;
		trace_thread(server->trace, thread);
		group->cpu_ns += (double)usage->ticks * TICK_NS;
		group->own_nj += usage->own_nj;
		group->wall_nj += usage->wall_nj;
		group->awake_nj += server->awake_nj * usage->ticks / ticks;
		group->warmth_nj += server->warmth_nj * usage->ticks / ticks;
		server->sum.cycles += usage->cycles;
	}
}

static void run_window(struct server *server, int ticks, bool recorded)
{
	const GPtrArray *threads = server->scheduler.threads;

	for (int i = 0; i < ticks; i++)
		tick(server);
	for (int package = 0; package <= server->plan->second_socket; package++) {
		struct reading reading = {
			.package = package,
			.ticks = ticks,
			.package_uj = register_read_uj(&server->registers[2 * package + PACKAGE]),
			.dram_uj = register_read_uj(&server->registers[2 * package + DRAM]),
			.temperature_c = package ? server->plan->machine->idle_c :
						   silicon_temperature_c(&server->silicon),
		};

		if (recorded)
			trace_window(server->trace, &reading);
	}
	if (recorded) {
		record_threads(server);
		server->trace->window++;
	}
	for (guint i = 0; i < threads->len; i++)
		((struct thread *)threads->pdata[i])->usage = (struct usage){};
	server->awake_nj = server->warmth_nj = 0;
}

static void run_load(struct server *server, struct workloads *workloads, int seconds, bool recorded)
{
	memset(&server->sum, 0, sizeof(server->sum));
	for (int i = 0; i < seconds * (TICKS_PER_S / WINDOW_TICKS); i++) {
		run_window(server, WINDOW_TICKS, recorded);
		workloads_advance(workloads);
	}
}

static void set_limits(struct silicon *silicon, const struct plan *plan)
{
	const struct machine *machine = plan->machine;

	if (plan->load.cap)
		silicon->limit_w = machine->awake_level_w +
				   plan->load.cap * (machine->tdp_w - machine->awake_level_w);
	/* The real runs had a fixed frequency, and stayed under their own machine's limit. */
	if (plan->load.recorded)
		silicon->limit_w = 1e6;
	if (plan->limit_w)
		silicon->limit_w = plan->limit_w;
	if (plan->most_ghz)
		silicon->most_ghz = plan->most_ghz;
}

static json_t *summarise(const struct server *server)
{
	const struct machine *machine = server->plan->machine;
	const struct energy_register *reg = &server->registers[PACKAGE];
	double ticks = server->sum.ticks, period_ms = server->all_ticks / reg->updates;
	double variance = reg->sum_of_squares / reg->updates - period_ms * period_ms;

	return json_pack("{sf sf sf sf sf sf sf sf sf sf sf sf s{sf sf sf}}", "static_w",
			 machine->idle_w + machine->dram_idle_w, "awake_w",
			 machine->awake_level_w - machine->idle_w, "tdp_w", machine->tdp_w,
			 "limit_w", server->silicon.limit_w, "package_w",
			 server->sum.package_w / ticks, "dram_w", server->sum.dram_w / ticks,
			 "warmth_w", server->sum.warmth_w / ticks, "busy",
			 server->sum.thread_ticks / ticks / CPUS, "limited",
			 server->sum.limited_ticks / ticks, "ghz",
			 server->sum.cycles / fmax(1, server->sum.thread_ticks) / TICK_NS,
			 "temperature_c", silicon_temperature_c(&server->silicon), "seconds",
			 (double)server->plan->seconds, "register", "period_ms", period_ms,
			 "deviation_ms", sqrt(fmax(0, variance)), "longest_ms", reg->longest_ms);
}

/* Each part has dice of its own, so that a change to the silicon leaves the workloads alone. */
static GRand *dice_for(const struct plan *plan, guint32 part)
{
	guint32 seeds[] = { plan->seed, part, g_str_hash(plan->machine->name) };

	return g_rand_new_with_seed_array(seeds, G_N_ELEMENTS(seeds));
}

json_t *simulate(const struct plan *plan, struct trace *trace)
{
	g_autoptr(GRand) workload_dice = dice_for(plan, 0), scheduler_dice = dice_for(plan, 1);
	g_autoptr(GRand) silicon_dice = dice_for(plan, 2), register_dice = dice_for(plan, 3);
	g_autoptr(GArray) runs = plan->load.recorded ? read_recorded_runs(plan->spechpc) : NULL;
	g_autoptr(GPtrArray) threads = g_ptr_array_new();
	struct server server = { .plan = plan,
				 .trace = trace,
				 .scheduler = { .dice = scheduler_dice, .threads = threads },
				 .silicon = silicon_at_rest(plan->machine, silicon_dice) };
	struct workloads workloads = { .load = &plan->load,
				       .dice = workload_dice,
				       .scheduler = &server.scheduler,
				       .recorded_runs = runs };
	int idle_s = plan->load.never_idle ? 0 : IDLE_S;

	set_limits(&server.silicon, plan);
	for (int i = 0; i < REGISTERS; i++) {
		server.registers[i].dice = register_dice;
		server.registers[i].traits =
			plan->load.noisy ? filtered(plan->machine->rapl) : plan->machine->rapl;
	}
	trace_open(trace);
	for (int i = 0; i < idle_s; i++)
		run_window(&server, TICKS_PER_S, true);
	workloads_start(&workloads);
	if (plan->kernel) {
		struct program program =
			steady_program(plan->kernel->name, &plan->kernel->behaviour);

		workloads_start_steady(&workloads, &program, plan->threads);
	}
	if (plan->load.never_idle)
		run_load(&server, &workloads, WARM_UP_S, false);
	run_load(&server, &workloads, plan->seconds - idle_s, true);
	trace_close(trace, workloads.groups);
	workloads_free(&workloads);
	return summarise(&server);
}
