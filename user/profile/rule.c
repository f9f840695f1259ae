// SPDX-License-Identifier: GPL-2.0-or-later
/* libdw runs a function's whole CFI program for each address, so its answers are kept as rules. */
#include <stdlib.h>
#include <string.h>

#include <dwarf.h>
#include <glib.h>

#include "rule.h"

/* The linker's expression for a PLT entry. Its first term is right until a lazy binding. */
#define PLT_OPERATIONS 9

static bool set_base(struct place *place, uint64_t number, uint64_t offset)
{
	place->base = number;
	place->offset = (int32_t)offset;
	return number < NR_REGISTERS;
}

static bool apply(struct place *place, const Dwarf_Op *operation)
{
	uint8_t code = operation->atom;

	if (code >= DW_OP_breg0 && code <= DW_OP_breg31)
		return set_base(place, code - DW_OP_breg0, operation->number);
	switch (code) {
	case DW_OP_bregx:
		return set_base(place, operation->number, operation->number2);
	case DW_OP_regx:
		place->in_memory = false;
		return set_base(place, operation->number, 0);
	case DW_OP_call_frame_cfa:
		place->base = BASE_IS_CFA;
		return true;
	case DW_OP_plus_uconst:
		place->offset = (int32_t)(place->offset + operation->number);
		return true;
	case DW_OP_stack_value:
		place->in_memory = false;
		return true;
	default:
		return false;
	}
}

static bool read_place(struct place *place, const Dwarf_Op *operations, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!apply(place, &operations[i]))
			return false;
	return count;
}

static bool read_cfa(struct place *cfa, Dwarf_Frame *frame)
{
	Dwarf_Op *operations;
	size_t count;

	if (dwarf_frame_cfa(frame, &operations, &count) || !count)
		return false;
	if (count == PLT_OPERATIONS && operations[count - 1].atom == DW_OP_plus)
		count = 1;
	cfa->in_memory = operations[count - 1].atom == DW_OP_deref;
	return read_place(cfa, operations, count - cfa->in_memory) && cfa->base != BASE_IS_CFA;
}

static struct rule *rule_of_frame(Dwarf_Frame *frame)
{
	struct place saved[NR_REGISTERS];
	struct rule rule = { 0 }, *whole;
	int returns_by = dwarf_frame_info(frame, NULL, NULL, &rule.is_signal);

	if (returns_by < 0 || returns_by >= NR_REGISTERS || !read_cfa(&rule.cfa, frame))
		return NULL;
	rule.return_register = returns_by;
	for (int number = 0; number < NR_REGISTERS; number++) {
		struct place place = { .in_memory = true, .target = number };
		Dwarf_Op room[3], *operations;
		size_t count;

		if (number == REGISTER_SP ||
		    dwarf_frame_register(frame, number, room, &operations, &count))
			continue;
		if (read_place(&place, operations, count))
			saved[rule.nr_saved++] = place;
		else if (number == returns_by && count)
			return NULL;
		else if (number == returns_by)
			rule.is_outermost = operations; /* "undefined"; NULL is "unchanged" */
	}
	whole = g_malloc(sizeof(rule) + rule.nr_saved * sizeof(*saved));
	*whole = rule;
	memcpy(whole->saved, saved, rule.nr_saved * sizeof(*saved));
	return whole;
}

struct rule *rule_at(Dwarf_CFI *cfi, uint64_t address)
{
	Dwarf_Frame *frame;
	struct rule *rule;

	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame))
		return NULL;
	rule = rule_of_frame(frame);
	free(frame);
	return rule;
}
