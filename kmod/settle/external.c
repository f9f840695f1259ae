// SPDX-License-Identifier: GPL-2.0
/*
 * Fills external_uj from a model that was trained offline, once in each period of its training.
 *
 * A non-linear model does not add up: two tasks that would each add 30 W alone may add 50 W
 * together. So a task's own prediction less idle is only its weight in the machine's
 * prediction less idle, and those two get 25 W each.
 *
 * A task that ends or changes owner is paid at once, so that its exit record need not wait:
 * its weight at the last period's price, here 5/6. When the period ends, what it should
 * have had more is unattributed, and what it had too much is set against that.
 *
 * The network is slow, so it never runs under gy_ledger_lock: that is taken only to pay.
 */
#include <linux/slab.h>

#include "acct/threads.h"
#include "base/health.h"
#include "base/ledger.h"
#include "base/params.h"
#include "hw/counters.h"
#include "model/share.h"
#include "settle/batches.h"
#include "settle/external.h"
#include "settle/gather.h"
#include "window/package.h"

#define MAX_PRICE FRACTION(4, 1)
#define MIN_PENDING 256U

/* Guards all here. What readers see is changed under gy_ledger_lock as well. */
static DEFINE_MUTEX(model_lock);

struct external_model *gy_external_model;
struct external_books gy_external_books;

/* The machine's usage since gy_external_books.settled_ns. */
static struct period {
	struct cpu_usage whole;
	struct cpu_usage nobodys;
	u64 span_ns; /* so far, or as planned if that is longer */
	u64 counted_ns;
	wide_t khz_ns;
	u64 early_weight_uj;
	u64 early_paid_uj;
} period;

/* What each thread has done in this period, for one owner. A thread has one at most. */
struct pending_usage {
	struct thread *thread; /* holds a reference */
	struct owner owner;
	struct cpu_usage usage;
	u64 weight_uj;
};

static struct pending_usage *pending;
static unsigned int nr_pending, pending_room;

static fixed price;
static u64 overpaid_uj;

/* Each package must have ended a window in it. */
static u64 period_ns(void)
{
	return max((u64)gy_external_model->interval_ms * NSEC_PER_MSEC, window_ns());
}

static void enter(u64 *figure_uj, u64 energy_uj)
{
	*figure_uj += energy_uj;
	gy_external_books.total_uj += energy_uj;
}

/* A place left over from an earlier period does not point back. */
static struct pending_usage *find_pending(const struct thread *thread)
{
	if (thread && thread->pending < nr_pending && pending[thread->pending].thread == thread)
		return &pending[thread->pending];
	return NULL;
}

static void replace_pending(struct pending_usage *array, unsigned int room)
{
	health_add(HEALTH_TABLE_BYTES, ((s64)room - pending_room) * (s64)sizeof(*pending));
	kvfree(pending);
	pending = array;
	pending_room = room;
}

/* NULL if memory is short. May move the others. */
static struct pending_usage *add_pending(const struct gathered_task *task)
{
	if (nr_pending == pending_room) {
		unsigned int room = max(2 * pending_room, MIN_PENDING);
		struct pending_usage *larger = kvmalloc_array(room, sizeof(*larger), SPARE_GFP);

		if (!larger) {
			health_count(HEALTH_FAILED_ALLOCATIONS);
			return NULL;
		}
		if (nr_pending)
			memcpy(larger, pending, nr_pending * sizeof(*pending));
		replace_pending(larger, room);
	}
	refcount_inc(&task->thread->references);
	task->thread->pending = nr_pending;
	pending[nr_pending] = (struct pending_usage){ task->thread, task->owner };
	return &pending[nr_pending++];
}

/* Pays and removes @own. The last pending usage takes its place. */
static void pay(struct pending_usage *own, u64 energy_uj)
{
	struct group_usage group = { .usage.external_uj = energy_uj };
	struct thread *thread = own->thread;

	lockdep_assert_held(&gy_ledger_lock);
	enter(&gy_external_books.tasks_uj, energy_uj);
	thread->usage.external_uj += energy_uj;
	if (energy_uj)
		gy_batches_post_apart(&own->owner, thread->process, &group);
	*own = pending[--nr_pending];
	own->thread->pending = own - pending;
	thread_put(thread);
}

