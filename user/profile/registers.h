/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All that differs between CPUs. Registers go by DWARF's numbers. */
#ifndef GERYON_PROFILE_REGISTERS_H
#define GERYON_PROFILE_REGISTERS_H

#ifdef __x86_64__

#define NR_REGISTERS 17
#define REGISTER_FP 6
#define REGISTER_SP 7
#define REGISTER_PC 16
/* perf gives ax, bx, cx, dx, si, di, bp, sp and ip; and past the flags and segments, r8 to r15. */
#define PERF_REGISTERS 0xff01ffULL
#define DWARF_NUMBER(place) \
	((const uint8_t[]){ 0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15 }[place])
#define CODE_ADDRESS(word) (word)

#else

#define NR_REGISTERS 33
#define REGISTER_FP 29
#define REGISTER_SP 31
#define REGISTER_PC 32
#define DWARF_NUMBER(place) (place)
/* Pointer authentication signs a return address in its top bits. */
#define CODE_ADDRESS(word) ((word) & ((1ULL << 48) - 1))

#ifdef __aarch64__
#define PERF_REGISTERS ((1ULL << NR_REGISTERS) - 1)
#else
#define PERF_REGISTERS 0ULL /* which leaves the kernel's walk of the frame pointers */
#endif

#endif

#endif /* GERYON_PROFILE_REGISTERS_H */
