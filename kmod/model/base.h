/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The files in this directory use integers only and no kernel service, so that
 * user space can compile them too. This is all that they need from either side.
 */
#ifndef GERYON_MODEL_BASE_H
#define GERYON_MODEL_BASE_H

#ifdef __KERNEL__
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/time64.h>
#include <linux/types.h>
#else
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/cdefs.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef int32_t s32;
typedef unsigned long long u64;
typedef long long s64;

#define U32_MAX UINT32_MAX
#define U64_MAX (~0ULL)
#define NSEC_PER_USEC 1000L
#define NSEC_PER_MSEC 1000000L
#define NSEC_PER_SEC 1000000000L
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#endif

#include "../../uapi/geryon.h"

typedef unsigned __int128 wide_t;

static inline u64 lesser(u64 a, u64 b)
{
	return a < b ? a : b;
}

static inline u64 greater(u64 a, u64 b)
{
	return a > b ? a : b;
}

/* a - b, or zero where that would be negative. */
static inline u64 surplus(u64 a, u64 b)
{
	return a > b ? a - b : 0;
}

#endif
