// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <stdlib.h>

#include "quantity.h"
#include "record.h"

/* Slewing moves both clocks alike, so only a step or a suspend parts them by this much. */
#define CLOCK_STEP_US 1000
#define CLOCK_ATTEMPTS 10

static int64_t unix_offset_us;

void machine_row_init(struct machine_row *row)
{
	G_STATIC_ASSERT(GERYON_UNKNOWN == UINT64_MAX);
	memset(row, 0xff, sizeof(*row));
}

static void process_row_clear(void *row)
{
	g_free(((struct process_row *)row)->name);
	place_release(((struct process_row *)row)->place);
}

struct record_batch *record_batch_new(void)
{
	struct record_batch *batch = g_new(struct record_batch, 1);

	machine_row_init(&batch->host);
	batch->packages = g_array_new(FALSE, FALSE, sizeof(struct machine_row));
	batch->processes = g_array_new(FALSE, FALSE, sizeof(struct process_row));
	g_array_set_clear_func(batch->processes, process_row_clear);
	return batch;
}

void record_batch_free(struct record_batch *batch)
{
	g_array_unref(batch->packages);
	g_array_unref(batch->processes);
	g_free(batch);
}

void amounts_of_task(uint64_t *amounts, const struct geryon_task *task)
{
	amounts[AMOUNT_CPU_NS] = task->cpu_ns;
	amounts[AMOUNT_UNCOUNTED_NS] = task->uncounted_ns;
	for (unsigned int i = 0; i < GERYON_MAX_COUNTERS; i++)
		amounts[AMOUNT_COUNTERS + i] = geryon_task_counter(task, i);
	for (enum geryon_estimator estimator = 0; estimator < NR_ESTIMATORS; estimator++)
		amounts[AMOUNT_ESTIMATORS + estimator] =
			geryon_task_energy_uj(task, GERYON_DEFAULT_DOMAINS, estimator);
}

uint64_t amount_growth(uint64_t before, uint64_t now)
{
	if (before == GERYON_UNKNOWN || now == GERYON_UNKNOWN)
		return now;
	/* The low 64 bits of a sum wrap, which is growth and no fall. */
	return now - before <= INT64_MAX ? now - before : GERYON_UNKNOWN;
}

void amounts_mark_uncounted(uint64_t *amounts)
{
	if (amounts[AMOUNT_CPU_NS] && amounts[AMOUNT_UNCOUNTED_NS] == amounts[AMOUNT_CPU_NS])
		for (unsigned int i = 0; i < GERYON_MAX_COUNTERS; i++)
			amounts[AMOUNT_COUNTERS + i] = GERYON_UNKNOWN;
}

void record_clock_check(void)
{
	int64_t margin_us = INT64_MAX, step_us = 0;

	/* A delay between the two clocks' readings would later pass for a step. */
	for (int i = 0; i < CLOCK_ATTEMPTS && margin_us > CLOCK_STEP_US / 2; i++) {
		int64_t before_us = g_get_monotonic_time(), unix_us = g_get_real_time();

		margin_us = g_get_monotonic_time() - before_us;
		step_us = unix_us - before_us - unix_offset_us;
	}
	if (llabs(step_us) <= CLOCK_STEP_US + margin_us)
		return;
	if (unix_offset_us && llabs(step_us) >= G_USEC_PER_SEC / 10)
		warnx("the clock was stepped by %+.1f s, and time_s follows it",
		      (double)step_us / G_USEC_PER_SEC);
	unix_offset_us += step_us;
}

uint64_t record_unix_us(uint64_t time_ns)
{
	return time_ns / NS_PER_US + unix_offset_us;
}

static union cell get_unix_time(void *row, size_t offset)
{
	uint64_t time_ns = column_number_at(row, offset).number;

	if (time_ns == GERYON_UNKNOWN)
		return (union cell){ .number = GERYON_UNKNOWN };
	return (union cell){ .number = record_unix_us(time_ns) };
}

/* Every row begins with its span. Each end is rounded alone, so that the intervals tile. */
static union cell get_interval(void *row, size_t which G_GNUC_UNUSED)
{
	const struct record_span *span = row;

	return (union cell){ .number = span->end_ns / NS_PER_US - span->begin_ns / NS_PER_US };
}

static union cell get_unknown(void *row G_GNUC_UNUSED, size_t which G_GNUC_UNUSED)
{
	return (union cell){ .number = GERYON_UNKNOWN };
}

static union cell get_of_place(void *row, size_t offset)
{
	struct place *place = ((struct process_row *)row)->place;

	return place ? column_text_at(place, offset) : (union cell){ .text = NULL };
}

static void add(GArray *columns, const char *key, enum column_type type,
		union cell (*get)(void *row, size_t which), size_t which)
{
	struct column column = { g_intern_string(key), .type = type, .get = get, .which = which };

	g_array_append_val(columns, column);
}

static void add_number(GArray *columns, const char *key, size_t offset)
{
	add(columns, key, COLUMN_INTEGER, column_number_at, offset);
}

static void add_energy(GArray *columns, const char *name, size_t offset)
{
	g_autofree char *key = g_strconcat(name, "_uj", NULL);

	add_number(columns, key, offset);
}

char *record_counter_key(const char *name)
{
	return g_strdelimit(g_strdup(name), "-", '_');
}

