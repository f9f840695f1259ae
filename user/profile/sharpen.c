// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The module knows a thread only by its counters. Say one takes turns in two functions, of 20 W and
 * 10 W, that no counter tells apart, beside a steady neighbour of 15 W. The package draws 35 W and
 * 25 W, each is billed half, and so the functions seem to draw 17.5 W and 12.5 W.
 *
 * Samples say which function ran, and so each window is an equation:
 *
 *	energy = the sum over functions of (watts x time on a sampled stack)
 *	       + the sum over other workloads of (watts x time) + being awake + sharing a core
 *
 * The same watts are fitted twice: to what the stacks were billed, and then to these equations, by
 * a ridge regression that leans to the first fit. The noisier the windows, the more it leans. The
 * second fit finds a gap of 10 W where the first has 5 W, and the stacks get the difference, less
 * their program's mean. So the module still decides what each program pays.
 *
 * Times are in milliseconds and energies in millijoules. Only the normal equations are kept.
 */
#include <math.h>
#include <string.h>

#include "sharpen.h"

#define MAX_TERMS 384
#define MAX_WORKLOADS 96
/* A function gets a term once it has been on so many stacks, and on one in so many. */
#define LEAST_SAMPLES 3
#define RAREST 200
/* A workload gets one when it runs for so long in a window. The rest share one. */
#define LEAST_WORKLOAD_MS 2
/* How far the bill of a function may be out, as a part of the mean power. */
#define SPREAD 0.3
/* What the model misses, such as a neighbour's phase, lasts for many windows. */
#define WINDOWS_OF_ONE_ERROR 25
#define NOISE_ROUNDS 4
/* In square milliseconds: next to nothing, but it keeps the equations solvable. */
#define WEAK_RIDGE 1.0
/* No stack loses more than this part of its bill. */
#define MAX_LOSS 0.75

enum fixed_term {
	TERM_SAMPLED,
	TERM_OTHERS,
	TERM_AWAKE,
	TERM_SHARED,
	NR_FIXED_TERMS,
};

/* The sums for least squares. Only the lower triangle is used. */
struct equations {
	double products[MAX_TERMS][MAX_TERMS];
	double targets[MAX_TERMS];
	double squares;
	uint64_t count;
};

/* One equation's terms. */
struct row {
	double values[MAX_TERMS];
	unsigned int used[MAX_TERMS];
	unsigned int count;
};

struct function {
	uint64_t samples;
	uint64_t last_sample;
	unsigned int term; /* zero if it has none */
};

struct sharpener {
	struct equations windows;
	struct row row;
	unsigned int nr_terms;
	bool is_function[MAX_TERMS];
	GArray *functions; /* by the frames' indices */
	GHashTable *workload_terms;
	uint64_t samples;
};

struct sharpener *sharpener_new(void)
{
	struct sharpener *sharpener = g_new0(struct sharpener, 1);

	sharpener->nr_terms = NR_FIXED_TERMS;
	sharpener->functions = g_array_new(FALSE, TRUE, sizeof(struct function));
	sharpener->workload_terms = g_hash_table_new(NULL, NULL);
	return sharpener;
}

void sharpener_free(struct sharpener *sharpener)
{
	g_array_unref(sharpener->functions);
	g_hash_table_unref(sharpener->workload_terms);
	g_free(sharpener);
}

static void row_add(struct row *row, unsigned int term, double value)
{
	if (!row->values[term] && value > 0)
		row->used[row->count++] = term;
	row->values[term] += value;
}

static void row_clear(struct row *row)
{
	while (row->count)
		row->values[row->used[--row->count]] = 0;
}

static double row_times(const struct row *row, const double *watts)
{
	double sum = 0;

	for (unsigned int i = 0; i < row->count; i++)
		sum += row->values[row->used[i]] * watts[row->used[i]];
	return sum;
}

static void equations_add(struct equations *equations, const struct row *row, double target,
			  double weight)
{
	for (unsigned int i = 0; i < row->count; i++) {
		unsigned int first = row->used[i];
		double weighted = weight * row->values[first];

		equations->targets[first] += weighted * target;
		for (unsigned int j = 0; j <= i; j++) {
			unsigned int second = row->used[j];

			equations->products[MAX(first, second)][MIN(first, second)] +=
				weighted * row->values[second];
		}
	}
	equations->squares += weight * target * target;
	equations->count++;
}

static double milli(uint64_t amount, double per_milli)
{
	return (double)amount / per_milli;
}

