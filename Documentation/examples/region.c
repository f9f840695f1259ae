// SPDX-License-Identifier: LGPL-2.1-or-later
/* Measures one region of a program: cc region.c $(pkg-config --cflags --libs libgeryon) */
#include <err.h>
#include <stdio.h>

#include <libgeryon.h>

int main(void)
{
	struct geryon *geryon = geryon_new();
	struct geryon_measurement *region;
	struct geryon_task *used;
	uint64_t energy_uj;

	if (!geryon || geryon_measure_start(geryon, 0, &region))
		errx(1, "%s", geryon ? geryon_error(geryon) : "out of memory");
	for (volatile long i = 0; i < 50000000; i++)
		; /* the region */
	if (geryon_measure_read(region, &used))
		errx(1, "%s", geryon_error(geryon));
	energy_uj = geryon_task_energy_uj(used, GERYON_DEFAULT_DOMAINS, GERYON_ESTIMATOR_ENERGY);
	if (energy_uj == GERYON_UNKNOWN)
		errx(1, "this machine reports no energy");
	printf("%.6f J in %.6f s of CPU time\n", energy_uj / 1e6, used->cpu_ns / 1e9);

	geryon_task_free(used);
	geryon_measure_stop(region);
	geryon_free(geryon);
	return 0;
}
