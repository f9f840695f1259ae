// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A reading's energy is divided in three layers:
 *
 *	idle	what the device draws with no context, which is nobody's
 *	held	what it draws beyond that for having one, in equal parts to all who do
 *	work	the rest, by each process's utilisation times its workload's learned cost
 *
 * Say it idles at 60 W and draws 100 W when held. In a second of 400 J, one process only holds a
 * context and two are equally busy, of which the first costs twice as much. Idle gets 60 J, and the
 * three get 13.3, 13.3 + 200 and 13.3 + 100 J.
 *
 * Samples of utilisation come late. So work that nobody is seen to have done waits for the next
 * that is seen. If none comes, it is the end of the last, or else it is unattributed.
 */
#include <math.h>

#include "each.h"
#include "gpu_books.h"
#include "share.h"

/* Clocks and fans take a while to come down. */
#define SETTLING_NS (3 * NS_PER_S)
/* NVML samples every sixth of a second on some cards, and every second on others. */
#define LONGEST_WAIT_NS (2 * NS_PER_S)
/* A counter may move only ten times a second. */
#define SHORTEST_STRETCH_S 0.9
#define LEVEL_MEMORY_S 60.0
/* More than this above a level is work that was not seen, and as far below it the level was wrong. */
#define LEVEL_RANGE 1.25
#define LEVEL_SLACK_W 2.0
#define WEIGHT_UNIT 0x1p24

static double ceiling_w(const struct gpu_level *level)
{
	return level->power_w * LEVEL_RANGE + LEVEL_SLACK_W;
}

static void learn_level(struct gpu_level *level, uint64_t energy_uj, double elapsed_s)
{
	double power_w;

	level->stretch_j += (double)energy_uj / 1e6;
	level->stretch_s += elapsed_s;
	if (level->stretch_s < SHORTEST_STRETCH_S)
		return;
	power_w = level->stretch_j / level->stretch_s;
	if (level->known_s)
		power_w = MIN(power_w, ceiling_w(level));
	if (power_w * LEVEL_RANGE + LEVEL_SLACK_W < level->power_w)
		level->known_s /= 4;
	level->known_s = MIN(level->known_s, LEVEL_MEMORY_S) + level->stretch_s;
	level->power_w += (power_w - level->power_w) * level->stretch_s / level->known_s;
	level->stretch_j = level->stretch_s = 0;
}

/* Takes from *@left_uj what @power_w draws in that time. */
static uint64_t take(uint64_t *left_uj, double power_w, double elapsed_s)
{
	double wanted_uj = MAX(power_w, 0) * elapsed_s * 1e6;
	uint64_t taken_uj = wanted_uj < (double)*left_uj ? (uint64_t)wanted_uj : *left_uj;

	*left_uj -= taken_uj;
	return taken_uj;
}

static void credit(struct gpu_device *device, enum gpu_account account, uint64_t energy_uj)
{
	device->accounts_uj[account] += energy_uj;
	device->accounts_uj[GPU_TOTAL] += energy_uj;
}

static void pay(struct gpu_device *device, struct gpu_row *row, uint64_t energy_uj)
{
	row->energy_uj += energy_uj;
	credit(device, GPU_PROCESSES, energy_uj);
}

/* By the weights of the last work that was seen. */
static void pay_workers(struct gpu_device *device, uint64_t energy_uj, uint64_t ratio_uj)
{
	uint64_t weights = device->unseen_weight, ratio_weights = device->unseen_ratio_weight;
	struct share by_cost, by_ratio;
	struct gpu_row *row;

	for_each_value(each, device->live_rows, row) {
		weights += row->weight;
		ratio_weights += row->ratio_weight;
	}
	by_cost = gy_share_begin(energy_uj, weights, ++device->sharings);
	by_ratio = gy_share_begin(ratio_uj, ratio_weights, device->sharings);
	for_each_value(each, device->live_rows, row) {
		uint64_t part_uj = share_take(&by_cost, row->weight);

		pay(device, row, part_uj);
		energy_uj -= part_uj;
		row->ratio_uj += share_take(&by_ratio, row->ratio_weight);
	}
	credit(device, GPU_UNATTRIBUTED, energy_uj);
}

static void pay_holders(struct gpu_device *device, unsigned int holders, uint64_t energy_uj)
{
	struct share equally = gy_share_begin(energy_uj, holders, ++device->sharings);
	struct gpu_row *row;

	for_each_value(each, device->live_rows, row) {
		uint64_t part_uj = share_take(&equally, row->holds_context);

		pay(device, row, part_uj);
		if (device->state != GPU_WORKING)
			row->ratio_uj += part_uj;
	}
}

void gpu_share_waiting(struct gpu_device *device)
{
	uint64_t energy_uj = device->waiting_uj;

	device->waiting_uj = 0;
	if (device->worked_ns && device->waiting_since_ns <= device->worked_ns + LONGEST_WAIT_NS)
		pay_workers(device, energy_uj, energy_uj);
	else
		credit(device, GPU_UNATTRIBUTED, energy_uj);
}

void gpu_share_gap(struct gpu_device *device, uint64_t energy_uj, uint64_t elapsed_ns)
{
	credit(device, GPU_IDLE,
	       take(&energy_uj, device->idle.power_w, (double)elapsed_ns / NS_PER_S));
	credit(device, GPU_UNATTRIBUTED, energy_uj);
}

static enum gpu_state state_of(const struct gpu_reading *reading)
{
	if (gpu_reading_has_work(reading))
		return GPU_WORKING;
	if (reading->is_at_rest)
		return GPU_AT_REST;
	for (unsigned int i = 0; i < reading->uses->len; i++)
		if (g_array_index(reading->uses, struct gpu_use, i).holds_context)
			return GPU_HELD;
	return GPU_OBSCURE;
}

