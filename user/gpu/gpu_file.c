// SPDX-License-Identifier: GPL-2.0-or-later
/* A GVariant: it holds names of any bytes, and a row that has ended need be packed only once. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "files.h"
#include "gpu_books.h"

#define MAGIC "GERYGPU1" /* with the version */
#define MAGIC_BYTES 8
#define MAX_FILE_BYTES (16 << 20)
#define MAX_LEVEL_W 1e5

#define DEVICE_FIGURES "tttttttttdddd"
#define DEVICE_TYPE "(" DEVICE_FIGURES "ayayayay)"
#define DEVICE_FORMAT "(" DEVICE_FIGURES "^ay^ay^ay^ay)"
#define ROW_FIGURES "tttttttuub"
#define ROW_TYPE "(" ROW_FIGURES "ayay)"
#define ROW_FORMAT "(" ROW_FIGURES "^ay^ay)"
#define BOOKS_TYPE "(tttttaya" DEVICE_TYPE "a" ROW_TYPE ")"
#define BOOKS_FORMAT "(ttttt^ay@a" DEVICE_TYPE "@a" ROW_TYPE ")"

/* With nothing for @at these give the members, and with & their addresses. */
#define DEVICE_FIGURES_OF(at, device)                                                  \
	at(device)->accounts_uj[GPU_IDLE], at(device)->accounts_uj[GPU_PROCESSES],     \
		at(device)->accounts_uj[GPU_UNATTRIBUTED], at(device)->waiting_uj,     \
		at(device)->power_uw, at(device)->measured_ns, at(device)->resets,     \
		at(device)->read_ns, at(device)->counter_uj, at(device)->idle.power_w, \
		at(device)->idle.known_s, at(device)->held.power_w, at(device)->held.known_s
#define ROW_FIGURES_OF(at, row)                                                                   \
	at(row)->id, at(row)->energy_uj, at(row)->ratio_uj, at(row)->power_uw, at(row)->ended_ns, \
		at(row)->process.start, at(row)->process.uid, at(row)->process.pid,               \
		at(row)->device
#define BOOKS_FIGURES_OF(at, books)                                                            \
	at(books)->lineage, at(books)->started_ns, at(books)->read_ns, at(books)->interval_ns, \
		at(books)->next_row

const char *gpu_books_path(void)
{
	const char *path = secure_getenv("GERYON_GPU_BOOKS");

	return path && *path ? path : GPU_BOOKS_PATH;
}

static GVariant *pack_row(struct gpu_row *row)
{
	GVariant *packed = row->packed;

	if (packed)
		return packed;
	packed = g_variant_new(ROW_FORMAT, ROW_FIGURES_OF(, row), (gboolean)row->has_exited,
			       row->process.name ?: "", row->process.cgroup ?: "");
	if (row->ended_ns) {
		row->packed = g_variant_ref_sink(packed);
		g_variant_get_data(packed);
	}
	return packed;
}

GBytes *gpu_books_pack(const struct gpu_books *books, bool with_ended_rows)
{
	GVariant **devices = g_new(GVariant *, books->devices->len + 1);
	GVariant **rows = g_new(GVariant *, books->rows->len + 1);
	g_autoptr(GVariant) whole = NULL;
	size_t count = 0, size;
	char *bytes;

	for (unsigned int i = 0; i < books->devices->len; i++) {
		const struct gpu_device *device = gpu_books_device(books, i);

		devices[i] = g_variant_new(DEVICE_FORMAT, DEVICE_FIGURES_OF(, device), device->id,
					   device->name ?: "", device->driver ?: "",
					   device->problem ?: "");
	}
	for (unsigned int i = 0; i < books->rows->len; i++)
		if (with_ended_rows || !((struct gpu_row *)books->rows->pdata[i])->ended_ns)
			rows[count++] = pack_row(books->rows->pdata[i]);
	whole = g_variant_ref_sink(g_variant_new(
		BOOKS_FORMAT, BOOKS_FIGURES_OF(, books), books->boot_id,
		g_variant_new_array(G_VARIANT_TYPE(DEVICE_TYPE), devices, books->devices->len),
		g_variant_new_array(G_VARIANT_TYPE(ROW_TYPE), rows, count)));
	g_free(devices);
	g_free(rows);
	size = MAGIC_BYTES + g_variant_get_size(whole);
	bytes = g_malloc(size);
	g_strlcpy(bytes, MAGIC, size);
	g_variant_store(whole, bytes + MAGIC_BYTES);
	return g_bytes_new_take(bytes, size);
}

static void drop_if_empty(char **text)
{
	if (!**text)
		g_clear_pointer(text, g_free);
}

static bool level_is_sound(const struct gpu_level *level)
{
	return level->power_w >= 0 && level->power_w <= MAX_LEVEL_W && level->known_s >= 0 &&
	       isfinite(level->known_s);
}

