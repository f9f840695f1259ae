// SPDX-License-Identifier: GPL-2.0-or-later
#include "gpu_books.h"

static uint64_t growth(uint64_t before, uint64_t now)
{
	return now - MIN(before, now);
}

static void take_devices(struct gpu_gains *gains, const struct gpu_books *before,
			 const struct gpu_books *now)
{
	static const struct gpu_device new;

	for (unsigned int i = 0; i < now->devices->len; i++) {
		const struct gpu_device *device = gpu_books_device(now, i);
		const struct gpu_device *was =
			before && i < before->devices->len ? gpu_books_device(before, i) : &new;

		for (size_t account = GPU_IDLE; account < NR_GPU_ACCOUNTS; account++) {
			uint64_t gain_uj =
				growth(was->accounts_uj[account], device->accounts_uj[account]);

			gains->accounts_uj[account] += gain_uj;
			gains->accounts_uj[GPU_TOTAL] += gain_uj;
		}
		gains->measured_ns =
			MAX(gains->measured_ns, growth(was->measured_ns, device->measured_ns));
	}
}

void gpu_gains_init(struct gpu_gains *gains, const struct gpu_books *before,
		    const struct gpu_books *now)
{
	const struct gpu_row *const *earlier = NULL;
	unsigned int left = 0;

	if (before && before->lineage != now->lineage)
		before = NULL;
	if (before) {
		earlier = (const struct gpu_row *const *)before->rows->pdata;
		left = before->rows->len;
	}
	*gains = (struct gpu_gains){
		.elapsed_ns = growth(before ? before->read_ns : now->started_ns, now->read_ns),
		.rows = g_array_new(FALSE, FALSE, sizeof(struct gpu_gain)),
	};
	take_devices(gains, before, now);
	gains->other_uj = gains->accounts_uj[GPU_PROCESSES];
	for (unsigned int i = 0; i < now->rows->len; i++) {
		const struct gpu_row *row = now->rows->pdata[i];
		struct gpu_gain gain = { row, row->energy_uj };

		if (before && row->ended_ns && row->ended_ns <= before->read_ns)
			continue;
		for (; left && (*earlier)->id <= row->id; left--, earlier++)
			if ((*earlier)->id == row->id)
				gain.energy_uj = growth((*earlier)->energy_uj, row->energy_uj);
		gain.energy_uj = MIN(gain.energy_uj, gains->other_uj);
		gains->other_uj -= gain.energy_uj;
		g_array_append_val(gains->rows, gain);
	}
}

void gpu_gains_clear(struct gpu_gains *gains)
{
	g_array_unref(gains->rows);
}
