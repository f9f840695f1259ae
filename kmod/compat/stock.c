// SPDX-License-Identifier: GPL-2.0
/* stock.h for PREEMPT_RT. */
#include <linux/cpumask.h>
#include <linux/mutex.h>
#include <linux/sched.h>

#include "../health.h"
#include "stock.h"

/* A CPU makes fewer tasks than this in a window. */
#define OBJECTS_PER_CPU 128

static DEFINE_MUTEX(stocks_lock);
static LIST_HEAD(stocks);

static unsigned int wanted(void)
{
	return OBJECTS_PER_CPU * (num_online_cpus() + 1);
}

static void *pop(struct stock *stock)
{
	unsigned long flags;
	void **object;

	raw_spin_lock_irqsave(&stock->lock, flags);
	object = stock->first;
	if (object) {
		stock->first = *object;
		*object = NULL;
		WRITE_ONCE(stock->count, stock->count - 1);
	}
	raw_spin_unlock_irqrestore(&stock->lock, flags);
	return object;
}

static void push(struct stock *stock, void **object)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&stock->lock, flags);
	*object = stock->first;
	stock->first = object;
	WRITE_ONCE(stock->count, stock->count + 1);
	raw_spin_unlock_irqrestore(&stock->lock, flags);
}

void *stock_take(struct stock *stock)
{
	return preemptible() ? kmem_cache_alloc(stock->cache, STOCK_GFP) : pop(stock);
}

void stock_return(struct stock *stock, void *object)
{
	if (preemptible())
		kmem_cache_free(stock->cache, object);
	else
		push(stock, object);
}

static void refill(struct stock *stock)
{
	void *object;

	while (READ_ONCE(stock->count) < wanted()) {
		object = kmem_cache_alloc(stock->cache, GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN);
		if (!object)
			return;
		push(stock, object);
	}
}

void stocks_refill(void)
{
	struct stock *stock;

	mutex_lock(&stocks_lock);
	list_for_each_entry(stock, &stocks, list)
		refill(stock);
	mutex_unlock(&stocks_lock);
}

int stock_init(struct stock *stock, const char *name, size_t size, void (*clear)(void *))
{
	stock->cache = kmem_cache_create(name, size, 0, 0, clear);
	if (!stock->cache)
		return -ENOMEM;
	raw_spin_lock_init(&stock->lock);
	refill(stock);
	health_add(HEALTH_TABLE_BYTES, wanted() * size);
	mutex_lock(&stocks_lock);
	list_add(&stock->list, &stocks);
	mutex_unlock(&stocks_lock);
	return 0;
}

void stock_exit(struct stock *stock)
{
	void *object;

	if (!stock->cache)
		return;
	mutex_lock(&stocks_lock);
	list_del(&stock->list);
	mutex_unlock(&stocks_lock);
	while ((object = pop(stock)))
		kmem_cache_free(stock->cache, object);
	kmem_cache_destroy(stock->cache);
}
