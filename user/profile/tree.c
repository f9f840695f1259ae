// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "names.h"
#include "tree.h"

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

static guint hash_place(const void *key)
{
	const struct node *node = key;

	return node->parent->index * 2654435761U + node->frame->index;
}

static gboolean places_match(const void *a, const void *b)
{
	const struct node *first = a, *second = b;

	return first->parent == second->parent && first->frame == second->frame;
}

static void frame_free(void *frame)
{
	g_free(((struct frame *)frame)->name);
	g_free(frame);
}

struct profile *profile_new(void)
{
	struct profile *profile = g_new(struct profile, 1);

	*profile = (struct profile){
		.frames = g_ptr_array_new_with_free_func(frame_free),
		.nodes = g_ptr_array_new_with_free_func(g_free),
		.frames_by_name = g_hash_table_new(g_str_hash, g_str_equal),
		.nodes_by_place = g_hash_table_new(hash_place, places_match),
		.root = g_new0(struct node, 1),
	};
	g_ptr_array_add(profile->nodes, profile->root);
	return profile;
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	g_hash_table_unref(profile->nodes_by_place);
	g_hash_table_unref(profile->frames_by_name);
	g_ptr_array_unref(profile->nodes);
	g_ptr_array_unref(profile->frames);
	g_free(profile->subject);
	g_free(profile->modelled_by);
	g_free(profile->event);
	g_free(profile);
}

char *printable(const char *bytes)
{
	g_autofree char *start = g_strndup(bytes, strnlen(bytes, MAX_NAME_BYTES + 4));
	GString *text = name_escape(g_string_new(NULL), start, NAME_IN_PAGE);

	/* XML has no way to write U+FFFE and U+FFFF. */
	g_string_replace(text, "\xef\xbf\xbe", REPLACEMENT_CHARACTER, 0);
	g_string_replace(text, "\xef\xbf\xbf", REPLACEMENT_CHARACTER, 0);
	if (text->len > MAX_NAME_BYTES)
		*g_utf8_find_prev_char(text->str, text->str + MAX_NAME_BYTES + 1) = '\0';
	return g_string_free(text, FALSE);
}

struct frame *profile_frame(struct profile *profile, const char *name)
{
	struct frame *frame = g_hash_table_lookup(profile->frames_by_name, name);
	g_autofree char *shown = NULL;

	if (frame)
		return frame;
	/* Folded stacks have a semicolon between frames, and no way to quote one. */
	shown = g_strdelimit(printable(*name ? name : "[unnamed]"), ";", ':');
	frame = g_hash_table_lookup(profile->frames_by_name, shown);
	if (frame)
		return frame;
	frame = g_new(struct frame, 1);
	*frame = (struct frame){ .name = g_steal_pointer(&shown), .index = profile->frames->len };
	g_ptr_array_add(profile->frames, frame);
	g_hash_table_insert(profile->frames_by_name, frame->name, frame);
	return frame;
}

struct node *profile_child(struct profile *profile, struct node *parent, struct frame *frame)
{
	struct node place = { parent, frame, .index = profile->nodes->len,
			      .depth = parent->depth + 1 };
	struct node *node = g_hash_table_lookup(profile->nodes_by_place, &place);

	if (node || place.index > MAX_NODES || place.depth > MAX_DEPTH)
		return node;
	node = g_memdup2(&place, sizeof(place));
	g_ptr_array_add(profile->nodes, node);
	g_hash_table_add(profile->nodes_by_place, node);
	return node;
}

struct node *profile_stack(struct profile *profile, struct frame *const *frames, size_t count)
{
	struct node *node = profile->root;

	for (size_t i = 0; i < count; i++) {
		struct node *child = profile_child(profile, node, frames[i]);

		if (!child) {
			profile->shortened_stacks++;
			break;
		}
		node = child;
	}
	return node;
}

bool profile_set_baseline(struct profile *profile, const struct profile *baseline)
{
	g_autoptr(GPtrArray) twins = g_ptr_array_new();

	for (unsigned int i = 0; i < baseline->nodes->len; i++) {
		const struct node *old = baseline->nodes->pdata[i];
		struct node *twin = profile->root;

		if (old->parent)
			twin = profile_child(profile, twins->pdata[old->parent->index],
					     profile_frame(profile, old->frame->name));
		if (!twin)
			return false;
		twin->own.baseline_uj = old->own.energy_uj;
		g_ptr_array_add(twins, twin);
	}
	profile->has_baseline = true;
	return true;
}

/* A function that is on a stack twice counts once. */
static void add_to_frames(const struct node *leaf, unsigned int *last_leaf)
{
	usage_add(&leaf->frame->own, &leaf->own);
	for (const struct node *node = leaf; node->parent; node = node->parent) {
		if (last_leaf[node->frame->index] != leaf->index)
			usage_add(&node->frame->total, &leaf->own);
		last_leaf[node->frame->index] = leaf->index;
	}
}

void profile_add_up(struct profile *profile)
{
	unsigned int *last_leaf = g_new0(unsigned int, profile->frames->len + 1);

	for (unsigned int i = 0; i < profile->frames->len; i++) {
		struct frame *frame = profile->frames->pdata[i];

		frame->own = frame->total = (struct usage){ 0 };
	}
	for (unsigned int i = 0; i < profile->nodes->len; i++) {
		struct node *node = profile->nodes->pdata[i];

		node->total = node->own;
	}
	for (unsigned int i = profile->nodes->len - 1; i; i--) {
		struct node *node = profile->nodes->pdata[i];

		usage_add(&node->parent->total, &node->total);
		if (!usage_is_empty(&node->own))
			add_to_frames(node, last_leaf);
	}
	g_free(last_leaf);
}
