// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the longest stretch with interrupts off on the CPU that loads it: a fast timer
 * is late by that much, less one period at most. For one CPU under icount.
 */
#include <linux/hrtimer.h>
#include <linux/module.h>

#define PERIOD_NS 10000

static struct hrtimer timer;
static unsigned long latest_ns;
module_param(latest_ns, ulong, 0644);
MODULE_PARM_DESC(latest_ns, "The most that the timer has been late; write 0 to start again");

static enum hrtimer_restart on_timer(struct hrtimer *unused)
{
	ktime_t now = ktime_get();

	latest_ns = max_t(s64, latest_ns, now - hrtimer_get_expires(&timer));
	hrtimer_set_expires(&timer, now + PERIOD_NS);
	return HRTIMER_RESTART;
}

static int __init latency_init(void)
{
	hrtimer_init(&timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	timer.function = on_timer;
	hrtimer_start(&timer, PERIOD_NS, HRTIMER_MODE_REL_PINNED_HARD);
	return 0;
}

static void __exit latency_exit(void)
{
	hrtimer_cancel(&timer);
}

module_init(latency_init);
module_exit(latency_exit);
MODULE_DESCRIPTION("Measures how long interrupts stay off");
MODULE_LICENSE("GPL");
