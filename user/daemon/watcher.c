// SPDX-License-Identifier: GPL-2.0-or-later
/* Every runtime makes a cgroup, so watching those serves for all of them, rootless ones too. */
#include <dirent.h>
#include <err.h>
#include <string.h>
#include <unistd.h>
#include <sys/inotify.h>

#include "container_names.h"
#include "daemon.h"
#include "each.h"
#include "quantity.h"
#include "recorder.h"

#define MAX_WATCHES 4096
#define MAX_DEPTH 10
#define MAX_SOUGHT 2048
/* These bound what a user who makes cgroups without end can cost. */
#define EVENT_BYTES 32768
#define REST_NS (250 * NS_PER_MS)
/* A runtime's files may follow its cgroup. The waits double, from a rest to 16 s. */
#define MAX_ATTEMPTS 8

struct sought {
	struct owner owner;
	unsigned int attempts;
	uint64_t due_ns;
};

struct watcher {
	int inotify;
	GHashTable *watched; /* paths, by watch descriptor */
	GHashTable *sought; /* by cgroup */
	uint64_t rest_ends_ns;
	bool has_missed_events;
};

static void sought_free(void *sought)
{
	owner_clear(&((struct sought *)sought)->owner);
	g_free(sought);
}

/* Returns whether there may be containers below it. */
static bool seek_names(struct watcher *watcher, const char *path)
{
	struct owner owner = owner_container(path);
	bool is_open = !owner_is_known(&owner) || (owner.pod && !owner.container);
	struct sought *sought;

	if (!owner_id(&owner) || g_hash_table_size(watcher->sought) >= MAX_SOUGHT) {
		owner_clear(&owner);
		return is_open;
	}
	sought = g_new0(struct sought, 1);
	sought->owner = owner;
	g_hash_table_replace(watcher->sought, owner.cgroup, sought);
	return is_open;
}

static unsigned int depth_of(const char *path)
{
	unsigned int depth = 0;

	for (; *path; path++)
		depth += *path == '/';
	return depth;
}

/* Takes @path. What is below it is listed after the watch is set, so that nothing slips between. */
static void watch_tree(struct watcher *watcher, char *path)
{
	GQueue paths = G_QUEUE_INIT;

	for (; path; g_free(path), path = g_queue_pop_head(&paths)) {
		g_autofree char *directory = g_strconcat(CGROUP_ROOT, path, NULL);
		struct dirent *entry;
		DIR *listing;
		int watch;

		if (!seek_names(watcher, *path ? path : "/") || depth_of(path) > MAX_DEPTH ||
		    g_hash_table_size(watcher->watched) >= MAX_WATCHES)
			continue;
		watch = inotify_add_watch(watcher->inotify, directory,
					  IN_CREATE | IN_DELETE | IN_ONLYDIR);
		if (watch >= 0)
			g_hash_table_insert(watcher->watched, GINT_TO_POINTER(watch),
					    g_strdup(path));
		listing = opendir(directory);
		while (listing && (entry = readdir(listing)))
			if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
			    strcmp(entry->d_name, "..") != 0)
				g_queue_push_tail(&paths,
						  g_strconcat(path, "/", entry->d_name, NULL));
		if (listing)
			closedir(listing);
	}
}

static void start_watching(struct watcher *watcher)
{
	g_hash_table_remove_all(watcher->watched);
	watcher->has_missed_events = false;
	watcher->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (watcher->inotify < 0)
		warn("short-lived containers will have no names: inotify");
	else
		watch_tree(watcher, g_strdup(""));
}

struct watcher *watcher_new(void)
{
	struct watcher *watcher = g_new0(struct watcher, 1);

	watcher->watched = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	watcher->sought = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, sought_free);
	start_watching(watcher);
	return watcher;
}

void watcher_free(struct watcher *watcher)
{
	if (watcher->inotify >= 0)
		close(watcher->inotify);
	g_hash_table_unref(watcher->watched);
	g_hash_table_unref(watcher->sought);
	g_free(watcher);
}

int watcher_descriptor(const struct watcher *watcher)
{
	return watcher->rest_ends_ns ? -1 : watcher->inotify;
}

int watcher_wait_ms(const struct watcher *watcher, int most_ms)
{
	uint64_t due_ns = UINT64_MAX, now_ns = monotonic_ns();
	const struct sought *sought;

	for_each_value(each, watcher->sought, sought)
		due_ns = MIN(due_ns, sought->due_ns);
	due_ns = watcher->rest_ends_ns ?: due_ns;
	return due_ns <= now_ns ? 0 :
				  (int)MIN((due_ns - now_ns) / NS_PER_MS + 1, (uint64_t)most_ms);
}

/* The kernel may keep the watch of a removed cgroup, and with it the cgroup's memory. */
static void stop_watching(struct watcher *watcher, const char *path)
{
	GHashTableIter each;
	void *watch, *watched;

	g_hash_table_iter_init(&each, watcher->watched);
	while (g_hash_table_iter_next(&each, &watch, &watched)) {
		if (strcmp(watched, path) != 0)
			continue;
		inotify_rm_watch(watcher->inotify, GPOINTER_TO_INT(watch));
		g_hash_table_iter_remove(&each);
		return;
	}
}

static void take_event(struct watcher *watcher, const struct inotify_event *event)
{
	const char *parent = g_hash_table_lookup(watcher->watched, GINT_TO_POINTER(event->wd));
	g_autofree char *path = parent && event->len && event->mask & IN_ISDIR ?
					g_strconcat(parent, "/", event->name, NULL) :
					NULL;

	watcher->has_missed_events |= !!(event->mask & IN_Q_OVERFLOW);
	if (path && event->mask & IN_CREATE)
		watch_tree(watcher, g_steal_pointer(&path));
	else if (path)
		stop_watching(watcher, path);
}

static bool take_events(struct watcher *watcher)
{
	char events[EVENT_BYTES] __attribute__((aligned(__alignof__(struct inotify_event))));
	ssize_t length = read(watcher->inotify, events, sizeof(events));

	for (ssize_t at = 0; at < length;) {
		const struct inotify_event *event = (const void *)(events + at);

		take_event(watcher, event);
		at += (ssize_t)(sizeof(*event) + event->len);
	}
	if (watcher->has_missed_events) {
		close(watcher->inotify);
		start_watching(watcher);
	}
	return length > 0;
}

static void store_names(struct watcher *watcher, const char *history_path, uint64_t now_ns)
{
	struct runtimes *runtimes = NULL;
	struct history history = { 0 };
	struct sought *sought;

	for_each_value(each, watcher->sought, sought) {
		if (sought->due_ns > now_ns)
			continue;
		if (!runtimes) {
			runtimes = runtimes_new("/");
			history_open_to_write(&history, history_path);
		}
		sought->due_ns = now_ns + (REST_NS << sought->attempts);
		if (container_names_store(&history, runtimes, &sought->owner) ||
		    ++sought->attempts == MAX_ATTEMPTS)
			g_hash_table_iter_remove(&each);
	}
	if (!runtimes)
		return;
	/* The next reading reports any fault, and seeks what names it can. */
	history_commit(&history);
	history_close(&history);
	runtimes_free(runtimes);
}

void watcher_run(struct watcher *watcher, const char *history_path)
{
	uint64_t now_ns = monotonic_ns();

	if (now_ns < watcher->rest_ends_ns)
		return;
	watcher->rest_ends_ns = take_events(watcher) ? now_ns + REST_NS : 0;
	store_names(watcher, history_path, now_ns);
}
