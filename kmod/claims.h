/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_CLAIMS_H
#define GERYON_CLAIMS_H

#include "model/prediction.h"
#include "sheet.h"

/* What one thread has done, for one owner, in the external model's interval so far. */
struct claim {
	struct thread *thread; /* holds a reference */
	struct owner owner;
	struct usage usage;
	u64 weight_uj;
};

/* All are for external.c, under its lock. */
struct claim *claim_of(const struct thread *thread);
/* NULL if memory is short. May move the others. */
struct claim *claim_open(const struct slot *slot);
/* Needs ledger_lock. Bills the thread and its owner; the last claim takes this one's place. */
void claim_pay(struct claim *claim, u64 energy_uj);
unsigned int claims_count(void);
struct claim *claim_at(unsigned int index);
/* There must be none left. */
void claims_free(void);

#endif
