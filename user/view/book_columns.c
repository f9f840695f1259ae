// SPDX-License-Identifier: GPL-2.0-or-later
#include <glib.h>
#include <libgeryon.h>

#include "book_columns.h"

union cell column_domain_at(void *row, size_t offset)
{
	return (union cell){ .text = geryon_domain_name(
				     *(enum geryon_domain *)((char *)row + offset)) };
}

union cell column_sharing_at(void *row, size_t offset)
{
	return (union cell){ .text = geryon_sharing_name(column_number_at(row, offset).number) };
}

static union cell get_state(void *book, size_t which G_GNUC_UNUSED)
{
	return (union cell){ .text = geryon_domain_state_name(
				     ((struct geryon_book *)book)->state) };
}

static union cell get_method(void *row, size_t which G_GNUC_UNUSED)
{
	const struct geryon_book *book = row;

	return (union cell){ .text = geryon_static_method_name(book->static_method) };
}

#define NUMBER(member) column_number_at, offsetof(struct geryon_book, member)
#define FLAG(member) column_flag_at, offsetof(struct geryon_book, member)

const struct column book_columns[] = {
	PACKAGE_COLUMN(struct geryon_book),
	DIE_COLUMN(struct geryon_book),
	DOMAIN_COLUMN(struct geryon_book),
	{ "state", "STATE", COLUMN_TEXT, get_state, .help = "live, stuck, faulty or offline" },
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
	{ "static_method", "METHOD", COLUMN_TEXT, get_method,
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
	SHARING_COLUMN(struct geryon_book),
	{ "tdp_mw", "TDP", COLUMN_MILLIWATTS, NUMBER(tdp_mw), .help = "thermal design power" },
	{ "unit_uncertain", "UNCERTAIN", COLUMN_BOOLEAN, FLAG(unit_uncertain),
	  .help = "sources disagree on this counter's unit" },
	{ "settled_ns", "SETTLED", COLUMN_NANOSECONDS, NUMBER(settled_ns),
	  .help = "the monotonic time that the figures reach" },
	{ 0 },
};
