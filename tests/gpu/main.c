// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * usage: gpu-sim GPU WORD [FIGURE]                       adds a line, as cards.h has them
 *        gpu-sim GPU counter                             prints it, in microjoules
 *        gpu-sim GPU BUSY MEMORY WATTS ON_S SECONDS      runs, and prints what it drew and did
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cards.h"

/* So that no other process has run past a line by the time that it is written. */
#define NOTICE_US 30000

static void add_line(const char *gpu, const char *text)
{
	FILE *log = fopen(getenv("SIMULATED_GPUS") ?: "", "ae");

	if (!log ||
	    fprintf(log, "%" PRIu64 " %s %s\n", now_ns() + NOTICE_US * UINT64_C(1000), gpu, text) <
		    0 ||
	    fclose(log))
		err(EXIT_FAILURE, "$SIMULATED_GPUS");
	usleep(NOTICE_US + 2 * TICK_NS / 1000);
}

static const struct card *card_at(const char *gpu)
{
	return &cards_now()->all[strtoul(gpu, NULL, 10) % MAX_CARDS];
}

static void run(char **words)
{
	const struct card *card;
	char text[128];

	snprintf(text, sizeof(text), "run %d %s %s %s %s", getpid(), words[1], words[2], words[3],
		 words[4]);
	add_line(words[0], text);
	usleep((useconds_t)(strtod(words[5], NULL) * 1e6));
	snprintf(text, sizeof(text), "end %d", getpid());
	add_line(words[0], text);
	card = card_at(words[0]);
	for (const struct job *job = card->jobs; job < card->jobs + card->nr_jobs; job++)
		if (job->pid == (unsigned int)getpid())
			printf("%.0f %f\n", job->drawn_j * 1e6, job->worked_s);
}

int main(int argc, char **argv)
{
	char text[128];

	if (argc == 7) {
		run(argv + 1);
	} else if (argc == 3 && !strcmp(argv[2], "counter")) {
		printf("%" PRIu64 "000\n", (uint64_t)(card_at(argv[1])->counter_j * 1000));
	} else if (argc == 3 || argc == 4) {
		snprintf(text, sizeof(text), "%s %s", argv[2], argv[3] ?: "");
		add_line(argv[1], text);
	} else {
		errx(2, "see the usage in " __FILE__);
	}
	return 0;
}
