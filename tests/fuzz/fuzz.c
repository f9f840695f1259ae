// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * One program holds every target, and FUZZ_TARGET picks one. With FUZZ_EXPECT set to "accepted"
 * or "refused", the other outcome is a failure too.
 *
 * Most readers refuse a file by exiting, and leave memory and streams to the kernel. Here such
 * an exit jumps back to survive(), which closes the streams and excuses the memory. A leak on
 * any other path is reported when the process ends.
 */
#include <err.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <jansson.h>
#include <sanitizer/allocator_interface.h>
#include <sanitizer/lsan_interface.h>

#include "command.h"
#include "fuzz.h"

#define MAX_BLOCKS (1 << 22)
#define PART_SEPARATOR "\n%%\n"
#define ZONE_WITH_SUMMER_TIME "CET-1CEST,M3.5.0,M10.5.0/3"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct target *target;
static const char *expected;
static char *scratch;

/* Of the reader that is running. */
static jmp_buf *way_out;
static GPtrArray *streams;
static const volatile void *blocks[MAX_BLOCKS];
static size_t nr_blocks;

static void note_block(const volatile void *block, size_t size G_GNUC_UNUSED)
{
	if (way_out && nr_blocks < MAX_BLOCKS)
		blocks[nr_blocks++] = block;
}

static void note_free(const volatile void *block)
{
	if (way_out && nr_blocks && blocks[nr_blocks - 1] == block)
		nr_blocks--;
}

static FILE *note_stream(FILE *stream)
{
	if (way_out && stream)
		g_ptr_array_add(streams, stream);
	return stream;
}

STAND_IN(FILE *, fopen, const char *path, const char *mode)
{
	return note_stream(__real_fopen(path, mode));
}

STAND_IN(FILE *, fmemopen, void *bytes, size_t size, const char *mode)
{
	return note_stream(__real_fmemopen(bytes, size, mode));
}

STAND_IN(int, fclose, FILE *stream)
{
	if (way_out)
		g_ptr_array_remove_fast(streams, stream);
	return __real_fclose(stream);
}

STAND_IN(_Noreturn void, exit, int status)
{
	if (!way_out)
		__real_exit(status);
	g_assert(status == EXIT_FAILURE || status == EXIT_USAGE);
	longjmp(*way_out, 1);
}

/* err() has no stand-in: no content may fail a system call, and libFuzzer reports the exit. */
STAND_IN(G_GNUC_PRINTF(2, 3) _Noreturn void, errx, int status, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vwarnx(format, arguments);
	va_end(arguments);
	/* Under ASan that can only be JSON refusing a NaN. */
	g_assert(strcmp(format, "out of memory") != 0);
	__wrap_exit(status);
}

/* In place of the C library's, which GLib calls: the disk would set the pace. */
int fsync(int fd G_GNUC_UNUSED)
{
	return 0;
}

bool survive(bool (*read)(struct input input), struct input input)
{
	jmp_buf here, *outer = way_out;
	size_t first_block = outer ? nr_blocks : 0;
	unsigned int first_stream = streams->len;
	bool accepted;

	nr_blocks = first_block;
	way_out = &here;
	if (!setjmp(here)) {
		accepted = read(input);
		g_assert(streams->len == first_stream);
	} else {
		accepted = false;
		while (streams->len > first_stream)
			fclose(streams->pdata[streams->len - 1]);
		for (size_t i = first_block; i < nr_blocks; i++)
			if (__sanitizer_get_ownership(blocks[i]))
				__lsan_ignore_object((const void *)blocks[i]);
	}
	way_out = outer;
	return accepted;
}

const char *scratch_directory(void)
{
	return scratch;
}

const char *scratch_path(const char *name)
{
	g_autofree char *path = g_build_filename(scratch, name, NULL);

	return g_intern_string(path);
}

const char *scratch_write(const char *name, struct input content)
{
	const char *path = scratch_path(name);
	g_autoptr(GError) error = NULL;

	g_file_set_contents_full(path, content.bytes, (gssize)content.size,
				 G_FILE_SET_CONTENTS_NONE, 0600, &error);
	g_assert_no_error(error);
	return path;
}

static void empty_scratch(void)
{
	g_autoptr(GDir) entries = g_dir_open(scratch, 0, NULL);
	const char *name;

	while ((name = g_dir_read_name(entries)))
		unlink(scratch_path(name));
}

static void remove_scratch(void)
{
	empty_scratch();
	rmdir(scratch);
}

struct input take_part(struct input *rest)
{
	const char *end = memmem(rest->bytes, rest->size, PART_SEPARATOR, strlen(PART_SEPARATOR));
	struct input part = { rest->bytes, end ? (size_t)(end + 1 - rest->bytes) : rest->size };
	size_t taken = end ? part.size - 1 + strlen(PART_SEPARATOR) : part.size;

	*rest = (struct input){ rest->bytes + taken, rest->size - taken };
	return part;
}

char *text_of(struct input input)
{
	return g_strndup(input.bytes, input.size);
}

/* With no @name, lists them all and exits. */
static const struct target *require_target(const char *name)
{
	static const struct target *const lists[] = {
		analyze_targets, bill_targets,	   ctl_targets,	  exporter_targets,
		gpu_targets,	 http_targets,	   meter_targets, netlink_targets,
		profile_targets, runtimes_targets, text_targets,
	};

	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
		for (const struct target *each = lists[i]; each->name; each++) {
			if (!name)
				printf("%s %u\n", each->name, each->quick_runs);
			else if (!strcmp(name, each->name))
				return each;
		}
	}
	if (name)
		errx(EXIT_USAGE, "there is no target '%s'; unset FUZZ_TARGET to list them", name);
	exit(EXIT_SUCCESS);
}

int LLVMFuzzerInitialize(int *argc G_GNUC_UNUSED, char ***argv G_GNUC_UNUSED)
{
	target = require_target(getenv("FUZZ_TARGET"));
	expected = getenv("FUZZ_EXPECT");
	scratch = g_build_filename(getenv("TMPDIR") ?: "/tmp", "geryon-fuzz-XXXXXX", NULL);
	if (!mkdtemp(scratch))
		err(EXIT_FAILURE, "cannot create %s", scratch);
	atexit(remove_scratch);
	setenv("TMPDIR", scratch, true);
	setenv("TZ", ZONE_WITH_SUMMER_TIME, true);
	/* A meter's command would run as that user, whom a directory server might be asked for. */
	unsetenv("SUDO_UID");

	g_set_prgname(target->name);
	g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
	json_object_seed(1);
	streams = g_ptr_array_new();
	__sanitizer_install_malloc_and_free_hooks(note_block, note_free);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	bool accepted = survive(target->read, (struct input){ (const char *)data, size });

	if (expected)
		g_assert_cmpstr(accepted ? "accepted" : "refused", ==, expected);
	empty_scratch();
	return 0;
}
