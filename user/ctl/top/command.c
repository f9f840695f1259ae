// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>

#include <curses.h>

#include "cgroups.h"
#include "command.h"
#include "quantity.h"
#include "task_report.h"
#include "top.h"

#define MIN_INTERVAL_MS 100
/* After a start or a change of grouping, watts should not be a whole interval in coming. */
#define FIRST_INTERVAL_US 300000
#define KEY_ESCAPE 0x1b
#define KEY_RUBOUT 0x7f
#define CONTROL(letter) ((letter) - '@')

static struct {
	const char *by;
	const char *domain;
	const char *estimator;
	const char *interval;
	const char *filter;
	const char *at;
	const char *database;
} asked;

static const struct command_option top_options[] = {
	{ "by", 'b', GROUPING_CHOICES, "what a row is (default: process)", .value = &asked.by },
	{ "domain", 'd', DOMAIN_CHOICES, "whose energy to show (default: package+dram)",
	  .value = &asked.domain },
	{ "estimator", 'e', ESTIMATOR_CHOICES, "which figure to show (default: energy)",
	  .value = &asked.estimator },
	{ "interval", 'I', "TIME", "update this often, such as 500ms (default: 1s)",
	  .value = &asked.interval },
	{ "filter", 'f', "TEXT", "show only rows whose name, user or kind has this",
	  .value = &asked.filter },
	{ "at", 0, "TIME", "print the watts of a past minute, by default by unit",
	  .value = &asked.at },
	{ "database", 0, "FILE", "with --at, the history to read", .value = &asked.database },
	{ 0 },
};

struct session {
	struct top top;
	int64_t interval_us;
	int64_t updated_us;
	int64_t due_us;
	bool done;
};

static void set_notice(struct top *top, const char *text)
{
	g_free(top->notice);
	top->notice = g_strdup(text);
}

/* Returns whether the table now has @grouping. */
static bool update_table(struct top *top, enum grouping grouping)
{
	int error = top_table_update(&top->table, top->client.geryon, grouping);
	bool only_this_grouping = error == -EPERM && grouping != top->table.grouping;

	if (top->table.rows && (error == -EBUSY || only_this_grouping))
		set_notice(top, geryon_error(top->client.geryon));
	else
		client_check(&top->client, error);
	if (error)
		return false;
	task_view_time_external(&top->table.view, top->client.external);
	top_table_arrange(&top->table);
	return true;
}

/* A trained model pays on a beat of its own, and in between its watts would be unknown. */
static bool awaits_model(const struct top *top)
{
	return top->table.rows && top->table.estimator == GERYON_ESTIMATOR_EXTERNAL &&
	       top->client.external &&
	       top->client.external->settled_ns == top->table.view.external_settled_ns;
}

static void update(struct session *session)
{
	struct top *top = &session->top;
	int64_t now_us;

	client_sync(&top->client);
	now_us = g_get_monotonic_time();
	client_read_books(&top->client);
	machine_power_update(&top->power, top->client.books, top->table.view.domains,
			     now_us - session->updated_us);
	client_read_external(&top->client);
	machine_power_update_external(&top->external_power, top->client.external);
	if (!awaits_model(top))
		update_table(top, top->table.grouping);
	machine_power_update_gpus(&top->gpu_power, top->table.gpus);
	session->updated_us = now_us;
	session->due_us = now_us + session->interval_us;
}

static void update_soon(struct session *session)
{
	session->due_us = g_get_monotonic_time() + MIN(session->interval_us, FIRST_INTERVAL_US);
}

/* Says what a grouping would miss. Returns whether it can be shown even so. */
static bool check_cgroups(struct top *top, enum grouping grouping)
{
	enum cgroup_layout layout =
		grouping_needs_cgroups(grouping) ? cgroup_layout_read() : CGROUP_LAYOUT_V2;

	if (cgroup_layout_problem(layout))
		set_notice(top, cgroup_layout_problem(layout));
	return layout != CGROUP_LAYOUT_V1;
}

/* Passes over the groupings that this caller may not have. */
static void regroup(struct session *session, int step)
{
	struct top *top = &session->top;
	enum grouping grouping = top->table.grouping;

	client_sync(&top->client);
	client_read_external(&top->client);
	do
		grouping = (grouping + NR_GROUPINGS + step) % NR_GROUPINGS;
	while (!(check_cgroups(top, grouping) && update_table(top, grouping)) &&
	       grouping != top->table.grouping);
	top->first_row = 0;
	update_soon(session);
}

