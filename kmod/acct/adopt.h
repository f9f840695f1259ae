/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_ACCT_ADOPT_H
#define GERYON_ACCT_ADOPT_H

int gy_adopt_init(void);

/* For the worker alone. */
void gy_adopt_note_untracked(void);
void gy_adopt_untracked(void);

#endif
