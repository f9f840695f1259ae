// SPDX-License-Identifier: GPL-2.0-or-later
/* Services and jobs start, change phase, follow their traffic, restart and end. */
#include <err.h>

#include "random.h"
#include "workloads.h"

#define STEP_S ((double)WINDOW_TICKS / TICKS_PER_S)
#define UNIT_LIFE_S 600
#define CONTAINER_LIFE_S 200
#define DEMAND_S 15 /* how long traffic remembers */
#define JOB_GAP_S 0.5

struct member {
	struct thread thread;
	struct behaviour phases[PHASES];
	double weight; /* of its workload's demand */
};

struct workload {
	enum {
		UNIT,
		CONTAINER,
		JOB,
		STEADY
	} kind;
	struct program program;
	const struct recorded_run *recorded;
	struct group *group;
	struct member *members;
	int threads, phase;
	double left_s;
	double cpus, demand; /* a service wants cpus x e^demand */
};

static struct group *add_group(struct workloads *all, char *path)
{
	struct group *group = g_new0(struct group, 1);

	group->path = path;
	g_ptr_array_add(all->groups, group);
	return group;
}

static struct group *add_container(struct workloads *all)
{
	GString *path = g_string_new("/system.slice/docker-");

	for (int i = 0; i < 8; i++)
		g_string_append_printf(path, "%08x", g_rand_int(all->dice));
	return add_group(all, g_string_free(g_string_append(path, ".scope"), FALSE));
}

static bool is_service(const struct workload *workload)
{
	return workload->kind == UNIT || workload->kind == CONTAINER;
}

static double draw_life_s(GRand *dice, const struct workload *service)
{
	return exponential(dice, service->kind == CONTAINER ? CONTAINER_LIFE_S : UNIT_LIFE_S);
}

static void steer_threads(const struct workloads *all, struct workload *workload)
{
	double cpus = workload->cpus * exp(workload->demand + all->traffic) / workload->threads;

	for (int i = 0; i < workload->threads; i++) {
		struct member *member = &workload->members[i];

		member->thread.behaviour = member->phases[workload->phase];
		member->thread.duty = is_service(workload) ? fmin(cpus * member->weight, 0.95) : 1;
	}
}

static void start_threads(struct workloads *all, struct workload *workload)
{
	const struct program *program = &workload->program;
	double burst_ticks = log_uniform(all->dice, 2, 15);
	double unlike = workload->kind == STEADY ? 0 : 0.04;

	workload->members = g_new0(struct member, workload->threads);
	for (int i = 0; i < workload->threads; i++) {
		struct member *member = &workload->members[i];
		bool helps = program->helper.ipc && i % 4 == 1;

		for (int phase = 0; phase < PHASES; phase++)
			member->phases[phase] =
				vary(all->dice, helps ? &program->helper : &program->phases[phase],
				     unlike);
		member->weight = uniform(all->dice, 0.5, 1.5);
		member->thread = (struct thread){ .tid = ++all->last_tid,
						  .name = program->name,
						  .group = workload->group,
						  .recorded = workload->recorded,
						  .burst_ticks = burst_ticks };
	}
	steer_threads(all, workload);
	for (int i = 0; i < workload->threads; i++)
		scheduler_add(all->scheduler, &workload->members[i].thread);
}

static void stop_threads(struct workloads *all, struct workload *workload)
{
	for (int i = 0; i < workload->threads; i++)
		scheduler_remove(all->scheduler, &workload->members[i].thread);
	g_free(workload->members);
}

static void add_workload(struct workloads *all, const struct workload *plan)
{
	struct workload *workload = g_memdup2(plan, sizeof(*plan));

	g_ptr_array_add(all->live, workload);
	start_threads(all, workload);
}

/* A few services are large and many small. One in four is a container, often another's replica. */
static void start_services(struct workloads *all)
{
	const struct load *load = all->load;
	struct program image = {};
	double weights = 0;

	for (int i = 0; i < load->services; i++)
		weights += pow(i + 2, -0.8);
	for (int i = 0; i < load->services; i++) {
		struct workload service = { .kind = i % 4 == 3 ? CONTAINER : UNIT,
					    .program = draw_service(all->dice, i),
					    .cpus = load->service_cpus * pow(i + 2, -0.8) /
						    weights };

		service.threads = (int)(2 * service.cpus) + between(all->dice, 2, 4);
		service.left_s = draw_life_s(all->dice, &service);
		if (service.kind == CONTAINER) {
			if (!image.name[0] || chance(all->dice, 0.6))
				image = service.program;
			service.program = image;
			service.group = add_container(all);
		} else {
			service.group = add_group(
				all, g_strdup_printf("/system.slice/service%d.service", i));
		}
		add_workload(all, &service);
	}
}

