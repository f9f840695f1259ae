// SPDX-License-Identifier: GPL-2.0-or-later
/* A scheduler in millisecond steps over the simulated silicon's physics. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "physics.h"
#include "server.h"

#define STEP_NS 1000000ULL
#define WINDOW_STEPS 20
#define IDLE_NS (1200 * STEP_NS)
#define MAX_THREADS 128
#define NR_LANES 2
#define PJ_PER_UJ 1000000
/* With interrupts, one step in this many is theirs, on a quarter of the CPUs. */
#define INTERRUPT_ODDS 3

static const enum physics_domain lane_sensors[NR_LANES] = { PHYSICS_PACKAGE, PHYSICS_DRAM };
static const enum geryon_domain lane_domains[NR_LANES] = { GERYON_DOMAIN_PACKAGE,
							   GERYON_DOMAIN_DRAM };

static const struct regression_settings settings = REGRESSION_DEFAULTS;

struct task {
	char name[16];
	struct physics_load load;
	u64 wake_step;
	u64 steps_left;
	bool running;

	struct runner *runners[NR_CORE_KINDS]; /* in this window */
	struct estimates estimates[NR_LANES];
	double by_time_uj;
	double true_uj;
};

struct cpu {
	struct task *task;
	u64 busy_ns;
	u64 events[PHYSICS_NR_EVENTS];
	u64 core_pj;
};

struct server {
	const struct run *run;
	const struct scenario *scenario;
	unsigned short random[3];
	u64 step;
	unsigned int next_task;
	unsigned int births;

	struct physics_package physics;
	struct physics_thread threads[MAX_THREADS];
	struct cpu cpus[MAX_THREADS];
	struct task *tasks; /* and after them, the interrupts */

	struct workload workload;
	struct attribution attribution;
	struct books books[NR_LANES];
	u64 read_uj[NR_LANES];
	struct estimates pooled[NR_LANES];
	struct outcome outcome;
};

static unsigned int draw(struct server *server, unsigned int below)
{
	return (unsigned int)nrand48(server->random) % below;
}

static u64 draw_steps(struct server *server, unsigned int mean_ms)
{
	return mean_ms ? 1 + (u64)(-log(1 - erand48(server->random)) * (mean_ms - 0.5)) : 0;
}

static u64 draw_burst(struct server *server)
{
	if (server->scenario->steady_after_idle && server->step >= server->scenario->first_idle_ms)
		return UINT64_MAX;
	return draw_steps(server, server->scenario->burst_ms);
}

static struct task *interrupts(struct server *server)
{
	return &server->tasks[server->scenario->tasks];
}

static enum core_kind kind_of(const struct server *server, unsigned int cpu)
{
	return server->scenario->hybrid && cpu >= server->scenario->threads / 2;
}

static void give_birth(struct server *server, struct task *task)
{
	task->load = physics_task_load(task->name, ++server->births, server->run->seed);
}

/* As Linux does, prefer a CPU whose sibling is idle too. */
static int find_idle_cpu(struct server *server)
{
	unsigned int threads = server->scenario->threads, first = draw(server, threads);
	int found = -1;

	for (unsigned int i = 0; i < threads; i++) {
		unsigned int cpu = (first + i) % threads;

		if (server->cpus[cpu].task)
			continue;
		if (!server->cpus[cpu ^ 1].task)
			return (int)cpu;
		found = (int)cpu;
	}
	return found;
}

static void start_tasks(struct server *server)
{
	for (unsigned int i = 0; i < server->scenario->tasks; i++) {
		struct task *task = &server->tasks[server->next_task];
		int cpu;

		if (!task->running && task->wake_step <= server->step) {
			cpu = find_idle_cpu(server);
			if (cpu < 0)
				return;
			if (server->scenario->short_lived)
				give_birth(server, task);
			task->running = true;
			task->steps_left = draw_burst(server);
			server->cpus[cpu].task = task;
			server->threads[cpu].task = task->load;
			if (kind_of(server, cpu) == CORE_EFFICIENCY) {
				server->threads[cpu].task.core_mw /= 3;
				server->threads[cpu].task.cycles_per_kilo_instruction *= 2;
			}
		}
		server->next_task = (server->next_task + 1) % server->scenario->tasks;
	}
}

