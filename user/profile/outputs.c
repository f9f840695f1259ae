// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <string.h>
#include <unistd.h>

#include "formats.h"
#include "identity.h"
#include "outputs.h"
#include "quantity.h"
#include "report.h"

#define DEFAULT_LIMIT 20
#define MAX_OUTPUTS 8

enum format_kind {
	FORMAT_SVG,
	FORMAT_HTML,
	FORMAT_FOLDED,
	FORMAT_PPROF,
	FORMAT_JSON,
	NR_FORMATS
};

static const struct format {
	const char *endings[4];
	void (*write)(FILE *file, const struct profile *profile);
} formats[NR_FORMATS] = {
	[FORMAT_SVG] = { { ".svg" }, write_svg },
	[FORMAT_HTML] = { { ".html", ".htm" }, write_html },
	[FORMAT_FOLDED] = { { ".folded", ".txt" }, write_folded },
	[FORMAT_PPROF] = { { ".pprof", ".prof", ".pb.gz" }, write_pprof },
	[FORMAT_JSON] = { { ".json" }, write_json },
};

static struct {
	GPtrArray *paths;
	bool formats[NR_FORMATS];
	const char *limit;
} asked;

const struct command_option output_options[] = {
	{ "output", 'o', "FILE", "write .svg, .html, .folded, .pprof or .json; repeats",
	  .values = &asked.paths },
	{ "folded", 0, NULL, "write folded stacks, whatever the file is called",
	  .flag = &asked.formats[FORMAT_FOLDED] },
	{ "pprof", 0, NULL, "the same for pprof", .flag = &asked.formats[FORMAT_PPROF] },
	{ "json", 'J', NULL, "the same in JSON, which keeps all of the profile",
	  .flag = &asked.formats[FORMAT_JSON] },
	{ "limit", 'l', "N", "show so many functions (default: 20)", .value = &asked.limit },
	{ 0 },
};

static struct output {
	const char *path;
	const struct format *format;
	FILE *file;
} outputs[MAX_OUTPUTS + 1];

static unsigned int limit = DEFAULT_LIMIT;

static const struct format *format_by_ending(const char *path)
{
	for (const struct format *format = formats; format < formats + NR_FORMATS; format++)
		for (const char *const *ending = format->endings; *ending; ending++)
			if (g_str_has_suffix(path, *ending))
				return format;
	return &formats[FORMAT_SVG];
}

void outputs_plan(void)
{
	const struct format *forced = NULL;

	if (asked.limit)
		limit = require_number("--limit", asked.limit, 0, UINT32_MAX);
	for (enum format_kind kind = 0; kind < NR_FORMATS; kind++) {
		if (asked.formats[kind] && forced)
			usage_error("--folded, --pprof and --json exclude each other; repeat -o");
		if (asked.formats[kind])
			forced = &formats[kind];
	}
	if (forced && !asked.paths)
		outputs[0] = (struct output){ "-", forced, NULL };
	if (asked.paths && asked.paths->len > MAX_OUTPUTS)
		usage_error("give -o at most %d times", MAX_OUTPUTS);
	for (unsigned int i = 0; asked.paths && i < asked.paths->len; i++)
		outputs[i] =
			(struct output){ asked.paths->pdata[i],
					 forced ?: format_by_ending(asked.paths->pdata[i]), NULL };
}

void outputs_open(void)
{
	for (struct output *output = outputs; output->path; output++) {
		output->file = strcmp(output->path, "-") ? invoker_file_open(output->path) : stdout;
		if (!output->file)
			err(EXIT_FAILURE, "cannot write %s", output->path);
		if (output->format == &formats[FORMAT_PPROF] && isatty(fileno(output->file)))
			usage_error("pprof's format is not for a terminal; give -o FILE");
	}
}

void outputs_write(const struct profile *profile, bool stdout_is_taken)
{
	g_autoptr(GPtrArray) losses = list_losses(profile);

	for (struct output *output = outputs; output->path; output++) {
		output->format->write(output->file, profile);
		stdout_is_taken |= output->file == stdout;
		if (fflush(output->file) || ferror(output->file) ||
		    (output->file != stdout && fclose(output->file)))
			err(EXIT_FAILURE, "cannot write %s", output->path);
	}
	if (stdout_is_taken)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	print_summary(profile, limit);
	flush_output();
	for (unsigned int i = 0; i < losses->len; i++)
		warnx("%s", (char *)losses->pdata[i]);
}
