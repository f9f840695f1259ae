// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Minimise the sum of |P(p,t) - P(p,t-1)|, with P >= 0 and each step's P summing to its demand.
 *
 * As written, that has a variable for each job and step: a million, if 1,000 jobs overlap. But
 * any P(p,.) is a pile of layers, each a constant power from one edge between steps to a later
 * one, and its variation is the sum of their heights, once for each end of a layer that is not
 * an end of the job:
 *
 *         +---+            the upper layer costs 2 a watt,
 *     +---+---+---+        the middle one 1,
 *     +-----------+---+
 *     +---------------+    and the lower one, which lasts as long as the job, nothing.
 *
 * At each edge, the layers that begin less those that end must equal the change in demand. That
 * is a minimum-cost flow with a row per edge, of which an optimum uses no more layers than there
 * are rows. So GLPK is given a few, and its dual values say which others would help, until none
 * would. The optimum is that of the whole program.
 *
 * Optima are seldom unique. Among them, two more passes find the one whose changes come earliest
 * in their jobs' runs and the one whose changes come latest. The answer is their mean.
 */
#include <err.h>
#include <math.h>

#include <glpk.h>

#include "frontier.h"

/* Above GLPK's own tolerance, or it would be offered the same layer for ever. */
#define LEAST_GAIN 1e-6
/* Outweighs any gain in timing, so that a layer that no optimum has is never offered. */
#define OFF_OPTIMUM_COST 1e6
/* Layers near the ends of jobs help most, so the search begins there and widens. */
#define FIRST_REACH 8
#define REACH_GROWTH 8
#define ROWS_PER_WORTHWHILE_OFFER 8
/* Layers this close to helping are likely to be needed again. */
#define KEPT_REDUCED_COST 1e-3

enum goal {
	LEAST_VARIATION,
	EARLIEST_CHANGES,
	LATEST_CHANGES
};

struct layer {
	struct span *span;
	size_t from;
	size_t to;
};

struct offer {
	struct layer layer;
	double reduced_cost;
};

/* Reduced costs for the span in hand. A layer's is the sum of those at its two ends. */
struct edge {
	double begin_cost;
	double end_cost;
};

/* Steps that jobs link together. Arrays by edge count from the first. */
struct stretch {
	struct span *spans;
	size_t nr_spans;
	size_t first;
	size_t nr_steps;
	const double *edges_s;
	enum goal goal;
	glp_prob *program;
	GArray *layers; /* one a column */
	double cost_at_last_drop;
	size_t reach; /* how many steps from the ends of its job a layer is looked for */
	struct edge *edges;
	double *duals;
	double *variation_duals; /* at the optimum, where they are whole numbers */
	struct offer *offers; /* the best layer to begin at each edge, then to end at each */
};

static bool is_change(const struct span *span, size_t edge)
{
	return edge != span->first && edge != span->end;
}

static inline double change_cost(const struct stretch *stretch, const struct span *span,
				 size_t edge)
{
	const double *edges_s = stretch->edges_s;
	double progress;

	if (!is_change(span, edge))
		return 0;
	if (stretch->goal == LEAST_VARIATION)
		return 1;
	progress = (edges_s[edge] - edges_s[span->first]) / span->duration_s;
	return stretch->goal == EARLIEST_CHANGES ? progress : 1 - progress;
}

static double layer_cost(const struct stretch *stretch, const struct layer *layer)
{
	return change_cost(stretch, layer->span, layer->from) +
	       change_cost(stretch, layer->span, layer->to);
}

/* @sign is 1 where a layer begins and -1 where it ends. Optima have only layers that sum to 0. */
static double added_variation(const struct stretch *stretch, const struct span *span, size_t edge,
			      int sign)
{
	return is_change(span, edge) - sign * stretch->variation_duals[edge - stretch->first];
}

static inline double reduced_cost(const struct stretch *stretch, const struct span *span,
				  size_t edge, int sign)
{
	double cost =
		change_cost(stretch, span, edge) - sign * stretch->duals[edge - stretch->first];

	if (stretch->goal == LEAST_VARIATION)
		return cost;
	return cost + OFF_OPTIMUM_COST * added_variation(stretch, span, edge, sign);
}

/* The last edge has no row: the others imply it. */
static void add_layer(struct stretch *stretch, struct layer layer)
{
	const int rows[] = { 0, layer.from - stretch->first + 1, layer.to - stretch->first + 1 };
	const double signs[] = { 0, 1, -1 };
	int column = glp_add_cols(stretch->program, 1);

	glp_set_mat_col(stretch->program, column, (size_t)rows[2] > stretch->nr_steps ? 1 : 2, rows,
			signs);
	glp_set_col_bnds(stretch->program, column, GLP_LO, 0, 0);
	glp_set_obj_coef(stretch->program, column, layer_cost(stretch, &layer));
	g_array_append_val(stretch->layers, layer);
}

