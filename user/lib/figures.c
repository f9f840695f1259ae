// SPDX-License-Identifier: LGPL-2.1-or-later
/* The time, counters and energy that tasks, totals and measurements have in common. */
#include <errno.h>
#include <stdlib.h>

#include "internal.h"

static const enum geryon_attribute energy_attributes[NR_ENERGY_FIGURES] = {
	[GERYON_ESTIMATOR_ENERGY] = GERYON_A_ENERGY_UJ,
	[GERYON_ESTIMATOR_USAGE] = GERYON_A_USAGE_UJ,
	[GERYON_ESTIMATOR_RATIO] = GERYON_A_RATIO_UJ,
	[GERYON_ESTIMATOR_REGRESSION] = GERYON_A_REGRESSION_UJ,
	[FIGURE_UNCERTAINTY] = GERYON_A_UNCERTAINTY_UJ,
	[FIGURE_STATIC] = GERYON_A_STATIC_UJ,
};

static const struct geryon_task nobody = {
	.id = GERYON_UNKNOWN,
	.pid = GERYON_UNKNOWN,
	.tid = GERYON_UNKNOWN,
	.uid = GERYON_UNKNOWN,
	.threads = GERYON_UNKNOWN,
	.name = "",
	.settled_ns = GERYON_UNKNOWN,
	.processes = GERYON_UNKNOWN,
	.sequence = GERYON_UNKNOWN,
	.start_ns = GERYON_UNKNOWN,
	.end_ns = GERYON_UNKNOWN,
	.wait_status = GERYON_UNKNOWN,
};

static int decode_energy(struct task *task, const struct nlattr *nest)
{
	struct attributes fields;
	uint64_t domain;

	if (geryon_parse_nest(&fields, nest))
		return -EPROTO;
	domain = get_u32(&fields, GERYON_A_DOMAIN);
	if (domain >= GERYON_NR_DOMAINS)
		return 0;
	task->domains |= GERYON_DOMAIN_BIT(domain);
	for (size_t i = 0; i < NR_ENERGY_FIGURES; i++)
		task->energy_uj[i][domain] = get_u64(&fields, energy_attributes[i]);
	return 0;
}

static uint64_t get_high(const struct attributes *attributes, enum geryon_attribute type)
{
	return has(attributes, type) ? get_u32(attributes, type) : 0;
}

static int decode_counter(struct task *task, const struct nlattr *nest)
{
	struct attributes fields;
	uint64_t index;

	if (geryon_parse_nest(&fields, nest))
		return -EPROTO;
	index = get_u32(&fields, GERYON_A_COUNTER_INDEX);
	if (index < GERYON_MAX_COUNTERS) {
		task->counters[index] = get_u64(&fields, GERYON_A_VALUE);
		task->counters_high[index] = get_high(&fields, GERYON_A_VALUE_HIGH);
	}
	return 0;
}

static int decode_nests(struct task *task, const struct attributes *reply)
{
	struct nlattr *attribute;
	int remaining;

	for (size_t i = 0; i < GERYON_MAX_COUNTERS; i++)
		task->counters[i] = GERYON_UNKNOWN;
	nla_for_each_attr(attribute, reply->head, reply->length, remaining) {
		int type = nla_type(attribute);

		if ((type == GERYON_A_ENERGY && decode_energy(task, attribute)) ||
		    (type == GERYON_A_COUNTER && decode_counter(task, attribute)))
			return -EPROTO;
	}
	return 0;
}

int geryon_decode_figures(struct task *task, const struct attributes *reply)
{
	task->visible = nobody;
	task->visible.settled_ns = get_u64(reply, GERYON_A_SETTLED_NS);
	task->visible.cpu_ns = get_u64(reply, GERYON_A_CPU_NS);
	task->visible.uncounted_ns = get_u64(reply, GERYON_A_UNCOUNTED_NS);
	task->visible.interrupt_ns = get_u64(reply, GERYON_A_INTERRUPT_NS);
	task->visible.cpu_ns_high = get_high(reply, GERYON_A_CPU_NS_HIGH);
	task->visible.uncounted_ns_high = get_high(reply, GERYON_A_UNCOUNTED_NS_HIGH);
	task->visible.interrupt_ns_high = get_high(reply, GERYON_A_INTERRUPT_NS_HIGH);
	task->external_uj = get_u64(reply, GERYON_A_EXTERNAL_UJ);
	return decode_nests(task, reply);
}

typedef unsigned __int128 wide_t;

/* What is not known has no high part, so it is GERYON_UNKNOWN here too. */
typedef wide_t (*operation)(wide_t figure, wide_t operand);

static wide_t add(wide_t sum, wide_t figure)
{
	return sum == GERYON_UNKNOWN || figure == GERYON_UNKNOWN ? GERYON_UNKNOWN : sum + figure;
}

