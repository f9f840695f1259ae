/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_WINDOW_WINDOW_H
#define GERYON_WINDOW_WINDOW_H

#include <linux/swait.h>

struct irq_work;
struct package;
struct window;

int gy_windows_init(void);
void gy_windows_exit(void);

struct irq_work *gy_window_kick_of(unsigned int cpu);
void gy_window_cpu_up(struct package *package, unsigned int cpu);
void gy_window_cpu_down(unsigned int cpu);

/* Asks for a window that ends soon. May be called from any CPU. */
void gy_window_flush(struct package *package);
void gy_windows_flush(void);
/* Waits until all work up to @time_ns is settled. Returns false if the deadline came first. */
bool gy_windows_wait(u64 time_ns, u64 deadline_ns);

/* For the worker: where it waits, the window to settle, if any, and handing it back. */
extern struct swait_queue_head gy_window_closed_queue;
struct window *gy_window_take(struct package *package);
void gy_window_release(struct package *package);

#endif
