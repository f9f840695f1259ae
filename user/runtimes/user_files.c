// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The caller may be able to read any file, and a user chooses every name and link below their
 * home. So a path is walked a step at a time with O_PATH, which opens no device or FIFO, and only
 * what the user owns is opened at its end. The walk stops at a file system whose server could
 * keep us waiting: a user can be that server, with FUSE.
 */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <sys/sysmacros.h>

#include "readers.h"

#define MAX_STEPS 64
#define MAX_FOLDER_ENTRIES 8192
#define MAX_STORES_OF_A_KIND 16

/* A line is "ID PARENT MAJOR:MINOR ... - TYPE ...", and spaces in its paths are escaped. */
#define REMOTE_MOUNT                             \
	"^[0-9]+ [0-9]+ ([0-9]+):([0-9]+) .* - " \
	"(?:fuse|fuse\\.\\S+|autofs|nfs4?|cifs|smb3|ceph|lustre|gpfs|beegfs|afs|proc) "

static void note_remote_mount(GArray *devices, const GRegex *remote, const char *line)
{
	g_auto(GStrv) parts = g_regex_split(remote, line, 0);
	dev_t device;

	if (g_strv_length(parts) < 3)
		return;
	device = makedev(strtoul(parts[1], NULL, 10), strtoul(parts[2], NULL, 10));
	g_array_append_val(devices, device);
}

static GArray *read_remote_devices(void)
{
	g_autoptr(GRegex) remote = g_regex_new(REMOTE_MOUNT, G_REGEX_RAW, 0, NULL);
	GArray *devices = g_array_new(FALSE, FALSE, sizeof(dev_t));
	FILE *mounts = fopen("/proc/self/mountinfo", "re");
	char *line = NULL;
	size_t size = 0;

	if (!mounts)
		return devices;
	while (getline(&line, &size, mounts) > 0)
		note_remote_mount(devices, remote, line);
	free(line);
	fclose(mounts);
	return devices;
}

static bool is_remote(struct file_tree *tree, const struct statx *status)
{
	if (!tree->remote_devices)
		tree->remote_devices = read_remote_devices();
	for (unsigned int i = 0; i < tree->remote_devices->len; i++)
		if (g_array_index(tree->remote_devices, dev_t, i) ==
		    makedev(status->stx_dev_major, status->stx_dev_minor))
			return true;
	return false;
}

/* By what the kernel has cached, so that no server is asked. */
static bool inspect(struct user_files *files, int fd, struct statx *status)
{
	return fd >= 0 &&
	       !statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE | STATX_UID, status) &&
	       (files->is_system || !is_remote(files->tree, status));
}

static bool may_read(const struct user_files *files, const struct statx *status, mode_t type)
{
	return (status->stx_mode & S_IFMT) == type &&
	       (files->is_system || status->stx_uid == files->uid);
}

struct walk {
	int folder; /* -1 once the walk has failed */
	GString *rest;
};

static void move_to(struct walk *walk, int folder)
{
	close(walk->folder);
	walk->folder = folder;
}

static char *take_component(GString *rest)
{
	size_t start = strspn(rest->str, "/"), end = start + strcspn(rest->str + start, "/");
	char *name = g_strndup(rest->str + start, end - start);

	g_string_erase(rest, 0, (gssize)(end + strspn(rest->str + end, "/")));
	return name;
}

static bool follow_link(const struct user_files *files, struct walk *walk, int link, uid_t maker)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(link, "", target, sizeof(target));

	if (length <= 0 || length == sizeof(target) || (maker && maker != files->uid))
		return false;
	g_string_prepend_len(g_string_prepend_c(walk->rest, '/'), target, length);
	if (target[0] == '/')
		move_to(walk, fcntl(files->tree->root, F_DUPFD_CLOEXEC, 0));
	return true;
}

