/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What top draws. */
#ifndef GERYONCTL_TOP_SCREEN_H
#define GERYONCTL_TOP_SCREEN_H

#include "top_power.h"
#include "top_table.h"

struct top {
	struct client client;
	struct machine_power power;
	struct machine_power external_power;
	struct top_table table;
	int first_row; /* drawing brings it within the table */
	int page_rows; /* as last drawn */
	bool paused;
	bool editing_filter;
	bool showing_help;
	char *notice; /* until the next key, or NULL */
};

void top_draw(struct top *top);

#endif /* GERYONCTL_TOP_SCREEN_H */
