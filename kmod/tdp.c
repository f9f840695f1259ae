// SPDX-License-Identifier: GPL-2.0
/* The source for a machine with no sensor: model/tdp_model.c, as the parameters set it up. */
#include <linux/slab.h>
#include <linux/sort.h>

#include "model/tdp_model.h"
#include "frequency.h"
#include "package.h"
#include "params.h"
#include "tdp.h"

#define BUSY_PERCENT_OF_TDP 70
#define MAX_MHZ 20000
#define MAX_MV 10000

static struct tdp_model model; /* ledger_lock */

bool tdp_is_given(void)
{
	return params.tdp_mw || params.vcpu_mw;
}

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
	char *list = kstrdup(params.voltages, GFP_KERNEL), *rest = list, *point;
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

int tdp_init(void)
{
	if (params.tdp_mw && params.vcpu_mw) {
		pr_err("give tdp_mw= or vcpu_mw=, not both\n");
		return -EINVAL;
	}
	return params.voltages ? read_voltages() : 0;
}

/* Taking a CPU offline does not make the others draw more. */
static u64 top_uw_per_cpu(const struct window *window)
{
	if (params.vcpu_mw)
		return params.vcpu_mw * 1000ULL;
	return params.tdp_mw * 10ULL * BUSY_PERCENT_OF_TDP / cpumask_weight(&window->cpus);
}

void tdp_settle(struct package *package, const struct window *window, struct workload *workload,
		struct pot *pot)
{
	struct books *books = &package->books[pot->lane];
	u64 level_uw = books->static_power.level_uw;
	u64 static_uj = energy_uj_of(level_uw, window->busy.duration_ns);
	struct payout payout;
	u64 sum_nj;

	/* A cpufreq driver can be loaded after Geryon. */
	if (!model.top_khz)
		model.top_khz = frequency_top_khz();
	sum_nj = tdp_model_weigh(&model, top_uw_per_cpu(window), package->frequency_khz, workload);
	pot_divide(pot, static_uj, sum_nj / 1000, workload);
	payout = attribution_pay_by_weight(&package->attribution, workload, pot, sum_nj);
	books_enter_static(books, static_uj + energy_uj_of(level_uw, window->idle.duration_ns));
	books_enter_dynamic(books, pot->dynamic_uj, &payout);
}