static struct runner *runner_of(struct server *server, struct task *task, enum core_kind kind)
{
	if (!task->runners[kind]) {
		task->runners[kind] = &server->workload.runners[server->workload.nr_runners++];
		*task->runners[kind] = (struct runner){
			.program = program_id(task->name),
			.estimates = task->estimates,
			.pooled = server->pooled,
			.payee = task == interrupts(server) ? PAYEE_INTERRUPTS : PAYEE_TASK,
			.core_kind = kind,
		};
	}
	return task->runners[kind];
}

static u64 take_count(struct server *server, unsigned int cpu, enum physics_event event)
{
	u64 count = server->threads[cpu].milli_events[event] / 1000;
	u64 delta = count - server->cpus[cpu].events[event];

	server->cpus[cpu].events[event] = count;
	if (server->scenario->counters_lie_from_s &&
	    server->step > server->scenario->counters_lie_from_s * 1000ULL)
		return delta * (server->step / 100 % 7 + cpu % 3) / 4;
	return server->scenario->wild_counters ? delta * draw(server, 300) / 100 : delta;
}

static void record_step(struct server *server, unsigned int cpu)
{
	struct physics_thread *thread = &server->threads[cpu];
	struct physics_bill *bill = &thread->bills[thread->context];
	struct task *task = server->cpus[cpu].task;
	struct task *payee = thread->context == PHYSICS_TASK ? task : interrupts(server);
	bool shared = thread->sibling && thread->sibling->context != PHYSICS_IDLE;
	struct counts counts = { take_count(server, cpu, PHYSICS_CYCLES),
				 take_count(server, cpu, PHYSICS_INSTRUCTIONS),
				 take_count(server, cpu, PHYSICS_CACHE_MISSES) };
	struct runner *runner = runner_of(server, payee, kind_of(server, cpu));

	payee->true_uj += (double)(bill->package_pj + bill->dram_pj) / PJ_PER_UJ;
	*bill = (struct physics_bill){ 0 };
	server->cpus[cpu].busy_ns += STEP_NS;
	runner->own_ns += STEP_NS;
	if (payee != task) {
		runner->cpu_ns += STEP_NS;
		runner->shared_ns += shared ? STEP_NS : 0;
	}
	if (!task)
		return;

	/* The module cannot tell a task's counts from those of its interrupts. */
	runner = runner_of(server, task, kind_of(server, cpu));
	runner->cpu_ns += STEP_NS;
	runner->shared_ns += shared ? STEP_NS : 0;
	if (server->run->counters) {
		runner->counted_ns += STEP_NS;
		runner->counts.cycles += counts.cycles;
		runner->counts.instructions += counts.instructions;
		runner->counts.misses += counts.misses;
	}
}

/* A core has one sensor for its two threads. */
static void record_core(struct server *server, unsigned int first)
{
	u64 core_pj = server->threads[first].core_pj + server->threads[first + 1].core_pj;
	u64 core_uj = (core_pj - server->cpus[first].core_pj) / PJ_PER_UJ;
	unsigned int busy = !!server->cpus[first].task + !!server->cpus[first + 1].task;

	server->cpus[first].core_pj = core_pj;
	for (unsigned int cpu = first; cpu < first + 2; cpu++) {
		if (server->cpus[cpu].task)
			runner_of(server, server->cpus[cpu].task, CORE_PERFORMANCE)->core_uj +=
				core_uj * (80 + draw(server, 41)) / 100 / busy;
	}
}

