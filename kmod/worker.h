/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_WORKER_H
#define GERYON_WORKER_H

int worker_init(void);
void worker_exit(void);
void worker_wake(void);

#endif
