// SPDX-License-Identifier: GPL-2.0
/* The source for a machine with no sensor: model/tdp_model.c, as the parameters set it up. */
#include <linux/slab.h>
#include <linux/sort.h>

#include "base/ledger.h"
#include "base/params.h"
#include "hw/frequency.h"
#include "hw/tdp.h"
#include "model/tdp_model.h"

#define BUSY_PERCENT_OF_TDP 70
#define MAX_MHZ 20000
#define MAX_MV 10000

static struct tdp_model model;

static int add_point(char *text)
{
	char *colon = strchr(text, ':');
	u32 mhz, mv;

	if (!colon || model.nr_points == MAX_VOLTAGE_POINTS)
		return -EINVAL;
	*colon = '\0';
	if (kstrtou32(text, 10, &mhz) || kstrtou32(colon + 1, 10, &mv) || !mhz || !mv ||
	    mhz > MAX_MHZ || mv > MAX_MV)
		return -EINVAL;
	model.points[model.nr_points++] = (struct voltage_point){ mhz * 1000, mv };
	return 0;
}

static int by_frequency(const void *a, const void *b)
{
	const struct voltage_point *first = a, *second = b;

	return (int)first->khz - (int)second->khz;
}

static int read_voltages(void)
{
	char *list = kstrdup(gy_params.voltages, GFP_KERNEL), *rest = list, *point;
	int error = list ? 0 : -ENOMEM;
	unsigned int i;

	while (!error && (point = strsep(&rest, ",; ")))
		error = *point ? add_point(point) : 0;
	kfree(list);
	sort(model.points, model.nr_points, sizeof(*model.points), by_frequency, NULL);
	for (i = 0; !error && i < model.nr_points; i++) {
		if (i && (model.points[i].khz == model.top_khz ||
			  model.points[i].mv < model.points[i - 1].mv))
			error = -EINVAL;
		model.top_khz = model.points[i].khz;
	}
	if (error == -EINVAL)
		pr_err("voltages= takes up to %d MHZ:MILLIVOLTS that rise together, as in 800:700,3000:1200\n",
		       MAX_VOLTAGE_POINTS);
	return error;
}

int gy_tdp_init(void)
{
	if (gy_params.tdp_mw && gy_params.vcpu_mw) {
		pr_err("give tdp_mw= or vcpu_mw=, not both\n");
		return -EINVAL;
	}
	return gy_params.voltages ? read_voltages() : 0;
}

u64 gy_tdp_weigh(struct activity *activity, unsigned int cpus, u32 usual_khz)
{
	u64 top_uw = gy_params.vcpu_mw ? gy_params.vcpu_mw * 1000ULL :
					 gy_params.tdp_mw * 10ULL * BUSY_PERCENT_OF_TDP / cpus;

	lockdep_assert_held(&gy_ledger_lock);
	/* A cpufreq driver can be loaded after Geryon. */
	if (!model.top_khz)
		model.top_khz = gy_frequency_top_khz();
	return gy_tdp_model_weigh(&model, top_uw, usual_khz, activity);
}
