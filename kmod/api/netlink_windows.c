// SPDX-License-Identifier: GPL-2.0
/* The window stream on the wire: a window's rows, and then the message that completes it. */
#include "acct/cgroups.h"
#include "acct/totals.h"
#include "api/access.h"
#include "api/figures.h"
#include "api/netlink_windows.h"
#include "api/reply.h"
#include "hw/counters.h"
#include "hw/rapl.h"
#include "hw/temperature.h"
#include "settle/stream.h"
#include "window/package.h"

#define NOT_FOLLOWING "this socket does not follow the window stream"

/* Copies, so that the rings are not locked while they are sent. */
struct window_message {
	struct stream_window window;
	u64 missed;
	struct stream_row row;
	const char *cgroup;
	char path[CGROUP_PATH_BYTES];
};

/* Where a dump stands between its pages. */
struct window_cursor {
	u64 sequence;
	u64 end; /* zero until the first page */
	u64 unsent; /* the first window that was neither sent nor reported as missed */
	unsigned int rows_sent;
};

static int write_sequence(struct sk_buff *message, const void *sequence)
{
	return put_u64(message, GERYON_A_SEQUENCE, *(const u64 *)sequence);
}

int gy_window_start(struct sk_buff *request, struct genl_info *info)
{
	struct client follower = client_of(info);
	int error = gy_access_check_read_machine(request, info->extack);
	u64 sequence;

	if (error)
		return error;
	error = gy_stream_follow(&follower, &sequence);
	if (error == -ENOSPC)
		GENL_SET_ERR_MSG(info, "too many sockets follow the window stream already");
	else if (error)
		GENL_SET_ERR_MSG(info, "no memory for the window stream");
	return error ?: reply_with(info, write_sequence, &sequence);
}

int gy_window_stop(struct sk_buff *request, struct genl_info *info)
{
	struct client follower = client_of(info);
	int error = gy_access_check_read(request, info->extack);

	if (error || gy_stream_leave(&follower))
		return error;
	return refuse(info->extack, -ENOENT, NOT_FOLLOWING);
}

static int put_count(struct sk_buff *message, unsigned int index, u64 value)
{
	return index < gy_nr_counters ? gy_put_counter(message, index, value, 0) : 0;
}

static int put_counts(struct sk_buff *message, const struct stream_row *row)
{
	return put_count(message, gy_model_counters.cycles, row->counts.cycles) ||
	       put_count(message, gy_model_counters.instructions, row->counts.instructions) ||
	       put_count(message, gy_model_counters.misses, row->counts.misses);
}

static int put_thread(struct sk_buff *message, const struct window_message *copy)
{
	return put_u64(message, GERYON_A_ID, copy->row.thread_id) ||
	       nla_put_u32(message, GERYON_A_TID, copy->row.tid) ||
	       nla_put_string(message, GERYON_A_NAME, copy->row.name) ||
	       (copy->cgroup && nla_put_string(message, GERYON_A_CGROUP, copy->cgroup));
}

static int put_billed(struct sk_buff *message, const struct window_message *copy,
		      unsigned int domain_index)
{
	return put_u64(message, GERYON_A_ENERGY_UJ, copy->row.energy_uj[domain_index]);
}

static int put_drawn(struct sk_buff *message, const struct window_message *copy,
		     unsigned int domain_index)
{
	const struct stream_energy *energy = &copy->window.domains[domain_index];

	return put_u64(message, GERYON_A_TOTAL_UJ, energy->total_uj) ||
	       put_u64(message, GERYON_A_IDLE_UJ, energy->idle_uj) ||
	       nla_put_u32(message, GERYON_A_STATIC_METHOD, energy->static_method) ||
	       (energy->static_method != GERYON_STATIC_METHOD_UNKNOWN &&
		put_u64(message, GERYON_A_STATIC_UW, energy->static_uw)) ||
	       put_flag_if(message, GERYON_A_PARTIAL, energy->partial);
}

static int put_domains(struct sk_buff *message, const struct window_message *copy,
		       int (*put)(struct sk_buff *, const struct window_message *, unsigned int))
{
	unsigned int domain_index;

	for_each_set_bit(domain_index, &copy->window.known_domains, gy_nr_domains) {
		struct nlattr *nest = nla_nest_start(message, GERYON_A_ENERGY);

		if (!nest || nla_put_u32(message, GERYON_A_DOMAIN, gy_domain_list[domain_index]) ||
		    put(message, copy, domain_index))
			return -EMSGSIZE;
		nla_nest_end(message, nest);
	}
	return 0;
}

