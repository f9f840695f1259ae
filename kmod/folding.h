/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_FOLDING_H
#define GERYON_FOLDING_H

#include <linux/types.h>

#include "../uapi/geryon.h"

/* All need ledger_lock. No bill is still to come for work before @billed_ns. */
void folding_make_room(u64 billed_ns);
/* Changes whenever rows are folded, and is never zero. */
unsigned int folding_generation(enum geryon_grouping grouping);
/* Folding would spoil a dump, so it waits a little for one that @goes_on. */
void folding_note_dump(enum geryon_grouping grouping, bool goes_on);

#endif