static const struct recorded_run *draw_recorded_run(struct workloads *all, int cores)
{
	const struct recorded_run *chosen = NULL;
	int seen = 0;

	for (guint i = 0; i < all->recorded_runs->len; i++) {
		const struct recorded_run *run =
			&g_array_index(all->recorded_runs, struct recorded_run, i);

		if (run->cores == cores && chance(all->dice, 1.0 / ++seen))
			chosen = run;
	}
	if (!chosen)
		errx(1, "the SPEChpc file has no run on %d cores", cores);
	return chosen;
}

/* Another run of one of a few programs, on other input. */
static void start_job(struct workloads *all, int threads)
{
	struct workload job = { .kind = JOB, .threads = threads };

	job.left_s = uniform(all->dice, 10, 70);
	job.program = all->job_programs[between(all->dice, 0, JOB_PROGRAMS - 1)];
	for (int phase = 0; phase < PHASES; phase++)
		job.program.phases[phase] = vary(all->dice, &job.program.phases[phase], 0.05);
	if (all->load->recorded) {
		job.recorded = draw_recorded_run(all, threads);
		g_strlcpy(job.program.name, job.recorded->program, sizeof(job.program.name));
	}
	job.group = add_group(all, g_strdup_printf("/batch.slice/job_%d", ++all->jobs_started));
	all->job_threads += threads;
	add_workload(all, &job);
}

static bool fill_a_gap(struct workloads *all)
{
	const struct load *load = all->load;
	int room = load->job_cpus - all->job_threads;
	int threads;

	if (!load->job_cpus || room < load->fewest_threads)
		return false;
	threads = between(all->dice, load->fewest_threads, MIN(load->most_threads, room));
	/* Leave no CPUs over that are too few for a job. */
	if (room - threads < load->fewest_threads)
		threads = room <= load->most_threads ? room : room - load->fewest_threads;
	start_job(all, threads);
	return true;
}

void workloads_start_steady(struct workloads *all, const struct program *program, int threads)
{
	struct workload task = {
		.kind = STEADY, .program = *program, .threads = threads, .left_s = INFINITY
	};

	task.group = add_group(all, g_strdup_printf("/system.slice/%s.service", program->name));
	add_workload(all, &task);
}

void workloads_start(struct workloads *all)
{
	all->live = g_ptr_array_new();
	all->groups = g_ptr_array_new();
	all->last_tid = 1000;
	for (int i = 0; i < JOB_PROGRAMS; i++)
		all->job_programs[i] = draw_job(all->dice, i);
	start_services(all);
	while (fill_a_gap(all))
		;
	for (int i = 0; i < all->load->steady_tasks; i++) {
		g_autofree char *name = g_strdup_printf("steady%d", i);
		struct program program = steady_program(name, &all->job_programs[i].phases[0]);

		workloads_start_steady(all, &program, 1);
	}
}

/* A unit keeps its cgroup. A container comes back in a new one. */
static void restart(struct workloads *all, struct workload *service)
{
	stop_threads(all, service);
	if (service->kind == CONTAINER)
		service->group = add_container(all);
	service->left_s = draw_life_s(all->dice, service);
	start_threads(all, service);
}

void workloads_advance(struct workloads *all)
{
	all->traffic = wander(all->dice, all->traffic, STEP_S / DEMAND_S, 0.06);
	for (guint i = all->live->len; i--;) {
		struct workload *workload = all->live->pdata[i];

		workload->left_s -= STEP_S;
		if (workload->left_s <= 0 && workload->kind == JOB) {
			all->job_threads -= workload->threads;
			stop_threads(all, workload);
			g_free(g_ptr_array_remove_index(all->live, i));
			continue;
		}
		if (workload->left_s <= 0)
			restart(all, workload);
		if (chance(all->dice, STEP_S / workload->program.phase_s))
			workload->phase =
				(workload->phase + between(all->dice, 1, PHASES - 1)) % PHASES;
		workload->demand = wander(all->dice, workload->demand, STEP_S / DEMAND_S, 0.25);
		steer_threads(all, workload);
	}
	if (chance(all->dice, STEP_S / JOB_GAP_S))
		fill_a_gap(all);
}

void workloads_free(struct workloads *all)
{
	for (guint i = 0; i < all->live->len; i++) {
		stop_threads(all, all->live->pdata[i]);
		g_free(all->live->pdata[i]);
	}
	for (guint i = 0; i < all->groups->len; i++) {
		struct group *group = all->groups->pdata[i];

		g_free(group->path);
		g_free(group);
	}
	g_ptr_array_unref(all->live);
	g_ptr_array_unref(all->groups);
}
