// SPDX-License-Identifier: GPL-2.0-or-later
/* An energy register: it changes at uneven times, in whole units, and with some noise. */
#include "random.h"
#include "register.h"

/* Intel's filter against side channels: slower, and with noise added on purpose. */
struct register_traits filtered(struct register_traits traits)
{
	return (struct register_traits){ 3, 0.6, 8, 0.05, traits.unit_uj };
}

static void update(struct energy_register *reg)
{
	const struct register_traits *traits = &reg->traits;
	/* Real updates are often late and never much early. */
	double late_ms = exponential(reg->dice, traits->deviation_ms) - traits->deviation_ms;

	reg->shown_uj += reg->pending_uj * fmax(0, 1 + normal(reg->dice, traits->noise));
	reg->pending_uj = 0;
	reg->until_update_ms = fmin(traits->period_ms + late_ms, traits->longest_ms);
	reg->updates++;
	reg->sum_of_squares += reg->until_update_ms * reg->until_update_ms;
	reg->longest_ms = fmax(reg->longest_ms, reg->until_update_ms);
}

/* For one millisecond. */
void register_draw(struct energy_register *reg, double watts)
{
	double left_ms = 1;

	while (reg->until_update_ms <= left_ms) {
		reg->pending_uj += watts * 1000 * reg->until_update_ms;
		left_ms -= reg->until_update_ms;
		update(reg);
	}
	reg->pending_uj += watts * 1000 * left_ms;
	reg->until_update_ms -= left_ms;
}

/* Since the last read. */
guint64 register_read_uj(struct energy_register *reg)
{
	double before_uj = reg->read_uj;

	reg->read_uj = floor(floor(reg->shown_uj / reg->traits.unit_uj) * reg->traits.unit_uj);
	return (guint64)(reg->read_uj - before_uj);
}
