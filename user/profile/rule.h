/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How to find the caller's registers at one address: DWARF's call frame information, made flat. */
#ifndef GERYON_PROFILE_RULE_H
#define GERYON_PROFILE_RULE_H

#include <stdbool.h>
#include <stdint.h>

#include <elfutils/libdw.h>

#include "registers.h"

/* The canonical frame address is the caller's stack pointer. */
#define BASE_IS_CFA NR_REGISTERS

/* A register or the CFA, plus an offset; or the word at that address. */
struct place {
	int32_t offset;
	uint8_t base;
	bool in_memory;
	uint8_t target; /* the register that it restores */
};

struct rule {
	struct place cfa;
	uint8_t return_register;
	bool is_outermost;
	bool is_signal; /* the caller was interrupted, and made no call */
	unsigned int nr_saved;
	struct place saved[];
};

/* NULL if @cfi, which may be NULL, has none that is of this form. The caller frees it. */
struct rule *rule_at(Dwarf_CFI *cfi, uint64_t address);

#endif /* GERYON_PROFILE_RULE_H */
