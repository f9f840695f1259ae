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
#define NR_DOMAINS 2
#define PJ_PER_UJ 1000000
/* With interrupts, one step in this many is theirs, on a quarter of the CPUs. */
#define INTERRUPT_ODDS 3

static const enum physics_domain domain_sensors[NR_DOMAINS] = { PHYSICS_PACKAGE, PHYSICS_DRAM };
static const enum geryon_domain domain_list[NR_DOMAINS] = { GERYON_DOMAIN_PACKAGE,
							    GERYON_DOMAIN_DRAM };

static const struct regression_settings settings = REGRESSION_DEFAULTS;

struct task {
	char name[16];
	struct physics_load load;
	u64 wake_step;
	u64 steps_left;
	bool running;

	struct task_sample *samples[NR_CORE_KINDS]; /* in this window */
	struct estimates estimates[NR_DOMAINS];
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

	struct activity activity;
	struct attribution attribution;
	struct books books[NR_DOMAINS];
	u64 read_uj[NR_DOMAINS];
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

static struct task_sample *sample_of(struct server *server, struct task *task, enum core_kind kind)
{
	if (!task->samples[kind]) {
		task->samples[kind] = &server->activity.samples[server->activity.nr_samples++];
		*task->samples[kind] = (struct task_sample){
			.program = gy_program_id(task->name),
			.kind = task == interrupts(server) ? GERYON_ACTIVITY_KIND_INTERRUPTS :
							     GERYON_ACTIVITY_KIND_TASK,
			.core_kind = kind,
		};
	}
	return task->samples[kind];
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
	struct task *billed = thread->context == PHYSICS_TASK ? task : interrupts(server);
	bool shared = thread->sibling && thread->sibling->context != PHYSICS_IDLE;
	struct counts counts = { take_count(server, cpu, PHYSICS_CYCLES),
				 take_count(server, cpu, PHYSICS_INSTRUCTIONS),
				 take_count(server, cpu, PHYSICS_CACHE_MISSES) };
	struct task_sample *sample = sample_of(server, billed, kind_of(server, cpu));

	billed->true_uj += (double)(bill->package_pj + bill->dram_pj) / PJ_PER_UJ;
	*bill = (struct physics_bill){ 0 };
	server->cpus[cpu].busy_ns += STEP_NS;
	sample->own_ns += STEP_NS;
	if (billed != task) {
		sample->cpu_ns += STEP_NS;
		sample->shared_ns += shared ? STEP_NS : 0;
	}
	if (!task)
		return;

	/* The module cannot tell a task's counts from those of its interrupts. */
	sample = sample_of(server, task, kind_of(server, cpu));
	sample->cpu_ns += STEP_NS;
	sample->shared_ns += shared ? STEP_NS : 0;
	if (server->run->counters) {
		sample->counted_ns += STEP_NS;
		sample->counts.cycles += counts.cycles;
		sample->counts.instructions += counts.instructions;
		sample->counts.misses += counts.misses;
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
			sample_of(server, server->cpus[cpu].task, CORE_PERFORMANCE)->core_uj +=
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

static struct power_sample read_sensor(struct server *server, unsigned int domain_index,
				       u64 duration_ns)
{
	u64 before_uj = server->read_uj[domain_index];

	server->read_uj[domain_index] =
		server->physics.shown_pj[domain_sensors[domain_index]] / PJ_PER_UJ;
	return (struct power_sample){ .energy_uj = server->read_uj[domain_index] - before_uj,
				      .duration_ns = duration_ns };
}

static void settle_window(struct server *server)
{
	struct activity *activity = &server->activity;
	double dynamic_uj = 0;

	for (unsigned int cpu = 0; cpu < server->scenario->threads; cpu++) {
		activity_add_cpu(activity, server->cpus[cpu].busy_ns);
		server->cpus[cpu].busy_ns = 0;
	}
	gy_attribution_begin(&server->attribution, &settings, activity);
	for (unsigned int domain_index = 0; domain_index < NR_DOMAINS; domain_index++) {
		struct power_sample busy =
			read_sensor(server, domain_index, WINDOW_STEPS * STEP_NS);
		struct window_energy energy = { .domain = domain_list[domain_index],
						.domain_index = domain_index };

		gy_window_energy_divide(&energy, &server->books[domain_index], &busy, activity);
		gy_attribution_share(&server->attribution, &settings, activity, &energy);
		gy_books_enter(&server->books[domain_index], &energy.entry);
		dynamic_uj += (double)energy.entry.dynamic_uj;
	}

	for (struct task *task = server->tasks; task <= interrupts(server); task++) {
		for (int kind = 0; kind < NR_CORE_KINDS; kind++) {
			for (int i = 0; task->samples[kind] && i < NR_DOMAINS; i++)
				estimates_add_to_thread(&task->estimates[i],
							&task->samples[kind]->shares[i]);
			if (task->samples[kind] && task != interrupts(server))
				task->by_time_uj += dynamic_uj *
						    (double)task->samples[kind]->cpu_ns /
						    (double)activity->cpu_ns;
			task->samples[kind] = NULL;
		}
	}
	server->outcome.fallen_back += server->attribution.estimators[COST_PACKAGE].fallen_back;
	server->outcome.holding += server->attribution.estimators[COST_PACKAGE].learner.holding;
	activity->duration_ns = WINDOW_STEPS * STEP_NS;
	activity_begin(activity);
}

/* Nobody tells the books the static level: they see one idle poll. */
static void rest(struct server *server)
{
	for (unsigned int cpu = 0; cpu < server->scenario->threads; cpu++)
		server->threads[cpu].context = PHYSICS_IDLE;
	physics_advance(&server->physics, server->physics.now_ns + IDLE_NS);
	for (unsigned int domain_index = 0; domain_index < NR_DOMAINS; domain_index++) {
		struct power_sample idle = read_sensor(server, domain_index, IDLE_NS);

		gy_books_observe_idle(&server->books[domain_index], &idle, true);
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
	server->activity.cpus = scenario->threads;
	server->activity.nominal_khz = PHYSICS_BASE_MHZ * 1000;
	server->activity.duration_ns = WINDOW_STEPS * STEP_NS;
	activity_begin(&server->activity);
	gy_attribution_init(&server->attribution);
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
	size_t count = run->scenario->tasks + 1;
	struct outcome outcome;

	server->run = run;
	server->scenario = run->scenario;
	server->random[1] = (unsigned short)run->seed;
	server->tasks = allocate(count, sizeof(struct task));
	server->activity.samples = allocate(count * NR_CORE_KINDS, sizeof(struct task_sample));
	server->outcome.energy_uj = allocate(count, sizeof(double));
	server->outcome.regression_uj = allocate(count, sizeof(double));
	power_on(server);
	while (server->step < run->seconds * 1000ULL) {
		turn_knobs(server);
		run_step(server);
		if (server->step % WINDOW_STEPS == 0)
			settle_window(server);
	}
	score(server);

	outcome = server->outcome;
	free(server->activity.samples);
	free(server->tasks);
	free(server);
	return outcome;
}
