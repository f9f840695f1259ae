// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Take the edges between steps as the nodes of a graph, and each span as a link from its first
 * edge to its last. Power can be moved round any cycle unseen: if B and then C run exactly while
 * A does, a watt more for A and a watt less for B and C change nothing that the meter shows.
 * So spans that share a cycle are one group, as are the jobs of one span.
 *
 * Of all such moves, the one made leaves the least sum over jobs and time of power squared.
 */
#include <err.h>
#include <math.h>
#include <stdint.h>

#include "frontier.h"

#define NONE SIZE_MAX
/* Levelling ends when no edge is out of balance by more than this part of the largest power. */
#define BALANCE_TOLERANCE 1e-11
#define MAX_LEVELLING_WORK 1e9
/* Or a handful of jobs, of seconds beside decades, would use up all of that. */
#define MAX_LEVELLING_ROUNDS 4e6

struct node {
	size_t links; /* the first of a list, by link_next */
	size_t parent_span;
	size_t depth; /* in the spanning forest; 0 until reached */
	double potential, lookahead, stiffness, imbalance_w;
};

struct graph {
	struct span *spans;
	size_t nr_spans;
	struct node *nodes;
	size_t nr_nodes;
	size_t *link_next; /* two links a span */
	size_t *leaders; /* a disjoint-set forest of spans, or NONE for one in no cycle */
};

/* A span in a cycle. Its power moves by MAX(-least_w, give x (rise in potential) - mean_w). */
struct slider {
	struct span *span;
	double mean_w;
	double least_w;
	double give;
	double move_w;
};

static size_t far_end(const struct span *span, size_t node)
{
	return span->first + span->end - node;
}

static size_t leader_of(struct graph *graph, size_t span)
{
	size_t *leaders = graph->leaders;

	if (leaders[span] == NONE)
		leaders[span] = span;
	while (leaders[span] != span)
		span = leaders[span] = leaders[leaders[span]];
	return span;
}

static void grow_tree(struct graph *graph, size_t root, size_t *queue)
{
	struct node *nodes = graph->nodes;
	size_t queued = 0;

	nodes[root].depth = 1;
	queue[queued++] = root;
	for (size_t i = 0; i < queued; i++) {
		size_t here = queue[i];

		for (size_t link = nodes[here].links; link != NONE; link = graph->link_next[link]) {
			size_t there = far_end(&graph->spans[link / 2], here);

			if (nodes[there].depth)
				continue;
			nodes[there].depth = nodes[here].depth + 1;
			nodes[there].parent_span = link / 2;
			queue[queued++] = there;
		}
	}
}

static void unite_cycle(struct graph *graph, size_t closing_span)
{
	size_t a = graph->spans[closing_span].first, b = graph->spans[closing_span].end;
	const struct node *nodes = graph->nodes;

	if (nodes[a].parent_span == closing_span || nodes[b].parent_span == closing_span)
		return;
	while (a != b) {
		size_t *deeper = nodes[a].depth > nodes[b].depth ? &a : &b;
		size_t span = nodes[*deeper].parent_span;

		graph->leaders[leader_of(graph, span)] = leader_of(graph, closing_span);
		*deeper = far_end(&graph->spans[span], *deeper);
	}
}

static void find_cycles(struct graph *graph)
{
	size_t *queue = g_new(size_t, graph->nr_nodes);

	for (size_t i = 0; i < graph->nr_nodes; i++)
		graph->nodes[i].links = graph->nodes[i].parent_span = NONE;
	for (size_t link = 0; link < 2 * graph->nr_spans; link++) {
		const struct span *span = &graph->spans[link / 2];
		struct node *node = &graph->nodes[link % 2 ? span->end : span->first];

		graph->link_next[link] = node->links;
		node->links = link;
		graph->leaders[link / 2] = NONE;
	}
	for (size_t i = 0; i < graph->nr_nodes; i++)
		if (!graph->nodes[i].depth)
			grow_tree(graph, i, queue);
	for (size_t i = 0; i < graph->nr_spans; i++)
		unite_cycle(graph, i);
	g_free(queue);
}

static struct slider slider_of(struct span *span, const double *edges_s)
{
	struct slider slider = { span, .least_w = INFINITY,
				 .give = span->nr_jobs / span->duration_s };