static void consider(struct offer *best, struct layer layer, double cost)
{
	if (cost < best->reduced_cost)
		*best = (struct offer){ layer, cost };
}

/* Among the layers of @span that lie between the edges @low and @high. */
static void price_layers(const struct stretch *stretch, struct span *span, size_t low, size_t high)
{
	struct offer *beginning = stretch->offers, *ending = beginning + stretch->nr_steps;
	struct edge *edges = stretch->edges;
	size_t count = high - low, from = 0, to = count;

	for (size_t i = 0; i <= count; i++) {
		edges[i].begin_cost = reduced_cost(stretch, span, low + i, 1);
		edges[i].end_cost = reduced_cost(stretch, span, low + i, -1);
	}
	for (size_t i = 1; i <= count; i++) {
		consider(&ending[low + i - 1 - stretch->first],
			 (struct layer){ span, low + from, low + i },
			 edges[from].begin_cost + edges[i].end_cost);
		if (edges[i].begin_cost <= edges[from].begin_cost)
			from = i;
	}
	for (size_t i = count; i--;) {
		consider(&beginning[low + i - stretch->first],
			 (struct layer){ span, low + i, low + to },
			 edges[i].begin_cost + edges[to].end_cost);
		if (edges[i].end_cost <= edges[to].end_cost)
			to = i;
	}
}

static void price_span(const struct stretch *stretch, struct span *span)
{
	size_t reach = MIN(stretch->reach, span->end - span->first);

	price_layers(stretch, span, span->first, span->first + reach);
	if (span->first + reach < span->end)
		price_layers(stretch, span, span->end - reach, span->end);
}

static bool is_worth_keeping(const struct stretch *stretch, const struct layer *layer, int column)
{
	if (glp_get_col_stat(stretch->program, column) == GLP_BS)
		return true;
	if (glp_get_col_type(stretch->program, column) == GLP_FX)
		return false;
	return glp_get_col_dual(stretch->program, column) < KEPT_REDUCED_COST ||
	       (layer->from == layer->span->first && layer->to == layer->span->end);
}

/* A pivot's time goes by the number of columns. Dropping only after a gain cannot cycle. */
static void drop_unused_layers(struct stretch *stretch)
{
	struct layer *layers = (struct layer *)stretch->layers->data;
	double cost = glp_get_obj_val(stretch->program);
	int kept = 0, dropped = 0;
	int *unused;

	if (cost >= stretch->cost_at_last_drop)
		return;
	stretch->cost_at_last_drop = cost - LEAST_GAIN * fmax(1, cost);
	unused = g_new(int, stretch->layers->len + 1);
	for (int i = 0; i < (int)stretch->layers->len; i++) {
		if (is_worth_keeping(stretch, &layers[i], i + 1))
			layers[kept++] = layers[i];
		else
			unused[++dropped] = i + 1;
	}
	if (dropped)
		glp_del_cols(stretch->program, dropped, unused);
	g_array_set_size(stretch->layers, kept);
	g_free(unused);
}

/* Returns how many. */
static size_t add_helpful_layers(struct stretch *stretch)
{
	size_t added = 0;

	for (size_t i = 0; i < stretch->nr_steps; i++)
		stretch->duals[i] = glp_get_row_dual(stretch->program, i + 1);
	for (size_t i = 0; i < 2 * stretch->nr_steps; i++)
		stretch->offers[i] = (struct offer){ .reduced_cost = -LEAST_GAIN };
	for (size_t i = 0; i < stretch->nr_spans; i++)
		price_span(stretch, &stretch->spans[i]);
	for (size_t i = 0; i < 2 * stretch->nr_steps; i++) {
		if (!stretch->offers[i].layer.span)
			continue;
		if (!added++)
			drop_unused_layers(stretch);
		add_layer(stretch, stretch->offers[i].layer);
	}
	return added;
}

static void run_simplex(const struct stretch *stretch, int method)
{
	glp_smcp settings;
	int fault;

	glp_init_smcp(&settings);
	settings.msg_lev = GLP_MSG_OFF;
	settings.meth = method;
	fault = glp_simplex(stretch->program, &settings);
	if (fault || glp_get_status(stretch->program) != GLP_OPT)
		errx(EXIT_FAILURE, "GLPK found no optimum (code %d, status %d)", fault,
		     glp_get_status(stretch->program));
}

