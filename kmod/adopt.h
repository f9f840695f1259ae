/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_ADOPT_H
#define GERYON_ADOPT_H

int adopt_init(void);

/* For the worker alone. */
void adopt_note_stray(void);
void adopt_strays(void);

#endif