	for (size_t step = span->first; step < span->end; step++) {
		double power_w = span->power_w[step - span->first];

		slider.mean_w += power_w * (edges_s[step + 1] - edges_s[step]) / span->duration_s;
		slider.least_w = fmin(slider.least_w, power_w);
	}
	return slider;
}

/* Accelerated gradient ascent on the dual, restarted whenever it overshoots. */
static bool balance(struct slider *sliders, size_t count, const GPtrArray *nodes_in_use,
		    struct node *nodes, double tolerance_w)
{
	size_t rounds =
		fmin(MAX_LEVELLING_ROUNDS, MAX_LEVELLING_WORK / (count + nodes_in_use->len));

	for (size_t run = 0; rounds; rounds--) {
		double worst_w = 0, progress = 0, momentum = run / (run + 3.0);

		for (struct slider *slider = sliders; slider < sliders + count; slider++) {
			struct node *from = &nodes[slider->span->first];
			struct node *to = &nodes[slider->span->end];
			double wanted_w = slider->give * (to->lookahead - from->lookahead);

			slider->move_w = MAX(-slider->least_w, wanted_w - slider->mean_w);
			from->imbalance_w += slider->move_w;
			to->imbalance_w -= slider->move_w;
		}
		for (unsigned int i = 0; i < nodes_in_use->len; i++) {
			struct node *node = nodes_in_use->pdata[i];
			double potential = node->lookahead + node->imbalance_w / node->stiffness;

			worst_w = MAX(worst_w, fabs(node->imbalance_w));
			progress += node->imbalance_w * (potential - node->potential);
			node->lookahead = potential + momentum * (potential - node->potential);
			node->potential = potential;
			node->imbalance_w = 0;
		}
		if (worst_w <= tolerance_w)
			return true;
		run = progress < 0 ? 0 : run + 1;
	}
	return false;
}

static void level_cycles(struct graph *graph, const double *edges_s)
{
	struct slider *sliders = g_new(struct slider, graph->nr_spans);
	g_autoptr(GPtrArray) nodes_in_use = g_ptr_array_new();
	double largest_w = 0;
	size_t count = 0;

	for (size_t i = 0; i < graph->nr_spans; i++) {
		struct span *span = &graph->spans[i];

		if (graph->leaders[i] == NONE)
			continue;
		sliders[count] = slider_of(span, edges_s);
		graph->nodes[span->first].stiffness += 2 * sliders[count].give;
		graph->nodes[span->end].stiffness += 2 * sliders[count].give;
		largest_w = fmax(largest_w, sliders[count++].mean_w);
	}
	for (size_t i = 0; i < graph->nr_nodes; i++)
		if (graph->nodes[i].stiffness)
			g_ptr_array_add(nodes_in_use, &graph->nodes[i]);
	if (count &&
	    !balance(sliders, count, nodes_in_use, graph->nodes, BALANCE_TOLERANCE * largest_w)) {
		warnx("a group is too tangled to even out; only the sum over its jobs has a meaning");
		count = 0;
	}
	for (struct slider *slider = sliders; slider < sliders + count; slider++)
		for (size_t i = 0; i < slider->span->end - slider->span->first; i++)
			slider->span->power_w[i] += slider->move_w;
	g_free(sliders);
}

static size_t number_groups(struct graph *graph)
{
	size_t count = 0;

	for (size_t i = 0; i < graph->nr_spans; i++) {
		struct span *span = &graph->spans[i], *leader;

		if (graph->leaders[i] == NONE && span->nr_jobs == 1)
			continue;
		leader = &graph->spans[leader_of(graph, i)];
		if (!leader->group)
			leader->group = ++count;
		span->group = leader->group;
	}
	return count;
}

size_t frontier_level_groups(struct span *spans, size_t nr_spans, const double *edges_s,
			     size_t nr_steps)
{
	struct node *nodes = g_new0(struct node, nr_steps + 1);
	size_t *link_next = g_new(size_t, 2 * nr_spans);
	size_t *leaders = g_new0(size_t, nr_spans);
	struct graph graph = { spans, nr_spans, nodes, nr_steps + 1, link_next, leaders };
	size_t count;

	find_cycles(&graph);
	level_cycles(&graph, edges_s);
	count = number_groups(&graph);
	g_free(leaders);
	g_free(link_next);
	g_free(nodes);
	return count;
}
