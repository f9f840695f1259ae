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
/* Under a limit, a frequency that steps moves the work by several times this. */
#define FLAT_WORK FRACTION(1, 1000)
/* Longer than a burst above the limit lasts. */
#define SHOWN_MEMORY_NS (5 * NSEC_PER_SEC)
/* Half of what would stop the voltage from rising at all. */
#define FLATTEST_CURVE FRACTION(1, 2)

static void follow(struct movement *movement, fixed value, fixed smoothing, fixed weight)
{
	mean_add(&movement->smooth, value, smoothing);
	mean_add(&movement->mean, movement->smooth, weight);
	mean_add(&movement->deviation, magnitude(movement->smooth - movement->mean), weight);
}

static bool is_within(const struct movement *movement, fixed part)
{
	return movement->deviation < times(part, movement->mean);
}

static bool is_flat(const struct limit *limit)
{
	return is_within(&limit->power_w, FLAT_POWER) && is_within(&limit->work, FLAT_WORK);
}

void gy_limit_watch(struct limit *limit, const struct observation *observation, u64 duration_ns)
{
	fixed smoothing = mean_weight(limit->seen_ns, SMOOTHING_NS, duration_ns);
	fixed weight = mean_weight(limit->seen_ns, MOVEMENT_MEMORY_NS, duration_ns);

	follow(&limit->power_w, observation->power_w, smoothing, weight);
	follow(&limit->work, work_of(observation->activity->totals), smoothing, weight);
	limit->seen_ns = min(limit->seen_ns + duration_ns, MOVEMENT_MEMORY_NS);
	if (!is_flat(limit))
		limit->moved_ns = min(limit->moved_ns + duration_ns, SHOWN_MEMORY_NS);
}

bool gy_limit_is_reached(const struct limit *limit)
{
	return is_within(&limit->power_w, FLAT_POWER);
}

bool gy_limit_is_still(const struct limit *limit)
{
	return limit->moved_ns < SHOWN_MEMORY_NS && is_flat(limit);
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
	if (!is_within(&limit->power_w, NEARLY_FLAT_POWER)) {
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
