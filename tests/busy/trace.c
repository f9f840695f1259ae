// SPDX-License-Identifier: GPL-2.0-or-later
/* Writes what `geryonctl record --windows` would, and the truth beside it. */
#include <err.h>
#include <math.h>

#include "trace.h"

static FILE *create(const struct trace *trace, const char *name, const char *header)
{
	g_autofree char *path = g_build_filename(trace->folder, name, NULL);
	FILE *file = fopen(path, "w");

	if (!file)
		err(1, "cannot write %s", path);
	fputs(header, file);
	return file;
}

static void finish(const struct trace *trace, FILE *file)
{
	if (ferror(file) || fclose(file))
		err(1, "cannot write in %s", trace->folder);
}

void trace_open(struct trace *trace)
{
	if (g_mkdir_with_parents(trace->folder, 0777))
		err(1, "cannot make %s", trace->folder);
	trace->windows = create(trace, "windows.csv",
				"window,package,duration_ns,cpus,nominal_khz,package_uj,dram_uj,"
				"temperature_mc\n");
	trace->activity =
		create(trace, "activity.csv",
		       "window,package,tid,name,cgroup,cpu_ns,shared_ns,cycles,instructions,"
		       "cache_misses");
	fputs(trace->vectors ? ",vector_ops\n" : "\n", trace->activity);
}

void trace_window(struct trace *trace, const struct reading *reading)
{
	fprintf(trace->windows, "%ld,%d,%ld,%d,%.0f,%" G_GUINT64_FORMAT ",", trace->window,
		reading->package, (long)reading->ticks * TICK_NS, CPUS,
		trace->machine->nominal_ghz * 1e6, reading->package_uj);
	if (trace->machine->dram_idle_w)
		fprintf(trace->windows, "%" G_GUINT64_FORMAT, reading->dram_uj);
	/* The sensor reads whole degrees. */
	fprintf(trace->windows, ",%ld\n", 1000 * lround(reading->temperature_c));
}

void trace_thread(struct trace *trace, const struct thread *thread)
{
	const struct usage *usage = &thread->usage;

	fprintf(trace->activity, "%ld,0,%d,%s,%s,%d,%d", trace->window, thread->tid, thread->name,
		thread->group->path, usage->ticks * TICK_NS, usage->shared_ticks * TICK_NS);
	if (trace->no_pmu)
		fputs(",,,", trace->activity);
	else
		fprintf(trace->activity, ",%ld,%ld,%ld", lround(usage->cycles),
			lround(usage->instructions), lround(usage->misses));
	if (trace->vectors)
		fprintf(trace->activity, ",%ld", lround(usage->vectors));
	fputc('\n', trace->activity);
}

void trace_close(struct trace *trace, const GPtrArray *groups)
{
	FILE *truth = create(trace, "truth.csv", "cgroup,energy_uj,awake_uj,wall_uj,cpu_ns\n");

	for (guint i = 0; i < groups->len; i++) {
		const struct group *group = groups->pdata[i];
		double shared_nj = group->awake_nj + group->warmth_nj;

		if (group->cpu_ns)
			fprintf(truth, "%s,%.0f,%.0f,%.0f,%.0f\n", group->path,
				(group->own_nj + shared_nj) / 1000, group->awake_nj / 1000,
				(group->wall_nj + shared_nj) / 1000, group->cpu_ns);
	}
	finish(trace, truth);
	finish(trace, trace->windows);
	finish(trace, trace->activity);
}
