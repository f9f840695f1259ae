// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "gpu_books.h"
#include "names.h"
#include "report.h"
#include "task_row.h"

#define DEFAULT_TIME "2s"
#define MIN_TIME_MS 500
#define SAMPLE_NS (500 * NS_PER_MS)
#define CPU_PART 0.05

static struct {
	const char *by;
	const char *time;
} asked;

static const struct command_option gpu_options[] = {
	{ "by", 'b', "process|name|user|cgroup|unit|container|pod",
	  "what a row is (default: process)", .value = &asked.by },
	{ "time", 't', "TIME", "measure for this long, instead of asking geryond",
	  .value = &asked.time },
	{ 0 },
};

struct device_line {
	uint64_t index;
	const char *id;
	const char *name;
	const char *driver;
	const char *problem;
	uint64_t accounts_uj[NR_GPU_ACCOUNTS];
	uint64_t pending_uj;
	uint64_t power_uw;
	uint64_t idle_uw;
	uint64_t held_uw;
	uint64_t measured_ns;
	uint64_t resets;
};

#define OF_DEVICE(type, member) type, column_number_at, offsetof(struct device_line, member)
#define DEVICE_TEXT(member) COLUMN_TEXT, column_text_at, offsetof(struct device_line, member)
#define ACCOUNT(account) OF_DEVICE(COLUMN_MICROJOULES, accounts_uj[account])

/* A table has those with no flag. */
static const struct column device_columns[] = {
	{ "device", "GPU", OF_DEVICE(COLUMN_IDENTIFIER, index), .flags = 0 },
	{ "power_w", "POWER", OF_DEVICE(COLUMN_WATTS, power_uw), .flags = 0 },
	{ "total_uj", "TOTAL", ACCOUNT(GPU_TOTAL), .flags = 0 },
	{ "idle_uj", "IDLE", ACCOUNT(GPU_IDLE), .flags = 0 },
	{ "processes_uj", "PROCESSES", ACCOUNT(GPU_PROCESSES), .flags = 0 },
	{ "unattributed_uj", "UNATTRIBUTED", ACCOUNT(GPU_UNATTRIBUTED), .flags = 0 },
	{ "name", "NAME", DEVICE_TEXT(name), .flags = 0 },
	{ "id", "", DEVICE_TEXT(id), .flags = COLUMN_ON_REQUEST },
	{ "driver", "", DEVICE_TEXT(driver), .flags = COLUMN_ON_REQUEST },
	{ "pending_uj", "", OF_DEVICE(COLUMN_MICROJOULES, pending_uj), .flags = COLUMN_ON_REQUEST },
	{ "idle_w", "", OF_DEVICE(COLUMN_WATTS, idle_uw), .flags = COLUMN_ON_REQUEST },
	{ "held_w", "", OF_DEVICE(COLUMN_WATTS, held_uw), .flags = COLUMN_ON_REQUEST },
	{ "measured_ns", "", OF_DEVICE(COLUMN_NANOSECONDS, measured_ns),
	  .flags = COLUMN_ON_REQUEST },
	{ "resets", "", OF_DEVICE(COLUMN_INTEGER, resets), .flags = COLUMN_ON_REQUEST },
	{ "problem", "", DEVICE_TEXT(problem), .flags = COLUMN_ON_REQUEST },
	{ 0 },
};

/* A process or a group, on one device. */
struct line {
	struct task_row named; /* has the group; by process, that of its container */
	uint64_t device;
	uint64_t pid;
	uint64_t uid;
	const char *kind;
	const char *name;
	const char *cgroup;
	const char *container;
	const char *container_id;
	uint64_t energy_uj;
	uint64_t ratio_uj;
	uint64_t power_uw;
	uint64_t has_exited;
};

#define NUMBER(type, member) type, column_number_at, offsetof(struct line, member)
#define TEXT(member) COLUMN_TEXT, column_text_at, offsetof(struct line, member)

static const struct column gpu_columns[] = {
	{ "device", "GPU", NUMBER(COLUMN_IDENTIFIER, device), 0, "the device's number" },
	{ "pid", "PID", NUMBER(COLUMN_IDENTIFIER, pid), COLUMN_OF_PROCESSES, "process id" },
	{ "name", "NAME", TEXT(name), 0, "the process's name, or the group's" },
	{ "kind", "KIND", TEXT(kind), 0, "such as process, unit, docker, none or other" },
	{ "energy_uj", "ENERGY", NUMBER(COLUMN_MICROJOULES, energy_uj), 0,
	  "its share of the energy above idle" },
	{ "ratio_uj", "RATIO", NUMBER(COLUMN_MICROJOULES, ratio_uj), 0,
	  "the same, by utilisation alone" },
	{ "power_w", "POWER", NUMBER(COLUMN_WATTS, power_uw), 0, "ENERGY per second, of late" },
	{ "uid", "UID", NUMBER(COLUMN_IDENTIFIER, uid), 0, "real user id" },
	{ "cgroup", "CGROUP", TEXT(cgroup), 0, "the cgroup's path" },
	{ "container", "CONTAINER", TEXT(container_id), 0, "its container's full id" },
	{ "known_as", "KNOWN_AS", TEXT(container), 0, "its container's, job's or pod's name" },
	{ "exited", "EXITED", NUMBER(COLUMN_BOOLEAN, has_exited), COLUMN_OF_PROCESSES,
	  "the process has exited" },
	{ 0 },
};

