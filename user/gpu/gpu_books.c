// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "each.h"
#include "files.h"
#include "gpu_books.h"

/* No card draws so much, so a counter that says so has jumped. */
#define MAX_POWER_W 5000
/* NVML remembers who worked for little longer than this. */
#define LONGEST_READING_NS (2 * LONGEST_GPU_INTERVAL_NS)
/* A process may be renamed, or moved to another cgroup. */
#define REVIEW_NS (10 * NS_PER_S)
/* A sample may come after its process has gone. */
#define LINGER_NS (3 * NS_PER_S)

static void device_free(void *pointer)
{
	struct gpu_device *device = pointer;

	g_free(device->id);
	g_free(device->name);
	g_free(device->driver);
	g_free(device->problem);
	g_free(device->costs);
	g_hash_table_unref(device->live_rows);
	g_free(device);
}

static void row_free(void *pointer)
{
	struct gpu_row *row = pointer;

	gpu_process_clear(&row->process);
	g_clear_pointer(&row->packed, g_variant_unref);
	g_free(row);
}

struct gpu_books *gpu_books_new(void)
{
	struct gpu_books *books = g_new(struct gpu_books, 1);

	*books = (struct gpu_books){
		.lineage = (uint64_t)g_random_int() << 32 | g_random_int(),
		.boot_id = read_boot_id(),
		.devices = g_ptr_array_new_with_free_func(device_free),
		.rows = g_ptr_array_new_with_free_func(row_free),
		.identify = gpu_process_read,
	};
	return books;
}

void gpu_books_free(struct gpu_books *books)
{
	if (!books)
		return;
	g_ptr_array_unref(books->devices);
	g_ptr_array_unref(books->rows);
	g_free(books->boot_id);
	g_free(books);
}

struct gpu_device *gpu_books_add_device(struct gpu_books *books, const char *id)
{
	struct gpu_device *device = g_new(struct gpu_device, 1);

	*device = (struct gpu_device){
		.index = books->devices->len,
		.id = g_strdup(id),
		.power_uw = GERYON_UNKNOWN,
		.counter_uj = GERYON_UNKNOWN,
		.sensor_uw = GERYON_UNKNOWN,
		.live_rows = g_hash_table_new(NULL, NULL),
	};
	g_ptr_array_add(books->devices, device);
	return device;
}

static void set_text(char **text, const char *value)
{
	if (!g_strcmp0(*text, value))
		return;
	g_free(*text);
	*text = g_strdup(value);
}

static bool is_same_process(const struct gpu_process *a, const struct gpu_process *b)
{
	return a->start == b->start && a->uid == b->uid && !g_strcmp0(a->name, b->name) &&
	       !g_strcmp0(a->cgroup, b->cgroup);
}

/* Fills in @now, and returns whether the row still stands for that PID. */
static bool identify(const struct gpu_books *books, struct gpu_row *row, struct gpu_process *now)
{
	bool is_alive = books->identify(now, books->identify_context);

	row->identified_ns = books->read_ns;
	if (is_alive && !is_same_process(&row->process, now)) {
		row->has_exited = row->process.start != now->start;
		return false;
	}
	row->has_exited = !is_alive;
	if (is_alive)
		row->process.workload = now->workload;
	return true;
}

static void end_row(const struct gpu_books *books, struct gpu_row *row)
{
	row->ended_ns = books->read_ns;
	row->power_uw = 0;
}

static struct gpu_row *add_row(struct gpu_books *books, struct gpu_device *device, uint32_t pid)
{
	struct gpu_row *row = g_new0(struct gpu_row, 1);

	row->id = books->next_row++;
	row->device = device->index;
	row->process = (struct gpu_process){ .pid = pid, .uid = GERYON_UNKNOWN };
	row->has_exited = !books->identify(&row->process, books->identify_context);
	row->identified_ns = books->read_ns;
	g_ptr_array_add(books->rows, row);
	g_hash_table_insert(device->live_rows, GUINT_TO_POINTER(pid), row);
	return row;
}

static bool review_row(const struct gpu_books *books, struct gpu_row *row)
{
	struct gpu_process now = { .pid = row->process.pid, .uid = GERYON_UNKNOWN };
	bool stands = identify(books, row, &now);

	gpu_process_clear(&now);
	return stands;
}

