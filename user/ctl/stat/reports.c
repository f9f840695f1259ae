// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <inttypes.h>

#include "job.h"

static FILE *open_output(const char *path)
{
	FILE *stream = strcmp(path, "-") ? invoker_file_open(path) : stdout;

	if (!stream)
		err(EXIT_FAILURE, "cannot write %s", path);
	return stream;
}

void job_open_reports(struct job *job)
{
	job->report = stat_asked.output ? open_output(stat_asked.output) : stderr;
	job->series = stat_asked.series ? open_output(stat_asked.series) : NULL;
}

static void close_output(FILE *stream, const char *path)
{
	if (fflush(stream) || ferror(stream) ||
	    (stream != stdout && stream != stderr && fclose(stream)))
		err(EXIT_FAILURE, "cannot write %s", path ? path : "the report");
}

static void warn_of_daemons(const struct stat_result *result)
{
	uint64_t left = 0;

	for (unsigned int i = 0; i < result->runs->len && !result->meters_only && !result->pids;
	     i++)
		left += result_run(result, i)->processes_left;
	if (left)
		warnx("%" PRIu64 " of the command's processes %s still running, and counted only "
		      "so far; --after waits longer",
		      left, left == 1 ? "was" : "were");
}

static void warn_of_figures(const struct job *job)
{
	const struct stat_result *result = &job->result;

	if (result->parts_polled)
		warnx("processes that lived under %d ms, or were orphaned as fast, may be in 'other'; "
		      "root outside a container sees them all",
		      FAMILY_POLL_US / 1000);
	if (result->parts_lost)
		warnx("processes came and went too fast to follow, so some are in 'other'; "
		      "a larger max_exits or net.core.rmem_max helps");
	/* A gate's verdict says it. */
	if (result->doubt && !gate_is_set(&job->gate))
		warnx("%s", result->doubt);
}

static void write_verdict(FILE *stream, const struct verdict *verdict)
{
	static const char *const openings[] = {
		[GATE_PASSED] = "the gate passes",
		[GATE_UNDECIDED] = "the gate cannot tell",
		[GATE_EXCEEDED] = "energy budget exceeded",
		[GATE_REFUSED] = "the gate refuses",
	};

	for (unsigned int i = 0; i < verdict->warnings->len; i++)
		fprintf(stream, "%s: %s\n", g_get_prgname(), (char *)verdict->warnings->pdata[i]);
	fprintf(stream, "%s: %s: %s\n", g_get_prgname(), openings[verdict->outcome],
		verdict->message);
}

static void write_reports(struct job *job, const struct verdict *verdict)
{
	/* JSON on standard error has all this in it, and must stay parsable. */
	bool comments = !stat_asked.json || job->report != stderr;

	if (stat_asked.json)
		stat_write_json(job->report, &job->result, verdict);
	else
		stat_write_text(job->report, &job->result);
	if (job->series || (job->plan.interval_us && !stat_asked.json))
		stat_write_series(job->series ? job->series : job->report, &job->result);
	if (job->series)
		close_output(job->series, stat_asked.series);
	close_output(job->report, stat_asked.output);
	if (!comments)
		return;
	warn_of_daemons(&job->result);
	warn_of_meters(&job->result);
	warn_of_figures(job);
	if (verdict)
		write_verdict(stderr, verdict);
}

int job_conclude(struct job *job)
{
	static const int statuses[] = {
		[GATE_PASSED] = EXIT_SUCCESS,
		[GATE_UNDECIDED] = EXIT_UNDECIDED,
		[GATE_EXCEEDED] = EXIT_OVER_BUDGET,
		[GATE_REFUSED] = EXIT_WRAPPER_FAILED,
	};
	struct verdict verdict;

	if (!gate_is_set(&job->gate)) {
		write_reports(job, NULL);
		return EXIT_SUCCESS;
	}
	verdict = gate_judge(&job->gate, &job->result);
	write_reports(job, &verdict);
	verdict_clear(&verdict);
	return statuses[verdict.outcome];
}