struct listing {
	struct gpu_books *books;
	bool is_kept; /* by geryond; otherwise it was measured here, and power is the mean */
	enum grouping grouping;
	struct task_view view;
	GPtrArray *devices;
	GPtrArray *lines;
	GHashTable *by_key;
};

static struct gpu_books *measure(int64_t duration_us, int load_error)
{
	struct gpu_sampler sampler = { .gpus = gpus_open("/"),
				       .shortest_ns = SAMPLE_NS,
				       .cpu_part = CPU_PART };

	if (!gpus_are_present(sampler.gpus))
		errx(EXIT_FAILURE, "found no GPU that gives its energy or power%s%s",
		     gpus_problem(sampler.gpus) ? ": " : "", gpus_problem(sampler.gpus) ?: "");
	if (load_error == ENOENT)
		warnx("geryond is not counting the GPUs, so this measures for " DEFAULT_TIME);
	else if (load_error)
		warnx("cannot read %s: %s; so this measures for " DEFAULT_TIME, gpu_books_path(),
		      g_strerror(load_error));
	sampler.books = gpu_books_new_like(gpu_books_path());
	gpu_sampler_start(&sampler);
	g_usleep(duration_us);
	gpu_sampler_stop(&sampler);
	gpu_sampler_read(&sampler);
	gpu_books_flush(sampler.books);
	gpus_close(sampler.gpus);
	return sampler.books;
}

static void find_books(struct listing *listing)
{
	int64_t duration_us = require_time_us("--time", asked.time ?: DEFAULT_TIME, MIN_TIME_MS);
	int error = 0;

	if (!asked.time) {
		listing->books = gpu_books_load(gpu_books_path());
		error = listing->books ? ENOENT : errno;
		listing->is_kept = listing->books && gpu_books_are_kept(listing->books);
	}
	if (listing->is_kept)
		return;
	gpu_books_free(listing->books);
	listing->books = measure(duration_us, error);
}

static uint64_t mean_uw(uint64_t energy_uj, const struct gpu_device *device)
{
	return device->measured_ns ?
		       (uint64_t)((double)energy_uj * NS_PER_S / (double)device->measured_ns) :
		       GERYON_UNKNOWN;
}

static uint64_t level_uw(const struct gpu_level *level)
{
	return level->known_s ? (uint64_t)llround(level->power_w * 1e6) : GERYON_UNKNOWN;
}

static void add_device(struct listing *listing, const struct gpu_device *device)
{
	struct device_line *line = g_new(struct device_line, 1);

	*line = (struct device_line){
		.index = device->index,
		.id = device->id,
		.name = device->name,
		.driver = device->driver,
		.problem = device->problem,
		.pending_uj = device->waiting_uj,
		.power_uw = listing->is_kept ? device->power_uw :
					       mean_uw(device->accounts_uj[GPU_TOTAL], device),
		.idle_uw = level_uw(&device->idle),
		.held_uw = level_uw(&device->held),
		.measured_ns = device->measured_ns,
		.resets = device->resets,
	};
	for (size_t account = 0; account < NR_GPU_ACCOUNTS; account++)
		line->accounts_uj[account] =
			device->measured_ns ? device->accounts_uj[account] : GERYON_UNKNOWN;
	g_ptr_array_add(listing->devices, line);
}

static void line_free(void *line)
{
	group_free(((struct line *)line)->named.group);
	g_free(line);
}

/* Takes @group. */
static struct line *add_line(struct listing *listing, const struct gpu_row *row,
			     struct group *group)
{
	struct line *line = g_new(struct line, 1);

	*line = (struct line){
		.named = { &listing->view, .group = group },
		.device = row->device,
		.pid = GERYON_UNKNOWN,
		.uid = group->uid,
		.kind = group->owner.kind,
		.cgroup = group->owner.cgroup,
		.container_id = group->owner.container,
		.has_exited = GERYON_UNKNOWN,
	};
	line->name = task_row_title(&line->named);
	if (owner_id(&group->owner) || owner_is_job(&group->owner))
		line->container = line->name;
	if (listing->grouping == BY_PROCESS && row->process.pid != UNSEEN_PID) {
		line->pid = row->process.pid;
		line->uid = row->process.uid;
		line->kind = "process";
		line->name = row->process.name;
		line->cgroup = row->process.cgroup;
		line->has_exited = row->has_exited;
	}
	g_ptr_array_add(listing->lines, line);
	return line;
}

