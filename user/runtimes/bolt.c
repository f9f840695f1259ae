// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The file is a copy-on-write B+ tree of pages, in this machine's byte order. Pages 0 and 1 take
 * turns to say where the root is. A value may be a bucket, which is another tree; a small one
 * holds its only page within the value.
 *
 * No lock is taken, as that would hold up the runtime. A commit's pages are not written over
 * before the next commit is complete, so a query is good if there has been none meanwhile.
 */
#include <stddef.h>
#include <string.h>
#include <unistd.h>

#include "readers.h"

#define MAGIC 0xed0cdaed
#define VERSION 2
#define BRANCH_PAGE 0x01
#define LEAF_PAGE 0x02
#define BUCKET_ELEMENT 0x01
#define FNV_OFFSET 0xcbf29ce484222325
#define FNV_PRIME 0x100000001b3

#define MAX_ATTEMPTS 3
#define MAX_DEPTH 8
#define MAX_KEY_BYTES 512
/* Ends any walk of pages that point to each other. */
#define MAX_READS 8192

struct page_header {
	uint64_t id;
	uint16_t flags;
	uint16_t count;
	uint32_t overflow;
};

struct bucket_header {
	uint64_t root; /* 0 if its page follows */
	uint64_t sequence;
};

struct meta {
	uint32_t magic;
	uint32_t version;
	uint32_t page_size;
	uint32_t flags;
	struct bucket_header root;
	uint64_t free_list;
	uint64_t nr_pages;
	uint64_t transaction;
	uint64_t checksum;
};

/* A key's position counts from its element, and a leaf's value follows its key. */
union stored_element {
	struct {
		uint32_t position;
		uint32_t key_size;
		uint64_t page;
	} branch;
	struct {
		uint32_t flags;
		uint32_t position;
		uint32_t key_size;
		uint32_t value_size;
	} leaf;
};

struct bolt {
	struct user_files *files;
	int fd;
	uint64_t page_size;
	unsigned int reads_left;
};

struct page {
	uint64_t offset;
	unsigned int count;
	bool is_leaf;
};

struct element {
	char key[MAX_KEY_BYTES + 1];
	bool key_is_cut;
	uint64_t child_offset; /* on a branch */
	struct bolt_value value; /* on a leaf */
};

static bool read_at(struct bolt *bolt, void *bytes, size_t size, uint64_t offset)
{
	if (!bolt->reads_left)
		return false;
	bolt->reads_left--;
	return user_file_read_at(bolt->files, bolt->fd, bytes, size, offset);
}

static bool read_meta(struct bolt *bolt, uint64_t page_offset, struct meta *meta)
{
	uint64_t sum = FNV_OFFSET;

	if (!read_at(bolt, meta, sizeof(*meta), page_offset + sizeof(struct page_header)))
		return false;
	for (size_t i = 0; i < offsetof(struct meta, checksum); i++)
		sum = (sum ^ ((const unsigned char *)meta)[i]) * FNV_PRIME;
	return meta->magic == MAGIC && meta->version == VERSION && meta->checksum == sum;
}

/* Either may be half written. */
static bool read_last_commit(struct bolt *bolt, uint64_t *transaction, struct bolt_value *root)
{
	struct meta first, second;
	bool has_first, takes_second;
	uint64_t second_offset;

	bolt->reads_left = MAX_READS;
	has_first = read_meta(bolt, 0, &first);
	second_offset = has_first ? first.page_size : (uint64_t)sysconf(_SC_PAGESIZE);
	takes_second = read_meta(bolt, second_offset, &second) &&
		       (!has_first || second.transaction > first.transaction);
	if (!has_first && !takes_second)
		return false;
	bolt->page_size = second_offset;
	*transaction = takes_second ? second.transaction : first.transaction;
	*root = (struct bolt_value){
		.offset = (takes_second ? second_offset : 0) + sizeof(struct page_header) +
			  offsetof(struct meta, root),
		.is_bucket = true,
	};
	return true;
}

static bool read_page(struct bolt *bolt, uint64_t offset, struct page *page)
{
	struct page_header header;

	if (!read_at(bolt, &header, sizeof(header), offset))
		return false;
	*page = (struct page){ offset, header.count, header.flags == LEAF_PAGE };
	return header.flags == LEAF_PAGE || header.flags == BRANCH_PAGE;
}