static void add_counter(GArray *columns, const char *key, char **counted, size_t first_offset)
{
	for (unsigned int i = 0; counted[i] && i < GERYON_MAX_COUNTERS; i++) {
		g_autofree char *counted_key = record_counter_key(counted[i]);

		if (!strcmp(counted_key, key)) {
			add_number(columns, key, first_offset + i * sizeof(uint64_t));
			return;
		}
	}
	add(columns, key, COLUMN_INTEGER, get_unknown, 0);
}

/* Those that every recording has, and then any others. */
static void add_counters(GArray *columns, char **counted, size_t first_offset)
{
	static const char *const always[] = { "cycles", "instructions", "cache_misses", NULL };

	for (const char *const *key = always; *key; key++)
		add_counter(columns, *key, counted, first_offset);
	for (char **name = counted; *name; name++) {
		g_autofree char *key = record_counter_key(*name);

		if (!g_strv_contains(always, key))
			add_counter(columns, key, counted, first_offset);
	}
}

#define OF_MACHINE(member) offsetof(struct machine_row, member)
#define OF_PROCESS(member) offsetof(struct process_row, member)
#define OF_PLACE(member) offsetof(struct place, member)

static void add_machine_columns(GArray *columns, char **counted)
{
	add_number(columns, "cpus", OF_MACHINE(cpus));
	add_number(columns, "cpu_ns", OF_MACHINE(amounts[AMOUNT_CPU_NS]));
	add_number(columns, "frequency_mhz", OF_MACHINE(frequency_mhz));
	add_counters(columns, counted, OF_MACHINE(amounts[AMOUNT_COUNTERS]));
	for (enum geryon_domain domain = 0; domain < GERYON_NR_DOMAINS; domain++)
		add_energy(columns, geryon_domain_name(domain),
			   OF_MACHINE(amounts[AMOUNT_DOMAINS + domain]));
}

static void add_host_columns(GArray *columns, unsigned int nr_meters)
{
	add_energy(columns, "static", OF_MACHINE(amounts[AMOUNT_STATIC_UJ]));
	add_energy(columns, "tasks", OF_MACHINE(amounts[AMOUNT_TASKS_UJ]));
	add_energy(columns, "interrupts", OF_MACHINE(amounts[AMOUNT_INTERRUPTS_UJ]));
	add_energy(columns, "unattributed", OF_MACHINE(amounts[AMOUNT_UNATTRIBUTED_UJ]));
	add_energy(columns, "external", OF_MACHINE(amounts[AMOUNT_EXTERNAL_UJ]));
	add_energy(columns, "meter", OF_MACHINE(meter_uj[0]));
	for (unsigned int number = 1; nr_meters > 1 && number <= nr_meters; number++) {
		g_autofree char *name = g_strdup_printf("meter%u", number);

		add_energy(columns, name, OF_MACHINE(meter_uj[number]));
	}
	add_number(columns, "missed_exits", OF_MACHINE(missed_exits));
}

static void add_place_columns(GArray *columns)
{
	add(columns, "cgroup", COLUMN_TEXT, get_of_place, OF_PLACE(cgroup));
	add(columns, "unit", COLUMN_TEXT, get_of_place, OF_PLACE(unit));
	add(columns, "container", COLUMN_TEXT, get_of_place, OF_PLACE(container));
	add(columns, "container_name", COLUMN_TEXT, get_of_place, OF_PLACE(container_name));
	add(columns, "pod_uid", COLUMN_TEXT, get_of_place, OF_PLACE(owner.pod));
	add(columns, "pod_name", COLUMN_TEXT, get_of_place, OF_PLACE(pod_name));
	add(columns, "namespace", COLUMN_TEXT, get_of_place, OF_PLACE(pod_namespace));
}

static void add_process_columns(GArray *columns, char **counted)
{
	add_number(columns, "id", OF_PROCESS(id));
	add_number(columns, "pid", OF_PROCESS(pid));
	add(columns, "name", COLUMN_TEXT, column_text_at, OF_PROCESS(name));
	add_number(columns, "uid", OF_PROCESS(uid));
	add(columns, "start_s", COLUMN_UNIX_TIME, get_unix_time, OF_PROCESS(start_ns));
	add(columns, "end_s", COLUMN_UNIX_TIME, get_unix_time, OF_PROCESS(end_ns));
	add_number(columns, "cpu_ns", OF_PROCESS(amounts[AMOUNT_CPU_NS]));
	add_counters(columns, counted, OF_PROCESS(amounts[AMOUNT_COUNTERS]));
	for (enum geryon_estimator estimator = 0; estimator < NR_ESTIMATORS; estimator++)
		add_energy(columns, estimator_name(estimator),
			   OF_PROCESS(amounts[AMOUNT_ESTIMATORS + estimator]));
	add_number(columns, "parent", OF_PROCESS(parent));
	add_place_columns(columns);
}

struct column *record_columns(enum record_table table, char **counted, unsigned int nr_meters)
{
	GArray *columns = g_array_new(TRUE, FALSE, sizeof(struct column));

	add(columns, "time_s", COLUMN_UNIX_TIME, get_unix_time,
	    offsetof(struct record_span, end_ns));
	add(columns, "interval_s", COLUMN_UNIX_TIME, get_interval, 0);
	if (table == RECORD_PACKAGES) {
		add_number(columns, "package", OF_MACHINE(package));
		add_number(columns, "die", OF_MACHINE(die));
	}
	if (table == RECORD_PROCESSES)
		add_process_columns(columns, counted);
	else
		add_machine_columns(columns, counted);
	if (table == RECORD_HOST)
		add_host_columns(columns, nr_meters);
	return (struct column *)g_array_free(columns, FALSE);
}
