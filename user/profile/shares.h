/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Shares what each thread was billed in each window among its samples. */
#ifndef GERYON_PROFILE_SHARES_H
#define GERYON_PROFILE_SHARES_H

#include "sharpen.h"
#include "target.h"
#include "unwind.h"

#define NO_SAMPLE "[no sample]"
#define NOT_FOLLOWED "[not followed]"

struct shares_plan {
	const struct target *target;
	uint64_t period_ns; /* between samples */
	uint64_t limit_uw; /* on a package's power, or GERYON_UNKNOWN */
	bool sharpens;
};

struct shares;

struct shares *shares_new(struct profile *profile, const struct shares_plan *plan);
/* Enters what is left, sharpens, and frees @shares. The profile then holds at least @billed_uj. */
void shares_finish(struct shares *shares, uint64_t billed_uj);

/* A family's threads must be named. Other targets' are told by their cgroups. */
void shares_note_birth(struct shares *shares, pid_t tid);
void shares_note_exit(struct shares *shares, pid_t tid);
bool shares_may_follow(const struct shares *shares, pid_t tid);

/* A sample waits for its window. @program may be NULL; @weight is the events that it stands for. */
void shares_add_sample(struct shares *shares, pid_t tid, uint64_t time_ns, uint64_t weight,
		       const struct frame *program, const struct stack *stack);
void shares_add_window(struct shares *shares, const struct geryon_window *window);

/* Forgets the threads that have had no window since the sweep before. */
void shares_sweep(struct shares *shares);
/* An idle package is settled every 3.6 s. */
#define SWEEP_INTERVAL_US (5 * G_USEC_PER_SEC)

#endif /* GERYON_PROFILE_SHARES_H */
