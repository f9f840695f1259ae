// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "perf_map.h"

#define MAX_ENTRIES 1000000
#define BLOCK_BYTES (1 << 16)
/* A file that grows without end must not keep us from the samples. */
#define MAX_BLOCKS_AT_ONCE 256

struct entry {
	uint64_t start;
	uint64_t size;
	char name[];
};

struct perf_map {
	struct root *root;
	char *path;
	uid_t uid;
	ino_t inode;
	off_t done_bytes;
	GTree *entries; /* by their start */
};

static int compare_starts(const void *a, const void *b, void *data G_GNUC_UNUSED)
{
	uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;

	return (first > second) - (first < second);
}

struct perf_map *perf_map_new(struct root *root, pid_t pid, uid_t uid)
{
	struct perf_map *map = g_new(struct perf_map, 1);

	*map = (struct perf_map){
		.root = root_hold(root),
		.path = g_strdup_printf("/tmp/perf-%d.map", pid),
		.uid = uid,
		.entries = g_tree_new_full(compare_starts, NULL, NULL, g_free),
	};
	return map;
}

void perf_map_free(struct perf_map *map)
{
	if (!map)
		return;
	g_tree_unref(map->entries);
	root_release(map->root);
	g_free(map->path);
	g_free(map);
}

static struct entry *last_from(const struct perf_map *map, uint64_t address)
{
	GTreeNode *next = g_tree_upper_bound(map->entries, &address);
	GTreeNode *node = next ? g_tree_node_previous(next) : g_tree_node_last(map->entries);

	return node ? g_tree_node_value(node) : NULL;
}

/* New code takes the place of all that it overlaps. */
static void add_line(struct perf_map *map, char *line)
{
	uint64_t start = strtoull(line, &line, 16), size = strtoull(line, &line, 16);
	struct entry *entry;
	size_t length;

	if (*line++ != ' ' || !size || start + size < start)
		return;
	while ((entry = last_from(map, start + size - 1)) && entry->start + entry->size > start)
		g_tree_remove(map->entries, &entry->start);
	if (g_tree_nnodes(map->entries) == MAX_ENTRIES)
		return;
	length = strnlen(line, MAX_NAME_BYTES);
	entry = g_malloc0(sizeof(*entry) + length + 1);
	*entry = (struct entry){ start, size };
	memcpy(entry->name, line, length);
	g_tree_insert(map->entries, &entry->start, entry);
}

/* Leaves a line that is still being written, and skips one that fills the block. */
static bool read_block(struct perf_map *map, int file)
{
	char block[BLOCK_BYTES], *line = block, *end;
	ssize_t count = pread(file, block, sizeof(block), map->done_bytes);

	for (; count > 0 && (end = memchr(line, '\n', block + count - line)); line = end + 1) {
		*end = '\0';
		add_line(map, line);
	}
	map->done_bytes += line == block && count == BLOCK_BYTES ? count : line - block;
	return count == BLOCK_BYTES;
}

void perf_map_update(struct perf_map *map)
{
	struct stat status;
	int file = root_open(map->root, map->path, &status);

	if (file < 0)
		return;
	if (status.st_uid == map->uid || !status.st_uid) {
		if (status.st_ino != map->inode || status.st_size < map->done_bytes)
			map->done_bytes = 0;
		map->inode = status.st_ino;
		for (int i = 0; i < MAX_BLOCKS_AT_ONCE && read_block(map, file); i++)
			continue;
	}
	close(file);
}

const char *perf_map_find(const struct perf_map *map, uint64_t address)
{
	const struct entry *entry = last_from(map, address);

	return entry && address - entry->start < entry->size ? entry->name : NULL;
}
