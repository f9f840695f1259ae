// SPDX-License-Identifier: GPL-2.0
/*
 * Fills external_uj from a model that was trained offline, at the interval of its training.
 *
 * A non-linear model does not add up: two tasks that would each add 30 W alone may add 50 W
 * together. So a task's own prediction less idle is only its weight in the machine's
 * prediction less idle, and those two get 25 W each.
 *
 * A task that ends or changes owner is paid at once, so that its exit record need not wait:
 * its weight at the last interval's price, here 5/6. When the interval ends, what it should
 * have had more is unattributed, and what it had too much is set against that.
 *
 * The network is slow, so it never runs under ledger_lock: that is taken only to pay.
 */
#include <linux/slab.h>

#include "model/share.h"
#include "claims.h"
#include "counters.h"
#include "external.h"
#include "frequency.h"
#include "health.h"
#include "package.h"
#include "params.h"
#include "thread.h"

#define MAX_PRICE FRACTION(4, 1)

/* Guards all here, and the claims. What readers see is changed under ledger_lock as well. */
static DEFINE_MUTEX(model_lock);

struct external_model *external_model;
struct external_books external_books;

/* The machine's usage since external_books.settled_ns. */
static struct interval {
	struct usage whole;
	struct usage unclaimed;
	u64 span_ns; /* so far, or as planned if that is longer */
	u64 counted_ns;
	wide_t khz_ns;
	u64 early_weight_uj;
	u64 early_paid_uj;
} interval;

static fixed price;
static u64 overpaid_uj;

/* Each package must have ended a window in it. */
static u64 interval_ns(void)
{
	return greater((u64)external_model->interval_ms * NSEC_PER_MSEC, window_ns());
}

static void enter(u64 *figure_uj, u64 energy_uj)
{
	*figure_uj += energy_uj;
	external_books.total_uj += energy_uj;
}

static void pay_early(struct claim *claim)
{
	u64 weight_uj =
		predictor_weight_uj(&external_model->predictor, &claim->usage, interval.span_ns);
	u64 energy_uj = scale(weight_uj, price, ONE);

	interval.early_weight_uj += weight_uj;
	interval.early_paid_uj += energy_uj;
	mutex_lock(&ledger_lock);
	enter(&external_books.tasks_uj, energy_uj);
	claim_pay(claim, energy_uj);
	mutex_unlock(&ledger_lock);
	cond_resched();
}

static void add_usage(struct usage *usage, const struct slot *slot)
{
	unsigned int i;

	usage->cpu_ns += slot->cpu_ns;
	for (i = 0; i < nr_counters; i++)
		usage->counts[i] += slot->counts[i];
}

/* Interrupts are nobody's bill. No counter is read for them, so their counts go by time. */
static void excuse_interrupts(struct usage *usage, const struct slot *slot)
{
	u64 interrupt_ns = min(slot->interrupt_ns, slot->cpu_ns);
	unsigned int i;

	usage->cpu_ns -= interrupt_ns;
	interval.unclaimed.cpu_ns += interrupt_ns;
	for (i = 0; interrupt_ns && i < nr_counters; i++) {
		u64 count = scale(slot->counts[i], interrupt_ns, slot->cpu_ns);

		usage->counts[i] -= count;
		interval.unclaimed.counts[i] += count;
	}
}

static void enter_slot(const struct slot *slot)
{
	struct claim *claim = slot->thread ? claim_of(slot->thread) : NULL;

	if (claim && !owners_match(&claim->owner, &slot->owner)) {
		pay_early(claim);
		claim = NULL;
	}
	if (!claim && slot->thread)
		claim = claim_open(slot);
	add_usage(claim ? &claim->usage : &interval.unclaimed, slot);
	add_usage(&interval.whole, slot);
	if (claim)
		excuse_interrupts(&claim->usage, slot);
}

static void enter_sheet(const struct sheet *sheet, u32 frequency_khz)
{
	u64 before_ns = interval.whole.cpu_ns;
	unsigned int i;

	for (i = 0; i < sheet->used; i++)
		enter_slot(&sheet->slots[i]);
	enter_slot(&sheet->unknown);
	if (counters_include_cycles() ? sheet->counted && !sheet->outage : frequency_khz) {
		interval.counted_ns += interval.whole.cpu_ns - before_ns;
		interval.khz_ns += (wide_t)frequency_khz * (interval.whole.cpu_ns - before_ns);
	}
}

static void pay_the_dead(const struct sheet *sheet)
{
	unsigned int i;

	for (i = 0; i < sheet->used; i++) {
		const struct thread *thread = sheet->slots[i].thread;

		if (READ_ONCE(thread->dead) && claim_of(thread))
			pay_early(claim_of(thread));
	}
}

static u64 frequency_khz(const struct predictor *predictor)
{
	if (!interval.counted_ns)
		return predictor->frequency_khz;
	if (!counters_include_cycles())
		return wide_divide(interval.khz_ns, interval.counted_ns);
	return scale(interval.whole.counts[model_counters.cycles], NSEC_PER_MSEC,
		     interval.counted_ns);
}

