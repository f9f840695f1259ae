/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_ACCT_FOLDING_H
#define GERYON_ACCT_FOLDING_H

#include <linux/types.h>

#include "../uapi/geryon.h"

/* No bill is still to come for work before @billed_ns. */
void gy_folding_make_room(u64 billed_ns);
/* Changes whenever rows are folded, and is never zero. */
unsigned int gy_folding_generation(enum geryon_grouping grouping);
/* Folding would spoil a dump, so it waits a little for one that @goes_on. */
void gy_folding_note_dump(enum geryon_grouping grouping, bool goes_on);

#endif
