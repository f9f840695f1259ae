// SPDX-License-Identifier: GPL-2.0
/*
 * Learns how noisy the readings are. A filter that assumes the right noise is surprised by one
 * standard deviation on average, and as much at every frequency. Each kind of noise rules a band
 * of its own: lag the highest, misfit the lowest. So the surprises are filtered into three bands,
 * and a level rises while its band's mean square is above one.
 */
#include "noise.h"

/* A register that is updated every millisecond lags by 1 / sqrt(12) ms, give or take. */
#define FIRST_LAG FRACTION(289, NOISE_READING_NS / NSEC_PER_USEC)
/* The others start as large as the lag, and may fall until they no longer matter beside it. */
#define MIN_LEVEL (FIRST_LAG / 32)
#define MAX_LEVEL FRACTION(1, 2)
/* A variance from this many readings is good to a tenth. */
#define MEMORY_READINGS 200
#define FIRST_READINGS 5
/* Each band's pole. Misfit's passes what lasts for ten readings or more. */
#define LAG_POLE (-FRACTION(1, 2))
#define MISFIT_POLE FRACTION(19, 20)

void gy_noise_init(struct noise *noise)
{
	*noise = (struct noise){ .levels = { FIRST_LAG, FIRST_LAG, FIRST_LAG } };
}

void gy_noise_learn(struct noise *noise, fixed surprise, fixed lag_part)
{
	/* The more of the noise is lag, the lower the frequencies at which white noise shows. */
	const fixed poles[NR_NOISE_KINDS] = { LAG_POLE, clamp(lag_part, 0, MISFIT_POLE),
					      MISFIT_POLE };
	unsigned int memory = min(FIRST_READINGS + noise->readings / 2, MEMORY_READINGS);
	enum noise_kind kind;

	noise->readings += memory < MEMORY_READINGS;
	for (kind = 0; kind < NR_NOISE_KINDS; kind++) {
		fixed *band = &noise->bands[kind], *level = &noise->levels[kind];
		fixed mean_square;

		*band = times(*band, poles[kind]) + clamp(surprise, -MAX_SURPRISE, MAX_SURPRISE);
		mean_square = clamp(times(squared(*band), ONE - squared(poles[kind])), 0,
				    squared(MAX_SURPRISE));
		*level = clamp(*level + times(*level, mean_square - ONE) / (2 * memory), MIN_LEVEL,
			       MAX_LEVEL);
	}
}
