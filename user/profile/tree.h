/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A profile: a tree with a node for each distinct stack, and what was used there. */
#ifndef GERYON_PROFILE_TREE_H
#define GERYON_PROFILE_TREE_H

#include <stdbool.h>
#include <stdint.h>

#include <glib.h>

#define MAX_NODES 500000
#define MAX_DEPTH 512
#define MAX_NAME_BYTES 1024

struct usage {
	uint64_t energy_uj;
	uint64_t cpu_ns;
	uint64_t samples;
	uint64_t baseline_uj; /* in the profile that this one is compared with */
};

/* A function or a program. Its name is valid UTF-8, with no control and no semicolon. */
struct frame {
	char *name;
	unsigned int index;
	struct usage own;
	struct usage total; /* with what it calls */
};

struct node {
	struct node *parent; /* NULL for the root, which has no frame; its children are programs */
	struct frame *frame;
	unsigned int index; /* above its parent's */
	unsigned int depth;
	struct usage own;
	struct usage total;
};

struct profile {
	GPtrArray *frames;
	GPtrArray *nodes;
	GHashTable *frames_by_name;
	GHashTable *nodes_by_place;
	struct node *root;

	char *subject;
	char *modelled_by; /* NULL if the joules were measured */
	char *event; /* NULL, and no time is known, if it was read from folded stacks */
	uint64_t frequency_hz;
	uint64_t duration_ns;
	uint64_t lost_samples;
	uint64_t missed_windows;
	uint64_t shortened_stacks; /* that found the tree full */
	bool has_baseline;
};

struct profile *profile_new(void);
void profile_free(struct profile *profile);

/* @name may hold any bytes. */
struct frame *profile_frame(struct profile *profile, const char *name);
/* NULL if it would be past MAX_NODES or MAX_DEPTH. */
struct node *profile_child(struct profile *profile, struct node *parent, struct frame *frame);
/* @frames go from the program inwards. In a full tree, it gives as much of them as is there. */
struct node *profile_stack(struct profile *profile, struct frame *const *frames, size_t count);

/* Returns false if the two do not fit in one tree. */
bool profile_set_baseline(struct profile *profile, const struct profile *baseline);
/* Works out the nodes' totals and the frames' figures, from the nodes' own. */
void profile_add_up(struct profile *profile);

/* Any bytes as text that is safe to show, cut to MAX_NAME_BYTES. The caller frees it. */
char *printable(const char *bytes);

static inline void usage_add(struct usage *sum, const struct usage *usage)
{
	sum->energy_uj += usage->energy_uj;
	sum->cpu_ns += usage->cpu_ns;
	sum->samples += usage->samples;
	sum->baseline_uj += usage->baseline_uj;
}

static inline bool usage_is_empty(const struct usage *usage)
{
	return !usage->energy_uj && !usage->cpu_ns && !usage->samples && !usage->baseline_uj;
}

/* While on a CPU. The usage must have some time. */
static inline double usage_power_w(const struct usage *usage)
{
	return (double)usage->energy_uj * 1000 / (double)usage->cpu_ns;
}

#endif /* GERYON_PROFILE_TREE_H */
