// SPDX-License-Identifier: GPL-2.0-or-later
/* A line for each stack: program;main;parse MICROJOULES. In a comparison, the baseline's go first. */
#include <inttypes.h>
#include <string.h>

#include "formats.h"

static void write_stack(FILE *file, const struct node *leaf)
{
	const char *names[MAX_DEPTH];
	size_t count = 0;

	for (const struct node *node = leaf; node->parent; node = node->parent)
		names[count++] = node->frame->name;
	if (!count)
		fputs("[unknown] ", file); /* a program that found the tree full */
	while (count--)
		fprintf(file, "%s%c", names[count], count ? ';' : ' ');
}

void write_folded(FILE *file, const struct profile *profile)
{
	for (unsigned int i = 0; i < profile->nodes->len; i++) {
		const struct node *node = profile->nodes->pdata[i];

		if (!node->own.energy_uj && !node->own.baseline_uj)
			continue;
		write_stack(file, node);
		if (profile->has_baseline)
			fprintf(file, "%" PRIu64 " ", node->own.baseline_uj);
		fprintf(file, "%" PRIu64 "\n", node->own.energy_uj);
	}
}

static const char *parse_line(struct profile *profile, char *line, uint64_t *sum_uj)
{
	char *figure = strrchr(line, ' ');
	struct node *node = profile->root;
	guint64 energy_uj;

	if (!figure || !g_ascii_string_to_unsigned(figure + 1, 10, 0, UINT64_MAX, &energy_uj, NULL))
		return "a folded stack ends with a space and its microjoules";
	if (energy_uj >= MAX_SUM - *sum_uj)
		return "that is more energy than can be counted";
	*figure = '\0';
	while (line && node)
		node = profile_child(profile, node, profile_frame(profile, strsep(&line, ";")));
	if (!node)
		return "a profile holds at most " G_STRINGIFY(MAX_NODES) " nodes, " G_STRINGIFY(
			MAX_DEPTH) " deep";
	node->own.energy_uj += energy_uj;
	*sum_uj += energy_uj;
	return NULL;
}

char *parse_folded(struct profile *profile, const GString *text)
{
	g_autofree char *copy = g_strdup(text->str);
	uint64_t sum_uj = 0;
	char *rest = copy;

	if (strlen(copy) != text->len)
		return g_strdup("it is not text; a profile is read from JSON or folded stacks");
	for (unsigned int number = 1; rest; number++) {
		char *line = g_strchomp(strsep(&rest, "\n"));
		const char *problem = *line ? parse_line(profile, line, &sum_uj) : NULL;

		if (problem)
			return g_strdup_printf("line %u: %s", number, problem);
	}
	return profile->nodes->len > 1 ? NULL : g_strdup("it has no stacks");
}