void sharpener_add_sample(struct sharpener *sharpener, const struct node *stack, uint64_t cpu_ns)
{
	sharpener->samples++;
	row_add(&sharpener->row, TERM_SAMPLED, milli(cpu_ns, 1e6));
	for (const struct node *node = stack; node->parent; node = node->parent) {
		struct function *function;

		if (node->frame->index >= sharpener->functions->len)
			g_array_set_size(sharpener->functions, node->frame->index + 1);
		function =
			&g_array_index(sharpener->functions, struct function, node->frame->index);
		if (function->last_sample == sharpener->samples)
			continue;
		function->last_sample = sharpener->samples;
		if (++function->samples >= MAX(LEAST_SAMPLES, sharpener->samples / RAREST) &&
		    !function->term && sharpener->nr_terms < MAX_TERMS) {
			function->term = sharpener->nr_terms++;
			sharpener->is_function[function->term] = true;
		}
		if (function->term)
			row_add(&sharpener->row, function->term, milli(cpu_ns, 1e6));
	}
}

void sharpener_add_other(struct sharpener *sharpener, unsigned int workload, uint64_t cpu_ns)
{
	void *key = GUINT_TO_POINTER(workload);
	unsigned int term = GPOINTER_TO_UINT(g_hash_table_lookup(sharpener->workload_terms, key));

	if (!term && milli(cpu_ns, 1e6) >= LEAST_WORKLOAD_MS && sharpener->nr_terms < MAX_TERMS &&
	    g_hash_table_size(sharpener->workload_terms) < MAX_WORKLOADS) {
		term = sharpener->nr_terms++;
		g_hash_table_insert(sharpener->workload_terms, key, GUINT_TO_POINTER(term));
	}
	row_add(&sharpener->row, term ?: TERM_OTHERS, milli(cpu_ns, 1e6));
}

void sharpener_end_window(struct sharpener *sharpener, const struct window_facts *facts)
{
	struct row *row = &sharpener->row;

	if (facts->is_telling && row->values[TERM_SAMPLED] > 0) {
		row_add(row, TERM_AWAKE, milli(facts->awake_ns, 1e6));
		row_add(row, TERM_SHARED, milli(facts->shared_ns, 1e6));
		equations_add(&sharpener->windows, row, milli(facts->energy_uj, 1e3), 1);
	}
	row_clear(row);
}

/* Least squares by Cholesky's method, with each term drawn to its @prior by its ridge. */
static void solve(const struct equations *equations, unsigned int count, const double *ridges,
		  const double *prior, double *watts)
{
	double(*lower)[MAX_TERMS] = g_malloc(sizeof(equations->products));

	for (unsigned int i = 0; i < count; i++) {
		watts[i] = equations->targets[i] + ridges[i] * prior[i];
		for (unsigned int j = 0; j <= i; j++) {
			double sum = equations->products[i][j];

			for (unsigned int k = 0; k < j; k++)
				sum -= lower[i][k] * lower[j][k];
			lower[i][j] = i == j ? sqrt(MAX(sum, 0) + ridges[i]) : sum / lower[j][j];
			watts[i] =
				i == j ? watts[i] / lower[i][i] : watts[i] - lower[i][j] * watts[j];
		}
	}
	for (unsigned int i = count; i--;) {
		for (unsigned int j = i + 1; j < count; j++)
			watts[i] -= lower[j][i] * watts[j];
		watts[i] /= lower[i][i];
	}
	g_free(lower);
}

static double mean_square_error(const struct equations *equations, unsigned int count,
				const double *watts)
{
	double sum = equations->squares;

	for (unsigned int i = 0; i < count; i++) {
		sum -= 2 * watts[i] * equations->targets[i];
		for (unsigned int j = 0; j <= i; j++)
			sum += (i == j ? 1 : 2) * watts[i] * watts[j] * equations->products[i][j];
	}
	return MAX(sum, 0) / (double)equations->count;
}

static bool is_sampled(const struct node *node)
{
	return node->parent && node->own.samples && node->own.cpu_ns;
}

static void row_of_stack(const struct sharpener *sharpener, const struct node *stack,
			 struct row *row)
{
	row_clear(row);
	row_add(row, TERM_SAMPLED, 1);
	for (const struct node *node = stack; node->parent; node = node->parent) {
		unsigned int index = node->frame->index, term = 0;

		if (index < sharpener->functions->len)
			term = g_array_index(sharpener->functions, struct function, index).term;
		if (term && !row->values[term])
			row_add(row, term, 1);
	}
}

/* Returns the mean power. */
static double fit_to_bills(const struct sharpener *sharpener, const struct profile *profile,
			   double *watts)
{
	g_autofree struct equations *stacks = g_new0(struct equations, 1);
	double ridges[MAX_TERMS], prior[MAX_TERMS] = { 0 };
	struct row row = { 0 };

	for (unsigned int i = 0; i < profile->nodes->len; i++) {
		const struct node *node = profile->nodes->pdata[i];

		if (!is_sampled(node))
			continue;
		row_of_stack(sharpener, node, &row);
		equations_add(stacks, &row, usage_power_w(&node->own),
			      milli(node->own.cpu_ns, 1e6));
	}
	for (unsigned int i = 0; i < MAX_TERMS; i++)
		ridges[i] = WEAK_RIDGE;
	prior[TERM_SAMPLED] =
		stacks->targets[TERM_SAMPLED] / stacks->products[TERM_SAMPLED][TERM_SAMPLED];
	solve(stacks, sharpener->nr_terms, ridges, prior, watts);
	return prior[TERM_SAMPLED];
}

