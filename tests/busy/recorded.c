// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads the SPEChpc runs, whose counters and power are replayed with no model in between. */
#include <err.h>
#include <stdio.h>

#include "recorded.h"

#define LINE_BYTES 64
#define FEW_CORES 4

static gboolean parse(const char *line, struct recorded_run *run)
{
	return sscanf(line, "%*[^,],%15[^,],%d,%d,%*f,%lf,%lf,%*f,%lf,%lf,%lf,%lf", run->program,
		      &run->cores, &run->repeat, &run->package_w, &run->dram_w, &run->cycles_per_ns,
		      &run->instructions_per_ns, &run->lines_per_ns, &run->vectors_per_ns) == 9 &&
	       run->cores > 0;
}

/*
 * Each series ran on a node of its own, and none has an idle row. So the cost of being awake is
 * where a straight line through the series' first rows meets no cores.
 */
static gboolean subtract_awake(GArray *rows, struct recorded_run *run)
{
	double count = 0, x = 0, xx = 0, package = 0, x_package = 0, dram = 0, x_dram = 0;

	for (guint i = 0; i < rows->len; i++) {
		const struct recorded_run *row = &g_array_index(rows, struct recorded_run, i);

		if (row->cores > FEW_CORES || row->repeat != run->repeat ||
		    !g_str_equal(row->program, run->program))
			continue;
		count++;
		x += row->cores;
		xx += row->cores * row->cores;
		package += row->package_w;
		x_package += row->cores * row->package_w;
		dram += row->dram_w;
		x_dram += row->cores * row->dram_w;
	}
	if (count < 2)
		return FALSE;
	run->package_w -= (package * xx - x * x_package) / (count * xx - x * x);
	run->dram_w -= (dram * xx - x * x_dram) / (count * xx - x * x);
	return TRUE;
}

static GArray *read_rows(const char *path)
{
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct recorded_run));
	g_autoptr(GError) error = NULL;
	g_autofree char *text = NULL;
	g_auto(GStrv) lines = NULL;

	if (!g_file_get_contents(path, &text, NULL, &error))
		errx(1, "%s", error->message);
	lines = g_strsplit(g_strchomp(text), "\n", -1);
	for (guint i = 1; i < g_strv_length(lines); i++) {
		struct recorded_run run;

		if (!parse(lines[i], &run))
			errx(1, "%s: line %u is not a row of SPEChpc's scaling.csv", path, i + 1);
		g_array_append_val(rows, run);
	}
	return rows;
}

GArray *read_recorded_runs(const char *path)
{
	GArray *runs = g_array_new(FALSE, FALSE, sizeof(struct recorded_run));
	g_autoptr(GArray) rows = read_rows(path);

	for (guint i = 0; i < rows->len; i++) {
		struct recorded_run run = g_array_index(rows, struct recorded_run, i);

		if (!subtract_awake(rows, &run))
			continue;
		run.package_w /= run.cores;
		run.dram_w = MAX(run.dram_w, 0) / run.cores;
		run.cycles_per_ns /= 1e9 * run.cores;
		run.instructions_per_ns /= 1e9 * run.cores;
		run.vectors_per_ns /= 1e9 * run.cores;
		run.lines_per_ns /= 1e3 * LINE_BYTES * run.cores;
		g_array_append_val(runs, run);
	}
	return runs;
}
