// SPDX-License-Identifier: GPL-2.0-or-later
/* A DRM client's fdinfo, and the GPUs' books, which are counted on from. */
#include "../../user/gpu/drivers.h"
#include "fuzz.h"
#include "gpu_books.h"

static bool read_fdinfo(struct input input)
{
	g_autofree char *text = text_of(input);
	double busy[NR_GPU_ENGINES] = { 0 };
	struct drm_usage usage, most = { 0 };

	if (!drm_usage_parse(&usage, text))
		return false;
	drm_usage_advance(&most, &usage, NS_PER_S, busy);
	for (size_t engine = 0; engine < NR_GPU_ENGINES; engine++)
		g_assert(busy[engine] >= 0 && busy[engine] <= MAX_DRM_ENGINES);
	return true;
}

static bool identify(struct gpu_process *process G_GNUC_UNUSED, void *context G_GNUC_UNUSED)
{
	return false;
}

static bool read_books(struct input input)
{
	g_autoptr(GPtrArray) readings = g_ptr_array_new_with_free_func(gpu_reading_free);
	g_autoptr(GBytes) bytes = g_bytes_new(input.bytes, input.size);
	struct gpu_books *books = gpu_books_unpack(bytes);
	struct gpu_reading *reading;
	struct gpu_gains gains;

	if (!books)
		return false;
	books->identify = identify;
	reading = gpu_reading_new("GPU-a", "Card", "nvidia");
	g_ptr_array_add(readings, reading);
	gpu_reading_use(reading, 7)->busy[GPU_COMPUTE] = 1;
	for (reading->counter_uj = 0; reading->counter_uj < 1000000000;
	     reading->counter_uj += 300000000)
		gpu_books_enter(books, readings, books->read_ns + NS_PER_S);
	gpu_gains_init(&gains, NULL, books);
	gpu_gains_clear(&gains);
	g_bytes_unref(gpu_books_pack(books, true));
	gpu_books_free(books);
	return true;
}

const struct target gpu_targets[] = {
	{ "gpu_fdinfo", read_fdinfo, 500 },
	{ "gpu_books", read_books, 500 },
	{ 0 },
};
