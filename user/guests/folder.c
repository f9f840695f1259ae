// SPDX-License-Identifier: GPL-2.0-or-later
/* A guest may be able to write to its folder, so nothing in one is read, and no link followed. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "command.h"
#include "guests.h"

#define PACKAGE_ZONE "intel-rapl:0"
/* Older versions of Scaphandre find a package only through a zone below it. */
#define EMPTY_ZONE "intel-rapl:0:0"
#define DRAFT_NAME ".draft"

int guest_directory_open(const char *path)
{
	g_autofree char *whole = g_canonicalize_filename(path, NULL);
	g_autofree char *parent = g_path_get_dirname(whole);
	struct stat status;
	int directory;

	/* The guests must be able to read their folders. This directory keeps others out. */
	umask(022);
	if (g_mkdir_with_parents(parent, 0755) || g_mkdir_with_parents(path, 0750) ||
	    eaccess(path, W_OK))
		err(errno == EACCES ? EXIT_NO_PERMISSION : EXIT_FAILURE, "cannot write to %s",
		    path);
	directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (directory < 0 || fstat(directory, &status))
		err(EXIT_FAILURE, "cannot open %s", path);
	if (flock(directory, LOCK_EX | LOCK_NB))
		errx(EXIT_FAILURE, "another 'geryonctl guests' already keeps %s", path);
	if (status.st_mode & S_IWOTH)
		errx(EXIT_FAILURE, "every user can write to %s; name a directory of its own", path);
	if (status.st_mode & S_IXOTH)
		warnx("every user can read the guests' energy in %s; 'chmod o-rx' stops that",
		      path);
	return directory;
}

static int enter(int parent, const char *name)
{
	if (mkdirat(parent, name, 0755) && errno != EEXIST)
		return -1;
	return openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static bool replace(int zone, const char *name, const char *line)
{
	bool written;
	int draft;

	unlinkat(zone, DRAFT_NAME, 0);
	draft = openat(zone, DRAFT_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
	if (draft < 0)
		return false;
	written = dprintf(draft, "%s\n", line) > 0;
	return !close(draft) && written && !renameat(zone, DRAFT_NAME, zone, name);
}

static bool provide(int zone, const char *name, const char *line)
{
	return !faccessat(zone, name, F_OK, AT_SYMLINK_NOFOLLOW) || replace(zone, name, line);
}

static bool fill(int folder, uint64_t energy_uj, const char *source)
{
	g_autofree char *energy = g_strdup_printf("%" PRIu64, energy_uj);
	int zone = enter(folder, PACKAGE_ZONE);
	bool done;

	if (zone < 0)
		return false;
	/* The counter never wraps, and some readers keep it in a signed integer. */
	done = provide(zone, "name", "package-0") &&
	       provide(zone, "max_energy_range_uj", "9223372036854775807") &&
	       replace(zone, "source", source) && replace(zone, "energy_uj", energy);
	close(zone);
	return done && (!mkdirat(folder, EMPTY_ZONE, 0755) || errno == EEXIST);
}

bool guest_folder_write(int directory, const char *folder_name, uint64_t energy_uj,
			const char *source)
{
	int folder = enter(directory, folder_name);
	bool done;

	if (folder < 0)
		return false;
	done = fill(folder, energy_uj, source);
	close(folder);
	return done;
}
