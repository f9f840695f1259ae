/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Simulated NVIDIA cards. All that happens to them is a line in the file $SIMULATED_GPUS, so every
 * process that replays it sees the same cards. Lines are "MONOTONIC_NS GPU WORD [FIGURES]":
 *
 *	add				the card exists
 *	run PID BUSY MEMORY WATTS ON_S	the process has a context, and wants that part of the time;
 *					with ON_S, it is all in bursts of that length
 *	end PID
 *	delay US			each call takes this much CPU time
 *	reload				the counter starts again
 *	sound, old, mig, mps, hidden, lost, frozen	see enum mode
 */
#ifndef GERYON_TESTS_CARDS_H
#define GERYON_TESTS_CARDS_H

#include <stdbool.h>
#include <stdint.h>

#define MAX_CARDS 16
#define MAX_JOBS 1024
#define TICK_NS 10000000
#define TICKS_A_SAMPLE 17
#define KEPT_SAMPLES 120

enum mode {
	SOUND,
	OLD, /* has no counter */
	MIG,
	MPS,
	HIDDEN, /* lists no process, as in some containers */
	LOST,
	FROZEN, /* draws nothing */
};

struct job {
	unsigned int pid;
	double wanted, memory, power_w, burst_s;
	uint64_t start_tick;
	uint64_t end_tick; /* zero while it has its context */
	double worked_s, drawn_j; /* the truth, above what the card draws when held */
	float busy[KEPT_SAMPLES]; /* in ticks */
};

struct card {
	enum mode mode;
	double delay_us, power_w, heat_w, drawn_j, counter_j;
	uint64_t held_tick;
	bool is_busy;
	unsigned int nr_jobs;
	struct job jobs[MAX_JOBS];
};

struct cards {
	uint64_t tick;
	unsigned int count;
	struct card all[MAX_CARDS];
};

uint64_t now_ns(void);
/* As they are now. */
struct cards *cards_now(void);

#endif /* GERYON_TESTS_CARDS_H */