/* NULL if the use is nobody's. */
static struct gpu_row *row_of_use(struct gpu_books *books, struct gpu_device *device,
				  const struct gpu_use *use)
{
	struct gpu_row *row = g_hash_table_lookup(device->live_rows, GUINT_TO_POINTER(use->pid));

	/* While it was away, its PID may have gone to another. */
	if (row &&
	    (row->seen_ns != device->read_ns || books->read_ns - row->identified_ns >= REVIEW_NS) &&
	    !review_row(books, row)) {
		end_row(books, row);
		row = add_row(books, device, use->pid);
	}
	if (!row && use->pid != UNSEEN_PID) {
		if (g_hash_table_size(device->live_rows) < MAX_LIVE_GPU_ROWS)
			row = add_row(books, device, use->pid);
		else
			set_text(&device->problem,
				 "it has over " G_STRINGIFY(MAX_LIVE_GPU_ROWS) " processes");
	}
	if (row)
		row->seen_ns = books->read_ns;
	return row;
}

static void review_absent_rows(struct gpu_books *books, struct gpu_device *device)
{
	struct gpu_row *row;

	for_each_value(each, device->live_rows, row) {
		bool stands = true;

		if (row->seen_ns == books->read_ns)
			continue;
		if (row->identified_ns <= row->seen_ns ||
		    books->read_ns - row->identified_ns >= REVIEW_NS)
			stands = review_row(books, row);
		if (stands && (!row->has_exited || books->read_ns - row->seen_ns < LINGER_NS ||
			       (device->waiting_uj && row->weight)))
			continue;
		end_row(books, row);
		g_hash_table_iter_remove(&each);
	}
}

/* GERYON_UNKNOWN if it cannot be told. */
static uint64_t energy_since(struct gpu_device *device, const struct gpu_reading *reading,
			     uint64_t elapsed_ns)
{
	uint64_t most_uj = (elapsed_ns + NS_PER_S) / NS_PER_US * MAX_POWER_W, energy_uj;

	if (reading->counter_uj != GERYON_UNKNOWN && device->counter_uj != GERYON_UNKNOWN) {
		bool has_fallen = reading->counter_uj < device->counter_uj;

		/* A driver that is loaded again counts from zero. */
		energy_uj = reading->counter_uj - (has_fallen ? 0 : device->counter_uj);
		device->resets += has_fallen || energy_uj > most_uj;
	} else if (reading->power_uw != GERYON_UNKNOWN && device->sensor_uw != GERYON_UNKNOWN &&
		   elapsed_ns <= LONGEST_READING_NS) {
		energy_uj = (uint64_t)(((unsigned __int128)reading->power_uw + device->sensor_uw) *
				       elapsed_ns / (2 * NS_PER_S));
	} else {
		return GERYON_UNKNOWN;
	}
	return energy_uj <= most_uj ? energy_uj : GERYON_UNKNOWN;
}

static void enter_reading(struct gpu_books *books, struct gpu_device *device,
			  const struct gpu_reading *reading)
{
	struct gpu_row **rows = g_new0(struct gpu_row *, reading->uses->len + 1);
	uint64_t elapsed_ns = books->read_ns - device->read_ns;
	uint64_t energy_uj = energy_since(device, reading, elapsed_ns);

	for (unsigned int i = 0; i < reading->uses->len; i++)
		rows[i] =
			row_of_use(books, device, &g_array_index(reading->uses, struct gpu_use, i));
	device->power_uw = GERYON_UNKNOWN;
	if (energy_uj != GERYON_UNKNOWN) {
		device->measured_ns += elapsed_ns;
		device->power_uw = (uint64_t)((double)energy_uj * NS_PER_S / (double)elapsed_ns);
	}
	if (energy_uj != GERYON_UNKNOWN && device->state && elapsed_ns <= LONGEST_READING_NS) {
		gpu_share(device, reading, rows, energy_uj, books->read_ns);
	} else {
		gpu_share_waiting(device);
		if (energy_uj != GERYON_UNKNOWN)
			gpu_share_gap(device, energy_uj, elapsed_ns);
		gpu_share_begin(device, reading);
	}
	device->read_ns = books->read_ns;
	device->counter_uj = reading->counter_uj;
	device->sensor_uw = reading->power_uw;
	g_free(rows);
}