/* The first round holds the functions to their bills, and each next one knows the noise better. */
static void fit_to_windows(const struct sharpener *sharpener, const double *billed_w,
			   double spread_w, double *watts)
{
	double ridges[MAX_TERMS], variance = sharpener->windows.squares;

	for (int round = 0; round < NOISE_ROUNDS; round++) {
		double ridge = WINDOWS_OF_ONE_ERROR * variance / (spread_w * spread_w);

		for (unsigned int i = 0; i < MAX_TERMS; i++)
			ridges[i] = WEAK_RIDGE + (sharpener->is_function[i] ? ridge : 0);
		solve(&sharpener->windows, sharpener->nr_terms, ridges, billed_w, watts);
		variance = mean_square_error(&sharpener->windows, sharpener->nr_terms, watts);
	}
}

/* @stacks are one program's. Rounding the running sum loses no microjoule. */
static void correct(const struct sharpener *sharpener, const GPtrArray *stacks,
		    const double *changes_w)
{
	double *wanted_uj = g_new0(double, stacks->len);
	double change_uj = 0, sum_uj = 0, running_uj = 0;
	struct usage billed = { 0 };
	struct row row = { 0 };
	uint64_t given_uj = 0;

	for (unsigned int i = 0; i < stacks->len; i++) {
		const struct node *node = stacks->pdata[i];

		row_of_stack(sharpener, node, &row);
		wanted_uj[i] = row_times(&row, changes_w) * milli(node->own.cpu_ns, 1e3);
		change_uj += wanted_uj[i];
		usage_add(&billed, &node->own);
	}
	for (unsigned int i = 0; i < stacks->len; i++) {
		const struct usage *own = &((struct node *)stacks->pdata[i])->own;

		wanted_uj[i] -= change_uj * (double)own->cpu_ns / (double)billed.cpu_ns;
		wanted_uj[i] = MAX(wanted_uj[i], -MAX_LOSS * (double)own->energy_uj) +
			       (double)own->energy_uj;
		sum_uj += wanted_uj[i];
	}
	for (unsigned int i = 0; i < stacks->len && isfinite(change_uj) && sum_uj > 0; i++) {
		uint64_t due_uj = billed.energy_uj;

		running_uj += wanted_uj[i];
		if (i + 1 < stacks->len)
			due_uj = MIN(due_uj, (uint64_t)(running_uj / sum_uj * (double)due_uj));
		((struct node *)stacks->pdata[i])->own.energy_uj = due_uj - given_uj;
		given_uj = due_uj;
	}
	g_free(wanted_uj);
}

static void free_array(void *array)
{
	g_ptr_array_unref(array);
}

static GHashTable *stacks_by_program(const struct profile *profile)
{
	GHashTable *programs = g_hash_table_new_full(NULL, NULL, NULL, free_array);

	for (unsigned int i = 0; i < profile->nodes->len; i++) {
		struct node *node = profile->nodes->pdata[i], *program = node;

		if (!is_sampled(node))
			continue;
		while (program->depth > 1)
			program = program->parent;
		if (!g_hash_table_contains(programs, program))
			g_hash_table_insert(programs, program, g_ptr_array_new());
		g_ptr_array_add(g_hash_table_lookup(programs, program), node);
	}
	return programs;
}

void sharpener_apply(const struct sharpener *sharpener, struct profile *profile)
{
	double billed_w[MAX_TERMS] = { 0 }, changes_w[MAX_TERMS] = { 0 }, mean_w;
	g_autoptr(GHashTable) programs = NULL;
	GHashTableIter each;
	void *stacks;

	/* So few windows say nothing of their own noise. */
	if (sharpener->windows.count < WINDOWS_OF_ONE_ERROR)
		return;
	mean_w = fit_to_bills(sharpener, profile, billed_w);
	if (!(mean_w > 0))
		return;
	fit_to_windows(sharpener, billed_w, SPREAD * mean_w, changes_w);
	for (unsigned int i = 0; i < sharpener->nr_terms; i++)
		changes_w[i] -= billed_w[i];
	programs = stacks_by_program(profile);
	g_hash_table_iter_init(&each, programs);
	while (g_hash_table_iter_next(&each, NULL, &stacks))
		correct(sharpener, stacks, changes_w);
}
