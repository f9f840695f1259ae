// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "readers.h"

/* With userns-remap, the data is one level down, in a folder called UID.GID. */
static void add_data_root(struct user_files *files, const char *root)
{
	g_autoptr(GPtrArray) names = root ? user_folder_list(files, root) : NULL;

	user_files_add_store(files, STORE_DOCKER, root, "containers");
	for (unsigned int i = 0; names && i < names->len; i++) {
		const char *name = names->pdata[i];
		g_autofree char *below = g_build_filename(name, "containers", NULL);

		if (!name[strspn(name, "0123456789.")])
			user_files_add_store(files, STORE_DOCKER, root, below);
	}
}

static void add_daemon(struct user_files *files, const char *settings_path, const char *usual_root)
{
	g_autofree char *path = user_path_expand(files, settings_path);
	g_autofree char *root = user_path_expand(files, usual_root);
	json_auto_t *settings = document_read(files, path);

	add_data_root(files, document_text(settings, "data-root"));
	add_data_root(files, root);
}

void docker_add_stores(struct user_files *files)
{
	if (!files->is_system) {
		add_daemon(files, "$HOME/.config/docker/daemon.json", "$HOME/.local/share/docker");
		return;
	}
	add_daemon(files, "/etc/docker/daemon.json", "/var/lib/docker");
	add_daemon(files, "/var/snap/docker/current/config/daemon.json",
		   "/var/snap/docker/common/var-lib-docker");
}

static bool read_container(struct user_files *files, const char *store, const char *id,
			   struct finding *finding)
{
	g_autofree char *path = g_build_filename(store, id, "config.v2.json", NULL);
	json_auto_t *container = document_read(files, path);
	const json_t *configuration = json_object_get(container, "Config");
	const char *name = document_text(container, "Name");

	fact_offer(&finding->runtime_name, name && *name == '/' ? name + 1 : name);
	fact_offer(&finding->facts.image, document_text(configuration, "Image"));
	finding_take_labels(finding, json_object_get(configuration, "Labels"));
	return name;
}

bool docker_find(struct user_files *files, const char *id, struct finding *finding)
{
	const GPtrArray *stores = files->stores[STORE_DOCKER];

	for (unsigned int i = 0; i < stores->len; i++)
		if (read_container(files, stores->pdata[i], id, finding))
			return true;
	return false;
}
