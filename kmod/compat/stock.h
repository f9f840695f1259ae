/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A slab cache that probes can allocate from. They cannot sleep, and under PREEMPT_RT
 * the allocator's locks do, so there the worker keeps objects in stock for them.
 */
#ifndef GERYON_COMPAT_STOCK_H
#define GERYON_COMPAT_STOCK_H

#include <linux/slab.h>

/* A failure is counted rather than logged. */
#define STOCK_GFP (GFP_NOWAIT | __GFP_NOWARN)

struct stock {
	struct kmem_cache *cache;
#ifdef CONFIG_PREEMPT_RT
	struct list_head list;
	raw_spinlock_t lock;
	unsigned int count;
	void *first; /* each object holds the next in its first word */
#endif
};

#ifdef CONFIG_PREEMPT_RT
int stock_init(struct stock *stock, const char *name, size_t size, void (*clear)(void *));
void stock_exit(struct stock *stock);
void *stock_take(struct stock *stock);
void stock_return(struct stock *stock, void *object);
void stocks_refill(void);
#else
/* With @clear, objects come zeroed, and must be so when they are given back. */
static inline int stock_init(struct stock *stock, const char *name, size_t size,
			     void (*clear)(void *))
{
	stock->cache = kmem_cache_create(name, size, 0, 0, clear);
	return stock->cache ? 0 : -ENOMEM;
}

static inline void stock_exit(struct stock *stock)
{
	kmem_cache_destroy(stock->cache);
}

static inline void *stock_take(struct stock *stock)
{
	return kmem_cache_alloc(stock->cache, STOCK_GFP);
}

static inline void stock_return(struct stock *stock, void *object)
{
	kmem_cache_free(stock->cache, object);
}

static inline void stocks_refill(void)
{
}
#endif

#endif
