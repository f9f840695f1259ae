/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_SETTLE_WORKER_H
#define GERYON_SETTLE_WORKER_H

int gy_worker_init(void);
void gy_worker_exit(void);

#endif
