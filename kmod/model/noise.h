/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_MODEL_NOISE_H
#define GERYON_MODEL_NOISE_H

#include "mean.h"

/* Noise is stated for a reading of this length, which is the default window's. */
#define NOISE_READING_NS (20 * NSEC_PER_MSEC)
/* Normal noise goes beyond this once in five minutes of such readings. */
#define MAX_SURPRISE FRACTION(4, 1)

enum noise_kind {
	NOISE_LAG, /* what one reading lacks, the next has in excess */
	NOISE_WHITE,
	NOISE_MISFIT, /* what the model misses, which lasts for seconds */

	NR_NOISE_KINDS
};

struct noise {
	fixed levels[NR_NOISE_KINDS]; /* standard deviations, as fractions of the power */
	fixed bands[NR_NOISE_KINDS];
	unsigned int readings;
};

void gy_noise_init(struct noise *noise);
/* @surprise is a reading's error, in its expected deviations. @lag_part of its variance was lag. */
void gy_noise_learn(struct noise *noise, fixed surprise, fixed lag_part);

#endif