/* The name may have passed to another file since it was inspected. */
static int open_last(struct user_files *files, int folder, const char *name, mode_t type)
{
	int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct statx status;

	if (fd < 0 || (inspect(files, fd, &status) && may_read(files, &status, type)))
		return fd;
	close(fd);
	return -1;
}

/* Returns whether there is further to go. Sets *@fd at the path's end. */
static bool take_step(struct user_files *files, struct walk *walk, mode_t type, int *fd)
{
	g_autofree char *name = take_component(walk->rest);
	int entry = openat(walk->folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	bool goes_on = false;
	struct statx status;

	if (entry < 0)
		return false;
	if (inspect(files, entry, &status)) {
		if (S_ISLNK(status.stx_mode)) {
			goes_on = follow_link(files, walk, entry, status.stx_uid);
		} else if (walk->rest->len) {
			move_to(walk, entry);
			return true;
		} else if (may_read(files, &status, type)) {
			*fd = open_last(files, walk->folder, name, type);
		}
	}
	close(entry);
	return goes_on;
}

int user_file_open(struct user_files *files, const char *path, mode_t type)
{
	g_autoptr(GString) rest = g_string_new(path);
	struct walk walk = { fcntl(files->tree->root, F_DUPFD_CLOEXEC, 0), rest };
	int fd = -1;

	for (unsigned int steps = 0; walk.folder >= 0 && steps < MAX_STEPS; steps++)
		if (!take_step(files, &walk, type, &fd))
			break;
	if (walk.folder >= 0)
		close(walk.folder);
	return fd;
}

bool user_file_exists(struct user_files *files, const char *path, mode_t type)
{
	int fd = user_file_open(files, path, type);

	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

/* A small read costs as much as a system call does. */
static bool spend(struct user_files *files, size_t bytes)
{
	bytes = MAX(bytes, 128);
	if (bytes > files->bytes_left)
		return false;
	files->bytes_left -= bytes;
	return true;
}

bool user_file_read_at(struct user_files *files, int fd, void *bytes, size_t size, uint64_t offset)
{
	return offset <= INT64_MAX && spend(files, size) &&
	       pread(fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

GString *user_file_read(struct user_files *files, const char *path, size_t max_bytes)
{
	int fd = user_file_open(files, path, S_IFREG);
	GString *text = NULL;
	struct stat status;

	if (fd < 0)
		return NULL;
	if (!fstat(fd, &status) && (uint64_t)status.st_size <= max_bytes) {
		text = g_string_set_size(g_string_new(NULL), status.st_size);
		if (!user_file_read_at(files, fd, text->str, text->len, 0))
			g_string_free(g_steal_pointer(&text), TRUE);
	}
	close(fd);
	return text;
}

GPtrArray *user_folder_list(struct user_files *files, const char *path)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	int fd = user_file_open(files, path, S_IFDIR);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;

	if (!folder) {
		if (fd >= 0)
			close(fd);
		return names;
	}
	while (names->len < MAX_FOLDER_ENTRIES && (entry = readdir(folder)) &&
	       spend(files, entry->d_reclen))
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			g_ptr_array_add(names, g_strdup(entry->d_name));
	closedir(folder);
	return names;
}

void user_files_add_store(struct user_files *files, enum store_kind kind, const char *folder,
			  const char *name)
{
	bool is_file = kind == STORE_LIBPOD_SQLITE || kind == STORE_LIBPOD_BOLT ||
		       kind == STORE_CONTAINERD_BOLT;
	g_autofree char *path = folder ? g_build_filename(folder, name, NULL) : NULL;
	GPtrArray *stores = files->stores[kind];

	if (path && strlen(path) < PATH_MAX && stores->len < MAX_STORES_OF_A_KIND &&
	    !g_ptr_array_find_with_equal_func(stores, path, g_str_equal, NULL) &&
	    spend(files, 4 * KIB) && user_file_exists(files, path, is_file ? S_IFREG : S_IFDIR))
		g_ptr_array_add(stores, g_steal_pointer(&path));
}
