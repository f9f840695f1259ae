// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A thread that runs for 1 ms in each window has a sample in one window of ten. A sample stands for
 * the time since the one before, so it takes the energy of the windows between them too. What no
 * sample takes, because the thread ends or samples are lost, goes to a frame of its own.
 */
#include <errno.h>
#include <signal.h>
#include <string.h>

#include "shares.h"

/* Even when whole CPUs are sampled, a thread seldom runs for so long unseen. */
#define MAX_UNSAMPLED_PERIODS 8
/* So near to the limit, a costly function lowers the frequency and leaves the power as it is. */
#define AT_LIMIT 0.95

struct sample {
	uint64_t time_ns;
	uint64_t weight;
	const struct frame *program;
	size_t depth;
	struct frame *frames[]; /* a place for the program, and then its functions inwards */
};

/* What a thread has been billed under one name. It has two in the window in which it execs. */
struct debt {
	struct frame *program;
	unsigned int workload;
	struct usage unpaid;
	uint64_t window_ns; /* of that time, in this window */
	uint64_t weight; /* of its samples in this window */
	bool has_run; /* in this window */
};

struct thread {
	pid_t tid;
	uint64_t id; /* the module's, once it has had a window */
	GQueue samples;
	GArray *debts;
	bool is_listed; /* for this window */
	bool is_active; /* since the last sweep */
	bool has_exited;
};

struct shares {
	struct profile *profile;
	struct shares_plan plan;
	struct sharpener *sharpener;
	GHashTable *threads;
	GPtrArray *listed;
	uint64_t entered_uj;
	uint64_t last_end_ns, swept_end_ns; /* of the latest window, now and at the last sweep */
};

struct shares *shares_new(struct profile *profile, const struct shares_plan *plan)
{
	struct shares *shares = g_new(struct shares, 1);

	*shares = (struct shares){
		.profile = profile,
		.plan = *plan,
		.sharpener = sharpener_new(),
		.threads = g_hash_table_new(g_int_hash, g_int_equal),
		.listed = g_ptr_array_new(),
	};
	return shares;
}

static struct node *enter(struct shares *shares, struct frame *const *frames, size_t depth,
			  const struct usage *usage)
{
	struct node *node = profile_stack(shares->profile, frames, depth);

	usage_add(&node->own, usage);
	shares->entered_uj += usage->energy_uj;
	return node;
}

static void enter_as(struct shares *shares, const char *name, const struct usage *usage)
{
	enter(shares, (struct frame *[]){ profile_frame(shares->profile, name) }, 1, usage);
}

static void write_off(struct shares *shares, struct debt *debt)
{
	struct frame *frames[] = { debt->program, profile_frame(shares->profile, NO_SAMPLE) };

	if (!usage_is_empty(&debt->unpaid))
		enter(shares, frames, G_N_ELEMENTS(frames), &debt->unpaid);
	debt->unpaid = (struct usage){ 0 };
}

static struct debt *debt_at(const struct thread *thread, unsigned int index)
{
	return &g_array_index(thread->debts, struct debt, index);
}

static gboolean retire(void *key G_GNUC_UNUSED, void *value, void *shares)
{
	struct thread *thread = value;

	for (unsigned int i = 0; i < thread->debts->len; i++)
		write_off(shares, debt_at(thread, i));
	g_queue_clear_full(&thread->samples, g_free);
	g_array_unref(thread->debts);
	g_free(thread);
	return true;
}

static struct thread *get_thread(struct shares *shares, pid_t tid)
{
	struct thread *thread = g_hash_table_lookup(shares->threads, &tid);

	if (!thread) {
		thread = g_new0(struct thread, 1);
		thread->tid = tid;
		thread->debts = g_array_new(FALSE, FALSE, sizeof(struct debt));
		g_hash_table_insert(shares->threads, &thread->tid, thread);
	}
	thread->is_active = true;
	return thread;
}

void shares_note_birth(struct shares *shares, pid_t tid)
{
	struct thread *thread = get_thread(shares, tid);

	thread->has_exited = false;
	thread->id = 0;
}

void shares_note_exit(struct shares *shares, pid_t tid)
{
	if (g_hash_table_contains(shares->threads, &tid))
		get_thread(shares, tid)->has_exited = true;
}

bool shares_may_follow(const struct shares *shares, pid_t tid)
{
	return !target_is_family(shares->plan.target) ||
	       g_hash_table_contains(shares->threads, &tid);
}