/* A figure that was unknown at the baseline has been counted only since. */
static wide_t subtract(wide_t figure, wide_t baseline)
{
	if (figure == GERYON_UNKNOWN || baseline == GERYON_UNKNOWN)
		return figure;
	return figure > baseline ? figure - baseline : 0;
}

static void combine_wide(uint64_t *low, uint64_t *high, uint64_t other_low, uint64_t other_high,
			 operation apply)
{
	wide_t result = apply((wide_t)*high << 64 | *low, (wide_t)other_high << 64 | other_low);

	*low = (uint64_t)result;
	*high = (uint64_t)(result >> 64);
}

static void combine(struct task *task, const struct task *other, operation apply)
{
	const struct geryon_task *theirs = &other->visible;
	struct geryon_task *ours = &task->visible;

	combine_wide(&ours->cpu_ns, &ours->cpu_ns_high, theirs->cpu_ns, theirs->cpu_ns_high, apply);
	combine_wide(&ours->uncounted_ns, &ours->uncounted_ns_high, theirs->uncounted_ns,
		     theirs->uncounted_ns_high, apply);
	combine_wide(&ours->interrupt_ns, &ours->interrupt_ns_high, theirs->interrupt_ns,
		     theirs->interrupt_ns_high, apply);
	for (size_t i = 0; i < GERYON_MAX_COUNTERS; i++)
		combine_wide(&task->counters[i], &task->counters_high[i], other->counters[i],
			     other->counters_high[i], apply);
	task->external_uj = (uint64_t)apply(task->external_uj, other->external_uj);
	for (size_t i = 0; i < NR_ENERGY_FIGURES; i++)
		for (size_t domain = 0; domain < GERYON_NR_DOMAINS; domain++)
			task->energy_uj[i][domain] = (uint64_t)apply(task->energy_uj[i][domain],
								     other->energy_uj[i][domain]);
}

void geryon_figures_add(struct task *sum, const struct task *task)
{
	combine(sum, task, add);
	sum->domains |= task->domains;
	if (task->visible.settled_ns < sum->visible.settled_ns)
		sum->visible.settled_ns = task->visible.settled_ns;
}

void geryon_figures_subtract(struct task *task, const struct task *baseline)
{
	combine(task, baseline, subtract);
}

struct geryon_task *geryon_tasks_sum(const struct geryon_task *const *tasks, size_t count)
{
	struct task *sum = calloc(1, sizeof(*sum));

	if (!sum)
		return NULL;
	sum->visible = nobody;
	sum->external_uj = count ? 0 : GERYON_UNKNOWN;
	for (size_t i = 0; i < count; i++)
		geryon_figures_add(sum, (const struct task *)tasks[i]);
	return &sum->visible;
}

static uint64_t sum_domains(const struct task *task, unsigned int domains,
			    const uint64_t *by_domain_uj)
{
	uint64_t sum_uj = 0;

	if (!(domains & task->domains) || geryon_domains_overlap(domains))
		return GERYON_UNKNOWN;
	for (unsigned int domain = 0; domain < GERYON_NR_DOMAINS; domain++) {
		if (!(domains & task->domains & GERYON_DOMAIN_BIT(domain)))
			continue;
		if (by_domain_uj[domain] == GERYON_UNKNOWN)
			return GERYON_UNKNOWN;
		sum_uj += by_domain_uj[domain];
	}
	return sum_uj;
}

uint64_t geryon_task_energy_uj(const struct geryon_task *visible, unsigned int domains,
			       enum geryon_estimator estimator)
{
	const struct task *task = (const struct task *)visible;

	if (estimator == GERYON_ESTIMATOR_EXTERNAL)
		return task->external_uj;
	if (estimator > GERYON_ESTIMATOR_REGRESSION)
		return GERYON_UNKNOWN;
	return sum_domains(task, domains, task->energy_uj[estimator]);
}

uint64_t geryon_task_uncertainty_uj(const struct geryon_task *visible, unsigned int domains)
{
	const struct task *task = (const struct task *)visible;

	return sum_domains(task, domains, task->energy_uj[FIGURE_UNCERTAINTY]);
}

uint64_t geryon_task_static_uj(const struct geryon_task *visible, unsigned int domains)
{
	const struct task *task = (const struct task *)visible;

	return sum_domains(task, domains, task->energy_uj[FIGURE_STATIC]);
}

uint64_t geryon_task_counter(const struct geryon_task *visible, unsigned int index)
{
	const struct task *task = (const struct task *)visible;

	return index < GERYON_MAX_COUNTERS ? task->counters[index] : GERYON_UNKNOWN;
}

uint64_t geryon_task_counter_high(const struct geryon_task *visible, unsigned int index)
{
	const struct task *task = (const struct task *)visible;

	return index < GERYON_MAX_COUNTERS ? task->counters_high[index] : 0;
}
