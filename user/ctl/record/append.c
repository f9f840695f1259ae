// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * One write() is not enough to keep a row whole: a full disk cuts it short, and so does
 * SIGKILL, which the kernel looks for before it copies each page (generic_perform_write()).
 * So the files' lengths are noted before each commit, and a commit that does not finish is
 * cut off again. If this process is dead, a keeper process that outlives it does the cutting.
 *
 * A pipe cannot be cut, but it takes up to PIPE_BUF bytes whole or not at all.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "record.h"

#define NOT_A_FILE (-1)

struct undo_note {
	atomic_bool committing;
	off_t lengths[MAX_APPENDED_FILES];
};

static void undo_commit(const struct appender *appender)
{
	struct undo_note *undo = appender->undo;

	for (unsigned int i = 0; undo->committing && i < appender->nr_files; i++) {
		const struct appended_file *file = &appender->files[i];

		if (undo->lengths[i] != NOT_A_FILE &&
		    (ftruncate(file->fd, undo->lengths[i]) || lseek(file->fd, 0, SEEK_END) < 0))
			warn("the last line of %s may be cut short", file->name);
	}
	undo->committing = false;
}

static _Noreturn void keep_watch(const struct appender *appender, int lifeline)
{
	sigset_t all;
	char byte;

	/* Out of reach of what is sent to the recorder's process group, or to its name. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	prctl(PR_SET_NAME, "geryon-keeper");
	while (read(lifeline, &byte, 1) < 0 && errno == EINTR)
		continue;
	undo_commit(appender);
	_exit(EXIT_SUCCESS);
}

void appender_start(struct appender *appender)
{
	int ends[2];

	appender->undo = mmap(NULL, sizeof(*appender->undo), PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (appender->undo == MAP_FAILED || pipe2(ends, O_CLOEXEC))
		err(EXIT_FAILURE, "cannot start recording");
	appender->keeper = fork();
	if (appender->keeper < 0)
		err(EXIT_FAILURE, "cannot start recording");
	if (!appender->keeper) {
		close(ends[1]);
		keep_watch(appender, ends[0]);
	}
	setpgid(appender->keeper, appender->keeper);
	close(ends[0]);
	appender->lifeline = ends[1];
}

static size_t whole_lines_for_pipe(const char *lines, size_t bytes)
{
	const char *last = memrchr(lines, '\n', MIN(bytes, PIPE_BUF));

	return last ? (size_t)(last + 1 - lines) : bytes;
}

static bool write_lines(const struct appended_file *file, bool is_pipe)
{
	for (size_t done = 0; done < file->bytes;) {
		const char *rest = file->lines + done;
		size_t left = file->bytes - done;
		ssize_t written =
			write(file->fd, rest, is_pipe ? whole_lines_for_pipe(rest, left) : left);

		if (written < 0 && errno != EINTR)
			return false;
		done += MAX(written, 0);
	}
	return true;
}

static off_t length_of(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && S_ISREG(status.st_mode) ? status.st_size : NOT_A_FILE;
}

void appender_commit(struct appender *appender)
{
	struct undo_note *undo = appender->undo;

	for (unsigned int i = 0; i < appender->nr_files; i++)
		undo->lengths[i] = length_of(appender->files[i].fd);
	undo->committing = true;
	for (unsigned int i = 0; i < appender->nr_files; i++) {
		struct appended_file *file = &appender->files[i];

		if (!write_lines(file, undo->lengths[i] == NOT_A_FILE)) {
			int error = errno;

			undo_commit(appender);
			if (error == EPIPE) /* The reader has had enough, and needs no telling. */
				exit(EXIT_FAILURE);
			errx(EXIT_FAILURE,
			     "cannot write %s: %s\nThe recording ends with the last whole interval.",
			     file->name, g_strerror(error));
		}
		free(g_steal_pointer(&file->lines));
		file->bytes = 0;
	}
	undo->committing = false;
}

void appender_stop(struct appender *appender)
{
	close(appender->lifeline);
	waitpid(appender->keeper, NULL, 0);
	munmap(appender->undo, sizeof(*appender->undo));
	for (unsigned int i = 0; i < appender->nr_files; i++) {
		if (close(appender->files[i].fd))
			err(EXIT_FAILURE, "cannot write %s", appender->files[i].name);
		g_free(appender->files[i].name);
	}
}
