// SPDX-License-Identifier: GPL-2.0
/* pool.h for PREEMPT_RT. */
#include <linux/cpumask.h>
#include <linux/mutex.h>
#include <linux/sched.h>

#include "base/health.h"
#include "base/pool.h"

/* A CPU makes fewer tasks than this in a window. */
#define OBJECTS_PER_CPU 128

static DEFINE_MUTEX(pools_lock);
static LIST_HEAD(pools);

static unsigned int wanted(void)
{
	return OBJECTS_PER_CPU * (num_online_cpus() + 1);
}

static void *pop(struct pool *pool)
{
	unsigned long flags;
	void **object;

	raw_spin_lock_irqsave(&pool->lock, flags);
	object = pool->first;
	if (object) {
		pool->first = *object;
		*object = NULL;
		WRITE_ONCE(pool->count, pool->count - 1);
	}
	raw_spin_unlock_irqrestore(&pool->lock, flags);
	return object;
}

static void push(struct pool *pool, void **object)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&pool->lock, flags);
	*object = pool->first;
	pool->first = object;
	WRITE_ONCE(pool->count, pool->count + 1);
	raw_spin_unlock_irqrestore(&pool->lock, flags);
}

void *gy_pool_take(struct pool *pool)
{
	return preemptible() ? kmem_cache_alloc(pool->cache, POOL_GFP) : pop(pool);
}

void gy_pool_return(struct pool *pool, void *object)
{
	if (preemptible())
		kmem_cache_free(pool->cache, object);
	else
		push(pool, object);
}

static void refill(struct pool *pool)
{
	void *object;

	while (READ_ONCE(pool->count) < wanted()) {
		object = kmem_cache_alloc(pool->cache, SPARE_GFP);
		if (!object)
			return;
		push(pool, object);
	}
}

void gy_pools_refill(void)
{
	struct pool *pool;

	mutex_lock(&pools_lock);
	list_for_each_entry(pool, &pools, list)
		refill(pool);
	mutex_unlock(&pools_lock);
}

int gy_pool_init(struct pool *pool, const char *name, size_t size, void (*clear)(void *))
{
	pool->cache = kmem_cache_create(name, size, 0, 0, clear);
	if (!pool->cache)
		return -ENOMEM;
	raw_spin_lock_init(&pool->lock);
	refill(pool);
	health_add(HEALTH_TABLE_BYTES, wanted() * size);
	mutex_lock(&pools_lock);
	list_add(&pool->list, &pools);
	mutex_unlock(&pools_lock);
	return 0;
}

void gy_pool_exit(struct pool *pool)
{
	void *object;

	if (!pool->cache)
		return;
	mutex_lock(&pools_lock);
	list_del(&pool->list);
	mutex_unlock(&pools_lock);
	while ((object = pop(pool)))
		kmem_cache_free(pool->cache, object);
	kmem_cache_destroy(pool->cache);
}