static int write_row(struct sk_buff *message, const void *subject)
{
	const struct window_message *copy = subject;
	const struct stream_row *row = &copy->row;

	return write_sequence(message, &copy->window.sequence) ||
	       nla_put_u32(message, GERYON_A_ACTIVITY_KIND, row->kind) ||
	       (row->kind == GERYON_ACTIVITY_KIND_TASK && put_thread(message, copy)) ||
	       put_u64(message, GERYON_A_CPU_NS, row->cpu_ns) ||
	       put_u64(message, GERYON_A_OWN_NS, row->own_ns) ||
	       put_u64(message, GERYON_A_SHARED_NS, row->shared_ns) ||
	       (gy_nr_counters &&
		put_u64(message, GERYON_A_UNCOUNTED_NS, row->cpu_ns - row->counted_ns)) ||
	       (row->counted_ns && put_counts(message, row)) ||
	       (gy_rapl_counts_per_core() && put_u64(message, GERYON_A_CORE_UJ, row->core_uj)) ||
	       put_flag_if(message, GERYON_A_EFFICIENCY_CORE, row->on_efficiency_core) ||
	       put_domains(message, copy, put_billed);
}

static int write_window(struct sk_buff *message, const void *subject)
{
	const struct window_message *copy = subject;
	const struct stream_window *window = &copy->window;

	return write_sequence(message, &window->sequence) ||
	       (copy->missed && put_u64(message, GERYON_A_MISSED, copy->missed)) ||
	       gy_put_package(message, window->package) ||
	       nla_put_u32(message, GERYON_A_CPUS, window->cpus) ||
	       put_u64(message, GERYON_A_END_NS, window->end_ns) ||
	       put_u64(message, GERYON_A_WINDOW_NS, window->duration_ns) ||
	       put_u64(message, GERYON_A_IDLE_NS, window->idle_ns) ||
	       put_u64(message, GERYON_A_ASLEEP_NS, window->asleep_ns) ||
	       nla_put_u32(message, GERYON_A_NOMINAL_KHZ, window->nominal_khz) ||
	       (window->package->tdp_mw &&
		nla_put_u32(message, GERYON_A_TDP_MW, window->package->tdp_mw)) ||
	       (window->temperature_mc != TEMPERATURE_UNKNOWN &&
		nla_put_s32(message, GERYON_A_TEMPERATURE_MC, window->temperature_mc)) ||
	       put_domains(message, copy, put_drawn);
}

static void find_cgroup(struct window_message *copy)
{
	const struct total *total = NULL;

	rcu_read_lock();
	if (copy->row.kind == GERYON_ACTIVITY_KIND_TASK)
		total = gy_cgroup_find_total(copy->row.cgroup_id);
	copy->cgroup = total ? gy_cgroup_total_path(total, copy->path) : NULL;
	rcu_read_unlock();
}

/* Gives -EMSGSIZE if the page is full, and -ENOENT if the rest of the window is gone. */
static int add_window(struct sk_buff *page, struct netlink_callback *dump,
		      struct window_cursor *cursor, struct window_message *copy)
{
	if (!gy_stream_copy_window(cursor->sequence, &copy->window))
		return -ENOENT;
	for (; cursor->rows_sent < copy->window.nr_rows; cursor->rows_sent++) {
		if (!gy_stream_copy_row(copy->window.first_row + cursor->rows_sent, &copy->row))
			return -ENOENT;
		find_cgroup(copy);
		if (!gy_dump_add(page, dump, write_row, copy))
			return -EMSGSIZE;
	}
	copy->missed = cursor->sequence - cursor->unsent;
	if (!gy_dump_add(page, dump, write_window, copy))
		return -EMSGSIZE;
	cursor->unsent = cursor->sequence + 1;
	return 0;
}

static void fill_page(struct sk_buff *page, struct netlink_callback *dump,
		      struct window_cursor *cursor, struct window_message *copy)
{
	for (; cursor->sequence < cursor->end; cursor->sequence++, cursor->rows_sent = 0) {
		int error = add_window(page, dump, cursor, copy);

		if (error == -EMSGSIZE)
			return;
		/* It was overtaken halfway. At the oldest window, that would only happen again. */
		if (error && cursor->rows_sent)
			cursor->sequence += (cursor->end - cursor->sequence - 1) / 2;
		cond_resched();
	}
}

int gy_window_dump(struct sk_buff *page, struct netlink_callback *dump)
{
	struct client follower = client_of_dump(dump);
	struct nlattr **attributes = genl_info_dump(dump)->attrs;
	struct window_cursor *cursor = (void *)dump->ctx;
	int error = gy_access_check_read_machine(dump->skb, dump->extack);
	struct window_message *copy;
	u64 oldest, end;

	BUILD_BUG_ON(sizeof(*cursor) > sizeof(dump->ctx));
	if (error)
		return error;
	if (!gy_stream_span(&follower, &oldest, &end))
		return refuse(dump->extack, -ENOENT, NOT_FOLLOWING);
	/* Windows closed from here on are the next dump's, so that this one ends. */
	if (!cursor->end) {
		cursor->end = end;
		cursor->unsent = attributes && attributes[GERYON_A_SEQUENCE] ?
					 max(nla_get_u64(attributes[GERYON_A_SEQUENCE]), 1ULL) :
					 oldest;
		cursor->sequence = max(cursor->unsent, oldest);
	}
	copy = kmalloc(sizeof(*copy), GFP_KERNEL);
	if (!copy)
		return refuse(dump->extack, -ENOMEM, "no memory for the reply");
	fill_page(page, dump, cursor, copy);
	kfree(copy);
	return page->len;
}
