// SPDX-License-Identifier: GPL-2.0-or-later
/* Podman's own database, the only place that has its containers' labels. */
#include <string.h>

#include "readers.h"

void libpod_add_stores(struct user_files *files, const char *storage_root)
{
	user_files_add_store(files, STORE_LIBPOD_SQLITE, storage_root, "db.sql");
	user_files_add_store(files, STORE_LIBPOD_SQLITE, storage_root, "libpod/db.sql");
	user_files_add_store(files, STORE_LIBPOD_BOLT, storage_root, "libpod/bolt_state.db");
}

static json_t *query_bolt(struct bolt *bolt, struct bolt_value value, const char *id)
{
	g_autofree char *text = NULL;

	if (bolt_find(bolt, &value, (const char *[]){ "ctr", id, "config", NULL }))
		text = bolt_text(bolt, value, MAX_DOCUMENT_BYTES);
	return text ? document_parse(text, strlen(text)) : NULL;
}

bool libpod_find(struct user_files *files, const char *id, struct finding *finding)
{
	const GPtrArray *newer = files->stores[STORE_LIBPOD_SQLITE];
	const GPtrArray *older = files->stores[STORE_LIBPOD_BOLT];
	json_auto_t *configuration = NULL;

	for (unsigned int i = 0; !configuration && i < newer->len; i++)
		configuration = libpod_read_sqlite(files, newer->pdata[i], id);
	for (unsigned int i = 0; !configuration && i < older->len; i++)
		configuration = bolt_query(files, older->pdata[i], id, query_bolt);
	fact_offer(&finding->runtime_name, document_text(configuration, "name"));
	fact_offer(&finding->facts.image, document_text(configuration, "rootfsImageName"));
	finding_take_labels(finding, json_object_get(configuration, "labels"));
	return finding->runtime_name;
}
