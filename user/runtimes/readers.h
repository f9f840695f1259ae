/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of runtimes_find(). Every failure is silent. */
#ifndef GERYON_RUNTIMES_READERS_H
#define GERYON_RUNTIMES_READERS_H

#include <stdint.h>
#include <sys/stat.h>

#include <glib.h>

#include "runtimes.h"

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define MAX_DOCUMENT_BYTES MIB
#define CONTAINER_ID_LENGTH 64

/* user_files.c: opens the system's files, or one user's, and is led to nobody else's. */

struct file_tree {
	int root;
	GArray *remote_devices; /* of dev_t; NULL until a user's file is opened */
};

enum store_kind {
	STORE_DOCKER, /* a folder with a folder for each container */
	STORE_LIBPOD_SQLITE,
	STORE_LIBPOD_BOLT,
	STORE_STORAGE, /* containers/storage's DRIVER-containers folder */
	STORE_CONTAINERD_TASKS, /* one namespace's folder of bundles */
	STORE_CONTAINERD_BOLT,

	NR_STORE_KINDS
};

struct user_files {
	struct file_tree *tree;
	bool is_system;
	uid_t uid;
	char *name; /* a user's, if the home is known */
	char *home; /* or NULL */
	size_t bytes_left; /* to read in this pass */
	GPtrArray *stores[NR_STORE_KINDS]; /* the paths of those that exist */
	GHashTable *listed; /* storage.c's, by id; may be dropped at any time */
	size_t listed_bytes;
};

/* @type is S_IFREG or S_IFDIR. Returns a descriptor or -1. */
int user_file_open(struct user_files *files, const char *path, mode_t type);
bool user_file_exists(struct user_files *files, const char *path, mode_t type);
/* All of @size or nothing. */
bool user_file_read_at(struct user_files *files, int fd, void *bytes, size_t size, uint64_t offset);
/* NULL if it is too long. */
GString *user_file_read(struct user_files *files, const char *path, size_t max_bytes);
/* The names in a folder; never NULL. */
GPtrArray *user_folder_list(struct user_files *files, const char *path);
/* Adds @folder/@name, if there is such a thing and there is room. */
void user_files_add_store(struct user_files *files, enum store_kind kind, const char *folder,
			  const char *name);

/* home.c */

/* Sets @user's name and home, if they can be told without asking a directory server. */
void user_find_home(struct user_files *user, struct user_files *system);
/* Fills in $HOME, $USER and $UID. The caller frees it. */
char *user_path_expand(const struct user_files *files, const char *path);

/* documents.c: JSON and TOML, in bounded memory. */

json_t *document_parse(const char *text, size_t length);
json_t *document_read(struct user_files *files, const char *path);
/* Takes the array's next element from @text, which starts with its '[' or a ','. */
json_t *document_next_element(const char **text, const char *end);
/* NULL unless it is a string with no NUL in it. */
const char *document_text(const json_t *object, const char *key);
/* The first such setting in a TOML file, or NULL. The caller frees it. */
char *document_read_setting(struct user_files *files, const char *path, const char *key);

/* bolt.c: reads a BoltDB file that its owner may be writing. */

struct bolt;

struct bolt_value {
	uint64_t offset; /* in the file */
	uint32_t size;
	bool is_bucket;
};

/* Returns what @query made of one committed state of the file, or NULL. */
json_t *bolt_query(struct user_files *files, const char *path, const char *id,
		   json_t *(*query)(struct bolt *bolt, struct bolt_value root, const char *id));
/* Goes down from the bucket in @value by each of @keys, which end with NULL. */
bool bolt_find(struct bolt *bolt, struct bolt_value *value, const char *const *keys);
void bolt_each(struct bolt *bolt, struct bolt_value bucket,
	       void (*take)(struct bolt *bolt, const char *key, struct bolt_value value,
			    void *context),
	       void *context);
/* NULL for a bucket, or if it is too long. The caller frees it. */
char *bolt_text(struct bolt *bolt, struct bolt_value value, size_t max_bytes);

/* libpod_sqlite.c */

/* A container's configuration, from Podman's db.sql. */
json_t *libpod_read_sqlite(struct user_files *files, const char *path, const char *id);

/* finding.c: gathers what the sources say of one container. The first to give a fact wins. */

#define MAX_NAME_BYTES 512
#define MAX_LABEL_VALUE_BYTES 256

struct finding {
	struct container_facts facts; /* the name is the one within a pod, until the end */
	char *runtime_name;
	char *sandbox_id;
	char *role; /* in its pod */
	size_t label_bytes;
};

/* Does nothing if *@fact is set, or if @text is NULL, empty, too long or not UTF-8. */
void fact_offer(char **fact, const char *text);
/* Looks in labels or annotations for the keys by which Kubernetes and runtimes name things. */
void finding_take_names(struct finding *finding, const json_t *object);
/* Does the same, and keeps the labels. */
void finding_take_labels(struct finding *finding, json_t *labels);
void finding_take_pod_labels(struct finding *finding, const struct finding *sandbox);
/* Call when every source has been asked. */
void finding_settle_name(struct finding *finding);
void finding_clear(struct finding *finding);

/* A file for each runtime, which adds its stores, and says whether they hold a container. */

void docker_add_stores(struct user_files *files);
bool docker_find(struct user_files *files, const char *id, struct finding *finding);

void containerd_add_stores(struct user_files *files);
bool containerd_find(struct user_files *files, const char *id, struct finding *finding);

/* Podman and CRI-O share containers/storage. */
void storage_add_stores(struct user_files *files, struct user_files *system);
bool storage_find(struct user_files *files, const char *id, struct finding *finding);
void storage_forget_lists(struct user_files *files);

void libpod_add_stores(struct user_files *files, const char *storage_root);
bool libpod_find(struct user_files *files, const char *id, struct finding *finding);

/* kubelet.c: the names of the kubelet's logs, which are never opened. */

struct kubelet_logs;

struct kubelet_logs *kubelet_logs_list(struct user_files *system);
void kubelet_logs_free(struct kubelet_logs *logs);
void kubelet_find_container(const struct kubelet_logs *logs, const char *id,
			    struct container_facts *facts);
void kubelet_find_pod(const struct kubelet_logs *logs, const char *uid,
		      struct container_facts *facts);
/* The ids of a few containers of the pod that @facts names. */
GPtrArray *kubelet_containers_of_pod(const struct kubelet_logs *logs,
				     const struct container_facts *facts);

#endif /* GERYON_RUNTIMES_READERS_H */
