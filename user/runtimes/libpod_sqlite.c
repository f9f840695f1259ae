// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * SQLite would open the path anew, and follow its links. So it is given a file system of one
 * read-only file, which is already open. That takes no lock, as a lock would hold up Podman: a
 * read in the middle of a commit may fail. Podman does not use a write-ahead log.
 *
 * A database's schema is code, so all that Podman's does not need is turned off.
 */
#include <string.h>
#include <unistd.h>

#include <sqlite3.h>

#include "readers.h"

#define VFS_NAME "geryon-one-file"
#define MAX_SCHEMA_BYTES (64 * KIB)
#define MAX_QUERY_BYTES MIB
/* A computed column can make a few dozen values of this size. */
#define MAX_VALUE_BYTES (256 * KIB)
#define MAX_INSTRUCTIONS 10000

static _Thread_local struct {
	struct user_files *files;
	int fd;
	size_t bytes_left;
} source;

static int file_read(sqlite3_file *file G_GNUC_UNUSED, void *bytes, int size, sqlite3_int64 offset)
{
	if ((size_t)size > source.bytes_left)
		return SQLITE_IOERR_READ;
	source.bytes_left -= size;
	return user_file_read_at(source.files, source.fd, bytes, size, offset) ? SQLITE_OK :
										 SQLITE_IOERR_READ;
}

static int file_size(sqlite3_file *file G_GNUC_UNUSED, sqlite3_int64 *size)
{
	struct stat status;

	if (fstat(source.fd, &status))
		return SQLITE_IOERR_FSTAT;
	*size = status.st_size;
	return SQLITE_OK;
}

static int file_close(sqlite3_file *file G_GNUC_UNUSED)
{
	return SQLITE_OK;
}

static int file_lock(sqlite3_file *file G_GNUC_UNUSED, int level G_GNUC_UNUSED)
{
	return SQLITE_OK;
}

static int file_control(sqlite3_file *file G_GNUC_UNUSED, int operation G_GNUC_UNUSED,
			void *argument G_GNUC_UNUSED)
{
	return SQLITE_NOTFOUND;
}

/* SQLite then looks for no journal, and never writes. */
static int file_characteristics(sqlite3_file *file G_GNUC_UNUSED)
{
	return SQLITE_IOCAP_IMMUTABLE;
}

static int file_open(sqlite3_vfs *vfs G_GNUC_UNUSED, const char *name G_GNUC_UNUSED,
		     sqlite3_file *file, int flags, int *granted)
{
	static const sqlite3_io_methods methods = {
		.iVersion = 1,
		.xClose = file_close,
		.xRead = file_read,
		.xFileSize = file_size,
		.xLock = file_lock,
		.xUnlock = file_lock,
		.xFileControl = file_control,
		.xDeviceCharacteristics = file_characteristics,
	};

	file->pMethods = flags & SQLITE_OPEN_MAIN_DB ? &methods : NULL;
	if (granted)
		*granted = SQLITE_OPEN_READONLY;
	return file->pMethods ? SQLITE_OK : SQLITE_CANTOPEN;
}

static bool register_vfs(void)
{
	static sqlite3_vfs vfs;
	const sqlite3_vfs *usual = sqlite3_vfs_find(NULL);

	if (vfs.zName || !usual)
		return vfs.zName;
	vfs = *usual;
	vfs.zName = VFS_NAME;
	vfs.xOpen = file_open;
	return sqlite3_vfs_register(&vfs, false) == SQLITE_OK;
}

static int interrupt(void *context G_GNUC_UNUSED)
{
	return true;
}

static void restrict_schema(sqlite3 *database)
{
	sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_VIEW, false, NULL);
	sqlite3_db_config(database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, false, NULL);
	sqlite3_drop_modules(database, NULL);
	sqlite3_limit(database, SQLITE_LIMIT_FUNCTION_ARG, 0);
	sqlite3_limit(database, SQLITE_LIMIT_EXPR_DEPTH, 8);
	sqlite3_limit(database, SQLITE_LIMIT_COLUMN, 32);
	sqlite3_limit(database, SQLITE_LIMIT_SQL_LENGTH, 4 * KIB);
	sqlite3_limit(database, SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES);
	sqlite3_limit(database, SQLITE_LIMIT_VDBE_OP, 64);
	sqlite3_progress_handler(database, MAX_INSTRUCTIONS, interrupt, NULL);
}

static json_t *select_configuration(sqlite3 *database, const char *id)
{
	sqlite3_stmt *query = NULL;
	json_t *configuration = NULL;

	if (sqlite3_prepare_v2(database, "SELECT JSON FROM ContainerConfig WHERE ID = ?", -1,
			       &query, NULL) != SQLITE_OK)
		return NULL;
	source.bytes_left = MAX_QUERY_BYTES;
	sqlite3_bind_text(query, 1, id, -1, SQLITE_STATIC);
	if (sqlite3_step(query) == SQLITE_ROW) {
		const char *text = sqlite3_column_blob(query, 0);

		configuration = document_parse(text, sqlite3_column_bytes(query, 0));
	}
	sqlite3_finalize(query);
	return configuration;
}

json_t *libpod_read_sqlite(struct user_files *files, const char *path, const char *id)
{
	json_t *configuration = NULL;
	sqlite3 *database = NULL;

	source.files = files;
	source.bytes_left = MAX_SCHEMA_BYTES;
	source.fd = user_file_open(files, path, S_IFREG);
	if (source.fd < 0)
		return NULL;
	if (register_vfs() &&
	    sqlite3_open_v2("/" VFS_NAME, &database, SQLITE_OPEN_READONLY, VFS_NAME) == SQLITE_OK) {
		restrict_schema(database);
		configuration = select_configuration(database, id);
	}
	sqlite3_close(database);
	close(source.fd);
	source.files = NULL;
	return configuration;
}