static void add_row(struct listing *listing, const struct gpu_row *row)
{
	const struct gpu_process *process = &row->process;
	bool is_by_process = listing->grouping == BY_PROCESS;
	struct group *group = group_of_process(is_by_process ? BY_CONTAINER : listing->grouping,
					       process->name, process->uid, process->cgroup);
	g_autofree char *own_key = group_key(group);
	char *key = g_strdup_printf("%u %s", row->device, own_key);
	struct line *line = is_by_process ? NULL : g_hash_table_lookup(listing->by_key, key);

	if (line)
		group_free(group);
	else
		line = add_line(listing, row, group);
	g_hash_table_insert(listing->by_key, key, line);
	line->energy_uj += row->energy_uj;
	line->ratio_uj += row->ratio_uj;
	line->power_uw += row->power_uw;
	/* Of rows that were dropped, only the energy is known. */
	if (process->pid == UNSEEN_PID)
		line->ratio_uj = GERYON_UNKNOWN;
	if (!listing->is_kept)
		line->power_uw =
			mean_uw(line->energy_uj, gpu_books_device(listing->books, row->device));
}

static int by_energy(const void *a, const void *b)
{
	return column_compare(column_find(gpu_columns, "energy"), *(void *const *)a,
			      *(void *const *)b, false);
}

static void gather(struct listing *listing)
{
	const struct gpu_books *books = listing->books;

	for (unsigned int i = 0; i < books->rows->len; i++)
		add_row(listing, books->rows->pdata[i]);
	for (unsigned int i = 0; i < books->devices->len; i++) {
		const struct gpu_row other = { .device = i,
					       .process = { UNSEEN_PID, .uid = GERYON_UNKNOWN },
					       .energy_uj = gpu_books_other_uj(books, i) };

		add_device(listing, gpu_books_device(books, i));
		if (other.energy_uj)
			add_row(listing, &other);
	}
	g_ptr_array_sort(listing->lines, by_energy);
}

static void warn_of_device(const struct gpu_device *device)
{
	g_autofree char *problem = name_on_screen(device->problem ?: "");

	if (device->problem)
		warnx("GPU %u: %s", device->index, problem);
	if (!device->idle.known_s && device->accounts_uj[GPU_PROCESSES])
		warnx("GPU %u has not been seen idle, so its processes pay for its idle power",
		      device->index);
}

static void print(struct report *report, const struct listing *listing)
{
	const struct gpu_books *books = listing->books;
	uint64_t elapsed_ns = books->read_ns - books->started_ns;
	json_t *devices = json_array();

	for (unsigned int i = 0; i < listing->devices->len; i++)
		json_array_append_new(devices,
				      row_to_json(device_columns, listing->devices->pdata[i]));
	json_object_update_new(report->members,
			       json_pack("{ss so so}", "source",
					 listing->is_kept ? "geryond" : "geryonctl", "elapsed_ns",
					 json_number(elapsed_ns), "devices", devices));
	if (report->format == REPORT_TABLE && report->headings) {
		g_autofree char *elapsed = format_duration(elapsed_ns);

		printf("Over the last %s:\n", elapsed);
		report_print_plain(REPORT_TABLE, device_columns, listing->devices->pdata,
				   listing->devices->len);
		if (listing->lines->len)
			putchar('\n');
	}
	report_print(report, "rows", listing->lines->pdata, listing->lines->len);
	for (unsigned int i = 0; i < books->devices->len; i++)
		warn_of_device(gpu_books_device(books, i));
}

static int run_gpu(char **operands G_GNUC_UNUSED)
{
	struct listing listing = { .grouping = require_grouping(asked.by) };
	bool is_by_process = listing.grouping == BY_PROCESS;
	struct report report;

	if (listing.grouping == BY_THREAD)
		usage_error("a GPU's driver does not tell threads apart");
	report_init(&report, gpu_columns,
		    is_by_process ? "device,pid,power,energy,exited,known_as,name" :
				    "device,power,energy,kind,name",
		    is_by_process ? COLUMN_OF_PROCESSES : 0);
	find_books(&listing);
	if (listing.grouping >= BY_CGROUP)
		cgroup_layout_require();
	task_view_init(&listing.view, 0);
	listing.devices = g_ptr_array_new_with_free_func(g_free);
	listing.lines = g_ptr_array_new_with_free_func(line_free);
	listing.by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	gather(&listing);
	print(&report, &listing);

	g_hash_table_unref(listing.by_key);
	g_ptr_array_unref(listing.lines);
	g_ptr_array_unref(listing.devices);
	task_view_clear(&listing.view);
	gpu_books_free(listing.books);
	report_clear(&report);
	return EXIT_SUCCESS;
}

const struct command gpu_command = {
	.name = "gpu",
	.summary = "show each GPU's energy, and who used it",
	.options = { gpu_options, report_options },
	.columns = gpu_columns,
	.run = run_gpu,
};
