// SPDX-License-Identifier: GPL-2.0
/*
 * Works around a race in QEMU 7.2. The kernel patches its code by way of a
 * temporary int3. A CPU that translates the site just as that is replaced keeps
 * the int3 in its translation, and the kernel dies of a breakpoint that is not in
 * its memory. Any write to the site makes QEMU translate it afresh.
 *
 * This is a module of its own because loading the silicon patches code too.
 */
#include <linux/kdebug.h>
#include <linux/module.h>
#include <asm/special_insns.h>
#include <asm/text-patching.h>

static void write_unchanged(u8 *code)
{
	unsigned long cr0 = native_read_cr0();

	/* Interrupts are off. The kernel's own helper will not lift write protection. */
	asm volatile("mov %[writable], %%cr0\n"
		     "lock orb $0, %[code]\n"
		     "mov %[cr0], %%cr0"
		     : [code] "+m"(*code)
		     : [writable] "r"(cr0 & ~X86_CR0_WP), [cr0] "r"(cr0)
		     : "memory");
}

static int on_trap(struct notifier_block *block, unsigned long trap, void *data)
{
	struct pt_regs *regs = ((struct die_args *)data)->regs;
	u8 *site;

	if (trap != DIE_INT3 || user_mode(regs))
		return NOTIFY_DONE;
	site = (u8 *)regs->ip - INT3_INSN_SIZE;
	if (READ_ONCE(*site) == INT3_INSN_OPCODE)
		return NOTIFY_DONE;
	write_unchanged(site);
	regs->ip -= INT3_INSN_SIZE;
	return NOTIFY_STOP;
}

static struct notifier_block trap_notifier = { .notifier_call = on_trap };

static int __init retranslate_init(void)
{
	return register_die_notifier(&trap_notifier);
}

module_init(retranslate_init);
MODULE_DESCRIPTION("Survives QEMU's stale translations of patched code");
MODULE_LICENSE("GPL");
