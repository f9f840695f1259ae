// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A QEMU plugin that counts the cache lines touched by each call of one kernel function, and
 * by all that it calls. It takes control=PATH, a struct control that it shares with the benchmark.
 */
#include <fcntl.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

/* Debian ships no header. This is version 1 of the interface, as in QEMU's qemu-plugin.h. */
struct qemu_plugin_tb;
struct qemu_plugin_insn;
enum {
	QEMU_PLUGIN_CB_NO_REGS = 0,
	QEMU_PLUGIN_MEM_RW = 3
};
int qemu_plugin_version = 1;
int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id,
					   void (*)(uint64_t, struct qemu_plugin_tb *));
void qemu_plugin_register_vcpu_insn_exec_cb(struct qemu_plugin_insn *,
					    void (*)(unsigned int, void *), int flags, void *data);
void qemu_plugin_register_vcpu_mem_cb(struct qemu_plugin_insn *,
				      void (*)(unsigned int, uint32_t, uint64_t, void *), int flags,
				      int accesses, void *data);
size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb *block);
struct qemu_plugin_insn *qemu_plugin_tb_get_insn(const struct qemu_plugin_tb *block, size_t index);
uint64_t qemu_plugin_insn_vaddr(const struct qemu_plugin_insn *instruction);
bool qemu_plugin_mem_is_store(uint32_t access);

#define LINE_BYTES 64
#define MAX_LINES 1024
#define KERNEL_TEXT 0xffffffff80000000

enum use {
	USE_CODE,
	USE_DATA,
	USE_WRITTEN,

	NR_USES
};

static struct control {
	uint64_t entry;
	uint64_t caller_start, caller_end; /* a call is over when the caller runs again */
	uint64_t calls;
	uint64_t lines[NR_USES];
} * control;

static uint64_t seen[NR_USES][MAX_LINES];
static size_t nr_seen[NR_USES];
static bool inside;

static void touch(enum use use, uint64_t address)
{
	size_t i;

	for (i = 0; i < nr_seen[use]; i++) {
		if (seen[use][i] == address / LINE_BYTES)
			return;
	}
	if (i < MAX_LINES)
		seen[use][nr_seen[use]++] = address / LINE_BYTES;
}

static void on_instruction(unsigned int cpu, void *data)
{
	uint64_t address = (uintptr_t)data;
	enum use use;

	if (address == control->entry) {
		memset(nr_seen, 0, sizeof(nr_seen));
		inside = true;
	}
	if (!inside)
		return;
	inside = address < control->caller_start || address >= control->caller_end;
	if (inside) {
		touch(USE_CODE, address);
		return;
	}
	control->calls++;
	for (use = 0; use < NR_USES; use++)
		control->lines[use] += nr_seen[use];
}

static void on_access(unsigned int cpu, uint32_t access, uint64_t address, void *data)
{
	if (!inside)
		return;
	touch(USE_DATA, address);
	if (qemu_plugin_mem_is_store(access))
		touch(USE_WRITTEN, address);
}

static void on_translation(uint64_t id, struct qemu_plugin_tb *block)
{
	size_t i;

	for (i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
		struct qemu_plugin_insn *instruction = qemu_plugin_tb_get_insn(block, i);
		uintptr_t address = qemu_plugin_insn_vaddr(instruction);

		if (address < KERNEL_TEXT)
			return;
		qemu_plugin_register_vcpu_insn_exec_cb(instruction, on_instruction,
						       QEMU_PLUGIN_CB_NO_REGS, (void *)address);
		qemu_plugin_register_vcpu_mem_cb(instruction, on_access, QEMU_PLUGIN_CB_NO_REGS,
						 QEMU_PLUGIN_MEM_RW, NULL);
	}
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	if (argc != 1 || strncmp(argv[0], "control=", 8) != 0)
		return -1;
	control = mmap(NULL, sizeof(*control), PROT_READ | PROT_WRITE, MAP_SHARED,
		       open(argv[0] + 8, O_RDWR | O_CLOEXEC), 0);
	if (control == MAP_FAILED)
		return -1;
	qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
	return 0;
}
