/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_PROBES_H
#define GERYON_PROBES_H

int probes_init(void);
void probes_exit(void);

#endif
