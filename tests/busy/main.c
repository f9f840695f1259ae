// SPDX-License-Identifier: GPL-2.0-or-later
/* The command line of the busy-server simulator. */
#include <err.h>

#include "server.h"

#define MOST_THREADS 1024
#define MOST_SECONDS 86400

static char *machine_name, *load_name, *kernel_name, *folder, *spechpc;
static gboolean list, no_pmu, vectors, noisy, never_idle;
static struct plan plan = { .seed = 1, .seconds = 300, .threads = 1 };

static const GOptionEntry options[] = {
	{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &folder, "Where to write the trace", "DIR" },
	{ "machine", 'm', 0, G_OPTION_ARG_STRING, &machine_name, "One of those below (icelake)",
	  "NAME" },
	{ "load", 'l', 0, G_OPTION_ARG_STRING, &load_name, "One of those below", "NAME" },
	{ "seed", 's', 0, G_OPTION_ARG_INT, &plan.seed, "Picks the programs and all chance (1)",
	  "N" },
	{ "seconds", 't', 0, G_OPTION_ARG_INT, &plan.seconds, "The trace's length (300)", "N" },
	{ "spechpc", 0, 0, G_OPTION_ARG_FILENAME, &spechpc,
	  "The runs for that load (../shared/data/spechpc/scaling.csv)", "FILE" },
	{ "no-pmu", 0, 0, G_OPTION_ARG_NONE, &no_pmu, "Leave the counters empty", NULL },
	{ "vectors", 0, 0, G_OPTION_ARG_NONE, &vectors, "Add the column vector_ops", NULL },
	{ "noisy", 0, 0, G_OPTION_ARG_NONE, &noisy, "Filter the registers, as Intel can", NULL },
	{ "never-idle", 0, 0, G_OPTION_ARG_NONE, &never_idle, "Begin busy and warm", NULL },
	{ "second-socket", 0, 0, G_OPTION_ARG_NONE, &plan.second_socket,
	  "Add a package with no threads, which the first wakes", NULL },
	{ "limit", 0, 0, G_OPTION_ARG_DOUBLE, &plan.limit_w, "Set the power limit", "WATTS" },
	{ "ghz", 0, 0, G_OPTION_ARG_DOUBLE, &plan.most_ghz, "Set the highest frequency", "GHZ" },
	{ "kernel", 'k', 0, G_OPTION_ARG_STRING, &kernel_name,
	  "Run a measured program, alone or beside the load", "NAME" },
	{ "threads", 0, 0, G_OPTION_ARG_INT, &plan.threads, "The kernel's threads (1)", "N" },
	{ "list", 0, 0, G_OPTION_ARG_NONE, &list, "Print the machines and loads as JSON", NULL },
	{},
};

static char *describe_choices(void)
{
	GString *text = g_string_new("Machines:\n");

	for (const struct machine *machine = machines; machine->name; machine++)
		g_string_append_printf(text, "  %-16s TDP %.0f W, idle %.0f W, awake %.0f W%s\n",
				       machine->name, machine->tdp_w, machine->idle_w,
				       machine->awake_level_w,
				       machine->held_out ? "; HELD OUT: never tune on it" : "");
	g_string_append(text, "\nLoads:\n");
	for (const struct load *load = loads; load->name; load++)
		g_string_append_printf(text, "  %-16s %s\n", load->name, load->description);
	g_string_append(text, "\nKernels:\n ");
	for (const struct kernel *kernel = kernels; kernel->name; kernel++)
		g_string_append_printf(text, " %s", kernel->name);
	return g_string_free(g_string_append_c(text, '\n'), FALSE);
}

static json_t *list_choices(void)
{
	json_t *machine_list = json_object(), *load_list = json_object();

	for (const struct machine *machine = machines; machine->name; machine++)
		json_object_set_new(machine_list, machine->name,
				    json_pack("{sb}", "held_out", machine->held_out));
	for (const struct load *load = loads; load->name; load++)
		json_object_set_new(load_list, load->name,
				    json_pack("{ss sb sb}", "description", load->description,
					      "never_idle", load->never_idle, "recorded",
					      load->recorded));
	return json_pack("{so so}", "machines", machine_list, "loads", load_list);
}

static void parse_options(int argc, char **argv)
{
	g_autoptr(GOptionContext) context = g_option_context_new("--load NAME -o DIR");
	g_autofree char *choices = describe_choices();
	g_autoptr(GError) error = NULL;

	g_option_context_set_summary(
		context,
		"Simulates a 64-thread server. Writes windows.csv, activity.csv and truth.csv,\n"
		"and prints a summary as JSON. A machine with no DRAM domain has no dram_uj.\n"
		"truth.csv: energy_uj is what a cgroup drew above the idle level, and awake_uj is\n"
		"its share of being awake, and of leakage from before the trace began.");
	g_option_context_set_description(context, choices);
	g_option_context_add_main_entries(context, options, NULL);
	if (!g_option_context_parse(context, &argc, &argv, &error))
		errx(2, "%s", error->message);
	if (argc > 1)
		errx(2, "unexpected argument %s; see --help", argv[1]);
}

static const struct kernel *find_kernel(const char *name)
{
	for (const struct kernel *kernel = kernels; kernel->name; kernel++)
		if (g_str_equal(kernel->name, name))
			return kernel;
	errx(2, "no kernel is named %s; see --help", name);
}

static void complete_plan(void)
{
	const struct machine *machine = find_machine(machine_name ?: "icelake");

	if (!folder || !(load_name || kernel_name))
		errx(2, "give -o, and --load or --kernel; see --help");
	if (!machine)
		errx(2, "no machine is named %s; see --help", machine_name);
	plan.machine = machine;
	if (load_name) {
		const struct load *load = find_load(load_name);

		if (!load)
			errx(2, "no load is named %s; see --help", load_name);
		plan.load = *load;
	}
	plan.load.noisy |= noisy;
	plan.load.never_idle |= never_idle;
	plan.kernel = kernel_name ? find_kernel(kernel_name) : NULL;
	plan.spechpc = spechpc ?: "../shared/data/spechpc/scaling.csv";
	if (plan.seconds < 3 || plan.seconds > MOST_SECONDS)
		errx(2, "--seconds must be from 3 to %d", MOST_SECONDS);
	if (plan.threads < 1 || plan.threads > MOST_THREADS)
		errx(2, "--threads must be from 1 to %d", MOST_THREADS);
	if (plan.most_ghz && !(plan.most_ghz >= machine->lowest_ghz))
		errx(2, "--ghz must be at least %g on this machine", machine->lowest_ghz);
	if (plan.limit_w && !(plan.limit_w > 0 && plan.limit_w <= 1e6))
		errx(2, "--limit must be above 0 and at most a million");
	if (no_pmu && vectors)
		errx(2, "--vectors needs a PMU");
}

int main(int argc, char **argv)
{
	json_t *result;
	int failed;

	parse_options(argc, argv);
	if (list) {
		result = list_choices();
	} else {
		complete_plan();
		result = simulate(&plan, &(struct trace){ .folder = folder,
							  .machine = plan.machine,
							  .no_pmu = no_pmu,
							  .vectors = vectors });
	}
	failed = json_dumpf(result, stdout, JSON_REAL_PRECISION(5));
	json_decref(result);
	return failed || puts("") < 0;
}
