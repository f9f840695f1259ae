// SPDX-License-Identifier: LGPL-2.1-or-later
/* Totals by name, user and cgroup. The module sends a cgroup's own; its subtree is summed here. */
#include <errno.h>
#include <stdlib.h>

#include "internal.h"

struct total {
	struct geryon_total visible;
	struct task own;
	struct task subtree;
	size_t children_to_add;
	bool added_to_parent;
	char text[];
};

static int decode_total(const struct attributes *reply, void *totals)
{
	size_t name_bytes = text_bytes(reply, GERYON_A_NAME);
	struct total *total = geryon_list_add(totals, sizeof(*total) + name_bytes +
							      text_bytes(reply, GERYON_A_CGROUP));

	if (!total)
		return -ENOMEM;
	if (geryon_decode_figures(&total->own, reply))
		return -EPROTO;
	total->subtree = total->own;
	total->visible = (struct geryon_total){
		.name = get_text(reply, GERYON_A_NAME, total->text),
		.runs = get_u64(reply, GERYON_A_RUNS),
		.uid = get_u32(reply, GERYON_A_UID),
		.cgroup = get_text(reply, GERYON_A_CGROUP, total->text + name_bytes),
		.id = get_u64(reply, GERYON_A_ID),
		.parent_id = get_u64(reply, GERYON_A_PARENT_ID),
		.removed = has(reply, GERYON_A_REMOVED),
		.own = &total->own.visible,
		.subtree = &total->subtree.visible,
	};
	if (has(reply, GERYON_A_ROW_KIND))
		total->visible.kind = get_u32(reply, GERYON_A_ROW_KIND);
	return 0;
}

static int compare_id_with_row(const void *key, const void *slot)
{
	uint64_t id = *(const uint64_t *)key, row_id = (*(struct total *const *)slot)->visible.id;

	return (id > row_id) - (id < row_id);
}

static int compare_rows(const void *slot_a, const void *slot_b)
{
	return compare_id_with_row(&(*(struct total *const *)slot_a)->visible.id, slot_b);
}

static void link_parents(void **rows)
{
	size_t count = 0;

	while (rows[count])
		count++;
	qsort(rows, count, sizeof(*rows), compare_rows);
	for (size_t i = 0; i < count; i++) {
		struct geryon_total *row = rows[i];
		struct total **parent;

		if (row->parent_id == GERYON_UNKNOWN || row->parent_id == row->id)
			continue;
		parent = bsearch(&row->parent_id, rows, count, sizeof(*rows), compare_id_with_row);
		if (!parent)
			continue;
		row->parent = &(*parent)->visible;
		(*parent)->children_to_add++;
	}
}

/* From the leaves up, each row once, so that a deep tree costs no more than a flat one. */
static void sum_subtrees(void **rows)
{
	for (; *rows; rows++) {
		struct total *row = *rows;

		while (row->visible.parent && !row->children_to_add && !row->added_to_parent) {
			struct total *parent = (struct total *)row->visible.parent;

			geryon_figures_add(&parent->subtree, &row->subtree);
			row->added_to_parent = true;
			parent->children_to_add--;
			row = parent;
		}
	}
}

static bool lacks_identity(const struct geryon_total *row, enum geryon_grouping grouping)
{
	if (row->kind != GERYON_ROW_KIND_ORDINARY)
		return false;
	if (grouping == GERYON_GROUPING_CGROUP)
		return !row->cgroup || row->id == GERYON_UNKNOWN;
	return grouping == GERYON_GROUPING_NAME ? !row->name : row->uid == GERYON_UNKNOWN;
}

/* Callers use a row's identity, and climb to its root, without checking either. */
static const char *find_fault(void **rows, enum geryon_grouping grouping)
{
	for (; *rows; rows++) {
		const struct total *row = *rows;

		if (lacks_identity(&row->visible, grouping))
			return "the module sent a total that does not say whose it is";
		if (row->visible.parent && !row->added_to_parent)
			return "the module sent a cgroup that is its own ancestor";
	}
	return NULL;
}

int geryon_get_totals(struct geryon *geryon, enum geryon_grouping grouping,
		      struct geryon_total ***totals)
{
	struct request request = {
		.command = GERYON_CMD_TOTAL_GET,
		.dump = true,
		.arguments = { { GERYON_A_GROUPING, grouping } },
		.decode = decode_total,
	};
	const char *fault;
	void **items;
	int error = geryon_request_list(geryon, &request, &items);

	if (error)
		return error;
	if (grouping == GERYON_GROUPING_CGROUP) {
		link_parents(items);
		sum_subtrees(items);
	}
	fault = find_fault(items, grouping);
	if (fault) {
		geryon_list_free(items);
		return geryon_fail(geryon, -EPROTO, fault);
	}
	*totals = (struct geryon_total **)items;
	return 0;
}

void geryon_totals_free(struct geryon_total **totals)
{
	geryon_list_free((void **)totals);
}