void shares_add_sample(struct shares *shares, pid_t tid, uint64_t time_ns, uint64_t weight,
		       const struct frame *program, const struct stack *stack)
{
	struct sample *sample =
		g_malloc(sizeof(*sample) + (stack->count + 1) * sizeof(struct frame *));

	*sample = (struct sample){ time_ns, MAX(weight, 1), program, stack->count + 1 };
	for (size_t i = 0; i < stack->count; i++)
		sample->frames[stack->count - i] = stack->frames[i];
	g_queue_push_tail(&get_thread(shares, tid)->samples, sample);
}

static bool is_within(const char *path, const char *cgroup)
{
	size_t length = strlen(cgroup);

	return path && !strncmp(path, cgroup, length) &&
	       (!path[length] || path[length] == '/' || length == 1);
}

/* NULL if it is not the target's. */
static struct thread *thread_of(struct shares *shares, const struct geryon_task *task)
{
	const struct target *target = shares->plan.target;
	pid_t tid = (pid_t)task->tid;
	struct thread *thread = g_hash_table_lookup(shares->threads, &tid);

	if (target->kind == TARGET_UNIT && !is_within(task->cgroup, target->cgroup))
		return NULL;
	/* A stranger may have been given the id of a thread that has exited. */
	if (target_is_family(target) &&
	    (!thread || (thread->has_exited && thread->id && thread->id != task->id)))
		return NULL;
	thread = get_thread(shares, tid);
	thread->id = task->id;
	return thread;
}

static void add_debt(struct shares *shares, struct thread *thread, const char *name,
		     unsigned int workload, const struct usage *usage)
{
	struct debt new = { profile_frame(shares->profile, name), workload, { 0 }, 0, 0, false };
	struct debt *debt;
	unsigned int i = 0;

	while (i < thread->debts->len && debt_at(thread, i)->program != new.program)
		i++;
	if (i == thread->debts->len)
		g_array_append_val(thread->debts, new);
	debt = debt_at(thread, i);
	usage_add(&debt->unpaid, usage);
	debt->window_ns += usage->cpu_ns;
	debt->has_run = true;
	if (!thread->is_listed)
		g_ptr_array_add(shares->listed, thread);
	thread->is_listed = true;
}

static void add_row(struct shares *shares, const struct geryon_activity *row,
		    struct window_facts *facts)
{
	const struct geryon_task *task = row->task;
	struct thread *thread =
		row->kind == GERYON_ACTIVITY_KIND_TASK ? thread_of(shares, task) : NULL;
	unsigned int workload =
		g_str_hash(task->name) * 31 + g_str_hash(task->cgroup ?: "") + row->kind;
	struct usage usage = {
		.energy_uj = or_zero(geryon_task_energy_uj(task, GERYON_DEFAULT_DOMAINS,
							   GERYON_ESTIMATOR_ENERGY)),
		.cpu_ns = task->cpu_ns,
	};

	facts->energy_uj += usage.energy_uj;
	facts->shared_ns += row->shared_ns;
	if (thread) {
		add_debt(shares, thread, task->name, workload, &usage);
		return;
	}
	sharpener_add_other(shares->sharpener, workload, usage.cpu_ns);
	if (shares->plan.target->kind == TARGET_MACHINE)
		enter_as(shares,
			 row->kind == GERYON_ACTIVITY_KIND_INTERRUPTS ? "[interrupts]" :
									"[untracked]",
			 &usage);
}

/* The one of its program's name, or else any that has run. */
static struct debt *debt_for(const struct thread *thread, const struct sample *sample)
{
	struct debt *found = NULL;

	for (unsigned int i = 0; i < thread->debts->len; i++) {
		struct debt *debt = debt_at(thread, i);

		if (debt->has_run && (!found || debt->program == sample->program))
			found = debt;
	}
	g_assert(found);
	return found;
}

static uint64_t take_part(uint64_t *whole, uint64_t weight, uint64_t weight_left)
{
	uint64_t part = (unsigned __int128)*whole * weight / weight_left;

	*whole -= part;
	return part;
}

static void pay_sample(struct shares *shares, struct debt *debt, struct sample *sample)
{
	uint64_t window_ns = take_part(&debt->window_ns, sample->weight, debt->weight);
	struct usage usage = {
		.energy_uj = take_part(&debt->unpaid.energy_uj, sample->weight, debt->weight),
		.cpu_ns = take_part(&debt->unpaid.cpu_ns, sample->weight, debt->weight),
		.samples = 1,
	};

	debt->weight -= sample->weight;
	sample->frames[0] = debt->program;
	sharpener_add_sample(shares->sharpener,
			     enter(shares, sample->frames, sample->depth, &usage), window_ns);
}

