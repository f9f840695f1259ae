// SPDX-License-Identifier: GPL-2.0
/*
 * Ties a process to its name's row, without holding on to it: else idle processes could
 * pin the whole table. One that finds its row gone, or never got one, asks again when it
 * is next billed.
 */
#include <linux/string.h>

#include "acct/names.h"
#include "base/health.h"
#include "base/ledger.h"
#include "model/activity.h"

static struct total_table *const table = &gy_total_tables[GERYON_GROUPING_NAME];

static u64 id_of_row_for(const char *text, uid_t maker)
{
	const struct total *total = gy_total_find_or_add(table, NULL, text, maker);

	return total ? total->id : 0;
}

static void count_runs(u64 id, long runs)
{
	atomic_long_add(runs, &total_of_name(id)->runs);
}

void gy_name_begin(struct name *name, const struct task_struct *task, const struct name *creators)
{
	const struct total *total;

	/* The task may be renamed meanwhile, but its name's last byte stays zero. */
	memcpy(name->text, READ_ONCE(task->group_leader)->comm, sizeof(name->text));
	name->maker = gy_maker_of(task);
	total = creators ? total_by_id(table, READ_ONCE(creators->total_id)) : NULL;
	/* A child has its creating thread's name, which need not be the leader's. */
	if (total && !strcmp(total->name, name->text)) {
		name->program = total->program;
		name->total_id = total->id;
	} else {
		name->program = gy_program_id(name->text);
		name->total_id = id_of_row_for(name->text, name->maker);
	}
}

void gy_name_count_run(const struct name *name)
{
	count_runs(name->total_id, 1);
}

void gy_name_change(struct name *name, const struct task_struct *task, const char *text)
{
	uid_t maker = gy_maker_of(task);
	char kept[TASK_COMM_LEN];
	u64 id;

	strscpy_pad(kept, text, sizeof(kept));
	memcpy(name->text, kept, sizeof(kept));
	WRITE_ONCE(name->program, gy_program_id(kept));
	WRITE_ONCE(name->maker, maker);
	id = id_of_row_for(kept, maker);
	count_runs(id, 1);
	count_runs(xchg(&name->total_id, id), -1);
}

struct total *gy_name_find_again(struct name *name)
{
	u64 id = READ_ONCE(name->total_id);
	struct total *total = total_by_id(table, id);
	char text[TASK_COMM_LEN];

	lockdep_assert_held(&gy_ledger_lock);
	if (total)
		return total;
	memcpy(text, name->text, sizeof(text));
	/* If they differ, it is being renamed, and the text is half of each name. */
	if (gy_program_id(text) == READ_ONCE(name->program))
		total = gy_total_find_or_add(table, NULL, text, READ_ONCE(name->maker));
	if (!total) {
		health_count(HEALTH_TOTALS_FULL);
		return table->other;
	}
	if (cmpxchg(&name->total_id, id, total->id) == id) {
		count_runs(total->id, 1);
		count_runs(id, -1);
	}
	return total;
}
