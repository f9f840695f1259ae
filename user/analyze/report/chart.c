// SPDX-License-Identifier: GPL-2.0-or-later
/* gnuplot runs commands that it finds in strings, so its scripts hold no text from any user. */
#include <err.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "parts.h"

#define WIDTH 960
#define HEIGHT 340
/* Periods further apart than this part of the axis have a gap drawn between them. */
#define VISIBLE_GAP 0.001
#define MAX_PHASES_DRAWN 200
#define NARROWEST_NUMBERED_PHASE 0.012

struct time_axis {
	double origin_s;
	double length_s;
	double unit_s;
	const char *unit;
};

static GString *begin_script(int height)
{
	static unsigned int charts;
	GString *script = g_string_new(NULL);

	g_string_printf(
		script,
		"set terminal svg size %d,%d dynamic noenhanced font 'sans-serif,13' name 'chart%u'\n"
		"unset key\nset border 3 lc rgb '#8a93a1'\n"
		"set tics nomirror out scale 0.5 textcolor rgb '#4a5361'\n"
		"set lmargin 11\nset rmargin 3\n",
		WIDTH, height, ++charts);
	return script;
}

static void append_figure(GString *page, const GString *script)
{
	g_autofree char *path = NULL, *drawing = NULL, *complaint = NULL;
	char *command[] = { "gnuplot", "--default-settings", NULL, NULL };
	g_autoptr(GError) error = NULL;
	int file = g_file_open_tmp("geryon-XXXXXX.gp", &path, &error), status = 0;
	const char *svg;

	if (file < 0)
		errx(EXIT_FAILURE, "%s", error->message);
	close(file);
	command[2] = path;
	if (g_file_set_contents_full(path, script->str, script->len, 0, 0600, &error))
		g_spawn_sync(NULL, command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &drawing,
			     &complaint, &status, &error);
	unlink(path);
	if (g_error_matches(error, G_SPAWN_ERROR, G_SPAWN_ERROR_NOENT))
		errx(EXIT_FAILURE,
		     "gnuplot is not on the path; install it (gnuplot-nox on Debian)");
	if (error)
		errx(EXIT_FAILURE, "%s", error->message);
	svg = drawing ? strstr(drawing, "<svg") : NULL;
	if (status || !svg)
		errx(EXIT_FAILURE, "gnuplot failed: %s", g_strstrip(complaint));
	g_string_append_printf(page, "<figure>\n%s", svg);
}

double *chart_add(struct time_chart *chart, const char *name, const char *colour, bool is_line)
{
	double *values = g_new0(double, chart->nr_periods);

	g_assert(chart->nr_series < MAX_CHART_SERIES);
	chart->series[chart->nr_series++] = (struct chart_series){ name, colour, is_line, values };
	return values;
}

static void drop_empty_series(struct time_chart *chart)
{
	size_t kept = 0;

	for (size_t i = 0; i < chart->nr_series; i++) {
		struct chart_series series = chart->series[i];
		bool shows = false;

		for (size_t period = 0; period < chart->nr_periods; period++)
			shows |= isfinite(series.values[period]) &&
				 (series.is_line || series.values[period] > 0);
		if (shows)
			chart->series[kept++] = series;
		else
			g_free(series.values);
	}
	chart->nr_series = kept;
}

static struct time_axis choose_axis(const struct time_chart *chart)
{
	double origin_s = chart->starts_s[0];
	double length_s = chart->ends_s[chart->nr_periods - 1] - origin_s;

	if (length_s > 5 * 3600)
		return (struct time_axis){ origin_s, length_s, 3600, "Hours" };
	if (length_s > 10 * 60)
		return (struct time_axis){ origin_s, length_s, 60, "Minutes" };
	return (struct time_axis){ origin_s, length_s, 1, "Seconds" };
}

/* A layer is filled from zero to its top, and those below are painted over it. */
static double height_of(const struct time_chart *chart, size_t series, size_t period)
{
	double height = NAN;

	if (chart->series[series].is_line)
		return chart->series[series].values[period];
	for (size_t i = 0; i <= series; i++)
		if (!chart->series[i].is_line && isfinite(chart->series[i].values[period]))
			height = fmax(height, 0) + chart->series[i].values[period];
	return height;
}

/* Widens @range to hold the series. */
static void write_steps(GString *script, const struct time_chart *chart,
			const struct time_axis *axis, size_t series, double range[2])
{
	double drawn_s = axis->origin_s;

	g_string_append_printf(script, "$series%zu << END\n", series);
	for (size_t i = 0; i < chart->nr_periods; i++) {
		double height = height_of(chart, series, i);

		if (!isfinite(height))
			continue;
		if (chart->starts_s[i] - drawn_s > VISIBLE_GAP * axis->length_s)
			g_string_append_c(script, '\n');
		drawn_s = chart->ends_s[i];
		g_string_append_printf(script, "%.6e %.6e\n%.6e %.6e\n",
				       (chart->starts_s[i] - axis->origin_s) / axis->unit_s, height,
				       (drawn_s - axis->origin_s) / axis->unit_s, height);
		range[0] = fmin(range[0], height);
		range[1] = fmax(range[1], height);
	}
	g_string_append(script, "END\n");
}

