// SPDX-License-Identifier: GPL-2.0
/* Counts the calls of a function, and those made while a mutex was locked. */
#include <linux/kprobes.h>
#include <linux/module.h>

#include "silicon.h"

static char function[64];
static struct mutex *watched_mutex;
static struct kprobe probe;
static atomic_t calls, locked_calls;

static int on_call(struct kprobe *unused, struct pt_regs *regs)
{
	atomic_inc(&calls);
	if (mutex_is_locked(watched_mutex))
		atomic_inc(&locked_calls);
	return 0;
}

void lock_watch_exit(void)
{
	if (probe.pre_handler)
		unregister_kprobe(&probe);
	probe = (struct kprobe){ 0 };
}

static int set_watch(const char *text, const struct kernel_param *parameter)
{
	unsigned long address;
	int error;

	lock_watch_exit();
	if (sscanf(text, "%63s %lx", function, &address) != 2)
		return -EINVAL;
	watched_mutex = (struct mutex *)address;
	atomic_set(&calls, 0);
	atomic_set(&locked_calls, 0);
	probe = (struct kprobe){ .symbol_name = function, .pre_handler = on_call };
	error = register_kprobe(&probe);
	if (error)
		probe.pre_handler = NULL;
	return error;
}

static int get_watch(char *text, const struct kernel_param *parameter)
{
	return sprintf(text, "%d %d\n", atomic_read(&calls), atomic_read(&locked_calls));
}

static const struct kernel_param_ops watch_ops = { .set = set_watch, .get = get_watch };
module_param_cb(lock_watch, &watch_ops, NULL, 0600);
MODULE_PARM_DESC(lock_watch, "Write FUNCTION MUTEX_ADDRESS; read CALLS LOCKED_CALLS");