static void edit_filter(struct top *top, int key)
{
	GString *filter = top->table.filter;

	if (key == '\n' || key == KEY_ENTER || key == KEY_ESCAPE)
		top->editing_filter = false;
	if (key == KEY_ESCAPE || key == CONTROL('U')) {
		g_string_truncate(filter, 0);
	} else if (key == KEY_BACKSPACE || key == KEY_RUBOUT || key == '\b') {
		const char *last = g_utf8_find_prev_char(filter->str, filter->str + filter->len);

		g_string_truncate(filter, last ? last - filter->str : 0);
	} else if (key >= ' ' && key <= UCHAR_MAX) {
		g_string_append_c(filter, key);
	}
	top->first_row = 0;
}

static void scroll_by_key(struct top *top, int key)
{
	if (key == KEY_UP || key == KEY_DOWN)
		top->first_row += key == KEY_UP ? -1 : 1;
	else if (key == KEY_PPAGE || key == KEY_NPAGE)
		top->first_row += key == KEY_PPAGE ? -top->page_rows : top->page_rows;
	else if (key == KEY_HOME || key == KEY_END)
		top->first_row = key == KEY_HOME ? 0 : (int)top->table.shown->len;
}

static void act_on_key(struct session *session, int key)
{
	struct top *top = &session->top;

	switch (key) {
	case 'q':
		session->done = true;
		break;
	case 'g':
	case 'G':
		regroup(session, key == 'g' ? 1 : -1);
		break;
	case 'e':
		top->table.estimator = (top->table.estimator + 1) % NR_ESTIMATORS;
		break;
	case '<':
	case KEY_LEFT:
		top_table_move_sort(&top->table, -1);
		break;
	case '>':
	case KEY_RIGHT:
		top_table_move_sort(&top->table, 1);
		break;
	case 'r':
		top->table.reverse = !top->table.reverse;
		break;
	case '/':
		top->editing_filter = true;
		break;
	case KEY_ESCAPE:
		g_string_truncate(top->table.filter, 0);
		break;
	case ' ':
		top->paused = !top->paused;
		break;
	case '?':
	case 'h':
		top->showing_help = true;
		break;
	case CONTROL('L'):
		clearok(curscr, TRUE);
		break;
	default:
		scroll_by_key(top, key);
	}
}

static void read_keys(struct session *session)
{
	struct top *top = &session->top;
	int key;

	while (!session->done && (key = getch()) != ERR) {
		if (key == KEY_RESIZE)
			continue;
		set_notice(top, NULL);
		if (top->showing_help)
			top->showing_help = false;
		else if (top->editing_filter)
			edit_filter(top, key);
		else
			act_on_key(session, key);
		top_table_arrange(&top->table);
	}
}

/* The past holds still, so it is printed once. */
static int look_back(void)
{
	static const struct command bill = { .name = "bill" };
	const char *arguments[] = { "",
				    "--at",
				    asked.at,
				    "--by",
				    asked.by ?: "unit",
				    asked.database ? "--database" : NULL,
				    asked.database,
				    NULL };

	if (asked.domain || asked.estimator || asked.interval || asked.filter)
		usage_error("--at takes only --by and --database; 'geryonctl bill --at' has more");
	return command_run(&bill, 0, (char **)arguments);
}

static int look_on(void)
{
	unsigned int domains = require_domain_set(asked.domain);
	struct session session = {
		.interval_us =
			require_time_us("--interval", asked.interval ?: "1s", MIN_INTERVAL_MS),
	};
	struct top *top = &session.top;

	top_table_init(&top->table, require_grouping(asked.by), domains);
	if (asked.estimator)
		top->table.estimator = require_estimator(asked.estimator);
	if (asked.filter)
		g_string_assign(top->table.filter, asked.filter);
	machine_power_init(&top->power);
	machine_power_init(&top->external_power);
	machine_power_init(&top->gpu_power);
	client_open(&top->client);
	if (!asked.estimator && client_has_only_external(&top->client))
		top->table.estimator = GERYON_ESTIMATOR_EXTERNAL;
	if (grouping_needs_cgroups(top->table.grouping))
		cgroup_layout_require();
	terminal_require();
	client_warn_of_energy(&top->client, domains);
	set_notice(top, top->client.status->source_note);
	check_cgroups(top, top->table.grouping);
	update(&session);
	update_soon(&session);

	terminal_open();
	while (!session.done) {
		if (!top->paused && g_get_monotonic_time() >= session.due_us)
			update(&session);
		top_draw(top);
		terminal_wait(top->paused ? INT64_MAX : session.due_us);
		read_keys(&session);
	}

	g_free(top->notice);
	top_table_clear(&top->table);
	machine_power_clear(&top->power);
	machine_power_clear(&top->external_power);
	machine_power_clear(&top->gpu_power);
	client_close(&top->client);
	return EXIT_SUCCESS;
}

static int run_top(char **operands G_GNUC_UNUSED)
{
	if (asked.database && !asked.at)
		usage_error("--database needs --at");
	return asked.at ? look_back() : look_on();
}

const struct command top_command = {
	.name = "top",
	.summary = "show a live view of power and energy",
	.options = { top_options },
	.run = run_top,
};
