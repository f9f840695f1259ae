/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_INTERRUPTS_H
#define GERYON_INTERRUPTS_H

#include <linux/interrupt.h>

/* This much I/O on one idle CPU, in a quiet package's window, is work and not housekeeping. */
#define INTERRUPT_WORK_NS (36 * NSEC_PER_MSEC)

void interrupt_on_handler_entry(void *unused, int irq, struct irqaction *action);
void interrupt_on_handler_exit(void *unused, int irq, struct irqaction *action, int result);
void interrupt_on_vector_entry(void *unused, int vector);
void interrupt_on_vector_exit(void *unused, int vector);
void interrupt_on_softirq_entry(void *unused, unsigned int vector);
void interrupt_on_softirq_exit(void *unused, unsigned int vector);

#endif