static void drop_samples_before(struct thread *thread, uint64_t time_ns)
{
	const struct sample *first;

	while ((first = g_queue_peek_head(&thread->samples)) && first->time_ns < time_ns)
		g_free(g_queue_pop_head(&thread->samples));
}

static void pay_thread(struct shares *shares, struct thread *thread,
		       const struct geryon_window *window)
{
	unsigned int due = 0;

	/* Any that are much older had a window that was missed. Packages' windows overlap. */
	drop_samples_before(thread, window->end_ns - MIN(2 * window->duration_ns, window->end_ns));
	for (const GList *each = thread->samples.head; each; each = each->next, due++) {
		const struct sample *sample = each->data;

		if (sample->time_ns > window->end_ns)
			break;
		debt_for(thread, sample)->weight += sample->weight;
	}
	while (due--) {
		g_autofree struct sample *sample = g_queue_pop_head(&thread->samples);

		pay_sample(shares, debt_for(thread, sample), sample);
	}
	for (unsigned int i = thread->debts->len; i--;) {
		struct debt *debt = debt_at(thread, i);

		sharpener_add_other(shares->sharpener, debt->workload, debt->window_ns);
		if (!debt->has_run ||
		    debt->unpaid.cpu_ns > MAX_UNSAMPLED_PERIODS * shares->plan.period_ns)
			write_off(shares, debt);
		debt->window_ns = 0;
		debt->has_run = false;
		if (usage_is_empty(&debt->unpaid))
			g_array_remove_index_fast(thread->debts, i);
	}
	thread->is_listed = false;
}

static bool is_telling(const struct shares *shares, const struct geryon_window *window)
{
	double limit_w = MIN((double)shares->plan.limit_uw / 1e6, (double)window->tdp_mw / 1e3);

	for (const struct geryon_window_energy *const *each = window->energies; *each; each++) {
		double power_w = (double)(*each)->total_uj * 1e3 / (double)window->duration_ns;

		if ((*each)->partial ||
		    ((*each)->domain == GERYON_DOMAIN_PACKAGE && power_w > AT_LIMIT * limit_w))
			return false;
	}
	return shares->plan.sharpens;
}

void shares_add_window(struct shares *shares, const struct geryon_window *window)
{
	struct window_facts facts = {
		.awake_ns = window->duration_ns -
			    MIN(window->idle_ns + window->asleep_ns, window->duration_ns),
		.is_telling = is_telling(shares, window),
	};

	shares->profile->missed_windows += window->missed;
	shares->last_end_ns = MAX(shares->last_end_ns, window->end_ns);
	for (struct geryon_activity **row = window->activity; *row; row++)
		add_row(shares, *row, &facts);
	for (unsigned int i = 0; i < shares->listed->len; i++)
		pay_thread(shares, shares->listed->pdata[i], window);
	g_ptr_array_set_size(shares->listed, 0);
	sharpener_end_window(shares->sharpener, &facts);
}

/* A family's thread is kept for as long as it lives, since nothing else would tell it again. */
static gboolean sweep_one(void *key, void *value, void *data)
{
	struct shares *shares = data;
	struct thread *thread = value;
	bool was_active = thread->is_active;

	thread->is_active = false;
	drop_samples_before(thread, shares->swept_end_ns);
	if (was_active || (target_is_family(shares->plan.target) && !thread->has_exited &&
			   (!kill(thread->tid, 0) || errno != ESRCH)))
		return false;
	return retire(key, thread, shares);
}

void shares_sweep(struct shares *shares)
{
	g_hash_table_foreach_steal(shares->threads, sweep_one, shares);
	shares->swept_end_ns = shares->last_end_ns;
}

void shares_finish(struct shares *shares, uint64_t billed_uj)
{
	g_hash_table_foreach_steal(shares->threads, retire, shares);
	if (billed_uj > shares->entered_uj)
		enter_as(shares, NOT_FOLLOWED,
			 &(struct usage){ .energy_uj = billed_uj - shares->entered_uj });
	sharpener_apply(shares->sharpener, shares->profile);
	sharpener_free(shares->sharpener);
	g_hash_table_unref(shares->threads);
	g_ptr_array_unref(shares->listed);
	g_free(shares);
}
