/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Appends lines to several files, to all of them or to none, even if we are killed. */
#ifndef GERYONCTL_RECORD_APPEND_H
#define GERYONCTL_RECORD_APPEND_H

#include <stddef.h>
#include <sys/types.h>

#define MAX_APPENDED_FILES 6

struct appended_file {
	int fd;
	char *name; /* for messages */
	char *lines; /* to be written, from malloc() */
	size_t bytes;
};

struct appender {
	struct appended_file files[MAX_APPENDED_FILES];
	unsigned int nr_files;
	struct undo_note *undo; /* shared with the keeper */
	pid_t keeper;
	int lifeline;
};

/* Call once the files are filled in, and before any thread is started: it forks. */
void appender_start(struct appender *appender);
/* Writes and frees each file's lines. If one cannot be written, undoes the rest and exits. */
void appender_commit(struct appender *appender);
/* Closes the files. */
void appender_stop(struct appender *appender);

#endif /* GERYONCTL_RECORD_APPEND_H */
