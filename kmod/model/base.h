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

/* As the kernel's, these evaluate each argument once, and may be nested. */
#define pick_as(a, than, b, id)                                          \
	({                                                               \
		__typeof__((a) + (b)) first##id = (a), second##id = (b); \
		first##id than second##id ? first##id : second##id;      \
	})
#define pick(a, than, b, id) pick_as(a, than, b, id)
#define min(a, b) pick(a, <, b, __COUNTER__)
#define max(a, b) pick(a, >, b, __COUNTER__)
#define clamp(value, lowest, highest) min(max(value, lowest), highest)
#endif

#include "../../uapi/geryon.h"

typedef unsigned __int128 wide_t;

/* a - b, or zero where that would be negative. */
static inline u64 surplus(u64 a, u64 b)
{
	return a > b ? a - b : 0;
}

#endif
