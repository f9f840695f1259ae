// SPDX-License-Identifier: GPL-2.0
/*
 * Flat power fits one model perfectly: that work is free, and all is the cost of being awake.
 * Whatever the true model misses pushes the filter that way, and bills would end up going by CPU
 * time. So while power is flat, the part that is no task's work is held under a ceiling: what it
 * was while power moved, or the most that servers are known to have. The voltage curve, which could
 * flatten to the same end, is held likewise.
 */
#include "limit.h"

/* Forty windows measure it to a tenth. */
#define MOVEMENT_MEMORY_NS (800 * NSEC_PER_MSEC)
/* Smoothed readings of a constant power deviate by half the first; under a limit, by half the second. */
#define FLAT_POWER FRACTION(1, 100)
#define NEARLY_FLAT_POWER FRACTION(1, 40)
/* Longer than a burst above the limit lasts. */
#define SHOWN_MEMORY_NS (5 * NSEC_PER_SEC)
/* Half of what would stop the voltage from rising at all. */
#define FLATTEST_CURVE FRACTION(1, 2)

void gy_limit_watch(struct limit *limit, fixed power_w, u64 duration_ns)
{
	fixed weight = mean_weight(limit->seen_ns, MOVEMENT_MEMORY_NS, duration_ns);

	mean_add(&limit->smooth_w, power_w, mean_weight(limit->seen_ns, SMOOTHING_NS, duration_ns));
	mean_add(&limit->mean_w, limit->smooth_w, weight);
	mean_add(&limit->movement_w, magnitude(limit->smooth_w - limit->mean_w), weight);
	limit->seen_ns = min(limit->seen_ns + duration_ns, MOVEMENT_MEMORY_NS);
}

static bool is_nearly_flat(const struct limit *limit)
{
	return limit->movement_w < times(NEARLY_FLAT_POWER, limit->mean_w);
}

bool gy_limit_is_reached(const struct limit *limit)
{
	return limit->movement_w < times(FLAT_POWER, limit->mean_w);
}

void gy_limit_guard(struct limit *limit, struct kalman *filter, fixed static_w, fixed typical_w,
		    u64 duration_ns)
{
	static const u8 constants[] = { STATE_STATIC, STATE_AWAKE, STATE_LEAKAGE,
					STATE_FEATURES + FEATURE_TIME };
	struct kalman_sum no_work = { 0 }, flatness = { 0 };
	/* Warm servers come to 2.5 times at most. Power that moves a little may show more. */
	fixed most_w = static_w + (gy_limit_is_reached(limit) ? 5 : 6) * typical_w / 2;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(constants); i++)
		kalman_sum_add(&no_work, constants[i], filter->inputs[constants[i]]);
	limit->held_ns = surplus(limit->held_ns, duration_ns);
	if (!is_nearly_flat(limit)) {
		mean_add(&limit->shown_w, gy_kalman_value_of(filter, &no_work),
			 mean_weight(SHOWN_MEMORY_NS, SHOWN_MEMORY_NS, duration_ns));
		return;
	}
	if (gy_kalman_keep_below(filter, &no_work, clamp(limit->shown_w, most_w, FIXED_LIMIT)))
		limit->held_ns = SHOWN_MEMORY_NS;
	kalman_sum_add(&flatness, STATE_CURVE_SLOPE, -ONE);
	if (gy_kalman_keep_below(filter, &flatness, FLATTEST_CURVE))
		limit->held_ns = SHOWN_MEMORY_NS;
}
