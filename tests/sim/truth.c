// SPDX-License-Identifier: GPL-2.0
/*
 * What was really drawn, in /sys/kernel/debug/silicon: "packages", "tasks" and
 * "names" hold a JSON object a line, and a write to "forget" empties the last
 * two. A task has a row for each package that it ran on and each name it bore.
 */
#include <linux/ctype.h>
#include <linux/debugfs.h>
#include <linux/jhash.h>
#include <linux/mm.h>
#include <linux/seq_file.h>
#include <linux/slab.h>

#include "silicon.h"

#define NR_ROWS 4096
#define MAX_PROBES 32
#define PJ_PER_UJ 1000000

struct row {
	struct row_key {
		char name[TASK_COMM_LEN];
		pid_t tid; /* this and pid are 0 in the table of names */
		pid_t pid;
	} key;
	struct physics_bill bill; /* the row is free while run_ns is 0 */
};

enum table {
	TASKS,
	NAMES,
	NR_TABLES
};

struct silicon_truth {
	struct physics_bill totals[PHYSICS_NR_CONTEXTS];
	struct row tables[NR_TABLES][NR_ROWS];
	u64 unlisted_ns[NR_TABLES]; /* run time that found its table full */
};

static struct dentry *directory;

static void add_bill(struct physics_bill *sum, const struct physics_bill *bill)
{
	sum->run_ns += bill->run_ns;
	sum->package_pj += bill->package_pj;
	sum->dram_pj += bill->dram_pj;
}

static void add_to_table(struct silicon_truth *truth, enum table table, const struct row_key *key,
			 const struct physics_bill *bill)
{
	u32 hash = jhash(key, sizeof(*key), 0);

	for (unsigned int probe = 0; probe < MAX_PROBES; probe++) {
		struct row *row = &truth->tables[table][(hash + probe) % NR_ROWS];

		if (!row->bill.run_ns || !memcmp(&row->key, key, sizeof(*key))) {
			row->key = *key;
			add_bill(&row->bill, bill);
			return;
		}
	}
	truth->unlisted_ns[table] += bill->run_ns;
}

/* Moves a CPU's bills into the tables. The caller holds its package's lock. */
void truth_collect(struct silicon_cpu *cpu)
{
	struct silicon_truth *truth = cpu->package->truth;
	struct physics_bill *bills = cpu->thread->bills;

	if (bills[PHYSICS_TASK].run_ns) {
		struct row_key key = {};

		memcpy(key.name, cpu->name, sizeof(key.name));
		add_to_table(truth, NAMES, &key, &bills[PHYSICS_TASK]);
		key.tid = cpu->tid;
		key.pid = cpu->pid;
		add_to_table(truth, TASKS, &key, &bills[PHYSICS_TASK]);
	}
	for (int context = 0; context < PHYSICS_NR_CONTEXTS; context++)
		add_bill(&truth->totals[context], &bills[context]);
	memset(cpu->thread->bills, 0, sizeof(cpu->thread->bills));
}

static unsigned long lock_and_collect(struct silicon_package *package) __acquires(&package->lock)
{
	unsigned long flags = package_lock_and_advance(package);
	int number;

	for_each_cpu(number, &package->cpus)
		truth_collect(per_cpu_ptr(&silicon_cpus, number));
	return flags;
}

static void show_bill(struct seq_file *file, const struct physics_bill *bill)
{
	seq_printf(file, "\"run_ns\": %llu, \"package_uj\": %llu, \"dram_uj\": %llu", bill->run_ns,
		   bill->package_pj / PJ_PER_UJ, bill->dram_pj / PJ_PER_UJ);
	seq_printf(file, ", \"wall_uj\": %llu",
		   wall_dynamic_pj(bill->package_pj, bill->dram_pj) / PJ_PER_UJ);
}

static void show_domains(struct seq_file *file, const char *title, const u64 *energy_pj)
{
	seq_printf(file, ", \"%s\": {", title);
	for (int domain = 0; domain < PHYSICS_NR_DOMAINS; domain++)
		seq_printf(file, "%s\"%s\": %llu", domain ? ", " : "", register_names[domain],
			   energy_pj[domain] / PJ_PER_UJ);
	seq_putc(file, '}');
}

