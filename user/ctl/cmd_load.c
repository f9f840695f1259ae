// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <errno.h>
#include <grp.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <glib.h>

#include "calibration_file.h"
#include "client.h"
#include "command.h"
#include "learned_store.h"
#include "module.h"

#define LOCKDOWN_PATH "/sys/kernel/security/lockdown"

static const char *module_file;

static const struct command_option load_options[] = {
	{ "file", 'f', "FILE", "load this geryon.ko, not the installed one",
	  .value = &module_file },
	{ 0 },
};

static const char *kernel_release(void)
{
	static struct utsname system;

	uname(&system);
	return system.release;
}

static void require_assignments(char **parameters)
{
	for (; *parameters; parameters++) {
		if (g_str_has_suffix(*parameters, ".ko"))
			usage_error("to load a file, use '--file %s'", *parameters);
		if (!g_regex_match_simple("^[\\w-]+=[^\\s\"]+$", *parameters, G_REGEX_RAW, 0))
			usage_error("a parameter is NAME=VALUE, with no spaces, not '%s'",
				    *parameters);
	}
}

static GStrv read_parameter_names(const struct kmod_module *module)
{
	GStrv names = module_read_info(module, "parmtype");

	for (char **name = names; *name; name++)
		g_strdelimit(*name, ":", '\0');
	return names;
}

/* libkmod reads modprobe.d only for an installed module. */
static void add_stored_calibration(GString *options, GStrv known)
{
	g_autofree char *parameter = calibration_read_parameter();

	if (parameter && g_strv_contains((const char *const *)known, CALIBRATION_PARAMETER))
		g_string_append_printf(options, " %s", parameter);
}

/* The kernel would load the module in spite of a misspelt name, so names are checked here. */
static char *build_options(const struct kmod_module *module, char **parameters)
{
	g_auto(GStrv) known = read_parameter_names(module);
	const struct group *readers = getgrnam(READERS_GROUP);
	GString *options = g_string_new(NULL);

	/* These come first so that the user's own parameters override them. */
	if (readers)
		g_string_printf(options, "default_gid=%u", readers->gr_gid);
	if (module_file)
		add_stored_calibration(options, known);
	for (; *parameters; parameters++) {
		const char *value = strchr(*parameters, '=');
		g_autofree char *name =
			g_strdelimit(g_ascii_strdown(*parameters, value - *parameters), "-", '_');

		if (!g_strv_contains((const char *const *)known, name))
			usage_error("unknown parameter '%s'; the module has %s", name,
				    g_strjoinv(", ", known));
		g_string_append_printf(options, " %s%s", name, value);
	}
	return g_string_free(options, FALSE);
}

static bool kernel_is_locked_down(void)
{
	g_autofree char *modes = NULL;

	return g_file_get_contents(LOCKDOWN_PATH, &modes, NULL, NULL) && !strstr(modes, "[none]");
}

static _Noreturn void exit_unsigned(void)
{
	errx(EXIT_FAILURE,
	     "the kernel takes only modules signed with a key that it trusts (Secure Boot)\n"
	     "Install it with 'sudo make install', so that DKMS signs it. Then run\n"
	     "'sudo mokutil --import /var/lib/dkms/mok.pub', reboot, and enrol the key.");
}

static _Noreturn void exit_refused(int error, bool has_parameters)
{
	switch (-error) {
	case EPERM:
		if (!geteuid() && kernel_is_locked_down())
			exit_unsigned();
		module_exit_not_permitted("load");
	case EKEYREJECTED:
	case ENOKEY:
		exit_unsigned();
	case EEXIST:
		errx(EXIT_FAILURE, "the module is already loaded\n"
				   "To load it differently, run 'sudo geryonctl unload' first.");
	case ENOEXEC:
	case ENOENT:
		errx(EXIT_FAILURE,
		     "the module does not fit this kernel, %s\n"
		     "Build it again with this kernel's headers; 'sudo dmesg' has the details.",
		     kernel_release());
	default:
		errx(EXIT_FAILURE, "the module did not load: %s\n%s'sudo dmesg' has the reason.",
		     strerror(-error), has_parameters ? "Check the parameters' values; " : "");
	}
}

static int insert(struct kmod_module *module, const char *options)
{
	/* As modprobe does: with its soft dependencies, and the options in modprobe.d. */
	if (!module_file)
		return kmod_module_probe_insert_module(module, KMOD_PROBE_FAIL_ON_LOADED, options,
						       NULL, NULL, NULL);
	module_load_soft_dependencies(module);
	return kmod_module_insert_module(module, 0, options);
}

static int run_load(char **parameters)
{
	g_autofree char *options = NULL;
	struct kmod_module *module;
	int error;

	require_assignments(parameters);
	module = module_open(module_file);
	if (!module_file && !parameters[0] &&
	    kmod_module_get_initstate(module) == KMOD_MODULE_LIVE) {
		warnx("the module is already loaded");
		kmod_module_unref(module);
		return EXIT_SUCCESS;
	}
	if (!kmod_module_get_path(module))
		errx(EXIT_FAILURE,
		     "the module is not installed for this kernel, %s\n"
		     "Run 'sudo make install' in Geryon's source, or pass '--file geryon.ko'.",
		     kernel_release());

	options = build_options(module, parameters);
	error = insert(module, options);
	if (error)
		exit_refused(error, parameters[0]);
	kmod_module_unref(module);
	/* The module is loaded and counting, so a model that it refuses is only a warning. */
	learned_restore();
	model_restore();
	return EXIT_SUCCESS;
}

const struct command load_command = {
	.name = "load",
	.operands = "[PARAMETER=VALUE]...",
	.summary = "load the kernel module",
	.options = { load_options },
	.run = run_load,
};