static void pay_early(struct pending_usage *own)
{
	u64 weight_uj =
		gy_predictor_weight_uj(&gy_external_model->predictor, &own->usage, period.span_ns);
	u64 energy_uj = scale(weight_uj, price, ONE);

	period.early_weight_uj += weight_uj;
	period.early_paid_uj += energy_uj;
	mutex_lock(&gy_ledger_lock);
	pay(own, energy_uj);
	mutex_unlock(&gy_ledger_lock);
}

/* Interrupts are nobody's bill. No counter is read for them, so their counts go by time. */
static void add_usage(struct cpu_usage *usage, u64 cpu_ns, const struct gathered_task *task)
{
	unsigned int i;

	period.whole.cpu_ns += cpu_ns;
	period.nobodys.cpu_ns += task->interrupt_ns;
	usage->cpu_ns += cpu_ns - task->interrupt_ns;
	for (i = 0; i < gy_nr_counters; i++) {
		u64 excused =
			task->interrupt_ns ? scale(task->counts[i], task->interrupt_ns, cpu_ns) : 0;

		period.whole.counts[i] += task->counts[i];
		period.nobodys.counts[i] += excused;
		usage->counts[i] += task->counts[i] - excused;
	}
}

static void add_task(const struct task_sample *sample, const struct gathered_task *task, u32 khz)
{
	u64 counted_ns = counters_include_cycles() ? sample->counted_ns : khz ? sample->cpu_ns : 0;
	struct pending_usage *own = find_pending(task->thread);

	if (own && !owners_match(&own->owner, &task->owner)) {
		pay_early(own);
		own = NULL;
	}
	if (!own && task->thread)
		own = add_pending(task);
	add_usage(own ? &own->usage : &period.nobodys, sample->cpu_ns, task);
	period.counted_ns += counted_ns;
	period.khz_ns += (wide_t)khz * counted_ns;
}

static u64 frequency_khz(const struct predictor *predictor)
{
	if (!period.counted_ns)
		return predictor->frequency_khz;
	if (!counters_include_cycles())
		return gy_wide_divide(period.khz_ns, period.counted_ns);
	return scale(period.whole.counts[gy_model_counters.cycles], NSEC_PER_MSEC,
		     period.counted_ns);
}

static void publish_sample(struct external_model *model, const u64 *values, u64 power_uw)
{
	const struct network *network = &model->predictor.network;
	bool any_out = false;
	unsigned int i;

	for (i = 0; i < network->nr_inputs; i++) {
		bool is_out = gy_input_is_far_out(&network->ranges[i], values[i]);

		model->values[i] = values[i];
		model->inputs_out_of_range[i] += is_out;
		any_out |= is_out;
	}
	model->power_uw = power_uw;
	model->out_of_range += any_out;
	model->samples++;
}

/* Returns the sum of all weights, pending or not. */
static u64 weigh_pending(struct predictor *predictor, u64 duration_ns)
{
	u64 sum_uj = period.early_weight_uj +
		     gy_predictor_weight_uj(predictor, &period.nobodys, duration_ns);
	unsigned int i;

	for (i = 0; i < nr_pending; i++) {
		pending[i].weight_uj =
			gy_predictor_weight_uj(predictor, &pending[i].usage, duration_ns);
		sum_uj += pending[i].weight_uj;
		cond_resched();
	}
	return sum_uj;
}

/* Returns what is left for those who were paid early, the interrupts and the untracked. */
static u64 pay_pending(u64 dynamic_uj, u64 sum_uj)
{
	struct share share = gy_share_begin(dynamic_uj, sum_uj, gy_external_model->samples);

	price = sum_uj ? min(fixed_ratio(dynamic_uj, sum_uj), MAX_PRICE) : ONE;
	while (nr_pending) {
		u64 energy_uj = share_take(&share, pending[nr_pending - 1].weight_uj);

		pay(&pending[nr_pending - 1], energy_uj);
		dynamic_uj -= energy_uj;
		cond_resched();
	}
	return dynamic_uj;
}

