// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <unistd.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include <glib.h>

#include "root.h"

struct root {
	int directory;
};

struct root *root_of_process(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/root", pid);
	struct root root = { open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) };

	return root.directory < 0 ? NULL : g_rc_box_dup(sizeof(root), &root);
}

struct root *root_hold(struct root *root)
{
	return root ? g_rc_box_acquire(root) : NULL;
}

static void close_root(void *root)
{
	close(((struct root *)root)->directory);
}

void root_release(struct root *root)
{
	if (root)
		g_rc_box_release_full(root, close_root);
}

int root_open(const struct root *root, const char *path, struct stat *status)
{
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};
	int place = root ? (int)syscall(__NR_openat2, root->directory, path, &how, sizeof(how)) :
			   open(path, O_PATH | O_CLOEXEC);
	g_autofree char *again = g_strdup_printf("/proc/self/fd/%d", place);
	int file = -1;

	if (place < 0)
		return -1;
	/* Without O_NONBLOCK, its owner's lease would hold us up. */
	if (!fstat(place, status) && S_ISREG(status->st_mode))
		file = open(again, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	close(place);
	return file;
}
