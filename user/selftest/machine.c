// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>
#include <unistd.h>
#include <sys/utsname.h>

#include "column.h"
#include "files.h"
#include "names.h"
#include "selftest.h"

#define CPUS "/sys/devices/system/cpu"
#define PARAMETERS "/sys/module/" MODULE_NAME "/parameters"
#define LABEL_WIDTH 13
#define LINE_WIDTH 100

static void set_text(json_t *object, const char *key, const char *text)
{
	json_object_set_new(object, key, json_text(text));
}

static json_t *describe_cpu(void)
{
	static const char *const fields[][2] = {
		{ "name", "model name" }, { "vendor", "vendor_id" },  { "family", "cpu family" },
		{ "model", "model" },	  { "stepping", "stepping" }, { "microcode", "microcode" },
	};
	json_t *cpu = json_object();

	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
		g_autofree char *value = read_cpu_field(fields[i][1]);

		set_text(cpu, fields[i][0], value);
	}
	return cpu;
}

/* Each CPU lists those that share its package, die or core. An offline one has no such file. */
static json_t *count_groups(const char *file)
{
	g_autoptr(GHashTable) lists = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autofree char *pattern = g_strconcat(CPUS "/cpu[0-9]*/topology/", file, NULL);
	g_auto(GStrv) found = find_paths(pattern);
	char *list;

	if (!found[0])
		return json_null();
	for (size_t i = 0; found[i]; i++)
		if (g_file_get_contents(found[i], &list, NULL, NULL))
			g_hash_table_add(lists, list);
	return json_integer(g_hash_table_size(lists));
}

static json_t *describe_topology(void)
{
	g_autofree char *isolated = sysfs_read_text(CPUS, "nohz_full");
	json_t *topology =
		json_pack("{so so so sI}", "packages", count_groups("package_cpus_list"), "dies",
			  count_groups("die_cpus_list"), "cores", count_groups("core_cpus_list"),
			  "cpus", (json_int_t)sysconf(_SC_NPROCESSORS_ONLN));

	set_text(topology, "nohz_full", isolated && g_ascii_isdigit(*isolated) ? isolated : NULL);
	return topology;
}

static json_t *describe_parameters(void)
{
	json_t *parameters = json_object();
	g_auto(GStrv) found = find_paths(PARAMETERS "/*");

	for (size_t i = 0; found[i]; i++) {
		const char *name = found[i] + sizeof(PARAMETERS);
		g_autofree char *value = NULL;

		/* Which group may read is the site's own business. */
		if (strcmp(name, "gid") != 0 && g_file_get_contents(found[i], &value, NULL, NULL))
			set_text(parameters, name,
				 strcmp(g_strchomp(value), "(null)") != 0 ? value : NULL);
	}
	return parameters;
}

static json_t *describe_losses(const struct geryon_status *status)
{
	json_t *losses = json_object();

	for (struct geryon_health **item = status->health; *item; item++)
		if ((*item)->is_loss && (*item)->value)
			json_object_set_new(losses, (*item)->name,
					    json_integer((json_int_t)(*item)->value));
	return losses;
}

static char *format_value(const json_t *value)
{
	if (json_is_string(value))
		return name_on_screen(json_string_value(value));
	if (json_is_integer(value))
		return g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
	return NULL;
}

static void print_pairs(const char *label, json_t *object)
{
	int column = printf("%-*s", LABEL_WIDTH, label);
	const char *key;
	json_t *value;

	json_object_foreach(object, key, value) {
		g_autofree char *text = format_value(value);

		if (!text)
			continue;
		if (column > LABEL_WIDTH && column + strlen(key) + strlen(text) + 2 > LINE_WIDTH)
			column = printf("\n%*s", LABEL_WIDTH, "") - 1;
		column += printf(strchr(text, ' ') ? "%s%s=\"%s\"" : "%s%s=%s",
				 column > LABEL_WIDTH ? " " : "", key, text);
	}
	puts(column > LABEL_WIDTH ? "" : "none");
}

/* The words are made from the JSON, so that there is one list of what the report gives away. */
static void print_in_words(json_t *machine)
{
	const char *key;
	json_t *value;

	json_object_foreach(machine, key, value) {
		g_autofree char *label = g_strconcat(key, ":", NULL), *text = format_value(value);

		if (json_is_object(value))
			print_pairs(label, value);
		else if (text)
			printf("%-*s%s\n", LABEL_WIDTH, label, text);
	}
	putchar('\n');
}

void describe_machine(struct report *report, const struct geryon_status *status)
{
	json_auto_t *machine = json_object();
	struct utsname system;

	set_text(machine, "geryonctl", GERYON_VERSION);
	set_text(machine, "module", status ? status->version : NULL);
	set_text(machine, "kernel", uname(&system) ? NULL : system.release);
	json_object_set_new(machine, "cpu", describe_cpu());
	json_object_set_new(machine, "topology", describe_topology());
	set_text(machine, "source", status ? geryon_source_name(status->source) : NULL);
	set_text(machine, "source_note", status ? status->source_note : NULL);
	json_object_set_new(machine, "parameters",
			    module_is_loaded() ? describe_parameters() : json_null());
	json_object_set_new(machine, "past_losses", status ? describe_losses(status) : json_null());

	json_object_update(report->members, machine);
	if (report->format == REPORT_TABLE && report->headings)
		print_in_words(machine);
}
