// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <sys/sysinfo.h>

#include <glib/gstdio.h>

#include "client.h"
#include "command.h"
#include "model.h"

#define FORMAT "geryon-learned"
#define VERSION 1
#define SET_ASIDE_PATH LEARNED_PATH ".old"
#define MACHINE_ID_PATH "/sys/class/dmi/id/product_uuid"
#define MAX_FILE_BYTES (1 << 20)
/* The kernel keeps a little memory for itself, and not always the same. */
#define MEMORY_TOLERANCE 0.05

/* The module checks the CPUs. These tell a cloned disk, and memory that was added. */
struct machine {
	const char *id;
	json_int_t memory_mib;
};

static struct machine this_machine(void)
{
	static char *id;
	struct sysinfo system;

	if (!id && g_file_get_contents(MACHINE_ID_PATH, &id, NULL, NULL))
		g_strchomp(id);
	sysinfo(&system);
	return (struct machine){ id ? id : "",
				 (json_int_t)(system.totalram * system.mem_unit >> 20) };
}

static bool is_this_machine(const struct machine *saved)
{
	struct machine here = this_machine();

	return !strcmp(saved->id, here.id) && (double)llabs(saved->memory_mib - here.memory_mib) <=
						      MEMORY_TOLERANCE * (double)here.memory_mib;
}

static enum learned_outcome unfit(const char *cause)
{
	warnx(LEARNED_PATH " is not used: %s", cause);
	return LEARNED_UNFIT;
}

static enum learned_outcome restore_package(struct geryon *geryon, json_t *entry)
{
	g_autofree guchar *bytes = NULL;
	json_error_t problem;
	const char *state;
	int package, die, error;
	gsize size;

	if (json_unpack_ex(entry, &problem, 0, "{s:i, s:i, s:s}", "package", &package, "die", &die,
			   "state", &state))
		return unfit(problem.text);
	bytes = g_base64_decode(state, &size);
	error = geryon_set_learned(geryon, package, die, bytes, size);
	if (error == -EXDEV || error == -EBADMSG || error == -EPROTONOSUPPORT)
		return unfit(geryon_error(geryon));
	if (error)
		warnx("cannot restore what the module had learned: %s", geryon_error(geryon));
	return error ? LEARNED_FAILED : LEARNED_RESTORED;
}

static enum learned_outcome restore_packages(struct geryon *geryon, json_t *document)
{
	enum learned_outcome outcome = LEARNED_RESTORED;
	struct machine machine;
	json_t *packages, *entry;
	json_error_t problem;
	const char *format;
	size_t index;
	int version;

	if (json_unpack(document, "{s:s, s:i}", "format", &format, "version", &version) ||
	    strcmp(format, FORMAT) != 0)
		return unfit("it is not in format " FORMAT);
	if (version != VERSION)
		return unfit("it was saved by a newer Geryon");
	if (json_unpack_ex(document, &problem, 0, "{s:s, s:I, s:o}", "machine", &machine.id,
			   "memory_mib", &machine.memory_mib, "packages", &packages))
		return unfit(problem.text);
	if (machine.memory_mib < 0 || !json_is_array(packages))
		return unfit("it is damaged");
	if (!is_this_machine(&machine))
		return unfit("it was learned on other hardware");
	json_array_foreach(packages, index, entry) {
		enum learned_outcome its = restore_package(geryon, entry);

		outcome = MAX(outcome, its);
	}
	return outcome;
}

static enum learned_outcome restore(struct geryon *geryon, const char *path)
{
	json_auto_t *document = NULL;
	json_error_t problem;
	GStatBuf file;

	if (g_stat(path, &file))
		return LEARNED_RESTORED;
	if (access(path, R_OK)) {
		warn("cannot read %s", path);
		return LEARNED_FAILED;
	}
	if (file.st_size > MAX_FILE_BYTES)
		return unfit("it is over 1 MiB");
	document = json_load_file(path, 0, &problem);
	return document ? restore_packages(geryon, document) : unfit(problem.text);
}

enum learned_outcome learned_read(const char *path)
{
	struct client client = client_connect_only();
	enum learned_outcome outcome = restore(client.geryon, path);

	client_close(&client);
	return outcome;
}

int learned_restore(void)
{
	return learned_read(LEARNED_PATH) == LEARNED_FAILED ? EXIT_FAILURE : EXIT_SUCCESS;
}

static char *describe(struct geryon_learned **learned)
{
	struct machine machine = this_machine();
	json_t *packages = json_array();
	json_auto_t *document = json_pack("{s:s, s:i, s:o, s:I, s:o}", "format", FORMAT, "version",
					  VERSION, "machine", json_text(machine.id), "memory_mib",
					  machine.memory_mib, "packages", packages);

	for (; *learned; learned++) {
		g_autofree char *state = g_base64_encode((*learned)->bytes, (*learned)->size);

		json_array_append_new(packages,
				      json_pack("{s:I, s:I, s:s}", "package",
						(json_int_t)(*learned)->package, "die",
						(json_int_t)(*learned)->die, "state", state));
	}
	return json_dumps(document, JSON_INDENT(1));
}

/* It says what programs cost, so it is as private as the module. */
static bool store(struct geryon_learned **learned)
{
	g_autofree char *text = describe(learned);
	g_autoptr(GError) error = NULL;

	g_mkdir_with_parents(MODEL_DIRECTORY, 0755);
	if (g_file_set_contents_full(LEARNED_PATH, text, -1,
				     G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
				     0600, &error))
		return true;
	warnx("what the module has learned is not saved: %s", error->message);
	return false;
}

/* The module gets the file first, or a young one would replace it with next to nothing. */
static bool replace(struct geryon *geryon)
{
	struct geryon_learned **learned = NULL;
	enum learned_outcome outcome = restore(geryon, LEARNED_PATH);
	bool stored;

	if (outcome == LEARNED_FAILED)
		return false;
	if (geryon_get_learned(geryon, &learned)) {
		warnx("what the module has learned is not saved: %s", geryon_error(geryon));
		return false;
	}
	if (learned[0] && outcome == LEARNED_UNFIT && !rename(LEARNED_PATH, SET_ASIDE_PATH))
		warnx("it is now " SET_ASIDE_PATH);
	stored = !learned[0] || store(learned);
	geryon_learned_free(learned);
	return stored;
}

int learned_save(void)
{
	struct client client = client_connect_only();
	bool stored = replace(client.geryon);

	client_close(&client);
	return stored ? EXIT_SUCCESS : EXIT_FAILURE;
}
