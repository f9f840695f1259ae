/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Gives each function the changes in a package's power that come and go with it. */
#ifndef GERYON_PROFILE_SHARPEN_H
#define GERYON_PROFILE_SHARPEN_H

#include "tree.h"

/* What is known of a window beside who ran in it. */
struct window_facts {
	uint64_t energy_uj; /* above static */
	uint64_t awake_ns;
	uint64_t shared_ns; /* CPU time with a busy SMT sibling */
	bool is_telling; /* its power was measured, and free to move */
};

struct sharpener;

struct sharpener *sharpener_new(void);
void sharpener_free(struct sharpener *sharpener);

/* All the CPU time in a window goes to one of the first two, and then the third ends it. */
void sharpener_add_sample(struct sharpener *sharpener, const struct node *stack, uint64_t cpu_ns);
void sharpener_add_other(struct sharpener *sharpener, unsigned int workload, uint64_t cpu_ns);
void sharpener_end_window(struct sharpener *sharpener, const struct window_facts *facts);

/* Moves energy among the sampled stacks of each program, whose sum stays exactly as it was. */
void sharpener_apply(const struct sharpener *sharpener, struct profile *profile);

#endif /* GERYON_PROFILE_SHARPEN_H */