static void publish_sample(struct external_model *model, const u64 *values, u64 power_uw)
{
	const struct network *network = &model->predictor.network;
	bool any_out = false;
	unsigned int i;

	for (i = 0; i < network->nr_inputs; i++) {
		bool is_out = input_is_far_out(&network->ranges[i], values[i]);

		model->values[i] = values[i];
		model->inputs_out_of_range[i] += is_out;
		any_out |= is_out;
	}
	model->power_uw = power_uw;
	model->out_of_range += any_out;
	model->samples++;
}

/* Returns the sum of all weights, claimed or not. */
static u64 weigh_claims(struct predictor *predictor, u64 duration_ns)
{
	u64 sum_uj = interval.early_weight_uj +
		     predictor_weight_uj(predictor, &interval.unclaimed, duration_ns);
	unsigned int i;

	for (i = 0; i < claims_count(); i++) {
		struct claim *claim = claim_at(i);

		claim->weight_uj = predictor_weight_uj(predictor, &claim->usage, duration_ns);
		sum_uj += claim->weight_uj;
		cond_resched();
	}
	return sum_uj;
}

/* Returns what is left for those who were paid early, interrupts, and those with no claim. */
static u64 pay_claims(u64 dynamic_uj, u64 sum_uj)
{
	struct share share = share_begin(dynamic_uj, sum_uj, external_model->samples);
	unsigned int i = claims_count();

	price = sum_uj ? min(fixed_ratio(dynamic_uj, sum_uj), MAX_PRICE) : ONE;
	while (i--) {
		u64 energy_uj = share_take(&share, claim_at(i)->weight_uj);

		claim_pay(claim_at(i), energy_uj);
		enter(&external_books.tasks_uj, energy_uj);
		dynamic_uj -= energy_uj;
		cond_resched();
	}
	return dynamic_uj;
}

static void end_interval(u64 end_ns)
{
	u64 duration_ns = greater(surplus(end_ns, external_books.settled_ns), 1);
	struct predictor *predictor = &external_model->predictor;
	u64 power_uw, predicted_uj, static_uj, sum_uj, left_uj;
	u64 values[GERYON_MAX_INPUTS];

	lockdep_assert_held(&model_lock);
	predictor_rebase(predictor, frequency_khz(predictor));
	predictor_inputs(predictor, &interval.whole, duration_ns, values);
	power_uw = predictor_power_uw(predictor, values);
	predicted_uj = energy_uj_of(power_uw, duration_ns);
	static_uj = energy_uj_of(min(power_uw, predictor->idle_uw), duration_ns);
	sum_uj = weigh_claims(predictor, duration_ns);

	mutex_lock(&ledger_lock);
	publish_sample(external_model, values, power_uw);
	left_uj = pay_claims(predicted_uj - static_uj, sum_uj);
	overpaid_uj += interval.early_paid_uj;
	enter(&external_books.unattributed_uj, surplus(left_uj, overpaid_uj));
	overpaid_uj = surplus(overpaid_uj, left_uj);
	enter(&external_books.static_uj, static_uj);
	external_books.predicted_uj += predicted_uj;
	external_books.settled_ns += duration_ns;
	mutex_unlock(&ledger_lock);
	interval = (struct interval){ 0 };
}

/* An idle machine's windows are long, and would dilute the work on either side of them. */
static void skip_idle_time(u64 work_began_ns)
{
	u64 idle_uj;

	if (work_began_ns < external_books.settled_ns + interval_ns())
		return;
	end_interval(external_books.settled_ns + interval_ns());
	if (work_began_ns < external_books.settled_ns + interval_ns())
		return;
	idle_uj = energy_uj_of(external_model->predictor.idle_uw,
			       work_began_ns - external_books.settled_ns);
	mutex_lock(&ledger_lock);
	enter(&external_books.static_uj, idle_uj);
	external_books.predicted_uj += idle_uj;
	external_books.settled_ns = work_began_ns;
	mutex_unlock(&ledger_lock);
}

static void enter_window(const struct window *window)
{
	u32 busy_khz = counters_include_cycles() ? 0 : frequency_busy_khz(&window->cpus);
	unsigned int cpu;

	skip_idle_time(surplus(window->end_ns, window->busy.duration_ns));
	interval.span_ns =
		greater(interval_ns(), surplus(window->end_ns, external_books.settled_ns));
	for_each_cpu(cpu, &window->cpus) {
		enter_sheet(sheet_closed(cpu), busy_khz);
		cond_resched();
	}
	for_each_cpu(cpu, &window->cpus)
		pay_the_dead(sheet_closed(cpu));
	if (window->end_ns >= external_books.settled_ns + interval_ns())
		end_interval(window->end_ns);
}

void external_settle(const struct window *window)
{
	mutex_lock(&model_lock);
	if (external_model) {
		u64 start_ns = ktime_get_ns();

		enter_window(window);
		health_add(HEALTH_SETTLE_NS, ktime_get_ns() - start_ns);
	}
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

void external_replace(struct external_model *model)
{
	if (model)
		predictor_rebase(&model->predictor, top_trained_khz(&model->predictor));

	mutex_lock(&model_lock);
	if (external_model)
		end_interval(ktime_get_ns());
	claims_free();
	price = ONE;

	mutex_lock(&ledger_lock);
	if (model && !external_model)
		external_books.settled_ns = ktime_get_ns();
	kvfree(external_model);
	WRITE_ONCE(external_model, model);
	mutex_unlock(&ledger_lock);
	mutex_unlock(&model_lock);
}

void external_exit(void)
{
	external_replace(NULL);
}
