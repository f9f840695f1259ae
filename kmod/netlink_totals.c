// SPDX-License-Identifier: GPL-2.0
#include "access.h"
#include "accounts.h"
#include "cgroups.h"
#include "folding.h"
#include "netlink.h"
#include "package.h"
#include "readers.h"
#include "totals.h"

struct total_message {
	struct stamp stamp;
	enum geryon_grouping grouping;
	enum geryon_row_kind kind;
	const struct total *total;
	const struct bill *bill;
	struct bill idle;
	char path[CGROUP_PATH_BYTES];
};

static int put_identity(struct sk_buff *message, struct total_message *row)
{
	const struct total *total = row->total;

	if (put_u64(message, GERYON_A_ID, total->id))
		return -EMSGSIZE;
	switch (row->grouping) {
	case GERYON_GROUPING_NAME:
		return nla_put_string(message, GERYON_A_NAME, total->name);
	case GERYON_GROUPING_USER:
		return nla_put_u32(message, GERYON_A_UID,
				   from_kuid_munged(current_user_ns(), KUIDT_INIT(total->key)));
	default:
		return nla_put_string(message, GERYON_A_CGROUP,
				      cgroup_total_path(total, row->path)) ||
		       (total->parent && put_u64(message, GERYON_A_PARENT_ID, total->parent->id)) ||
		       put_flag_if(message, GERYON_A_REMOVED, READ_ONCE(total->removed));
	}
}

static int write_total(struct sk_buff *message, const void *subject)
{
	struct total_message *row = (struct total_message *)subject;
	bool has_runs = row->total && row->grouping == GERYON_GROUPING_NAME;
	/* A run that was counted just as its row was folded is later taken from "other". */
	u64 runs = has_runs ? max(atomic_long_read(&row->total->runs), 0L) : 0;

	return nla_put_u32(message, GERYON_A_GROUPING, row->grouping) ||
	       nla_put_u32(message, GERYON_A_ROW_KIND, row->kind) ||
	       (row->kind == GERYON_ROW_KIND_ORDINARY && put_identity(message, row)) ||
	       (has_runs && put_u64(message, GERYON_A_RUNS, runs)) ||
	       put_figures(message, &row->stamp, &row->bill->tally, row->bill->static_uj);
}

static void sum_idle(struct bill *idle)
{
	const struct package *package;
	unsigned int lane;

	for (lane = 0; lane < nr_lanes; lane++) {
		idle->static_uj[lane] = -accounts_static_uj(lane);
		for_each_package(package) {
			idle->static_uj[lane] += package->books[lane].static_uj;
			if (lane_domains[lane] == GERYON_DOMAIN_PSYS)
				idle->static_uj[lane] -= package->platform.owed_static_uj;
		}
	}
}

/* The table's rows are followed by "other" and "idle". Returns false if the page is full. */
static bool add_row(struct sk_buff *page, struct netlink_callback *dump, struct total_message *row,
		    const struct total_table *table, unsigned int position)
{
	if (position < table->limit) {
		row->kind = GERYON_ROW_KIND_ORDINARY;
		row->total = smp_load_acquire(&table->rows[position]);
		if (!row->total)
			return true;
	} else if (position == table->limit) {
		row->kind = GERYON_ROW_KIND_OTHER;
		row->total = table->other;
	} else {
		row->kind = GERYON_ROW_KIND_IDLE;
		row->total = NULL;
		sum_idle(&row->idle);
	}
	row->bill = row->total ? &row->total->bill : &row->idle;
	/* If rows were folded since the last message, the reader is told to start again. */
	dump->seq = folding_generation(row->grouping);
	return dump_add(page, dump, write_total, row);
}

enum {
	POSITION,
	STARTED_AT,
	GENERATION
};

static void begin_page(struct netlink_callback *dump, enum geryon_grouping grouping)
{
	mutex_lock(&ledger_lock);
	if (!dump->args[GENERATION]) {
		dump->args[STARTED_AT] = jiffies;
		dump->args[GENERATION] = folding_generation(grouping);
	}
	folding_note_dump(grouping, true);
	mutex_unlock(&ledger_lock);
}

static void end_dump(struct netlink_callback *dump, enum geryon_grouping grouping)
{
	struct asker asker = asker_of_dump(dump);

	mutex_lock(&ledger_lock);
	if (dump->args[GENERATION] == folding_generation(grouping))
		readers_note(grouping, &asker, dump->args[STARTED_AT]);
	folding_note_dump(grouping, false);
	mutex_unlock(&ledger_lock);
}

int total_dump(struct sk_buff *page, struct netlink_callback *dump)
{
	struct nlattr **attributes = genl_info_dump(dump)->attrs;
	int error = access_check_read_machine(dump->skb, dump->extack);
	const struct total_table *table;
	long *position = &dump->args[POSITION];
	struct total_message *row;
	bool has_room = true;

	if (error)
		return error;
	if (!attributes || !attributes[GERYON_A_GROUPING]) {
		NL_SET_ERR_MSG(dump->extack, "give a grouping: name, user or cgroup");
		return -EINVAL;
	}
	row = kzalloc(sizeof(*row), GFP_KERNEL);
	if (!row) {
		NL_SET_ERR_MSG(dump->extack, "no memory for the reply");
		return -ENOMEM;
	}
	row->grouping = nla_get_u32(attributes[GERYON_A_GROUPING]);
	table = &total_tables[row->grouping];
	stamp_take(&row->stamp);
	begin_page(dump, row->grouping);

	for (; *position < table->limit + 2; ++*position) {
		if (*position < table->limit && !READ_ONCE(table->rows[*position]))
			continue;
		mutex_lock(&ledger_lock);
		has_room = add_row(page, dump, row, table, *position);
		mutex_unlock(&ledger_lock);
		if (!has_room)
			break;
	}
	if (has_room)
		end_dump(dump, row->grouping);
	kfree(row);
	return page->len;
}
