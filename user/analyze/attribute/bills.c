// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <string.h>

#include "bills.h"

/* A thread that wakes after one or two of these is looked up afresh. */
#define AGE_NS (30 * NSEC_PER_SEC)

struct thread_key {
	uint32_t tid;
	uint64_t id;
};

struct known_thread {
	struct thread_key key;
	bool ran; /* in this age */
	GRefString *name;
	GRefString *cgroup;
	struct replayed_thread thread;
};

struct bills {
	enum bill_grouping grouping;
	GHashTable *threads;
	GHashTable *by_key;
	GPtrArray *list;
	uint64_t aged_ns;
};

static unsigned int hash_key(const void *data)
{
	const struct thread_key *key = data;

	return key->tid ^ (key->id * 0x9e3779b97f4a7c15ULL) >> 32;
}

static gboolean keys_match(const void *a_data, const void *b_data)
{
	const struct thread_key *a = a_data, *b = b_data;

	return a->tid == b->tid && a->id == b->id;
}

static void free_thread(void *data)
{
	struct known_thread *known = data;

	g_ref_string_release(known->name);
	g_ref_string_release(known->cgroup);
	g_free(known);
}

static void free_bill(void *data)
{
	struct replayed_bill *bill = data;

	g_ref_string_release(bill->name);
	g_ref_string_release(bill->cgroup);
	g_free(bill);
}

struct bills *bills_new(enum bill_grouping grouping)
{
	struct bills *bills = g_new0(struct bills, 1);

	bills->grouping = grouping;
	bills->threads = g_hash_table_new_full(hash_key, keys_match, free_thread, NULL);
	bills->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	bills->list = g_ptr_array_new_with_free_func(free_bill);
	return bills;
}

void bills_free(struct bills *bills)
{
	g_hash_table_unref(bills->threads);
	g_hash_table_unref(bills->by_key);
	g_ptr_array_unref(bills->list);
	g_free(bills);
}

static void set_text(GRefString **text, const char *value)
{
	GRefString *old = *text;

	*text = g_ref_string_new_intern(value);
	if (old)
		g_ref_string_release(old);
}

static struct replayed_bill *find_bill(struct bills *bills, const struct trace_activity *row)
{
	g_autofree char *key =
		bills->grouping == BILL_BY_THREAD ?
			g_strdup_printf("%" PRIu32 " %" PRIu64, row->tid, row->thread_id) :
			g_strdup(bills->grouping == BILL_BY_NAME ? row->name : row->cgroup);
	struct replayed_bill *bill = g_hash_table_lookup(bills->by_key, key);

	if (!bill) {
		bill = g_new0(struct replayed_bill, 1);
		g_hash_table_insert(bills->by_key, g_steal_pointer(&key), bill);
		g_ptr_array_add(bills->list, bill);
	}
	bill->tid = row->tid;
	set_text(&bill->name, row->name);
	set_text(&bill->cgroup, row->cgroup);
	return bill;
}

struct replayed_thread *bills_find_thread(struct bills *bills, const struct trace_activity *row)
{
	struct thread_key key = { row->tid, row->thread_id };
	struct known_thread *known = g_hash_table_lookup(bills->threads, &key);

	if (!known) {
		known = g_new0(struct known_thread, 1);
		known->key = key;
		g_hash_table_add(bills->threads, known);
	}
	if (!known->name || strcmp(known->name, row->name) != 0 ||
	    strcmp(known->cgroup, row->cgroup) != 0) {
		set_text(&known->name, row->name);
		set_text(&known->cgroup, row->cgroup);
		known->thread.program = gy_program_id(row->name);
		known->thread.cgroup = gy_hash_bytes(row->cgroup, strlen(row->cgroup));
		known->thread.bill = find_bill(bills, row);
	}
	known->ran = true;
	known->thread.bill->cpu_ns += row->cpu_ns;
	return &known->thread;
}

static gboolean is_forgotten(void *data, void *value G_GNUC_UNUSED, void *context G_GNUC_UNUSED)
{
	struct known_thread *known = data;
	bool ran = known->ran;

	known->ran = false;
	return !ran;
}

void bills_age(struct bills *bills, uint64_t now_ns)
{
	if (now_ns < bills->aged_ns + AGE_NS)
		return;
	bills->aged_ns = now_ns;
	g_hash_table_foreach_remove(bills->threads, is_forgotten, NULL);
}

GPtrArray *bills_list(const struct bills *bills)
{
	return bills->list;
}
