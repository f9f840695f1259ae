/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_PROBES_H
#define GERYON_PROBES_H

int gy_probes_init(void);
void gy_probes_exit(void);

#endif
