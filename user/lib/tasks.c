// SPDX-License-Identifier: LGPL-2.1-or-later
#include <errno.h>
#include <stdlib.h>

#include "internal.h"

/* The estimators that the contract carries. Any other is unknown. */
static const enum geryon_attribute estimator_attributes[] = {
	[GERYON_ESTIMATOR_ENERGY] = GERYON_A_ENERGY_UJ,
	[GERYON_ESTIMATOR_USAGE] = GERYON_A_USAGE_UJ,
	[GERYON_ESTIMATOR_RATIO] = GERYON_A_RATIO_UJ,
	[GERYON_ESTIMATOR_REGRESSION] = GERYON_A_REGRESSION_UJ,
};

#define NR_ESTIMATORS ARRAY_SIZE(estimator_attributes)

/* The arrays are private so that they can grow without moving a public member. */
struct task {
	struct geryon_task visible;
	unsigned int domains;
	uint64_t energy_uj[NR_ESTIMATORS][GERYON_NR_DOMAINS];
	uint64_t uncertainty_uj[GERYON_NR_DOMAINS];
	uint64_t counters[GERYON_MAX_COUNTERS];
	char name[];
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
	for (size_t i = 0; i < NR_ESTIMATORS; i++)
		task->energy_uj[i][domain] = get_u64(&fields, estimator_attributes[i]);
	task->uncertainty_uj[domain] = get_u64(&fields, GERYON_A_UNCERTAINTY_UJ);
	return 0;
}

static int decode_counter(struct task *task, const struct nlattr *nest)
{
	struct attributes fields;
	uint64_t index;

	if (geryon_parse_nest(&fields, nest))
		return -EPROTO;
	index = get_u32(&fields, GERYON_A_COUNTER_INDEX);
	if (index < GERYON_MAX_COUNTERS)
		task->counters[index] = get_u64(&fields, GERYON_A_VALUE);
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

static int decode_task(const struct attributes *reply, void *tasks)
{
	const struct nlattr *name = reply->by_type[GERYON_A_NAME];
	struct task *task;

	if (!name || !has(reply, GERYON_A_ID))
		return -EPROTO;
	task = geryon_list_add(tasks, sizeof(*task) + nla_len(name));
	if (!task)
		return -ENOMEM;

	nla_strlcpy(task->name, name, nla_len(name));
	task->visible = (struct geryon_task){
		.id = get_u64(reply, GERYON_A_ID),
		.pid = get_u32(reply, GERYON_A_PID),
		.tid = get_u32(reply, GERYON_A_TID),
		.uid = get_u32(reply, GERYON_A_UID),
		.threads = get_u32(reply, GERYON_A_THREADS),
		.name = task->name,
		.kernel_thread = has(reply, GERYON_A_KERNEL_THREAD),
		.predates_load = has(reply, GERYON_A_PREDATES_LOAD),
		.settled_ns = get_u64(reply, GERYON_A_SETTLED_NS),
		.cpu_ns = get_u64(reply, GERYON_A_CPU_NS),
		.uncounted_ns = get_u64(reply, GERYON_A_UNCOUNTED_NS),
		.interrupt_ns = get_u64(reply, GERYON_A_INTERRUPT_NS),
	};
	return decode_nests(task, reply);
}

int geryon_get_task(struct geryon *geryon, pid_t pid, enum geryon_scope scope,
		    struct geryon_task **task)
{
	struct request request = {
		.command = GERYON_CMD_TASK_GET,
		.arguments = { { GERYON_A_PID, pid }, { GERYON_A_SCOPE, scope } },
		.decode = decode_task,
	};
	void **items;
	int error = geryon_request_list(geryon, &request, &items);

	if (error)
		return error;
	*task = items[0];
	free(items);
	return 0;
}

void geryon_task_free(struct geryon_task *task)
{
	free(task);
}

int geryon_get_tasks(struct geryon *geryon, enum geryon_scope scope, struct geryon_task ***tasks)
{
	struct request request = {
		.command = GERYON_CMD_TASK_GET,
		.dump = true,
		.arguments = { { GERYON_A_SCOPE, scope } },
		.decode = decode_task,
	};
	void **items;
	int error = geryon_request_list(geryon, &request, &items);

	if (!error)
		*tasks = (struct geryon_task **)items;
	return error;
}

void geryon_tasks_free(struct geryon_task **tasks)
{
	geryon_list_free((void **)tasks);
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

	if (estimator >= NR_ESTIMATORS)
		return GERYON_UNKNOWN;
	return sum_domains(task, domains, task->energy_uj[estimator]);
}

uint64_t geryon_task_uncertainty_uj(const struct geryon_task *visible, unsigned int domains)
{
	const struct task *task = (const struct task *)visible;

	return sum_domains(task, domains, task->uncertainty_uj);
}

uint64_t geryon_task_counter(const struct geryon_task *visible, unsigned int index)
{
	const struct task *task = (const struct task *)visible;

	return index < GERYON_MAX_COUNTERS ? task->counters[index] : GERYON_UNKNOWN;
}
