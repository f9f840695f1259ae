// SPDX-License-Identifier: GPL-2.0-or-later
/* pprof's profile.proto, compressed by gzip. A frame is one function and one location, of one id. */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include <zlib.h>

#include "formats.h"

enum profile_field {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_DURATION_NS = 10,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_SAMPLE_TYPE = 14,
};

/* Of the messages inside it. */
enum field {
	FIELD_ID = 1,
	TYPE_NAME = 1,
	TYPE_UNIT = 2,
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES = 2,
	MAPPING_HAS_FUNCTIONS = 7,
	LOCATION_MAPPING = 2,
	LOCATION_LINE = 4,
	LINE_FUNCTION = 1,
	FUNCTION_NAME = 2,
};

#define WIRE_VARINT 0
#define WIRE_BYTES 2
#define THE_MAPPING 1
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

struct encoder {
	GString *out;
	uint64_t nr_strings;
};

static void put_varint(GString *out, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		g_string_append_c(out, (char)(number | 0x80));
	g_string_append_c(out, (char)number);
}

static GString *put_number(GString *out, unsigned int field, uint64_t number)
{
	put_varint(out, field << 3 | WIRE_VARINT);
	put_varint(out, number);
	return out;
}

/* Frees @bytes. */
static void put_bytes(GString *out, unsigned int field, GString *bytes)
{
	put_varint(out, field << 3 | WIRE_BYTES);
	put_varint(out, bytes->len);
	g_string_append_len(out, bytes->str, (gssize)bytes->len);
	g_string_free(bytes, TRUE);
}

static GString *message_with(unsigned int field, uint64_t number)
{
	return put_number(g_string_new(NULL), field, number);
}

static uint64_t add_string(struct encoder *encoder, const char *text)
{
	put_bytes(encoder->out, PROFILE_STRING, g_string_new(text));
	return encoder->nr_strings++;
}

/* Returns its name. */
static uint64_t add_sample_type(struct encoder *encoder, const char *name, const char *unit)
{
	uint64_t index = add_string(encoder, name);

	put_bytes(encoder->out, PROFILE_SAMPLE_TYPE,
		  put_number(message_with(TYPE_NAME, index), TYPE_UNIT, add_string(encoder, unit)));
	return index;
}

static void add_frame(struct encoder *encoder, uint64_t id, const char *name)
{
	GString *location = put_number(message_with(FIELD_ID, id), LOCATION_MAPPING, THE_MAPPING);

	put_bytes(encoder->out, PROFILE_FUNCTION,
		  put_number(message_with(FIELD_ID, id), FUNCTION_NAME, add_string(encoder, name)));
	put_bytes(location, LOCATION_LINE, message_with(LINE_FUNCTION, id));
	put_bytes(encoder->out, PROFILE_LOCATION, location);
}

static void add_sample(struct encoder *encoder, const struct node *leaf, bool has_time)
{
	GString *sample = g_string_new(NULL), *ids = g_string_new(NULL);
	GString *values = g_string_new(NULL);

	for (const struct node *node = leaf; node->parent; node = node->parent)
		put_varint(ids, node->frame->index + 1);
	put_varint(values, leaf->own.energy_uj);
	if (has_time) {
		put_varint(values, leaf->own.cpu_ns);
		put_varint(values, leaf->own.samples);
	}
	put_bytes(sample, SAMPLE_LOCATIONS, ids);
	put_bytes(sample, SAMPLE_VALUES, values);
	put_bytes(encoder->out, PROFILE_SAMPLE, sample);
}

static void add_description(struct encoder *encoder, const struct profile *profile)
{
	g_autoptr(GPtrArray) comments = list_losses(profile);

	add_string(encoder, "");
	put_number(encoder->out, PROFILE_DEFAULT_SAMPLE_TYPE,
		   add_sample_type(encoder, "energy", "microjoules"));
	if (profile->event) {
		add_sample_type(encoder, "cpu", "nanoseconds");
		add_sample_type(encoder, "samples", "count");
		put_number(encoder->out, PROFILE_DURATION_NS, profile->duration_ns);
	}
	g_ptr_array_insert(comments, 0, g_strdup(profile->subject));
	g_ptr_array_insert(comments, 1, describe_profile(profile));
	for (unsigned int i = 0; i < comments->len; i++)
		put_number(encoder->out, PROFILE_COMMENT, add_string(encoder, comments->pdata[i]));
	/* This keeps pprof from looking for binaries. */
	put_bytes(encoder->out, PROFILE_MAPPING,
		  put_number(message_with(FIELD_ID, THE_MAPPING), MAPPING_HAS_FUNCTIONS, true));
}

static void write_compressed(FILE *file, const GString *bytes)
{
	z_stream stream = { .next_in = (Bytef *)bytes->str, .avail_in = bytes->len };
	int status = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
				  MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);
	Bytef block[1 << 14];

	while (status == Z_OK) {
		stream.next_out = block;
		stream.avail_out = sizeof(block);
		status = deflate(&stream, Z_FINISH);
		fwrite(block, 1, sizeof(block) - stream.avail_out, file);
	}
	if (status != Z_STREAM_END)
		errx(EXIT_FAILURE, "cannot compress the profile: %s", zError(status));
	deflateEnd(&stream);
}

void write_pprof(FILE *file, const struct profile *profile)
{
	g_autoptr(GString) out = g_string_new(NULL);
	struct encoder encoder = { out, 0 };

	add_description(&encoder, profile);
	for (unsigned int i = 0; i < profile->frames->len; i++)
		add_frame(&encoder, i + 1, ((struct frame *)profile->frames->pdata[i])->name);
	for (unsigned int i = 0; i < profile->nodes->len; i++) {
		const struct node *node = profile->nodes->pdata[i];

		if (node->own.energy_uj || node->own.cpu_ns || node->own.samples)
			add_sample(&encoder, node, profile->event);
	}
	write_compressed(file, out);
}