static bool unpack_device(struct gpu_books *books, GVariant *packed)
{
	struct gpu_device *device = gpu_books_add_device(books, NULL);
	uint64_t *total_uj = &device->accounts_uj[GPU_TOTAL];

	g_variant_get(packed, DEVICE_FORMAT, DEVICE_FIGURES_OF(&, device), &device->id,
		      &device->name, &device->driver, &device->problem);
	drop_if_empty(&device->problem);
	for (size_t account = GPU_IDLE; account < NR_GPU_ACCOUNTS; account++)
		if (__builtin_add_overflow(*total_uj, device->accounts_uj[account], total_uj))
			return false;
	return *total_uj <= INT64_MAX && device->waiting_uj <= INT64_MAX &&
	       device->read_ns <= books->read_ns && level_is_sound(&device->idle) &&
	       level_is_sound(&device->held);
}

/* @left_uj has what each device's rows may yet add up to. */
static bool unpack_row(struct gpu_books *books, GVariant *packed, uint64_t *left_uj)
{
	const struct gpu_row *last =
		books->rows->len ? books->rows->pdata[books->rows->len - 1] : NULL;
	struct gpu_row *row = g_new0(struct gpu_row, 1);
	gboolean has_exited;

	g_ptr_array_add(books->rows, row);
	g_variant_get(packed, ROW_FORMAT, ROW_FIGURES_OF(&, row), &has_exited, &row->process.name,
		      &row->process.cgroup);
	row->has_exited = has_exited;
	/* A process may call itself nothing. */
	if (row->process.uid == GERYON_UNKNOWN)
		drop_if_empty(&row->process.name);
	drop_if_empty(&row->process.cgroup);
	if (row->device >= books->devices->len || row->energy_uj > left_uj[row->device] ||
	    row->id >= books->next_row || (last && row->id <= last->id) ||
	    (row->process.cgroup && *row->process.cgroup != '/'))
		return false;
	left_uj[row->device] -= row->energy_uj;
	return row->ended_ns || g_hash_table_insert(gpu_books_device(books, row->device)->live_rows,
						    GUINT_TO_POINTER(row->process.pid), row);
}

static bool unpack_books(struct gpu_books *books, GVariant *whole)
{
	g_autoptr(GVariant) devices = NULL, rows = NULL;
	uint64_t left_uj[MAX_GPU_DEVICES] = { 0 };

	g_free(books->boot_id);
	g_variant_get(whole, BOOKS_FORMAT, BOOKS_FIGURES_OF(&, books), &books->boot_id, &devices,
		      &rows);
	for (size_t i = 0; i < g_variant_n_children(devices); i++) {
		g_autoptr(GVariant) device = g_variant_get_child_value(devices, i);

		if (i == MAX_GPU_DEVICES || !unpack_device(books, device))
			return false;
		left_uj[i] = gpu_books_device(books, i)->accounts_uj[GPU_PROCESSES];
	}
	for (size_t i = 0; i < g_variant_n_children(rows); i++) {
		g_autoptr(GVariant) row = g_variant_get_child_value(rows, i);

		if (!unpack_row(books, row, left_uj))
			return false;
	}
	return books->started_ns <= books->read_ns && books->read_ns <= INT64_MAX;
}

struct gpu_books *gpu_books_unpack(GBytes *bytes)
{
	g_autoptr(GVariant) whole = NULL;
	g_autoptr(GBytes) body = NULL;
	struct gpu_books *books;
	size_t size;
	const char *data = g_bytes_get_data(bytes, &size);

	if (size <= MAGIC_BYTES || memcmp(data, MAGIC, MAGIC_BYTES) != 0)
		return NULL;
	body = g_bytes_new_from_bytes(bytes, MAGIC_BYTES, size - MAGIC_BYTES);
	whole = g_variant_ref_sink(
		g_variant_new_from_bytes(G_VARIANT_TYPE(BOOKS_TYPE), body, FALSE));
	if (!g_variant_is_normal_form(whole))
		return NULL;
	books = gpu_books_new();
	if (!unpack_books(books, whole))
		g_clear_pointer(&books, gpu_books_free);
	return books;
}

struct gpu_books *gpu_books_load(const char *path)
{
	GString *text = read_whole_file(path, MAX_FILE_BYTES, NULL);
	g_autofree char *boot_id = NULL;
	struct gpu_books *books;
	GBytes *bytes;
	int error;

	if (!text)
		return NULL;
	bytes = g_string_free_to_bytes(text);
	books = gpu_books_unpack(bytes);
	g_bytes_unref(bytes);
	boot_id = read_boot_id();
	if (books && !strcmp(books->boot_id, boot_id))
		return books;
	error = books ? ENOENT : EBADMSG;
	gpu_books_free(books);
	errno = error;
	return NULL;
}

bool gpu_books_are_kept(const struct gpu_books *books)
{
	return books->interval_ns && monotonic_ns() < books->read_ns + 3 * LONGEST_GPU_INTERVAL_NS;
}

struct gpu_books *gpu_books_new_like(const char *path)
{
	struct gpu_books *model = gpu_books_load(path), *books = gpu_books_new();

	for (unsigned int i = 0; model && i < model->devices->len; i++) {
		const struct gpu_device *known = gpu_books_device(model, i);
		struct gpu_device *device = gpu_books_add_device(books, known->id);

		device->name = g_strdup(known->name);
		device->driver = g_strdup(known->driver);
		device->idle = known->idle;
		device->held = known->held;
	}
	gpu_books_free(model);
	return books;
}
