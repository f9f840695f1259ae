// SPDX-License-Identifier: GPL-2.0-or-later
/* The file is replaced after each reading, so a geryond that was killed goes on where it was. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <stdio.h>
#include <unistd.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "client.h"
#include "daemon.h"
#include "gpu_books.h"
#include "names.h"

/* Of a CPU. The history's share, and the sampler's lag, must fit in the rest of 0.2%. */
#define CPU_PART 0.0015
#define GROUP_REVIEW_NS (10 * NS_PER_S)
#define NO_GROUP ((gid_t)-1)

struct gpu_keeper {
	struct gpu_sampler sampler;
	struct geryon *geryon;
	int lock;
	gid_t readers;
	uint64_t readers_due_ns;
	int last_error;
	GHashTable *reported; /* problems, so that each is logged once */
};

static gid_t find_readers(void)
{
	struct group group, *found = NULL;
	static char room[1 << 20];
	gid_t gid;

	if (module_is_loaded())
		return module_readers_gid(&gid) ? gid : NO_GROUP;
	getgrnam_r(READERS_GROUP, &group, room, sizeof(room), &found);
	return found ? found->gr_gid : NO_GROUP;
}

static bool write_draft(const char *path, GBytes *bytes, gid_t readers)
{
	int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
	size_t size;
	const void *data = g_bytes_get_data(bytes, &size);
	struct stat status;
	bool is_whole;

	if (file < 0)
		return false;
	/* The service has that group already, and may not call fchown(). */
	if (readers != NO_GROUP && !fstat(file, &status) &&
	    (status.st_gid == readers || !fchown(file, -1, readers)))
		fchmod(file, 0640);
	/* A write that stops short sets none. */
	errno = ENOSPC;
	is_whole = write(file, data, size) == (ssize_t)size;
	return !close(file) && is_whole;
}

static void publish(struct gpu_keeper *keeper)
{
	const struct gpu_books *books = keeper->sampler.books;
	g_autofree char *draft = g_strconcat(gpu_books_path(), ".new", NULL);
	g_autoptr(GBytes) bytes = gpu_books_pack(books, true);
	int error = 0;

	if (books->read_ns >= keeper->readers_due_ns) {
		keeper->readers = find_readers();
		keeper->readers_due_ns = books->read_ns + GROUP_REVIEW_NS;
	}
	if (!write_draft(draft, bytes, keeper->readers) || rename(draft, gpu_books_path()))
		error = errno;
	if (error && error != keeper->last_error)
		warnx("cannot write %s: %s", gpu_books_path(), g_strerror(error));
	keeper->last_error = error;
}

/* Takes @problem. */
static void report(struct gpu_keeper *keeper, char *problem)
{
	g_autofree char *shown = name_on_screen(problem);

	if (g_hash_table_add(keeper->reported, problem))
		warnx("%s", shown);
}

static void after_reading(struct gpu_sampler *sampler)
{
	const struct gpu_books *books = sampler->books;

	if (gpus_problem(sampler->gpus))
		report(sampler->context, g_strdup(gpus_problem(sampler->gpus)));
	for (unsigned int i = 0; i < books->devices->len; i++)
		if (gpu_books_device(books, i)->problem)
			report(sampler->context,
			       g_strdup_printf("GPU %u: %s", i,
					       gpu_books_device(books, i)->problem));
	if (books->devices->len)
		publish(sampler->context);
}

/* To ask for a module that is not there makes the kernel run modprobe. */
static bool identify(struct gpu_process *process, void *geryon)
{
	return gpu_process_read(process, module_is_loaded() ? geryon : NULL);
}

static bool lock_books(struct gpu_keeper *keeper)
{
	g_autofree char *directory = g_path_get_dirname(gpu_books_path());
	g_autofree char *path = g_strconcat(gpu_books_path(), ".lock", NULL);

	if (!mkdir(directory, 0755))
		chmod(directory, 0755);
	keeper->lock = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (keeper->lock >= 0 && !flock(keeper->lock, LOCK_EX | LOCK_NB))
		return true;
	if (errno == EWOULDBLOCK)
		warnx("another geryond keeps %s, so the GPUs' figures are taken from there",
		      gpu_books_path());
	else
		warn("the GPUs are not counted: %s", path);
	return false;
}

/* NVML can take seconds to start, so the history does not wait for this. */
static bool begin(struct gpu_sampler *sampler)
{
	struct gpu_keeper *keeper = sampler->context;

	sampler->gpus = gpus_open("/");
	if (!(gpus_are_present(sampler->gpus) || gpus_may_come("/")) || !lock_books(keeper)) {
		g_clear_pointer(&sampler->gpus, gpus_close);
		return false;
	}
	sampler->books = gpu_books_load(gpu_books_path());
	if (!sampler->books && errno != ENOENT)
		warn("the GPUs' books start from zero: %s", gpu_books_path());
	sampler->books = sampler->books ?: gpu_books_new();
	sampler->books->identify = identify;
	sampler->books->identify_context = keeper->geryon = geryon_new();
	return true;
}

struct gpu_keeper *gpu_keeper_start(const struct gpu_config *config)
{
	struct gpu_keeper *keeper;

	if (!config->interval_ns)
		return NULL;
	keeper = g_new(struct gpu_keeper, 1);
	*keeper = (struct gpu_keeper){
		.sampler = { .shortest_ns = config->interval_ns,
			     .cpu_part = CPU_PART,
			     .begin = begin,
			     .after_reading = after_reading,
			     .context = keeper },
		.lock = -1,
		.reported = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	};
	gpu_sampler_start(&keeper->sampler);
	return keeper;
}

bool gpu_keeper_stop(struct gpu_keeper *keeper)
{
	struct gpu_books *books;
	bool has_read;

	if (!keeper)
		return false;
	gpu_sampler_stop(&keeper->sampler);
	books = keeper->sampler.books;
	has_read = books;
	if (has_read) {
		gpu_sampler_read(&keeper->sampler);
		gpu_books_flush(books);
		books->interval_ns = 0;
		after_reading(&keeper->sampler);
	}
	gpus_close(keeper->sampler.gpus);
	gpu_books_free(keeper->sampler.books);
	geryon_free(keeper->geryon);
	if (keeper->lock >= 0)
		close(keeper->lock);
	g_hash_table_unref(keeper->reported);
	g_free(keeper);
	return has_read;
}