static void end_period(u64 end_ns)
{
	u64 duration_ns = max(surplus(end_ns, gy_external_books.settled_ns), 1);
	struct predictor *predictor = &gy_external_model->predictor;
	u64 power_uw, predicted_uj, static_uj, sum_uj, left_uj;
	u64 values[GERYON_MAX_INPUTS];

	lockdep_assert_held(&model_lock);
	gy_predictor_rebase(predictor, frequency_khz(predictor));
	gy_predictor_inputs(predictor, &period.whole, duration_ns, values);
	power_uw = gy_predictor_power_uw(predictor, values);
	predicted_uj = energy_uj_of(power_uw, duration_ns);
	static_uj = energy_uj_of(min(power_uw, predictor->idle_uw), duration_ns);
	sum_uj = weigh_pending(predictor, duration_ns);

	mutex_lock(&gy_ledger_lock);
	publish_sample(gy_external_model, values, power_uw);
	left_uj = pay_pending(predicted_uj - static_uj, sum_uj);
	overpaid_uj += period.early_paid_uj;
	enter(&gy_external_books.unattributed_uj, surplus(left_uj, overpaid_uj));
	overpaid_uj = surplus(overpaid_uj, left_uj);
	enter(&gy_external_books.static_uj, static_uj);
	gy_external_books.predicted_uj += predicted_uj;
	gy_external_books.settled_ns += duration_ns;
	mutex_unlock(&gy_ledger_lock);
	period = (struct period){ 0 };
}

/* An idle machine's windows are long, and would dilute the work on either side of them. */
static void skip_idle_time(u64 work_began_ns)
{
	u64 idle_uj;

	if (work_began_ns < gy_external_books.settled_ns + period_ns())
		return;
	end_period(gy_external_books.settled_ns + period_ns());
	if (work_began_ns < gy_external_books.settled_ns + period_ns())
		return;
	idle_uj = energy_uj_of(gy_external_model->predictor.idle_uw,
			       work_began_ns - gy_external_books.settled_ns);
	mutex_lock(&gy_ledger_lock);
	enter(&gy_external_books.static_uj, idle_uj);
	gy_external_books.predicted_uj += idle_uj;
	gy_external_books.settled_ns = work_began_ns;
	mutex_unlock(&gy_ledger_lock);
}

static void add_window(const struct window *window, const struct gathered *gathered)
{
	const struct task_sample *samples = gathered->activity.samples;
	unsigned int i;

	skip_idle_time(surplus(window->end_ns, window->busy.duration_ns));
	period.span_ns = max(period_ns(), surplus(window->end_ns, gy_external_books.settled_ns));
	for (i = 0; i < gathered->nr_tasks; i++) {
		if (samples[i].kind != GERYON_ACTIVITY_KIND_INTERRUPTS)
			add_task(&samples[i], &gathered->tasks[i], gathered->frequency_khz);
		cond_resched();
	}
	for (i = 0; i < gathered->nr_tasks; i++) {
		struct pending_usage *own = find_pending(gathered->tasks[i].thread);

		if (own && READ_ONCE(own->thread->dead))
			pay_early(own);
		cond_resched();
	}
	if (window->end_ns >= gy_external_books.settled_ns + period_ns())
		end_period(window->end_ns);
}

void gy_external_settle(const struct window *window, const struct gathered *gathered)
{
	mutex_lock(&model_lock);
	if (gy_external_model)
		add_window(window, gathered);
	mutex_unlock(&model_lock);
}

static u64 top_trained_khz(const struct predictor *predictor)
{
	unsigned int i;

	for (i = 0; i < predictor->network.nr_inputs; i++) {
		if (predictor->kinds[i] == INPUT_FREQUENCY)
			return predictor->network.ranges[i].high;
	}
	return 0;
}

void gy_external_replace(struct external_model *model)
{
	if (model)
		gy_predictor_rebase(&model->predictor, top_trained_khz(&model->predictor));

	mutex_lock(&model_lock);
	if (gy_external_model)
		end_period(ktime_get_ns());
	replace_pending(NULL, 0);
	price = ONE;

	mutex_lock(&gy_ledger_lock);
	if (model && !gy_external_model)
		gy_external_books.settled_ns = ktime_get_ns();
	kvfree(gy_external_model);
	WRITE_ONCE(gy_external_model, model);
	mutex_unlock(&gy_ledger_lock);
	mutex_unlock(&model_lock);
}

void gy_external_exit(void)
{
	gy_external_replace(NULL);
}
