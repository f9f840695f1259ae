// SPDX-License-Identifier: GPL-2.0
/*
 *	total = static + tasks + interrupts + unattributed
 *
 * A stretch of time books min(E, level x duration + debt) as static. The debt is
 * what earlier stretches fell short by. A register moves in steps, so at a level
 * of 1000 uJ a window, two windows may read 950 and 1050. The first books 950
 * and owes 50; the second books 1050. Without the debt, tasks would be billed
 * 50 uJ that nobody drew.
 *
 * Idle and busy stretches keep separate debts. A level 1% too high leaves an idle
 * second owing more than a short job draws, and that job must not pay it.
 */
#include "books.h"
#include "wide.h"

/* Enough for the register's lag. More would let a wrong level stop the billing. */
#define DEBT_CAP_NS (4 * NSEC_PER_MSEC)

/* One late reading also overflows the debt, and says nothing of the level. */
#define LASTING_DEBT_NS (500 * NSEC_PER_MSEC)

static bool can_learn_from(const struct books *books, const struct power_sample *sample)
{
	return sample->duration_ns && !sample->partial && (sample->energy_uj || books->may_rest);
}

/* Returns the part of the sample that is static; *excess_uj is the debt forgiven. */
static u64 take_static(struct books *books, const struct power_sample *sample, u64 *debt_uj,
		       u64 *excess_uj)
{
	u64 level_uw = books->static_power.level_uw;
	u64 cap_uj = level_uw ? energy_uj_of(level_uw, DEBT_CAP_NS) + books->resolution_uj : 0;
	u64 due_uj = energy_uj_of(level_uw, sample->duration_ns) + lesser(*debt_uj, cap_uj);
	u64 static_uj = lesser(sample->energy_uj, due_uj);

	*debt_uj = lesser(due_uj - static_uj, cap_uj);
	*excess_uj = due_uj - static_uj - *debt_uj;
	books->static_excess_uj += *excess_uj;
	books_enter_static(books, static_uj);
	return static_uj;
}

void books_observe_idle(struct books *books, const struct power_sample *sample,
			bool whole_machine_idle)
{
	if (!can_learn_from(books, sample))
		return;
	static_power_observe_idle(&books->static_power, sample, whole_machine_idle);
	books->idle_ns += sample->duration_ns;
	books->idle_uj += sample->energy_uj;
}

void books_enter_idle(struct books *books, const struct power_sample *sample,
		      bool whole_machine_idle)
{
	u64 static_uj, excess_uj;

	books_observe_idle(books, sample, whole_machine_idle);

	/* With no level to hold it against, what idleness drew is static by definition. */
	if (books->static_power.method == GERYON_STATIC_METHOD_UNKNOWN) {
		books_enter_static(books, sample->energy_uj);
		return;
	}
	static_uj = take_static(books, sample, &books->idle_debt_uj, &excess_uj);
	books_enter_unattributed(books, sample->energy_uj - static_uj);
}

u64 books_enter_busy(struct books *books, const struct power_sample *sample)
{
	u64 excess_uj;
	u64 static_uj = take_static(books, sample, &books->busy_debt_uj, &excess_uj);

	if (can_learn_from(books, sample)) {
		static_power_observe_load(&books->static_power, sample);
		books->in_debt_ns =
			books->busy_debt_uj ? books->in_debt_ns + sample->duration_ns : 0;
		if (excess_uj && books->in_debt_ns > LASTING_DEBT_NS)
			static_power_lower(&books->static_power, excess_uj, sample->duration_ns);
	}
	return sample->energy_uj - static_uj;
}

void books_enter_dynamic(struct books *books, u64 dynamic_uj, const struct payout *payout)
{
	books->total_uj += dynamic_uj;
	books->tasks_uj += payout->tasks_uj;
	books->interrupts_uj += payout->interrupts_uj;
	books->unattributed_uj += payout->unattributed_uj;
}

void books_enter_static(struct books *books, u64 energy_uj)
{
	books->total_uj += energy_uj;
	books->static_uj += energy_uj;
}

void books_enter_unattributed(struct books *books, u64 energy_uj)
{
	books->total_uj += energy_uj;
	books->unattributed_uj += energy_uj;
}
