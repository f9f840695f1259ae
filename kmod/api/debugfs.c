// SPDX-License-Identifier: GPL-2.0
/* Views for people debugging, not an interface. Read-only, so they open under lockdown. */
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/seq_file.h>
#include <linux/string_helpers.h>

#include "acct/rows.h"
#include "api/debugfs.h"
#include "base/health.h"
#include "base/ledger.h"
#include "hw/counters.h"
#include "window/package.h"

static struct dentry *directory;

static int books_show(struct seq_file *file, void *unused)
{
	struct package *package;
	unsigned int domain_index;

	seq_puts(file, "package die domain total_uj static_uj tasks_uj interrupts_uj ");
	seq_puts(file, "unattributed_uj static_excess_uj static_uw settled_ns\n");
	mutex_lock(&gy_ledger_lock);
	for_each_package(package) {
		for (domain_index = 0; domain_index < gy_nr_domains; domain_index++) {
			const struct books *books = &package->books[domain_index];

			if (!gy_package_has_domain(package, domain_index))
				continue;
			seq_printf(file, "%u %u %s %llu %llu %llu %llu %llu %llu %llu %llu\n",
				   package->id, package->die,
				   gy_domain_name(gy_domain_list[domain_index]), books->total_uj,
				   books->static_uj, books->tasks_uj, books->interrupts_uj,
				   books->unattributed_uj, books->static_excess_uj,
				   books->static_power.level_uw, package->settled_ns);
		}
	}
	mutex_unlock(&gy_ledger_lock);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(books);

static int health_show(struct seq_file *file, void *unused)
{
	unsigned int i;

	for (i = 0; i < NR_HEALTH_FIGURES; i++)
		seq_printf(file, "%s %llu\n", gy_health_labels[i].name, health_read(i));
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(health);

/* The position is a thread id. No thread has id 0, so that is the heading's. */
static void *row_from(struct seq_file *file, loff_t *position)
{
	int nr = min_t(loff_t, *position, INT_MAX);

	if (!nr)
		return SEQ_START_TOKEN;
	if (!gy_row_next(file->private, &nr, GERYON_SCOPE_THREAD))
		return NULL;
	*position = nr;
	return file->private;
}

static void *tasks_next(struct seq_file *file, void *row, loff_t *position)
{
	++*position;
	return row_from(file, position);
}

static void tasks_stop(struct seq_file *file, void *row)
{
}

static void show_tasks_heading(struct seq_file *file)
{
	unsigned int i;

	seq_puts(file, "id pid tid cpu_ns");
	for (i = 0; i < gy_nr_counters; i++)
		seq_printf(file, " %s", gy_counter_name(i));
	for (i = 0; i < gy_nr_domains; i++)
		seq_printf(file, " %s_uj", gy_domain_name(gy_domain_list[i]));
	seq_puts(file, " name\n");
}

static int tasks_show(struct seq_file *file, void *item)
{
	const struct row *row = item;
	unsigned int i;

	if (item == SEQ_START_TOKEN) {
		show_tasks_heading(file);
		return 0;
	}
	seq_printf(file, "%llu %u %u %llu", row->id, row->pid, row->tid, row->usage.cpu_ns);
	for (i = 0; i < gy_nr_counters; i++)
		seq_printf(file, " %llu", row->usage.counts[i]);
	for (i = 0; i < gy_nr_domains; i++)
		seq_printf(file, " %llu", row->usage.domains[i].energy_uj);
	seq_putc(file, ' ');
	seq_escape_str(file, row->name, ESCAPE_HEX | ESCAPE_NAP | ESCAPE_APPEND, "\\");
	seq_putc(file, '\n');
	return 0;
}

static const struct seq_operations tasks_operations = {
	.start = row_from,
	.next = tasks_next,
	.stop = tasks_stop,
	.show = tasks_show,
};

static int tasks_open(struct inode *inode, struct file *file)
{
	return seq_open_private(file, &tasks_operations, sizeof(struct row));
}

static const struct file_operations tasks_fops = {
	.owner = THIS_MODULE,
	.open = tasks_open,
	.read = seq_read,
	.llseek = seq_lseek,
	.release = seq_release_private,
};

int gy_debugfs_init(void)
{
	directory = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_file("books", 0400, directory, NULL, &books_fops);
	debugfs_create_file("tasks", 0400, directory, NULL, &tasks_fops);
	debugfs_create_file("health", 0400, directory, NULL, &health_fops);
	return 0;
}

void gy_debugfs_exit(void)
{
	debugfs_remove(directory);
}
