// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <unistd.h>
#include <sys/stat.h>

#include "command.h"
#include "identity.h"
#include "quantity.h"

#define MAX_ID (UINT32_MAX - 1) /* to setresuid(), the next means no change */

static struct identity *identity_new(uid_t uid, gid_t gid, const struct passwd *entry)
{
	struct identity *identity = g_new(struct identity, 1);

	*identity = (struct identity){
		.uid = uid,
		.gid = gid,
		.name = entry ? g_strdup(entry->pw_name) : NULL,
		.home = entry ? g_strdup(entry->pw_dir) : NULL,
	};
	return identity;
}

static struct identity *named_user(const char *user)
{
	const struct passwd *entry = getpwnam(user);
	guint64 uid;

	if (!entry && g_ascii_string_to_unsigned(user, 10, 0, MAX_ID, &uid, NULL))
		entry = getpwuid(uid);
	if (!entry)
		usage_error("there is no user '%s'", user);
	if (entry->pw_uid == geteuid())
		return NULL;
	if (geteuid())
		errx(EXIT_FAILURE, "only root can run a command as '%s'\nUse sudo.", user);
	return identity_new(entry->pw_uid, entry->pw_gid, entry);
}

static struct identity *sudo_invoker(void)
{
	const char *uid_text = getenv("SUDO_UID"), *gid_text = getenv("SUDO_GID");
	uid_t uid;

	if (geteuid() || !uid_text)
		return NULL;
	uid = require_number("SUDO_UID", uid_text, 0, MAX_ID);
	if (!uid)
		return NULL;
	if (gid_text)
		return identity_new(uid, require_number("SUDO_GID", gid_text, 0, MAX_ID),
				    getpwuid(uid));
	return named_user(uid_text);
}

struct identity *identity_choose(const char *user)
{
	return user ? named_user(user) : sudo_invoker();
}

void identity_free(struct identity *identity)
{
	if (!identity)
		return;
	g_free(identity->name);
	g_free(identity->home);
	g_free(identity);
}

bool identity_assume(const struct identity *identity)
{
	if (identity->name ? initgroups(identity->name, identity->gid) : setgroups(0, NULL))
		return false;
	if (setresgid(identity->gid, identity->gid, identity->gid) ||
	    setresuid(identity->uid, identity->uid, identity->uid))
		return false;
	if (!identity->name)
		return !unsetenv("HOME") && !unsetenv("USER") && !unsetenv("LOGNAME");
	return !setenv("HOME", identity->home, 1) && !setenv("USER", identity->name, 1) &&
	       !setenv("LOGNAME", identity->name, 1);
}

void invoker_file_hand_over(const char *path)
{
	struct identity *invoker = identity_choose(NULL);

	if (invoker && lchown(path, invoker->uid, invoker->gid))
		warn("only root can read %s, as it could not be given to you", path);
	identity_free(invoker);
}

FILE *invoker_file_open(const char *path)
{
	int flags = O_WRONLY | O_CREAT | O_CLOEXEC;
	int fd = open(path, flags | O_EXCL, INVOKER_FILE_MODE);

	if (fd >= 0)
		invoker_file_hand_over(path);
	else if (errno == EEXIST)
		fd = open(path, flags | O_TRUNC, INVOKER_FILE_MODE);
	return fd < 0 ? NULL : fdopen(fd, "w");
}

bool invoker_directory_make(const char *path)
{
	g_autofree char *whole = g_canonicalize_filename(path, NULL);
	g_autofree char *parent = g_path_get_dirname(whole);

	if (g_mkdir_with_parents(parent, 0777))
		return false;
	if (mkdir(path, 0700))
		return errno == EEXIST;
	invoker_file_hand_over(path);
	return true;
}
