// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Going on from a state is right only if it holds the last figures that were served. One that was
 * put back from a copy, could not be replaced, or was passed over by another setting would have
 * Prometheus count again what it got meanwhile. So each port and textfile has a mark, in a place
 * that no setting moves, of whose counters it last served and from which reading.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
#include <netinet/in.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "state.h"

#define MARK_PREFIX EXPORTER_RUN_DIRECTORY "/served-"
#define MARK_HEADER "geryon-exporter mark 1\n"
#define MAX_WRITING_S 2
#define FROM_ZERO "groups start again from zero"
#define STATE_IS_LOST "a restart will lose the energy used meanwhile"

struct mark {
	char header[sizeof(MARK_HEADER)];
	uint64_t lineage;
	uint64_t reading_ns;
	int64_t written_us; /* since 1970 */
};

static void name_marks(char **marks, const struct exporter_config *config)
{
	/* It is in the same place for IPv6. */
	in_port_t port = ntohs(((const struct sockaddr_in *)&config->listen)->sin_port);

	if (port)
		marks[MARK_OF_PORT] = g_strdup_printf(MARK_PREFIX "port-%u", port);
	if (config->textfile) {
		g_autofree char *path = g_canonicalize_filename(config->textfile, NULL);
		g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_MD5, path, -1);

		marks[MARK_OF_TEXTFILE] = g_strconcat(MARK_PREFIX "file-", digest, NULL);
	}
}

/* Whether there is a mark at @path, and it does not vouch for these counters. */
static bool is_overtaken(const char *path, const struct audience *audience, bool may_be_a_copy)
{
	g_autofree struct mark *mark = NULL;
	struct stat status;
	size_t length;

	if (!path || stat(path, &status))
		return false;
	if (!g_file_get_contents(path, (char **)&mark, &length, NULL) || length != sizeof(*mark) ||
	    strncmp(mark->header, MARK_HEADER, sizeof(MARK_HEADER)) != 0)
		return true;
	/* No copy can keep a file's ctime. */
	if (may_be_a_copy && status.st_ctime - MAX_WRITING_S > mark->written_us / G_USEC_PER_SEC)
		return true;
	return mark->lineage != audience->lineage || mark->reading_ns > audience->reviewed_ns;
}

/* Returns whether they now tell any older state from this one. */
static bool leave_marks(struct state_store *store, const struct audience *audience)
{
	unsigned int wanted = 0, written = 0;

	for (size_t i = 0; i < NR_MARKS; i++) {
		const struct mark mark = { MARK_HEADER, audience->lineage, audience->reviewed_ns,
					   g_get_real_time() };
		g_autoptr(GBytes) bytes = g_bytes_new(&mark, sizeof(mark));

		if (!store->marks[i])
			continue;
		mkdir(EXPORTER_RUN_DIRECTORY, 0700);
		wanted++;
		written += !private_file_replace(store->marks[i], bytes, 0600);
	}
	store->is_marked = written && written == wanted;
	return store->is_marked;
}

static void restore(const struct state_store *store, struct registry *registry,
		    struct audience *audience, uint64_t now_ns)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GBytes) bytes = NULL;
	const char *fault;
	char *contents;
	size_t length;

	if (!g_file_get_contents(store->path, &contents, &length, &error)) {
		if (error->code != G_FILE_ERROR_NOENT)
			warnx("%s; " FROM_ZERO, error->message);
		return;
	}
	bytes = g_bytes_new_take(contents, length);
	fault = state_unpack(registry, audience, bytes, now_ns);
	if (!fault && (is_overtaken(store->marks[MARK_OF_PORT], audience, true) ||
		       is_overtaken(store->marks[MARK_OF_TEXTFILE], audience, true))) {
		state_forget(registry, audience);
		fault = "other figures have been served since";
	}
	if (fault)
		warnx("cannot use %s: %s; " FROM_ZERO, store->path, fault);
}

static void unlock(struct state_store *store)
{
	if (store->lock >= 0)
		close(store->lock);
	store->lock = -1;
}

static void complain(struct state_store *store, int error)
{
	if (store->is_saved)
		warnx("cannot keep state in %s: %s; " STATE_IS_LOST "\n"
		      "Choose another with --state-directory.",
		      store->directory,
		      error == EWOULDBLOCK ? "another exporter does" : g_strerror(error));
	store->is_saved = false;
}

static bool lock(struct state_store *store)
{
	int error;

	if (store->lock >= 0)
		return true;
	if (!g_mkdir_with_parents(store->directory, 0700))
		store->lock = open(store->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (store->lock >= 0 && !flock(store->lock, LOCK_EX | LOCK_NB))
		return true;
	error = errno;
	complain(store, error);
	unlock(store);
	if (error == EWOULDBLOCK)
		store->directory = NULL;
	return false;
}

void state_store_open(struct state_store *store, struct registry *registry,
		      struct audience *audience, uint64_t now_ns)
{
	const char *directory = registry->config->state_directory;

	*store = (struct state_store){ directory, .lock = -1, .is_saved = directory };
	name_marks(store->marks, registry->config);
	if (directory)
		store->path = g_build_filename(directory, "state", NULL);
	if (directory && lock(store))
		restore(store, registry, audience, now_ns);
	if (!audience->lineage)
		audience->lineage = now_ns;
}

void state_store_close(struct state_store *store)
{
	unlock(store);
	g_free(store->path);
	for (size_t i = 0; i < NR_MARKS; i++)
		g_free(store->marks[i]);
}

/* Unlike a port, a textfile can be taken from an exporter that is running. */
void state_store_review(struct state_store *store, struct registry *registry,
			struct audience *audience, uint64_t now_ns)
{
	if (!store->is_marked || !is_overtaken(store->marks[MARK_OF_TEXTFILE], audience, false))
		return;
	warnx("another exporter has written %s; " FROM_ZERO, registry->config->textfile);
	state_forget(registry, audience);
	audience->lineage = now_ns;
	store->is_marked = false;
}

/* Returns false if an older state may be left behind. */
static bool replace_state(struct state_store *store, const struct registry *registry,
			  const struct audience *audience)
{
	if (store->directory && lock(store)) {
		g_autoptr(GBytes) bytes = state_pack(registry, audience);
		int error = private_file_replace(store->path, bytes, 0600);

		if (!error) {
			store->is_saved = true;
			return true;
		}
		complain(store, error);
		/* The directory may be gone, and is then made anew. */
		unlock(store);
	}
	return !store->directory || !unlink(store->path) || errno == ENOENT || errno == ENOTDIR ||
	       (errno == EROFS && access(store->path, F_OK));
}

bool state_store_save(struct state_store *store, const struct registry *registry,
		      const struct audience *audience, bool has_counters)
{
	bool is_replaced = replace_state(store, registry, audience);

	return !has_counters || leave_marks(store, audience) || is_replaced;
}

/* Not g_file_set_contents_full(), whose mode is only for a file that does not exist yet. */

int private_file_replace(const char *path, GBytes *contents, mode_t mode)
{
	g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);
	int file = mkostemp(draft, O_CLOEXEC), error;
	size_t left;
	const char *next = g_bytes_get_data(contents, &left);

	if (file < 0)
		return errno;
	for (ssize_t written; left && (written = write(file, next, left)) >= 0; left -= written)
		next += written;
	error = left || fchmod(file, mode) ? errno : 0;
	if (close(file) && !error)
		error = errno;
	if (!error && rename(draft, path))
		error = errno;
	if (error)
		unlink(draft);
	return error;
}
