// SPDX-License-Identifier: GPL-2.0-or-later
/* The files that geryonctl reads, and the text that it takes from /proc. */
#include <limits.h>
#include <math.h>
#include <netdb.h>
#include <string.h>
#include <sys/sysinfo.h>

#include "cgroups.h"
#include "config.h"
#include "ctl/calibrate/calibrate.h"
#include "ctl/model/model.h"
#include "ctl/stat/stat.h"
#include "files.h"
#include "fuzz.h"
#include "guests/guests.h"

#define SYSTEM_FILE "system"

/* For the readers whose paths are fixed. */
STAND_IN(gboolean, g_file_get_contents, const char *path G_GNUC_UNUSED, char **text, gsize *size,
	 GError **error)
{
	return __real_g_file_get_contents(scratch_path(SYSTEM_FILE), text, size, error);
}

/* The C library opens a socket to find the interface in fe80::1%eth0. */
STAND_IN(int, getaddrinfo, const char *host, const char *port, const struct addrinfo *hints,
	 struct addrinfo **found)
{
	g_assert(hints->ai_flags & AI_NUMERICHOST);
	return strchr(host, '%') ? EAI_NONAME : __real_getaddrinfo(host, port, hints, found);
}

/* The seeds were learned on a machine with this much memory. */
STAND_IN(int, sysinfo, struct sysinfo *system)
{
	*system = (struct sysinfo){ .totalram = 1024, .mem_unit = 1 << 20 };
	return 0;
}

static bool read_config(struct input input)
{
	struct config config;

	config_load(&config, scratch_write("geryon.conf", input));
	config_clear(&config);
	return true;
}

static bool read_model(struct input input)
{
	model_check(scratch_write("model.json", input), (char *[]){ NULL }, true);
	return true;
}

/* The module's stand-in takes whatever it is handed. */
static bool read_learned(struct input input)
{
	enum learned_outcome outcome = learned_read(scratch_write("learned.json", input));

	g_assert(outcome != LEARNED_FAILED);
	return outcome == LEARNED_RESTORED;
}

static bool read_baseline(struct input input)
{
	struct baseline baseline;
	g_autofree char *problem = baseline_read(&baseline, scratch_write("stat.json", input));

	g_assert(problem || isfinite(baseline.sample.mean_uj));
	conditions_clear(&baseline.conditions);
	return !problem;
}

static bool read_calibration(struct input input)
{
	g_autofree char *parameter = NULL;

	scratch_write(SYSTEM_FILE, input);
	parameter = calibration_read_parameter();
	/* White space would slip the module a second parameter. */
	g_assert(!parameter || !strpbrk(parameter, " \t\n\v\f\r"));
	return parameter;
}

static bool read_cpuinfo(struct input input)
{
	g_autofree char *name = NULL;

	scratch_write(SYSTEM_FILE, input);
	name = read_cpu_field("model name");
	return name;
}

static bool open_ledger(struct input input G_GNUC_UNUSED)
{
	struct guest_ledger ledger;

	guest_ledger_open(&ledger, scratch_directory());
	guest_ledger_clear(&ledger);
	return true;
}

/* Whatever is saved must be read again, or every guest's counter is lost. */
static void save_and_reopen(struct guest_ledger *ledger)
{
	g_assert_true(guest_ledger_save(ledger, NULL));
	guest_ledger_clear(ledger);
	g_assert_true(survive(open_ledger, (struct input){ 0 }));
}

static bool read_ledger(struct input input)
{
	struct guest_ledger ledger;

	scratch_write(".ledger.json", input);
	guest_ledger_open(&ledger, scratch_directory());
	save_and_reopen(&ledger);
	return true;
}

/* QEMU's arguments, one on each line. */
static bool read_guest_name(struct input input)
{
	g_autofree char *text = text_of(input);
	g_auto(GStrv) arguments = g_strsplit(text, "\n", -1);
	g_autofree char *name = guest_name((const char *const *)arguments);
	g_autofree char *folder = name ? guest_folder_name(name) : NULL;
	unsigned int vmid = guest_vmid((const char *const *)arguments);
	struct guest_ledger ledger;

	if (!name)
		return false;
	g_assert(*folder && *folder != '.' && !strpbrk(folder, "/@") && strlen(folder) <= NAME_MAX);
	guest_ledger_open(&ledger, scratch_directory());
	guest_ledger_account(&ledger, folder, !vmid);
	guest_ledger_account(&ledger, folder, vmid);
	save_and_reopen(&ledger);
	return true;
}

static bool is_recognised(struct owner owner, const char *path)
{
	bool recognised = strcmp(owner.kind, "cgroup") != 0;

	g_assert(owner.name && g_str_has_prefix(path, owner.cgroup));
	owner_clear(&owner);
	return recognised;
}

static bool read_cgroup_path(struct input input)
{
	g_autofree char *path = g_strchomp(text_of(input));
	bool has_unit = is_recognised(owner_unit(path), path);

	return is_recognised(owner_container(path), path) || has_unit;
}

const struct target ctl_targets[] = {
	{ "config", read_config, 1000 },	   { "model", read_model, 1000 },
	{ "learned", read_learned, 1000 },	   { "baseline", read_baseline, 1000 },
	{ "calibration", read_calibration, 1000 }, { "cpuinfo", read_cpuinfo, 1000 },
	{ "ledger", read_ledger, 1000 },	   { "guest_name", read_guest_name, 1000 },
	{ "cgroup_path", read_cgroup_path, 1000 }, { 0 },
};