static void write_phases(GString *script, const struct time_chart *chart,
			 const struct time_axis *axis)
{
	if (!chart->nr_phases || chart->nr_phases > MAX_PHASES_DRAWN)
		return;
	g_string_append(script, "set tmargin 1.6\n");
	for (size_t i = 0; i < chart->nr_phases; i++) {
		double from = fmax(0, (chart->phases[i].start_s - axis->origin_s) / axis->length_s);
		double to = fmin(1, (chart->phases[i].stop_s - axis->origin_s) / axis->length_s);

		if (!(to > from))
			continue;
		g_string_append_printf(script,
				       "set object rectangle from graph %f,0 to graph %f,1 behind"
				       " fc rgb '%s' fs solid noborder\n",
				       from, to, i % 2 ? "#f3f5f9" : "#e9eef6");
		if (to - from >= NARROWEST_NUMBERED_PHASE)
			g_string_append_printf(
				script, "set label '%zu' at graph %f,1.035 center font ',11'\n",
				i + 1, (from + to) / 2);
	}
}

static void write_plot(GString *script, const struct time_chart *chart)
{
	const char *lead = "plot";

	for (int lines = false; lines <= true; lines++) {
		for (size_t i = chart->nr_series; i--;) {
			if (chart->series[i].is_line != lines)
				continue;
			g_string_append_printf(
				script, "%s $series%zu with %s lc rgb '%s' notitle", lead, i,
				lines ? "lines lw 1.4" : "filledcurves y=0 fs solid noborder",
				chart->series[i].colour);
			lead = ",";
		}
	}
	g_string_append_c(script, '\n');
}

void chart_draw(GString *page, struct time_chart *chart)
{
	g_autoptr(GString) script = begin_script(HEIGHT);
	struct time_axis axis = choose_axis(chart);
	double range[2] = { 0, 1e-3 };

	drop_empty_series(chart);
	if (!chart->nr_series) {
		page_paragraph(page, "There is nothing to draw.");
		return;
	}
	for (size_t i = 0; i < chart->nr_series; i++)
		write_steps(script, chart, &axis, i, range);
	write_phases(script, chart, &axis);
	g_string_append_printf(script,
			       "set xlabel '%s from the start'\nset ylabel '%s'\n"
			       "set xrange [0:%.6e]\nset yrange [%.6e:%.6e]\n"
			       "set grid ytics back lt 1 lc rgb '#e3e6eb'\n",
			       axis.unit, chart->axis, axis.length_s / axis.unit_s * 1.00001,
			       range[0] * 1.05, range[1] * 1.05);
	write_plot(script, chart);
	append_figure(page, script);

	g_string_append(page, "<figcaption>\n");
	for (struct chart_series *each = chart->series; each < chart->series + chart->nr_series;
	     each++) {
		page_legend_entry(page, each->colour, each->is_line, each->name);
		g_free(each->values);
	}
	g_string_append(page, "</figcaption>\n</figure>\n");
	chart->nr_series = 0;
}

void chart_draw_boxes(GString *page, const struct error_box *boxes, size_t count)
{
	g_autoptr(GString) script = begin_script(HEIGHT * 3 / 4);
	double low_w = 0, high_w = 0, margin_w;

	g_string_append(script, "$boxes << END\n");
	for (size_t i = 0; i < count; i++) {
		g_string_append_printf(script, "%zu", i);
		for (size_t k = 0; k < G_N_ELEMENTS(boxes[i].quantiles_w); k++) {
			g_string_append_printf(script, " %.6e", boxes[i].quantiles_w[k]);
			low_w = fmin(low_w, boxes[i].quantiles_w[k]);
			high_w = fmax(high_w, boxes[i].quantiles_w[k]);
		}
		g_string_append_printf(script, " %ld %s\n", strtol(boxes[i].colour + 1, NULL, 16),
				       boxes[i].name);
	}
	margin_w = fmax(0.1 * (high_w - low_w), 0.01);
	g_string_append_printf(
		script,
		"END\nset ylabel 'Estimate less meter (W)'\nset boxwidth 0.4 absolute\n"
		"set xrange [-0.6:%zu.6]\nset yrange [%.6e:%.6e]\n"
		"set grid ytics back lt 1 lc rgb '#e3e6eb'\nset xzeroaxis lt 1 lc rgb '#8a93a1'\n"
		"plot $boxes using 1:3:2:6:5:7:xtic(8) with candlesticks whiskerbars 0.5"
		" lc rgb variable lw 1.4 fs solid 0.5 notitle,"
		" $boxes using 1:4:4:4:4 with candlesticks lc rgb '" COLOUR_METER
		"' lw 2 notitle\n",
		count - 1, low_w - margin_w, high_w + margin_w);
	append_figure(page, script);
	g_string_append(page, "</figure>\n");
}