static void run_step(struct server *server)
{
	const struct scenario *scenario = server->scenario;

	start_tasks(server);
	for (unsigned int cpu = 0; cpu < scenario->threads; cpu++) {
		server->threads[cpu].context = server->cpus[cpu].task ? PHYSICS_TASK : PHYSICS_IDLE;
		if (scenario->interrupts && cpu % 4 == 0 && !draw(server, INTERRUPT_ODDS))
			server->threads[cpu].context = PHYSICS_SOFTIRQ;
	}
	physics_advance(&server->physics, server->physics.now_ns + STEP_NS);
	server->step++;

	for (unsigned int cpu = 0; scenario->core_sensors && cpu < scenario->threads; cpu += 2)
		record_core(server, cpu);
	for (unsigned int cpu = 0; cpu < scenario->threads; cpu++) {
		struct task *task = server->cpus[cpu].task;

		if (server->threads[cpu].context != PHYSICS_IDLE)
			record_step(server, cpu);
		if (task && !--task->steps_left) {
			task->running = false;
			task->wake_step = server->step + draw_steps(server, scenario->gap_ms);
			server->cpus[cpu].task = NULL;
		}
	}
}

static struct power_sample read_sensor(struct server *server, unsigned int lane, u64 duration_ns)
{
	u64 before_uj = server->read_uj[lane];

	server->read_uj[lane] = server->physics.shown_pj[lane_sensors[lane]] / PJ_PER_UJ;
	return (struct power_sample){ .energy_uj = server->read_uj[lane] - before_uj,
				      .duration_ns = duration_ns };
}

static void settle_window(struct server *server)
{
	struct workload *workload = &server->workload;
	double dynamic_uj = 0;

	for (unsigned int cpu = 0; cpu < server->scenario->threads; cpu++) {
		workload_add_cpu(workload, server->cpus[cpu].busy_ns);
		server->cpus[cpu].busy_ns = 0;
	}
	attribution_begin(&server->attribution, &settings, workload);
	for (unsigned int lane = 0; lane < NR_LANES; lane++) {
		struct power_sample busy = read_sensor(server, lane, WINDOW_STEPS * STEP_NS);
		struct pot pot = { .domain = lane_domains[lane], .lane = lane };
		struct payout payout;

		pot_fill(&pot, &server->books[lane], &busy, workload);
		payout = attribution_pay(&server->attribution, &settings, workload, &pot);
		books_enter_dynamic(&server->books[lane], pot.dynamic_uj, &payout);
		dynamic_uj += (double)pot.dynamic_uj;
	}

	for (struct task *task = server->tasks; task <= interrupts(server); task++) {
		for (int kind = 0; kind < NR_CORE_KINDS; kind++) {
			if (task->runners[kind] && task != interrupts(server))
				task->by_time_uj += dynamic_uj *
						    (double)task->runners[kind]->cpu_ns /
						    (double)workload->cpu_ns;
			task->runners[kind] = NULL;
		}
	}
	server->outcome.fallen_back += server->attribution.estimators[COST_PACKAGE].fallen_back;
	server->outcome.holding += server->attribution.estimators[COST_PACKAGE].learner.holding;
	workload->duration_ns = WINDOW_STEPS * STEP_NS;
	workload_begin(workload);
}

/* Nobody tells the books the static level: they see one idle heartbeat. */
static void rest(struct server *server)
{
	for (unsigned int cpu = 0; cpu < server->scenario->threads; cpu++)
		server->threads[cpu].context = PHYSICS_IDLE;
	physics_advance(&server->physics, server->physics.now_ns + IDLE_NS);
	for (unsigned int lane = 0; lane < NR_LANES; lane++) {
		struct power_sample idle = read_sensor(server, lane, IDLE_NS);

		books_enter_idle(&server->books[lane], &idle, true);
	}
	for (struct task *task = server->tasks; task <= interrupts(server); task++) {
		memset(task->estimates, 0, sizeof(task->estimates));
		task->by_time_uj = task->true_uj = 0;
	}
}

static void turn_knobs(struct server *server)
{
	const struct scenario *scenario = server->scenario;

	if (server->step == scenario->first_idle_ms)
		rest(server);
	if (server->step == scenario->cap_from_s * 1000ULL)
		server->physics.settings.cap_mw = scenario->cap_w * 1000;
	if (scenario->frequency_step_ms && server->step % scenario->frequency_step_ms == 0)
		server->physics.settings.frequency_mhz = 1200 + draw(server, 2400);
}

