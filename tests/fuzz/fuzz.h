/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a fuzz target is, and what it may use. */
#ifndef GERYON_FUZZ_H
#define GERYON_FUZZ_H

#include <stdbool.h>
#include <stddef.h>

#include <glib.h>

/* The linker sends the product's calls of a function to its stand-in; build.mk lists them. */
#define STAND_IN(type, name, ...)        \
	type __real_##name(__VA_ARGS__); \
	type __wrap_##name(__VA_ARGS__); \
	type __wrap_##name(__VA_ARGS__)

struct input {
	const char *bytes;
	size_t size;
};

/* Lists of these end with an empty one. */
struct target {
	const char *name; /* also of its directory in seeds/ */
	bool (*read)(struct input input); /* whether the reader accepted it; exiting is refusing */
	unsigned int quick_runs;
};

extern const struct target analyze_targets[], bill_targets[], ctl_targets[], exporter_targets[],
	gpu_targets[], http_targets[], meter_targets[], netlink_targets[], profile_targets[],
	runtimes_targets[], text_targets[];

/* Returns false, instead of ending the process, if @read exits as a refusal does. */
bool survive(bool (*read)(struct input input), struct input input);

/* Empty at the start of each input. */
const char *scratch_directory(void);
/* Each returns the file's path, which lasts. @name never comes from the input. */
const char *scratch_path(const char *name);
const char *scratch_write(const char *name, struct input content);

/* Takes what comes before the next line of "%%", or else all, from @rest. */
struct input take_part(struct input *rest);
/* Up to the first NUL. The caller frees it. */
char *text_of(struct input input);

#endif /* GERYON_FUZZ_H */
