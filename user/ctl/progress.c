// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>
#include <unistd.h>

#include <glib.h>

#include "progress.h"

#define BAR "####################"
#define BAR_WIDTH ((unsigned int)sizeof(BAR) - 1)
/* Padding covers the last line's end on any terminal, with no escape sequence. */
#define NOTE_WIDTH 44

void progress_show(unsigned int elapsed_s, unsigned int limit_s, const char *note)
{
	if (isatty(STDERR_FILENO))
		fprintf(stderr, "\r[%-*.*s] %2u/%u s  %-*s", BAR_WIDTH,
			MIN(elapsed_s, limit_s) * BAR_WIDTH / limit_s, BAR, elapsed_s, limit_s,
			NOTE_WIDTH, note);
	else
		fprintf(stderr, "%2u/%u s  %s\n", elapsed_s, limit_s, note);
}

void progress_end(void)
{
	if (isatty(STDERR_FILENO))
		fputc('\n', stderr);
}
