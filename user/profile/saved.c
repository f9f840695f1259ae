// SPDX-License-Identifier: GPL-2.0-or-later
/* The whole of a profile as JSON, which can be read again. geryonctl-profile(8) has the format. */
#include <err.h>
#include <errno.h>
#include <string.h>

#include "column.h"
#include "command.h"
#include "files.h"
#include "formats.h"
#include "names.h"

#define FORMAT_VERSION 1
#define MAX_FILE_MIB 256

static json_t *frames_to_json(const struct profile *profile)
{
	json_t *array = json_array();

	for (unsigned int i = 0; i < profile->frames->len; i++)
		json_array_append_new(array,
				      json_text(((struct frame *)profile->frames->pdata[i])->name));
	return array;
}

static json_t *nodes_to_json(const struct profile *profile)
{
	json_t *array = json_array();

	for (unsigned int i = 0; i < profile->nodes->len; i++) {
		const struct node *node = profile->nodes->pdata[i];

		json_array_append_new(array, json_pack("[iiIII]", i ? (int)node->parent->index : -1,
						       i ? (int)node->frame->index : -1,
						       (json_int_t)node->own.energy_uj,
						       (json_int_t)node->own.cpu_ns,
						       (json_int_t)node->own.samples));
	}
	return array;
}

void write_json(FILE *file, const struct profile *profile)
{
	const struct usage *total = &profile->root->total;
	const struct {
		const char *key;
		json_t *value;
	} members[] = {
		{ "version", json_integer(FORMAT_VERSION) },
		{ "subject", json_text(profile->subject) },
		{ "energy_uj", json_number(total->energy_uj) },
		{ "baseline_uj",
		  profile->has_baseline ? json_number(total->baseline_uj) : json_null() },
		{ "cpu_ns", profile->event ? json_number(total->cpu_ns) : json_null() },
		{ "samples", profile->event ? json_number(total->samples) : json_null() },
		{ "modelled_by", json_text(profile->modelled_by) },
		{ "event", json_text(profile->event) },
		{ "frequency_hz",
		  profile->event ? json_number(profile->frequency_hz) : json_null() },
		{ "duration_ns", profile->event ? json_number(profile->duration_ns) : json_null() },
		{ "lost_samples", json_number(profile->lost_samples) },
		{ "missed_windows", json_number(profile->missed_windows) },
		{ "shortened_stacks", json_number(profile->shortened_stacks) },
		{ "functions", functions_to_json(profile) },
		{ "frames", frames_to_json(profile) },
		{ "nodes", nodes_to_json(profile) },
	};
	json_auto_t *document = json_object();

	for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
		json_object_set_new(document, members[i].key, members[i].value);
	json_dumpf(document, file, JSON_FLAGS | JSON_COMPACT);
	fputc('\n', file);
}

static bool add_figure(json_int_t figure, uint64_t *own, uint64_t *sum)
{
	if (figure < 0 || (uint64_t)figure >= MAX_SUM - *sum)
		return false;
	*own += figure;
	*sum += figure;
	return true;
}

/* @read holds the nodes before this one. */
static const char *parse_node(struct profile *profile, json_t *entry, const GPtrArray *frames,
			      GPtrArray *read, struct usage *sum)
{
	json_int_t parent, frame, energy_uj, cpu_ns, samples;
	struct node *node = profile->root;

	if (json_unpack(entry, "[IIIII]", &parent, &frame, &energy_uj, &cpu_ns, &samples))
		return "is not five whole numbers";
	if (read->len) {
		if (parent < 0 || parent >= read->len || frame < 0 || frame >= frames->len)
			return "names no earlier node, or no frame";
		node = profile_child(profile, read->pdata[parent], frames->pdata[frame]);
	}
	if (!node)
		return "is one too many, or too deep";
	if (!add_figure(energy_uj, &node->own.energy_uj, &sum->energy_uj) ||
	    !add_figure(cpu_ns, &node->own.cpu_ns, &sum->cpu_ns) ||
	    !add_figure(samples, &node->own.samples, &sum->samples))
		return "has a figure that is negative or too large";
	g_ptr_array_add(read, node);
	return NULL;
}

static char *parse_tree(struct profile *profile, const json_t *names, const json_t *nodes)
{
	g_autoptr(GPtrArray) frames = g_ptr_array_new();
	g_autoptr(GPtrArray) read = g_ptr_array_new();
	struct usage sum = { 0 };
	json_t *entry;
	size_t i;

	if (!json_is_array(names) || !json_array_size(nodes))
		return g_strdup("it has no \"frames\" and \"nodes\", so it is not a profile");
	json_array_foreach(names, i, entry) {
		if (!json_is_string(entry))
			return g_strdup_printf("frame %zu is not a string", i);
		g_ptr_array_add(frames, profile_frame(profile, json_string_value(entry)));
	}
	json_array_foreach(nodes, i, entry) {
		const char *problem = parse_node(profile, entry, frames, read, &sum);

		if (problem)
			return g_strdup_printf("node %zu %s", i, problem);
	}
	return NULL;
}

static char *text_member(const json_t *document, const char *key)
{
	const char *text = json_string_value(json_object_get(document, key));

	return text ? printable(text) : NULL;
}

static uint64_t count_member(const json_t *document, const char *key)
{
	return MAX(json_integer_value(json_object_get(document, key)), 0);
}

char *parse_json(struct profile *profile, const GString *text)
{
	json_error_t error;
	json_auto_t *document = json_loadb(text->str, text->len, 0, &error);

	if (!document)
		return g_strdup_printf("line %d: %s", error.line, error.text);
	if (count_member(document, "version") > FORMAT_VERSION)
		return g_strdup("a newer Geryon wrote it");
	profile->subject = text_member(document, "subject");
	profile->modelled_by = text_member(document, "modelled_by");
	profile->event = text_member(document, "event");
	profile->frequency_hz = count_member(document, "frequency_hz");
	profile->duration_ns = count_member(document, "duration_ns");
	profile->lost_samples = count_member(document, "lost_samples");
	profile->missed_windows = count_member(document, "missed_windows");
	profile->shortened_stacks = count_member(document, "shortened_stacks");
	return parse_tree(profile, json_object_get(document, "frames"),
			  json_object_get(document, "nodes"));
}

/* A program's name may start with a brace too, but no folded line ends with one. */
static bool is_json(GString *text)
{
	size_t end = text->len;

	while (end && g_ascii_isspace(text->str[end - 1]))
		end--;
	return g_str_has_prefix(text->str, "{\"version\"") || (end && text->str[end - 1] == '}');
}

/* read_whole_file() sets aside as much as it is allowed to read. */
static size_t room_for(const char *path)
{
	size_t most = (size_t)MAX_FILE_MIB << 20;
	struct stat status;

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return most;
	return MIN((size_t)status.st_size + BUFSIZ, most);
}

struct profile *profile_read(const char *path)
{
	g_autoptr(GString) text = read_whole_file(path, room_for(path), NULL);
	struct profile *profile;
	char *problem;

	if (!text && errno == EFBIG)
		errx(EXIT_FAILURE, "cannot read %s: it is over %d MiB", path, MAX_FILE_MIB);
	if (!text)
		err(EXIT_FAILURE, "cannot read %s", path);
	profile = profile_new();
	problem = is_json(text) ? parse_json(profile, text) : parse_folded(profile, text);
	if (problem)
		errx(EXIT_FAILURE, "cannot read %s: %s", path, name_on_screen(problem));
	if (!profile->subject)
		profile->subject = printable(path);
	return profile;
}