void gpu_share_begin(struct gpu_device *device, const struct gpu_reading *reading)
{
	device->state = state_of(reading);
	device->state_since_ns = device->worked_ns = 0;
	device->quiet_s = 0;
	if (device->state == GPU_AT_REST && !device->idle.known_s &&
	    reading->power_uw != GERYON_UNKNOWN)
		device->idle = (struct gpu_level){ (double)reading->power_uw / 1e6,
						   .known_s = SHORTEST_STRETCH_S / 4 };
}

/* Returns how many do. */
static unsigned int mark_holders(struct gpu_device *device, const struct gpu_reading *reading,
				 struct gpu_row *const *rows)
{
	unsigned int holders = 0;
	struct gpu_row *row;

	for_each_value(each, device->live_rows, row)
		row->holds_context = false;
	for (unsigned int i = 0; i < reading->uses->len && !reading->is_at_rest; i++)
		if (rows[i] && g_array_index(reading->uses, struct gpu_use, i).holds_context) {
			rows[i]->holds_context = true;
			holders++;
		}
	return holders;
}

/* @power_w is what the work drew, or NAN if the samples do not cover the same time. */
static void weigh_work(struct gpu_device *device, const struct gpu_reading *reading,
		       struct gpu_row *const *rows, double power_w, double elapsed_s)
{
	g_autofree struct gpu_job *jobs = g_new(struct gpu_job, reading->uses->len);
	struct gpu_row *row;

	for (unsigned int i = 0; i < reading->uses->len; i++)
		jobs[i] = (struct gpu_job){ rows[i] ? rows[i]->process.workload : 0,
					    &g_array_index(reading->uses, struct gpu_use, i), 0 };
	device->costs = device->costs ?: gpu_costs_new();
	gpu_costs_weigh(device->costs, jobs, reading->uses->len, power_w, elapsed_s);
	device->unseen_weight = device->unseen_ratio_weight = 0;
	for_each_value(each, device->live_rows, row)
		row->weight = row->ratio_weight = 0;
	for (unsigned int i = 0; i < reading->uses->len; i++) {
		*(rows[i] ? &rows[i]->weight : &device->unseen_weight) +=
			(uint64_t)ceil(jobs[i].cost * WEIGHT_UNIT);
		*(rows[i] ? &rows[i]->ratio_weight : &device->unseen_ratio_weight) +=
			(uint64_t)ceil(jobs[i].use->busy[GPU_COMPUTE] * WEIGHT_UNIT);
	}
}

/* In a state that has lasted, a level's own noise is part of it. Infinite if it is yet to be known. */
static double allowance_w(const struct gpu_level *level, bool is_settled_there)
{
	if (!is_settled_there)
		return level->power_w;
	return level->known_s ? ceiling_w(level) : INFINITY;
}

/* Unlike rest, this is often brief: a job holds its context for a second or two as it starts. */
static bool is_only_held(const struct gpu_device *device, uint64_t now_ns)
{
	return device->state == GPU_HELD &&
	       (!device->worked_ns || now_ns - device->worked_ns >= SETTLING_NS);
}

/* A reading may hold the start of work whose sample is late, so it waits for the next to agree. */
static void watch_level(struct gpu_device *device, enum gpu_state was, bool is_settled,
			uint64_t energy_uj, uint64_t now_ns)
{
	bool is_quiet = device->state == was &&
			(is_only_held(device, now_ns) || (is_settled && was == GPU_AT_REST));

	if (is_quiet && device->quiet_s)
		learn_level(was == GPU_HELD ? &device->held : &device->idle, device->quiet_uj,
			    device->quiet_s);
	device->quiet_uj = energy_uj;
	device->quiet_s = is_quiet ? (double)(now_ns - device->read_ns) / NS_PER_S : 0;
}

void gpu_share(struct gpu_device *device, const struct gpu_reading *reading,
	       struct gpu_row *const *rows, uint64_t energy_uj, uint64_t now_ns)
{
	double elapsed_s = (double)(now_ns - device->read_ns) / NS_PER_S;
	unsigned int holders = mark_holders(device, reading, rows);
	enum gpu_state was = device->state;
	uint64_t held_uj = 0;
	bool is_settled;

	device->state = state_of(reading);
	if (device->state != was)
		device->state_since_ns = now_ns;
	is_settled = device->state == was &&
		     (!device->state_since_ns || now_ns - device->state_since_ns >= SETTLING_NS);
	watch_level(device, was, is_settled, energy_uj, now_ns);

	credit(device, GPU_IDLE,
	       take(&energy_uj, allowance_w(&device->idle, is_settled && was == GPU_AT_REST),
		    elapsed_s));
	if (holders)
		held_uj = take(&energy_uj,
			       allowance_w(&device->held, is_only_held(device, now_ns)) -
				       device->idle.power_w,
			       elapsed_s);
	pay_holders(device, holders, held_uj);

	if (device->state == GPU_WORKING) {
		weigh_work(device, reading, rows,
			   was == GPU_WORKING ? (double)energy_uj / 1e6 / elapsed_s : NAN,
			   elapsed_s);
		energy_uj += device->waiting_uj;
		pay_workers(device, energy_uj, energy_uj + held_uj);
		device->waiting_uj = 0;
		device->worked_ns = now_ns;
	} else {
		if (!device->waiting_uj)
			device->waiting_since_ns = device->read_ns;
		device->waiting_uj += energy_uj;
		if (device->waiting_uj && now_ns - device->waiting_since_ns >= LONGEST_WAIT_NS)
			gpu_share_waiting(device);
	}
}
