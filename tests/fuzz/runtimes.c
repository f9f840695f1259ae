// SPDX-License-Identifier: GPL-2.0-or-later
/* The state files of container runtimes. An input stands in for every file of its sort at once. */
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "fuzz.h"
#include "runtimes.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define POD "068e8fa0-9213-11e7-a01f-507b9d4141fa"
#define STORAGE "var/lib/containers/storage/"

static void put(const char *name, struct input content)
{
	g_autofree char *folder = g_path_get_dirname(scratch_path(name));

	g_mkdir_with_parents(folder, 0700);
	scratch_write(name, content);
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
			int type G_GNUC_UNUSED, struct FTW *where)
{
	return where->level ? remove(path) : 0;
}

static void check_text(const char *text)
{
	g_assert(!text || (*text && strlen(text) <= 512 && g_utf8_validate(text, -1, NULL)));
}

static bool find_and_clean_up(void)
{
	struct runtimes *runtimes = runtimes_new(scratch_directory());
	struct container_facts facts;
	bool found = runtimes_find(runtimes, ID, POD, "/system.slice/a.scope", &facts);
	const char *key;
	json_t *value;

	check_text(facts.name);
	check_text(facts.image);
	check_text(facts.pod_name);
	check_text(facts.pod_namespace);
	json_object_foreach(facts.labels, key, value)
		g_assert(json_is_string(value));
	container_facts_clear(&facts);
	runtimes_free(runtimes);
	nftw(scratch_directory(), remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	return found;
}

static bool read_state(struct input input)
{
	put("var/lib/docker/containers/" ID "/config.v2.json", input);
	put(STORAGE "overlay-containers/containers.json", input);
	put(STORAGE "overlay-containers/" ID "/userdata/config.json", input);
	put("run/containerd/io.containerd.runtime.v2.task/k8s.io/" ID "/config.json", input);
	put("etc/docker/daemon.json", input);
	put("etc/containers/storage.conf", input);
	return find_and_clean_up();
}

static bool read_database(struct input input)
{
	put(STORAGE "db.sql", input);
	put(STORAGE "libpod/bolt_state.db", input);
	put("var/lib/containerd/io.containerd.metadata.v1.bolt/meta.db", input);
	return find_and_clean_up();
}

const struct target runtimes_targets[] = {
	{ "runtime_state", read_state, 500 },
	{ "runtime_database", read_database, 500 },
	{ 0 },
};