/* @reading is NULL if the drivers do not show it. */
static void enter_device(struct gpu_books *books, struct gpu_device *device,
			 const struct gpu_reading *reading)
{
	double elapsed_s = (double)(books->read_ns - device->read_ns) / NS_PER_S;
	struct gpu_row *row;

	for_each_value(each, device->live_rows, row)
		row->earlier_uj = row->energy_uj;
	set_text(&device->problem, reading ? reading->problem : "its driver does not show it");
	if (reading &&
	    (reading->counter_uj != GERYON_UNKNOWN || reading->power_uw != GERYON_UNKNOWN)) {
		enter_reading(books, device, reading);
	} else if (device->problem) {
		/* A counter makes it up later. Otherwise the device is only being left to rest. */
		gpu_share_waiting(device);
		device->state = GPU_UNREAD;
		device->power_uw = device->sensor_uw = GERYON_UNKNOWN;
	}
	for_each_value(each, device->live_rows, row)
		row->power_uw = (uint64_t)((double)(row->energy_uj - row->earlier_uj) / elapsed_s);
	review_absent_rows(books, device);
}

static int by_end(const void *slot_a, const void *slot_b)
{
	const struct gpu_row *a = *(struct gpu_row *const *)slot_a;
	const struct gpu_row *b = *(struct gpu_row *const *)slot_b;

	return (a->ended_ns > b->ended_ns) - (a->ended_ns < b->ended_ns);
}

/* Those that ended first go, as every reader has had them. */
static void drop_old_rows(struct gpu_books *books)
{
	g_autoptr(GPtrArray) ended = NULL;
	unsigned int count = books->rows->len;

	for (unsigned int i = 0; i < books->devices->len; i++)
		count -= g_hash_table_size(gpu_books_device(books, i)->live_rows);
	if (count <= MAX_ENDED_GPU_ROWS)
		return;
	ended = g_ptr_array_new();
	for (unsigned int i = 0; i < books->rows->len; i++)
		if (((struct gpu_row *)books->rows->pdata[i])->ended_ns)
			g_ptr_array_add(ended, books->rows->pdata[i]);
	g_ptr_array_sort(ended, by_end);
	for (unsigned int i = 0; i + MAX_ENDED_GPU_ROWS < ended->len; i++)
		g_ptr_array_remove(books->rows, ended->pdata[i]);
}

void gpu_books_enter(struct gpu_books *books, const GPtrArray *readings, uint64_t now_ns)
{
	const struct gpu_reading *of_device[MAX_GPU_DEVICES] = { 0 };

	books->read_ns = MAX(now_ns, books->read_ns + 1);
	books->started_ns = books->started_ns ?: books->read_ns;
	for (unsigned int i = 0; i < readings->len; i++) {
		const struct gpu_reading *reading = readings->pdata[i];
		unsigned int index = 0;

		while (index < books->devices->len &&
		       strcmp(gpu_books_device(books, index)->id, reading->id) != 0)
			index++;
		if (index == MAX_GPU_DEVICES)
			continue;
		if (index == books->devices->len)
			gpu_books_add_device(books, reading->id);
		set_text(&gpu_books_device(books, index)->name, reading->name);
		set_text(&gpu_books_device(books, index)->driver, reading->driver);
		of_device[index] = reading;
	}
	for (unsigned int i = 0; i < books->devices->len; i++)
		enter_device(books, gpu_books_device(books, i), of_device[i]);
	drop_old_rows(books);
}

void gpu_books_flush(struct gpu_books *books)
{
	for (unsigned int i = 0; i < books->devices->len; i++)
		gpu_share_waiting(gpu_books_device(books, i));
}

uint64_t gpu_books_other_uj(const struct gpu_books *books, unsigned int device)
{
	uint64_t other_uj = gpu_books_device(books, device)->accounts_uj[GPU_PROCESSES];

	for (unsigned int i = 0; i < books->rows->len; i++) {
		const struct gpu_row *row = books->rows->pdata[i];

		if (row->device == device)
			other_uj -= row->energy_uj;
	}
	return other_uj;
}