static bool read_top_page(struct bolt *bolt, struct bolt_value bucket, struct page *page)
{
	struct bucket_header header;

	return bucket.is_bucket && read_at(bolt, &header, sizeof(header), bucket.offset) &&
	       read_page(bolt,
			 header.root ? header.root * bolt->page_size :
				       bucket.offset + sizeof(header),
			 page);
}

static bool read_element(struct bolt *bolt, const struct page *page, unsigned int index,
			 struct element *element)
{
	union stored_element stored;
	uint64_t offset = page->offset + sizeof(struct page_header) + index * sizeof(stored);
	uint32_t key_size;

	if (!read_at(bolt, &stored, sizeof(stored), offset))
		return false;
	offset += page->is_leaf ? stored.leaf.position : stored.branch.position;
	key_size = page->is_leaf ? stored.leaf.key_size : stored.branch.key_size;
	*element = (struct element){
		.key_is_cut = key_size > MAX_KEY_BYTES,
		.child_offset = stored.branch.page * bolt->page_size,
		.value = { offset + key_size, stored.leaf.value_size,
			   stored.leaf.flags & BUCKET_ELEMENT },
	};
	return read_at(bolt, element->key, MIN(key_size, MAX_KEY_BYTES), offset);
}

/* The last element whose key is not above @key. */
static bool search_page(struct bolt *bolt, const struct page *page, const char *key,
			struct element *found)
{
	unsigned int low = 0, high = page->count;

	while (low < high) {
		unsigned int middle = (low + high) / 2;
		struct element element;

		if (!read_element(bolt, page, middle, &element))
			return false;
		if (strcmp(element.key, key) > 0) {
			high = middle;
		} else {
			*found = element;
			low = middle + 1;
		}
	}
	return low;
}

static bool find_key(struct bolt *bolt, struct bolt_value *value, const char *key)
{
	struct element element;
	struct page page;

	if (!read_top_page(bolt, *value, &page))
		return false;
	for (int depth = 0; depth < MAX_DEPTH && search_page(bolt, &page, key, &element); depth++) {
		if (page.is_leaf) {
			*value = element.value;
			return !strcmp(element.key, key);
		}
		if (!read_page(bolt, element.child_offset, &page))
			break;
	}
	return false;
}

bool bolt_find(struct bolt *bolt, struct bolt_value *value, const char *const *keys)
{
	for (; *keys; keys++)
		if (!find_key(bolt, value, *keys))
			return false;
	return true;
}

void bolt_each(struct bolt *bolt, struct bolt_value bucket,
	       void (*take)(struct bolt *bolt, const char *key, struct bolt_value value,
			    void *context),
	       void *context)
{
	struct page pages[MAX_DEPTH];
	unsigned int next[MAX_DEPTH] = { 0 };
	int depth = read_top_page(bolt, bucket, &pages[0]) ? 0 : -1;

	while (depth >= 0) {
		struct element element;

		if (next[depth] == pages[depth].count ||
		    !read_element(bolt, &pages[depth], next[depth]++, &element)) {
			depth--;
		} else if (pages[depth].is_leaf) {
			if (!element.key_is_cut)
				take(bolt, element.key, element.value, context);
		} else if (depth + 1 < MAX_DEPTH &&
			   read_page(bolt, element.child_offset, &pages[depth + 1])) {
			next[++depth] = 0;
		}
	}
}

char *bolt_text(struct bolt *bolt, struct bolt_value value, size_t max_bytes)
{
	char *text;

	if (value.is_bucket || value.size > max_bytes)
		return NULL;
	text = g_malloc0((size_t)value.size + 1);
	if (!read_at(bolt, text, value.size, value.offset))
		g_clear_pointer(&text, g_free);
	return text;
}

json_t *bolt_query(struct user_files *files, const char *path, const char *id,
		   json_t *(*query)(struct bolt *bolt, struct bolt_value root, const char *id))
{
	struct bolt bolt = { .files = files, .fd = user_file_open(files, path, S_IFREG) };
	json_t *answer = NULL;
	struct bolt_value root;
	uint64_t before, after;

	if (bolt.fd < 0)
		return NULL;
	for (int i = 0; i < MAX_ATTEMPTS && read_last_commit(&bolt, &before, &root); i++) {
		answer = query(&bolt, root, id);
		if (read_last_commit(&bolt, &after, &root) && after == before)
			break;
		g_clear_pointer(&answer, json_decref);
	}
	close(bolt.fd);
	return answer;
}
