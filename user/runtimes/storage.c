// SPDX-License-Identifier: GPL-2.0-or-later
/* containers/storage, in which Podman and CRI-O keep their containers. */
#include <string.h>

#include "readers.h"

#define MAX_LIST_BYTES (2 * MIB)
#define MAX_LISTED_BYTES (2 * MIB)
#define LISTED_OVERHEAD_BYTES 192

struct listed_container {
	char *name;
	char *image;
};

static void add_root(struct user_files *files, const char *setting)
{
	g_autofree char *root = setting ? user_path_expand(files, setting) : NULL;
	g_autoptr(GPtrArray) names = root ? user_folder_list(files, root) : NULL;

	if (!names || !names->len)
		return;
	libpod_add_stores(files, root);
	for (unsigned int i = 0; i < names->len; i++)
		if (g_str_has_suffix(names->pdata[i], "-containers"))
			user_files_add_store(files, STORE_STORAGE, root, names->pdata[i]);
}

static void add_configured_root(struct user_files *files, struct user_files *settings_owner,
				const char *path, const char *key)
{
	g_autofree char *setting = document_read_setting(settings_owner, path, key);

	add_root(files, setting);
}

void storage_add_stores(struct user_files *files, struct user_files *system)
{
	static const char *const settings[] = { "/etc/containers/storage.conf",
						"/usr/share/containers/storage.conf" };
	g_autofree char *own = user_path_expand(files, "$HOME/.config/containers/storage.conf");

	if (files->is_system) {
		for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
			add_configured_root(files, system, settings[i], "graphroot");
			add_configured_root(files, system, settings[i], "runroot");
		}
		add_root(files, "/var/lib/containers/storage");
		add_root(files, "/run/containers/storage");
		return;
	}
	add_configured_root(files, files, own, "graphroot");
	for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
		add_configured_root(files, system, settings[i], "rootless_storage_path");
	add_root(files, "$HOME/.local/share/containers/storage");
	add_root(files, "/run/user/$UID/containers");
}

/* For JSON within a string. */
static json_t *parse_member(const json_t *object, const char *key)
{
	const char *text = document_text(object, key);

	return text ? document_parse(text, strlen(text)) : NULL;
}

/* CRI-O says all in the annotations. */
static bool read_bundle(struct user_files *files, const char *store, const char *id,
			struct finding *finding)
{
	g_autofree char *path = g_build_filename(store, id, "userdata/config.json", NULL);
	json_auto_t *bundle = document_read(files, path);
	const json_t *annotations = json_object_get(bundle, "annotations");
	json_auto_t *labels = parse_member(annotations, "io.kubernetes.cri-o.Labels");

	finding_take_names(finding, annotations);
	finding_take_labels(finding, labels);
	return finding->facts.pod_name;
}

static void listed_container_free(void *pointer)
{
	struct listed_container *container = pointer;

	g_free(container->name);
	g_free(container->image);
	g_free(container);
}

static void add_listed(struct user_files *files, const json_t *entry)
{
	const char *id = document_text(entry, "id");
	struct listed_container *container;
	json_auto_t *metadata = NULL;

	if (!id || strlen(id) != CONTAINER_ID_LENGTH)
		return;
	metadata = parse_member(entry, "metadata");
	container = g_new0(struct listed_container, 1);
	/* Only the list of names follows a rename. */
	fact_offer(&container->name,
		   json_string_value(json_array_get(json_object_get(entry, "names"), 0)));
	fact_offer(&container->name, document_text(metadata, "name"));
	fact_offer(&container->image, document_text(metadata, "image-name"));
	files->listed_bytes += LISTED_OVERHEAD_BYTES + strlen(container->name ?: "") +
			       strlen(container->image ?: "");
	g_hash_table_insert(files->listed, g_strdup(id), container);
}

/* An entry at a time, to keep memory small. Those before a fault are kept. */
static void read_list(struct user_files *files, const char *store, const char *name)
{
	g_autofree char *path = g_build_filename(store, name, NULL);
	g_autoptr(GString) text = user_file_read(files, path, MAX_LIST_BYTES);
	const char *next = text ? text->str : NULL;

	while (next && files->listed_bytes < MAX_LISTED_BYTES) {
		json_auto_t *entry = document_next_element(&next, text->str + text->len);

		if (!entry)
			break;
		add_listed(files, entry);
	}
}

static const struct listed_container *find_listed(struct user_files *files, const char *id)
{
	const GPtrArray *stores = files->stores[STORE_STORAGE];

	if (!files->listed) {
		files->listed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
						      listed_container_free);
		for (unsigned int i = 0; i < stores->len; i++) {
			read_list(files, stores->pdata[i], "containers.json");
			read_list(files, stores->pdata[i], "volatile-containers.json");
		}
	}
	return g_hash_table_lookup(files->listed, id);
}

void storage_forget_lists(struct user_files *files)
{
	g_clear_pointer(&files->listed, g_hash_table_unref);
	files->listed_bytes = 0;
}

bool storage_find(struct user_files *files, const char *id, struct finding *finding)
{
	const GPtrArray *stores = files->stores[STORE_STORAGE];
	const struct listed_container *listed;
	bool found = libpod_find(files, id, finding);

	for (unsigned int i = 0; !found && i < stores->len; i++)
		found = read_bundle(files, stores->pdata[i], id, finding);
	if (found && finding->facts.image)
		return true;
	listed = find_listed(files, id);
	if (listed) {
		fact_offer(&finding->runtime_name, listed->name);
		fact_offer(&finding->facts.image, listed->image);
	}
	return found || listed;
}
