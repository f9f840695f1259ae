// SPDX-License-Identifier: GPL-2.0
/* Remembers who ran until the external model's interval ends, which is many windows later. */
#include <linux/slab.h>

#include "accounts.h"
#include "claims.h"
#include "health.h"
#include "thread.h"

#define MIN_CLAIMS 256U

/* A thread has one at most, so max_tasks bounds them. */
static struct claim *claims;
static unsigned int count, capacity;

/* An index left over from an earlier claim does not point back. */
struct claim *claim_of(const struct thread *thread)
{
	if (thread->claim < count && claims[thread->claim].thread == thread)
		return &claims[thread->claim];
	return NULL;
}

static void resize(struct claim *array, unsigned int room)
{
	health_add(HEALTH_TABLE_BYTES, ((s64)room - capacity) * (s64)sizeof(*claims));
	kvfree(claims);
	claims = array;
	capacity = room;
}

static int grow(void)
{
	unsigned int wanted = max(2 * capacity, MIN_CLAIMS);
	struct claim *larger =
		kvmalloc_array(wanted, sizeof(*larger), GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN);

	if (!larger) {
		health_count(HEALTH_FAILED_ALLOCATIONS);
		return -ENOMEM;
	}
	if (count)
		memcpy(larger, claims, count * sizeof(*claims));
	resize(larger, wanted);
	return 0;
}

struct claim *claim_open(const struct slot *slot)
{
	if (count == capacity && grow())
		return NULL;
	refcount_inc(&slot->thread->references);
	slot->thread->claim = count;
	claims[count] = (struct claim){ .thread = slot->thread, .owner = slot->owner };
	return &claims[count++];
}

void claim_pay(struct claim *claim, u64 energy_uj)
{
	struct bill bill = { .tally.external_uj = energy_uj };
	struct thread *thread = claim->thread;

	thread->tally.external_uj += energy_uj;
	if (energy_uj) {
		owner_complete(&claim->owner, thread->process);
		accounts_bill(&claim->owner, thread->process->measured, &bill);
	}
	*claim = claims[--count];
	claim->thread->claim = claim - claims;
	thread_put(thread);
}

unsigned int claims_count(void)
{
	return count;
}

struct claim *claim_at(unsigned int index)
{
	return &claims[index];
}

void claims_free(void)
{
	resize(NULL, 0);
}
