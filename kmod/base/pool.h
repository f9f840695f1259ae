/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GERYON_BASE_POOL_H
#define GERYON_BASE_POOL_H

#include <linux/slab.h>

/*
 * A slab cache that probes can allocate from. They cannot sleep, and under PREEMPT_RT
 * the allocator's locks do, so there the worker keeps objects in a pool for them.
 */

/* For allocations that may fail. A failure is counted rather than logged. */
#define SPARE_GFP (GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN)
#define POOL_GFP (GFP_NOWAIT | __GFP_NOWARN)

struct pool {
	struct kmem_cache *cache;
#ifdef CONFIG_PREEMPT_RT
	struct list_head list;
	raw_spinlock_t lock;
	unsigned int count;
	void *first; /* each object holds the next in its first word */
#endif
};

/* For objects that are filled in whole. With no constructor, init_on_alloc would clear them first. */
static inline void pool_leave_as_is(void *object)
{
}

/* Not from a probe. */
static inline void pool_return_many(struct pool *pool, size_t count, void **objects)
{
	if (count)
		kmem_cache_free_bulk(pool->cache, count, objects);
}

#ifdef CONFIG_PREEMPT_RT
int gy_pool_init(struct pool *pool, const char *name, size_t size, void (*clear)(void *));
void gy_pool_exit(struct pool *pool);
void *gy_pool_take(struct pool *pool);
void gy_pool_return(struct pool *pool, void *object);
void gy_pools_refill(void);
#else
/* With @clear, objects come zeroed, and must be so when they are given back. */
static inline int gy_pool_init(struct pool *pool, const char *name, size_t size,
			       void (*clear)(void *))
{
	pool->cache = kmem_cache_create(name, size, 0, 0, clear);
	return pool->cache ? 0 : -ENOMEM;
}

static inline void gy_pool_exit(struct pool *pool)
{
	kmem_cache_destroy(pool->cache);
}

static inline void *gy_pool_take(struct pool *pool)
{
	return kmem_cache_alloc(pool->cache, POOL_GFP);
}

static inline void gy_pool_return(struct pool *pool, void *object)
{
	kmem_cache_free(pool->cache, object);
}

static inline void gy_pools_refill(void)
{
}
#endif

#endif