static void optimise(struct stretch *stretch)
{
	size_t added = 1;

	stretch->cost_at_last_drop = INFINITY;
	stretch->reach = FIRST_REACH;
	for (;;) {
		if (added)
			run_simplex(stretch, GLP_PRIMAL);
		added = add_helpful_layers(stretch);
		if (stretch->reach >= stretch->nr_steps && !added)
			return;
		if (added * ROWS_PER_WORTHWHILE_OFFER < stretch->nr_steps)
			stretch->reach = MIN(stretch->reach * REACH_GROWTH, stretch->nr_steps);
	}
}

/* A layer for each job, and one for each step so that any demand can be met. */
static void begin_program(struct stretch *stretch, const double *demand_w)
{
	struct span *longest = stretch->spans;
	size_t next = 0;

	glp_add_rows(stretch->program, stretch->nr_steps);
	for (size_t i = 0; i < stretch->nr_steps; i++) {
		size_t step = stretch->first + i;
		double rise_w = demand_w[step] - (i ? demand_w[step - 1] : 0);

		glp_set_row_bnds(stretch->program, i + 1, GLP_FX, rise_w, rise_w);
		for (; next < stretch->nr_spans && stretch->spans[next].first == step; next++) {
			struct span *span = &stretch->spans[next];

			add_layer(stretch, (struct layer){ span, span->first, span->end });
			if (span->end > longest->end)
				longest = span;
		}
		add_layer(stretch, (struct layer){ longest, step, step + 1 });
	}
	run_simplex(stretch, GLP_DUALP);
}

static void keep_to_optima(struct stretch *stretch)
{
	for (size_t i = 0; i < stretch->nr_steps; i++)
		stretch->variation_duals[i] = round(stretch->duals[i]);
	for (unsigned int i = 0; i < stretch->layers->len; i++) {
		const struct layer *layer = &g_array_index(stretch->layers, struct layer, i);

		if (added_variation(stretch, layer->span, layer->from, 1) +
			    added_variation(stretch, layer->span, layer->to, -1) >
		    0)
			glp_set_col_bnds(stretch->program, i + 1, GLP_FX, 0, 0);
	}
}

static void add_half_of_optimum(struct stretch *stretch, enum goal goal)
{
	GArray *layers = stretch->layers;

	stretch->goal = goal;
	for (unsigned int i = 0; i < layers->len; i++)
		glp_set_obj_coef(stretch->program, i + 1,
				 layer_cost(stretch, &g_array_index(layers, struct layer, i)));
	optimise(stretch);

	for (unsigned int i = 0; i < layers->len; i++) {
		const struct layer *layer = &g_array_index(layers, struct layer, i);
		double height_w = glp_get_col_prim(stretch->program, i + 1);

		for (size_t step = layer->from; height_w > 0 && step < layer->to; step++)
			layer->span->power_w[step - layer->span->first] += height_w / 2;
	}
}

static void solve_stretch(struct stretch *stretch, const double *demand_w)
{
	stretch->program = glp_create_prob();
	stretch->layers = g_array_new(FALSE, FALSE, sizeof(struct layer));
	stretch->duals = g_new0(double, stretch->nr_steps + 1);
	stretch->variation_duals = g_new0(double, stretch->nr_steps + 1);
	stretch->offers = g_new(struct offer, 2 * stretch->nr_steps);
	stretch->edges = g_new(struct edge, stretch->nr_steps + 1);

	begin_program(stretch, demand_w);
	optimise(stretch);
	keep_to_optima(stretch);
	add_half_of_optimum(stretch, EARLIEST_CHANGES);
	add_half_of_optimum(stretch, LATEST_CHANGES);

	g_free(stretch->edges);
	g_free(stretch->offers);
	g_free(stretch->variation_duals);
	g_free(stretch->duals);
	g_array_unref(stretch->layers);
	glp_delete_prob(stretch->program);
}

size_t spans_in_stretch(const struct span *spans, size_t nr_spans, size_t *end)
{
	size_t count = 1;

	for (*end = spans->end; count < nr_spans && spans[count].first < *end; count++)
		*end = MAX(*end, spans[count].end);
	return count;
}

void frontier_program_solve(struct span *spans, size_t nr_spans, const double *demand_w,
			    const double *edges_s)
{
	for (size_t done = 0, end; done < nr_spans;) {
		struct stretch stretch = { .spans = &spans[done], .edges_s = edges_s };

		stretch.nr_spans = spans_in_stretch(stretch.spans, nr_spans - done, &end);
		stretch.first = stretch.spans->first;
		stretch.nr_steps = end - stretch.first;
		solve_stretch(&stretch, demand_w);
		done += stretch.nr_spans;
	}
}
