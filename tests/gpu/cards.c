// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The physics are invented. Processes take turns, and lose a little at each. A card is held while
 * it has a context and for a moment after, leaks more as it warms, and is noisy.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cards.h"

#define TICK_S (TICK_NS / 1e9)
#define IDLE_W 60
#define HELD_W 40
#define HOLD_TICKS 100
#define TURN_YIELD 0.96
#define LEAKAGE 0.06
#define WARMING_S 15
#define NOISE 0.2
#define TICKS_A_COUNT 10

static struct cards cards;

uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

static double wanted_now(const struct job *job)
{
	uint64_t burst = (uint64_t)(job->burst_s / TICK_S);

	if (job->end_tick || !job->wanted)
		return 0;
	if (!burst)
		return job->wanted;
	return (cards.tick - job->start_tick) % (uint64_t)((double)burst / job->wanted) < burst;
}

/* Returns what the jobs draw. */
static double run_jobs(struct card *card)
{
	unsigned int sample = cards.tick / TICKS_A_SAMPLE % KEPT_SAMPLES, workers = 0;
	double wanted = 0, power_w = 0;

	for (struct job *job = card->jobs; job < card->jobs + card->nr_jobs; job++) {
		wanted += wanted_now(job);
		workers += wanted_now(job) > 0;
	}
	for (struct job *job = card->jobs; job < card->jobs + card->nr_jobs; job++) {
		double part = wanted_now(job) / (wanted > 1 ? wanted : 1);
		double useful = part * (workers > 1 ? TURN_YIELD : 1);

		if (cards.tick % TICKS_A_SAMPLE == 0)
			job->busy[sample] = 0;
		if (!job->end_tick)
			card->held_tick = cards.tick;
		job->busy[sample] += (float)part;
		job->worked_s += useful * TICK_S;
		job->drawn_j += useful * job->power_w * TICK_S;
		power_w += useful * job->power_w;
	}
	card->is_busy = workers;
	return power_w;
}

static void step(struct card *card)
{
	uint64_t hash = (cards.tick * MAX_CARDS + (card - cards.all)) * 0x9e3779b97f4a7c15;
	double work_w = run_jobs(card), luck;

	hash = (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9;
	luck = (double)(hash >> 40) / (1 << 24) - 0.5;
	card->heat_w += (work_w * LEAKAGE - card->heat_w) * TICK_S / WARMING_S;
	card->power_w = IDLE_W + card->heat_w + work_w +
			(cards.tick - card->held_tick < HOLD_TICKS ? HELD_W : 0);
	if (card->mode != FROZEN)
		card->drawn_j += card->power_w * (1 + NOISE * luck) * TICK_S;
	if (cards.tick % TICKS_A_COUNT)
		return;
	card->counter_j = card->drawn_j;
	for (unsigned int i = card->nr_jobs; i--;)
		if (card->jobs[i].end_tick &&
		    cards.tick - card->jobs[i].end_tick > (uint64_t)KEPT_SAMPLES * TICKS_A_SAMPLE)
			card->jobs[i] = card->jobs[--card->nr_jobs];
}

static void run_until(uint64_t tick)
{
	for (cards.tick = cards.tick ?: tick; cards.tick < tick; cards.tick++)
		for (unsigned int i = 0; i < cards.count; i++)
			step(&cards.all[i]);
}

static void apply(struct card *card, const char *word, const double *figures)
{
	static const char *const modes[] = { "sound",  "old",  "mig",	"mps",
					     "hidden", "lost", "frozen" };
	unsigned int pid = (unsigned int)figures[0];

	for (enum mode mode = 0; mode <= FROZEN; mode++)
		if (!strcmp(word, modes[mode]))
			card->mode = mode;
	for (unsigned int i = 0; !strcmp(word, "end") && i < card->nr_jobs; i++)
		if (card->jobs[i].pid == pid && !card->jobs[i].end_tick)
			card->jobs[i].end_tick = cards.tick;
	if (!strcmp(word, "run") && card->nr_jobs < MAX_JOBS)
		card->jobs[card->nr_jobs++] =
			(struct job){ pid,	  figures[1], figures[2],
				      figures[3], figures[4], .start_tick = cards.tick };
	else if (!strcmp(word, "add"))
		cards.count = card - cards.all + 1;
	else if (!strcmp(word, "delay"))
		card->delay_us = figures[0];
	else if (!strcmp(word, "reload"))
		card->drawn_j = card->counter_j = 0;
}

struct cards *cards_now(void)
{
	static long offset;
	uint64_t tick = now_ns() / TICK_NS;
	FILE *log = tick > cards.tick ? fopen(getenv("SIMULATED_GPUS") ?: "", "re") : NULL;
	char line[256];

	if (!log)
		return &cards;
	fseek(log, offset, SEEK_SET);
	while (fgets(line, sizeof(line), log) && strchr(line, '\n')) {
		double figures[5] = { 0 };
		char *rest, *word;
		uint64_t due = strtoull(line, &rest, 10) / TICK_NS;
		unsigned long index = strtoul(rest, &rest, 10);

		if (due > tick)
			break;
		word = strtok_r(rest, " \n", &rest);
		for (size_t i = 0; i < 5; i++)
			figures[i] = strtod(rest, &rest);
		run_until(due);
		apply(&cards.all[index % MAX_CARDS], word, figures);
		offset = ftell(log);
	}
	fclose(log);
	run_until(tick);
	return &cards;
}