static int packages_show(struct seq_file *file, void *unused)
{
	static const char *const context_names[] = { "tasks", "softirq", "hardirq" };

	for (struct silicon_package *package = packages; package < packages + nr_packages;
	     package++) {
		u64 psys_pj = machine_psys_pj();
		unsigned long flags = lock_and_collect(package);

		seq_printf(file,
			   "{\"package\": %d, \"die\": %d, \"now_ns\": %llu, \"psys_uj\": %llu",
			   package->id, package->die, package->physics.now_ns, psys_pj / PJ_PER_UJ);
		show_domains(file, "shown_uj", package->physics.shown_pj);
		show_domains(file, "drawn_uj", package->physics.drawn_pj);
		show_domains(file, "static_uj", package->physics.static_pj);
		for (int context = 0; context < PHYSICS_NR_CONTEXTS; context++) {
			seq_printf(file, ", \"%s\": {", context_names[context]);
			show_bill(file, &package->truth->totals[context]);
			seq_putc(file, '}');
		}
		seq_printf(file, ", \"unlisted_tasks_ns\": %llu, \"unlisted_names_ns\": %llu}\n",
			   package->truth->unlisted_ns[TASKS], package->truth->unlisted_ns[NAMES]);
		package_unlock(package, flags);
	}
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(packages);

static void show_row(struct seq_file *file, const struct silicon_package *package,
		     const struct row *row)
{
	seq_printf(file, "{\"package\": %d, \"die\": %d, \"name\": \"", package->id, package->die);
	for (const unsigned char *letter = (const u8 *)row->key.name; *letter; letter++) {
		if (isascii(*letter) && isprint(*letter) && !strchr("\"\\", *letter))
			seq_putc(file, *letter);
		else
			seq_printf(file, "\\u%04x", *letter);
	}
	seq_puts(file, "\", ");
	if (row->key.tid)
		seq_printf(file, "\"pid\": %d, \"tid\": %d, ", row->key.pid, row->key.tid);
	show_bill(file, &row->bill);
	seq_puts(file, "}\n");
}

static int table_show(struct seq_file *file, void *unused)
{
	const size_t table_bytes = sizeof(struct row) * NR_ROWS;
	enum table table = (uintptr_t)file->private;
	struct row *rows = kvmalloc(table_bytes, GFP_KERNEL);

	if (!rows)
		return -ENOMEM;
	for (unsigned int i = 0; i < nr_packages; i++) {
		unsigned long flags = lock_and_collect(&packages[i]);

		memcpy(rows, packages[i].truth->tables[table], table_bytes);
		package_unlock(&packages[i], flags);
		for (const struct row *row = rows; row < rows + NR_ROWS; row++)
			if (row->bill.run_ns)
				show_row(file, &packages[i], row);
	}
	kvfree(rows);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(table);

static ssize_t forget_write(struct file *file, const char __user *text, size_t length,
			    loff_t *offset)
{
	for (unsigned int i = 0; i < nr_packages; i++) {
		struct silicon_truth *truth = packages[i].truth;
		unsigned long flags = lock_and_collect(&packages[i]);

		memset(truth->tables, 0, sizeof(truth->tables));
		memset(truth->unlisted_ns, 0, sizeof(truth->unlisted_ns));
		package_unlock(&packages[i], flags);
	}
	return length;
}

static const struct file_operations forget_fops = { .owner = THIS_MODULE, .write = forget_write };

int truth_init(void)
{
	for (unsigned int i = 0; i < nr_packages; i++) {
		packages[i].truth = kvzalloc(sizeof(struct silicon_truth), GFP_KERNEL);
		if (!packages[i].truth) {
			truth_exit();
			return -ENOMEM;
		}
	}
	directory = debugfs_create_dir("silicon", NULL);
	debugfs_create_file("packages", 0400, directory, NULL, &packages_fops);
	debugfs_create_file("tasks", 0400, directory, (void *)TASKS, &table_fops);
	debugfs_create_file("names", 0400, directory, (void *)NAMES, &table_fops);
	debugfs_create_file("forget", 0200, directory, NULL, &forget_fops);
	return 0;
}

void truth_exit(void)
{
	debugfs_remove(directory);
	for (unsigned int i = 0; i < nr_packages; i++)
		kvfree(packages[i].truth);
}
