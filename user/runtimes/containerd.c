// SPDX-License-Identifier: GPL-2.0-or-later
/* A running container's bundle has its names. Its labels are only in the database. */
#include "readers.h"

#define SETTINGS "/etc/containerd/config.toml"
#define MAX_LABELS_READ 512

static void add_root(struct user_files *files, const char *setting)
{
	g_autofree char *root = setting ? user_path_expand(files, setting) : NULL;

	user_files_add_store(files, STORE_CONTAINERD_BOLT, root,
			     "io.containerd.metadata.v1.bolt/meta.db");
}

static void add_state(struct user_files *files, const char *state)
{
	g_autofree char *tasks = g_build_filename(state, "io.containerd.runtime.v2.task", NULL);
	g_autoptr(GPtrArray) namespaces = user_folder_list(files, tasks);

	for (unsigned int i = 0; i < namespaces->len; i++)
		user_files_add_store(files, STORE_CONTAINERD_TASKS, tasks, namespaces->pdata[i]);
}

static void add_system_stores(struct user_files *files)
{
	g_autofree char *root = document_read_setting(files, SETTINGS, "root");
	g_autofree char *state = document_read_setting(files, SETTINGS, "state");

	add_root(files, root);
	add_root(files, "/var/lib/containerd");
	add_root(files, "/var/lib/rancher/k3s/agent/containerd");
	add_root(files, "/var/snap/microk8s/common/var/lib/containerd");
	if (state)
		add_state(files, state);
	add_state(files, "/run/containerd");
	add_state(files, "/run/k3s/containerd");
	add_state(files, "/var/snap/microk8s/common/run/containerd");
}

void containerd_add_stores(struct user_files *files)
{
	if (files->is_system) {
		add_system_stores(files);
		return;
	}
	/* A rootless daemon's bundles are in a mount namespace of its own. */
	add_root(files, "$HOME/.local/share/containerd");
}

static void take_label(struct bolt *bolt, const char *key, struct bolt_value value, void *labels)
{
	g_autofree char *text = bolt_text(bolt, value, MAX_LABEL_VALUE_BYTES);

	if (text && json_object_size(labels) < MAX_LABELS_READ)
		json_object_set_new(labels, key, json_string(text));
}

struct search {
	const char *id;
	json_t *container; /* its image and labels */
};

static void search_namespace(struct bolt *bolt, const char *name G_GNUC_UNUSED,
			     struct bolt_value container, void *context)
{
	struct search *search = context;
	struct bolt_value image, labels;
	g_autofree char *text = NULL;

	if (search->container ||
	    !bolt_find(bolt, &container, (const char *[]){ "containers", search->id, NULL }))
		return;
	search->container = json_pack("{s{}}", "labels");
	image = labels = container;
	if (bolt_find(bolt, &image, (const char *[]){ "image", NULL }))
		text = bolt_text(bolt, image, MAX_NAME_BYTES);
	json_object_set_new(search->container, "image", json_string(text));
	if (bolt_find(bolt, &labels, (const char *[]){ "labels", NULL }))
		bolt_each(bolt, labels, take_label, json_object_get(search->container, "labels"));
}

static json_t *query(struct bolt *bolt, struct bolt_value value, const char *id)
{
	struct search search = { .id = id };

	if (bolt_find(bolt, &value, (const char *[]){ "v1", NULL }))
		bolt_each(bolt, value, search_namespace, &search);
	return search.container;
}

bool containerd_find(struct user_files *files, const char *id, struct finding *finding)
{
	const GPtrArray *databases = files->stores[STORE_CONTAINERD_BOLT];
	const GPtrArray *namespaces = files->stores[STORE_CONTAINERD_TASKS];
	json_auto_t *container = NULL;
	json_auto_t *bundle = NULL;

	for (unsigned int i = 0; !container && i < databases->len; i++)
		container = bolt_query(files, databases->pdata[i], id, query);
	for (unsigned int i = 0; !bundle && i < namespaces->len; i++) {
		g_autofree char *path =
			g_build_filename(namespaces->pdata[i], id, "config.json", NULL);

		bundle = document_read(files, path);
	}
	/* The database follows a rename, and the bundle has the image's name as it was asked for. */
	finding_take_labels(finding, json_object_get(container, "labels"));
	finding_take_names(finding, json_object_get(bundle, "annotations"));
	fact_offer(&finding->facts.image, document_text(container, "image"));
	return container || bundle;
}
