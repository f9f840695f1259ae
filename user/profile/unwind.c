// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Each step goes by the file's call frame information, which needs no frame pointer, or else by
 * the frame pointer. Where the copy of the stack ends in a function that has a frame pointer, the
 * kernel's own walk takes over.
 */
#include <string.h>

#include "unwind.h"

#define WORD_BYTES sizeof(uint64_t)
#define PYTHON_PREFIX "py::"

enum step {
	STEP_MADE,
	STEP_OUTERMOST,
	STEP_LOST,
};

struct walk {
	struct stack *stack;
	const struct snapshot *snapshot;
	struct process *process;
	struct profile *profile;
	uint64_t registers[NR_REGISTERS + 1]; /* and the CFA */
	bool made_call; /* so the address is the one to return to, maybe in the next function */
};

static bool push(struct stack *stack, struct frame *frame)
{
	if (stack->count == MAX_FRAMES)
		return false;
	/* Unnamed code may be one function or many, so a run of it is one frame. */
	if (!stack->count || frame->name[0] != '[' || stack->frames[stack->count - 1] != frame)
		stack->frames[stack->count++] = frame;
	return true;
}

/* NULL if there is no code at @address. */
static struct frame *identify(const struct walk *walk, uint64_t address, const struct rule **rule)
{
	const struct site *site = process_site(walk->process, address);
	const char *name;

	*rule = site ? site->rule : NULL;
	name = *rule ? NULL : process_code_name(walk->process, address);
	if (name)
		return profile_frame(walk->profile, name);
	if (site)
		return site->frame;
	return walk->process->makes_code ? profile_frame(walk->profile, "[jit]") : NULL;
}

static bool read_word(const struct walk *walk, uint64_t address, uint64_t *word)
{
	const struct snapshot *snapshot = walk->snapshot;
	uint64_t offset = address - snapshot->registers[REGISTER_SP];

	if (snapshot->stack_bytes < WORD_BYTES || offset > snapshot->stack_bytes - WORD_BYTES)
		return false;
	memcpy(word, snapshot->stack + offset, WORD_BYTES);
	return true;
}

static bool read_place(const struct walk *walk, const struct place *place, uint64_t *value)
{
	uint64_t sum = walk->registers[place->base] + place->offset;

	if (place->in_memory)
		return read_word(walk, sum, value);
	*value = sum;
	return true;
}

static enum step step_by_rule(struct walk *walk, const struct rule *rule)
{
	uint64_t caller[NR_REGISTERS];

	if (rule->is_outermost)
		return STEP_OUTERMOST;
	if (!read_place(walk, &rule->cfa, &walk->registers[BASE_IS_CFA]))
		return STEP_LOST;
	memcpy(caller, walk->registers, sizeof(caller));
	/* A slot below the stack pointer has been popped, so its register is right as it is. */
	for (const struct place *each = rule->saved; each < rule->saved + rule->nr_saved; each++)
		if (!read_place(walk, each, &caller[each->target]) &&
		    each->target == rule->return_register)
			return STEP_LOST;
	caller[REGISTER_PC] = caller[rule->return_register];
	caller[REGISTER_SP] = walk->registers[BASE_IS_CFA];
	memcpy(walk->registers, caller, sizeof(caller));
	return STEP_MADE;
}

/* Python 3.12's trampoline leaves room for a frame pointer, but saves none. */
static enum step step_by_frame_pointer(struct walk *walk, const struct frame *frame)
{
	uint64_t *registers = walk->registers, record = registers[REGISTER_FP];

	if (g_str_has_prefix(frame->name, PYTHON_PREFIX) && record != registers[REGISTER_SP])
		record = registers[REGISTER_SP];
	else if (!record)
		return STEP_OUTERMOST;
	else if (record < registers[REGISTER_SP] ||
		 !read_word(walk, record, &registers[REGISTER_FP]))
		return STEP_LOST;
	registers[REGISTER_SP] = record + 2 * WORD_BYTES;
	return read_word(walk, record + WORD_BYTES, &registers[REGISTER_PC]) ? STEP_MADE :
									       STEP_LOST;
}

static enum step follow_chain(struct walk *walk, size_t first)
{
	const struct chain *chain = &walk->snapshot->user;

	for (size_t i = first; i < chain->count; i++) {
		const struct rule *rule;
		struct frame *frame = identify(walk, chain->addresses[i] - (i > 0), &rule);

		if (!frame || !push(walk->stack, frame))
			return STEP_LOST;
	}
	return walk->snapshot->chain_was_cut ? STEP_LOST : STEP_OUTERMOST;
}

/* It points at where the caller's was saved. Otherwise the register may hold anything. */
static bool has_frame_pointer(const struct walk *walk, const struct rule *rule)
{
	for (const struct place *each = rule->saved; each < rule->saved + rule->nr_saved; each++)
		if (each->target == REGISTER_FP)
			return walk->registers[each->base] + each->offset ==
			       walk->registers[REGISTER_FP];
	return false;
}

/* The chain's second address is from the sampled frame pointer's record, and so on from there. */
static enum step join_chain(struct walk *walk, uint64_t frame_pointer)
{
	uint64_t record = walk->snapshot->registers[REGISTER_FP];

	for (size_t i = 1; i < walk->snapshot->user.count; i++) {
		if (record == frame_pointer)
			return follow_chain(walk, i);
		if (!read_word(walk, record, &record))
			break;
	}
	return STEP_LOST;
}

static enum step walk_user_stack(struct walk *walk)
{
	uint64_t *registers = walk->registers;

	for (size_t steps = 0; steps < walk->snapshot->stack_bytes / WORD_BYTES + 2; steps++) {
		uint64_t address = CODE_ADDRESS(registers[REGISTER_PC]);
		uint64_t stack_pointer = registers[REGISTER_SP];
		uint64_t frame_pointer = registers[REGISTER_FP];
		const struct rule *rule;
		struct frame *frame;
		enum step step;

		if (!address)
			return STEP_OUTERMOST;
		frame = identify(walk, address - walk->made_call, &rule);
		if (!frame || !push(walk->stack, frame))
			return STEP_LOST;
		step = rule ? step_by_rule(walk, rule) : step_by_frame_pointer(walk, frame);
		if (step == STEP_LOST && (!rule || has_frame_pointer(walk, rule)))
			return join_chain(walk, frame_pointer);
		if (step != STEP_MADE)
			return step;
		if (registers[REGISTER_SP] == stack_pointer && walk->made_call)
			return STEP_LOST;
		walk->made_call = !rule || !rule->is_signal;
	}
	return STEP_LOST;
}

void unwind(struct stack *stack, const struct snapshot *snapshot, struct process *process,
	    struct symbols *kernel, struct profile *profile)
{
	struct walk walk = { stack, snapshot, process, profile, { 0 }, false };

	stack->count = 0;
	for (size_t i = 0; i < snapshot->kernel.count; i++)
		push(stack,
		     symbols_find(kernel, profile, snapshot->kernel.addresses[i] - (i > 0)) ?:
			     profile_frame(profile, "[kernel]"));
	memcpy(walk.registers, snapshot->registers, sizeof(snapshot->registers));
	if ((snapshot->has_registers ? walk_user_stack(&walk) : follow_chain(&walk, 0)) ==
	    STEP_LOST)
		stack->frames[stack->count++] = profile_frame(profile, "[unknown]");
}