static void power_on(struct server *server)
{
	const struct scenario *scenario = server->scenario;

	server->physics = (struct physics_package){
		.settings = PHYSICS_DEFAULT_SETTINGS,
		.threads = server->threads,
		.nr_threads = scenario->threads,
		.random = server->run->seed,
	};
	for (unsigned int cpu = 0; cpu < scenario->threads; cpu++) {
		if (kind_of(server, cpu) == CORE_PERFORMANCE)
			server->threads[cpu].sibling = &server->threads[cpu ^ 1];
	}
	for (unsigned int i = 0; i <= scenario->tasks; i++) {
		struct task *task = &server->tasks[i];

		(void)snprintf(task->name, sizeof(task->name), "job%u",
			       task == interrupts(server) ? i : i % scenario->programs);
		give_birth(server, task);
		task->wake_step = draw_steps(server, scenario->gap_ms);
	}
	server->workload.cpus = scenario->threads;
	server->workload.nominal_khz = PHYSICS_BASE_MHZ * 1000;
	server->workload.duration_ns = WINDOW_STEPS * STEP_NS;
	workload_begin(&server->workload);
	attribution_init(&server->attribution);
}

static void score(struct server *server)
{
	struct outcome *outcome = &server->outcome;
	double true_uj = 0;

	for (unsigned int i = 0; i <= server->scenario->tasks; i++) {
		const struct task *task = &server->tasks[i];
		struct estimates sum = task->estimates[0];
		double billed_uj[NR_METHODS];

		estimates_add(&sum, &task->estimates[1]);
		billed_uj[BY_USAGE] = (double)sum.usage_uj;
		billed_uj[BY_RATIO] = (double)sum.ratio_uj;
		billed_uj[BY_TIME] = task->by_time_uj;
		billed_uj[BY_REGRESSION] = outcome->regression_uj[i] = (double)sum.regression_uj;
		billed_uj[BY_ENERGY] = outcome->energy_uj[i] = (double)sum.energy_uj;
		if (task == interrupts(server)) {
			outcome->interrupts_error =
				task->true_uj ? billed_uj[BY_ENERGY] / task->true_uj - 1 : 0;
			break;
		}
		for (int method = 0; method < NR_METHODS; method++)
			outcome->misattributed[method] += fabs(billed_uj[method] - task->true_uj);
		if (fabs(billed_uj[BY_ENERGY] - task->true_uj) <=
		    2 * (double)estimates_uncertainty_uj(&sum))
			outcome->within_two_sigma += task->true_uj;
		outcome->uncertainty += (double)estimates_uncertainty_uj(&sum);
		true_uj += task->true_uj;
	}
	for (int method = 0; method < NR_METHODS; method++)
		outcome->misattributed[method] /= true_uj;
	outcome->within_two_sigma /= true_uj;
	outcome->uncertainty /= true_uj;
	outcome->fallen_back /= (double)server->attribution.windows;
	outcome->holding /= (double)server->attribution.windows;
}

static void *allocate(size_t count, size_t size)
{
	void *memory = calloc(count, size);

	if (!memory)
		abort();
	return memory;
}

struct outcome simulate(const struct run *run)
{
	struct server *server = allocate(1, sizeof(*server));
	size_t payees = run->scenario->tasks + 1;
	struct outcome outcome;

	server->run = run;
	server->scenario = run->scenario;
	server->random[1] = (unsigned short)run->seed;
	server->tasks = allocate(payees, sizeof(struct task));
	server->workload.runners = allocate(payees * NR_CORE_KINDS, sizeof(struct runner));
	server->outcome.energy_uj = allocate(payees, sizeof(double));
	server->outcome.regression_uj = allocate(payees, sizeof(double));
	power_on(server);
	while (server->step < run->seconds * 1000ULL) {
		turn_knobs(server);
		run_step(server);
		if (server->step % WINDOW_STEPS == 0)
			settle_window(server);
	}
	score(server);

	outcome = server->outcome;
	free(server->workload.runners);
	free(server->tasks);
	free(server);
	return outcome;
}
