// SPDX-License-Identifier: GPL-2.0
#include "access.h"
#include "counters.h"
#include "exits.h"
#include "health.h"
#include "netlink.h"
#include "package.h"
#include "params.h"

static int put_note(struct sk_buff *message, enum geryon_attribute attribute, const char *note)
{
	return note ? nla_put_string(message, attribute, note) : 0;
}

static int put_health(struct sk_buff *message, enum health_figure figure)
{
	struct nlattr *nest = nla_nest_start(message, GERYON_A_HEALTH);

	if (!nest || nla_put_string(message, GERYON_A_NAME, health_labels[figure].name) ||
	    put_u64(message, GERYON_A_VALUE, health_read(figure)) ||
	    put_flag_if(message, GERYON_A_LOSS, health_labels[figure].means_loss))
		return -EMSGSIZE;
	nla_nest_end(message, nest);
	return 0;
}

static int write_status(struct sk_buff *message, const void *unused)
{
	unsigned int i;

	if (nla_put_string(message, GERYON_A_VERSION, GERYON_VERSION) ||
	    nla_put_u32(message, GERYON_A_SOURCE, energy_source) ||
	    put_flag_if(message, GERYON_A_MEASURED, nr_lanes && !source_is_modelled()) ||
	    put_note(message, GERYON_A_SOURCE_NOTE, source_note()) ||
	    put_note(message, GERYON_A_COUNTERS_NOTE, counters_note()) ||
	    put_u64(message, GERYON_A_WINDOW_NS, window_ns()) ||
	    put_u64(message, GERYON_A_LOADED_NS, books_opened_ns) ||
	    put_flag_if(message, GERYON_A_INTERRUPTS, params.interrupts) ||
	    put_model_settings(message) || put_u64(message, GERYON_A_SEQUENCE, exits_next()))
		return -EMSGSIZE;
	for (i = 0; i < nr_counters; i++) {
		if (nla_put_string(message, GERYON_A_COUNTER_NAME, counter_name(i)))
			return -EMSGSIZE;
	}
	for (i = 0; i < NR_HEALTH_FIGURES; i++) {
		if (put_health(message, i))
			return -EMSGSIZE;
	}
	return 0;
}

int status_get(struct sk_buff *request, struct genl_info *info)
{
	return access_check_read(request, info->extack) ?: reply_with(info, write_status, NULL);
}
