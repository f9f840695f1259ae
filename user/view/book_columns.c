// SPDX-License-Identifier: GPL-2.0-or-later
#include <libgeryon.h>

#include "book_columns.h"

enum book_label {
	DOMAIN_NAME,
	STATE_NAME,
	METHOD_NAME,
	SHARING_NAME
};

static union cell get_label(void *row, size_t label)
{
	const struct geryon_book *book = row;

	if (label == DOMAIN_NAME)
		return (union cell){ .text = geryon_domain_name(book->domain) };
	if (label == STATE_NAME)
		return (union cell){ .text = geryon_domain_state_name(book->state) };
	if (label == SHARING_NAME)
		return (union cell){ .text = geryon_sharing_name(book->sharing) };
	return (union cell){ .text = geryon_static_method_name(book->static_method) };
}

#define NUMBER(member) column_number_at, offsetof(struct geryon_book, member)
#define FLAG(member) column_flag_at, offsetof(struct geryon_book, member)

const struct column book_columns[] = {
	{ "package", "PKG", COLUMN_IDENTIFIER, NUMBER(package), .help = "physical package id" },
	{ "die", "DIE", COLUMN_IDENTIFIER, NUMBER(die),
	  .help = "die, where each has its own counters" },
	{ "domain", "DOMAIN", COLUMN_TEXT, get_label, DOMAIN_NAME,
	  .help = "package, cores, gpu, dram or psys" },
	{ "state", "STATE", COLUMN_TEXT, get_label, STATE_NAME,
	  .help = "live, stuck, faulty or offline" },
	{ "cpus", "CPUS", COLUMN_INTEGER, NUMBER(cpus), .help = "online CPUs" },
	{ "total_uj", "TOTAL", COLUMN_MICROJOULES, NUMBER(total_uj),
	  .help = "energy since the module was loaded" },
	{ "static_uj", "STATIC", COLUMN_MICROJOULES, NUMBER(static_uj),
	  .help = "the part that an idle machine would have drawn" },
	{ "tasks_uj", "TASKS", COLUMN_MICROJOULES, NUMBER(tasks_uj),
	  .help = "the part billed to tasks, exited ones included" },
	{ "interrupts_uj", "INTERRUPTS", COLUMN_MICROJOULES, NUMBER(interrupts_uj),
	  .help = "the part billed to interrupts" },
	{ "unattributed_uj", "UNATTRIBUTED", COLUMN_MICROJOULES, NUMBER(unattributed_uj),
	  .help = "the part billed to nobody" },
	{ "static_mw", "LEVEL", COLUMN_MILLIWATTS, NUMBER(static_mw), .help = "static power" },
	{ "static_method", "METHOD", COLUMN_TEXT, get_label, METHOD_NAME,
	  .help = "unknown, extrapolated, idle, set or calibrated" },
	{ "static_low_mw", "LOW", COLUMN_MILLIWATTS, NUMBER(static_low_mw),
	  .help = "the least that an extrapolated level may be" },
	{ "static_high_mw", "HIGH", COLUMN_MILLIWATTS, NUMBER(static_high_mw),
	  .help = "the most that it may be" },
	{ "static_excess_uj", "EXCESS", COLUMN_MICROJOULES, NUMBER(static_excess_uj),
	  .help = "static energy that was due but never drawn" },
	{ "idle_ns", "IDLE", COLUMN_NANOSECONDS, NUMBER(idle_ns),
	  .help = "time for which the package was known to be idle" },
	{ "idle_uj", "IDLE_ENERGY", COLUMN_MICROJOULES, NUMBER(idle_uj),
	  .help = "what the domain drew in that time" },
	{ "sharing", "SHARING", COLUMN_TEXT, get_label, SHARING_NAME,
	  .help = "learning, holding or cpu-time" },
	{ "tdp_mw", "TDP", COLUMN_MILLIWATTS, NUMBER(tdp_mw), .help = "thermal design power" },
	{ "unit_uncertain", "UNCERTAIN", COLUMN_BOOLEAN, FLAG(unit_uncertain),
	  .help = "sources disagree on this counter's unit" },
	{ "settled_ns", "SETTLED", COLUMN_NANOSECONDS, NUMBER(settled_ns),
	  .help = "the monotonic time that the figures reach" },
	{ 0 },
};
