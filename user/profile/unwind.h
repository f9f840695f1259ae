/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From a sample's registers and its copy of the stack to the functions that were running. */
#ifndef GERYON_PROFILE_UNWIND_H
#define GERYON_PROFILE_UNWIND_H

#include "processes.h"
#include "symbols.h"

/* Addresses that the kernel has found, innermost first. */
struct chain {
	const uint64_t *addresses;
	size_t count;
};

struct snapshot {
	struct chain kernel;
	struct chain user; /* by frame pointers, and so it may have gaps or end in nonsense */
	bool chain_was_cut;
	bool has_registers; /* not so a kernel thread, nor a 32-bit program */
	uint64_t registers[NR_REGISTERS];
	const char *stack; /* from the stack pointer up */
	size_t stack_bytes;
};

/* It leaves room for the program, and for a mark where the outer frames are missing. */
#define MAX_FRAMES (MAX_DEPTH - 2)

struct stack {
	struct frame *frames[MAX_FRAMES + 1]; /* innermost first */
	size_t count;
};

/* @kernel may be NULL. */
void unwind(struct stack *stack, const struct snapshot *snapshot, struct process *process,
	    struct symbols *kernel, struct profile *profile);

#endif /* GERYON_PROFILE_UNWIND_H */
