// SPDX-License-Identifier: GPL-2.0-or-later
/* The places are GDB's. libdwfl would search only our own root, and may go to the network. */
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include <elfutils/libdwelf.h>
#include <glib.h>
#include <zlib.h>

#include "debug_file.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define MAX_CHECKSUM_BYTES (1L << 30)
#define MAX_BUILD_ID_BYTES 64

struct wanted {
	const void *build_id;
	ssize_t build_id_bytes;
	GElf_Word checksum; /* decides if there is no build id */
};

Elf *elf_read(int descriptor)
{
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = descriptor < 0 ? NULL : elf_begin(descriptor, ELF_C_READ, NULL);
	if (elf_kind(elf) == ELF_K_ELF)
		return elf;
	elf_end(elf);
	return NULL;
}

void elf_file_close(struct elf_file *file)
{
	elf_end(file->elf);
	if (file->descriptor >= 0)
		close(file->descriptor);
	*file = NO_ELF_FILE;
}

static uLong checksum_of(int descriptor)
{
	unsigned char block[1 << 16];
	uLong checksum = 0;
	ssize_t count;

	for (off_t done = 0; done < MAX_CHECKSUM_BYTES; done += count) {
		count = pread(descriptor, block, sizeof(block), done);
		if (count <= 0)
			break;
		checksum = crc32(checksum, block, count);
	}
	return checksum;
}

static bool is_wanted(const struct elf_file *file, const struct wanted *wanted)
{
	const void *build_id;

	if (wanted->build_id_bytes <= 0)
		return checksum_of(file->descriptor) == wanted->checksum;
	return dwelf_elf_gnu_build_id(file->elf, &build_id) == wanted->build_id_bytes &&
	       !memcmp(build_id, wanted->build_id, wanted->build_id_bytes);
}

static struct elf_file try_each(const GPtrArray *paths, const struct root *root,
				const struct wanted *wanted)
{
	for (unsigned int i = 0; i < paths->len; i++) {
		struct stat status;
		struct elf_file file = { root_open(root, paths->pdata[i], &status), NULL };

		file.elf = elf_read(file.descriptor);
		if (file.elf && is_wanted(&file, wanted))
			return file;
		elf_file_close(&file);
	}
	return NO_ELF_FILE;
}

static char *path_by_build_id(const unsigned char *id, ssize_t bytes)
{
	GString *path = g_string_new(DEBUG_DIRECTORY "/.build-id/");

	for (ssize_t i = 0; i < bytes; i++)
		g_string_append_printf(path, i ? "%02x" : "%02x/", id[i]);
	return g_string_free(g_string_append(path, ".debug"), FALSE);
}

struct elf_file debug_file_find(Elf *elf, const struct root *root, const char *path)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *directory = g_path_get_dirname(path);
	g_autofree char *name = g_path_get_basename(path);
	struct wanted wanted = { 0 };
	const char *link = dwelf_elf_gnu_debuglink(elf, &wanted.checksum);
	struct elf_file file;

	wanted.build_id_bytes = dwelf_elf_gnu_build_id(elf, &wanted.build_id);
	if (wanted.build_id_bytes > 1 && wanted.build_id_bytes <= MAX_BUILD_ID_BYTES)
		g_ptr_array_add(paths, path_by_build_id(wanted.build_id, wanted.build_id_bytes));
	if (link && !strchr(link, '/')) {
		if (strcmp(link, name) != 0)
			g_ptr_array_add(paths, g_build_filename(directory, link, NULL));
		g_ptr_array_add(paths, g_build_filename(directory, ".debug", link, NULL));
		g_ptr_array_add(paths, g_build_filename(DEBUG_DIRECTORY, directory, link, NULL));
	}
	file = try_each(paths, root, &wanted);
	return file.elf || !root ? file : try_each(paths, NULL, &wanted);
}
