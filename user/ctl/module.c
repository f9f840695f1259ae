// SPDX-License-Identifier: GPL-2.0-or-later
/* The load and unload commands. */
#include <err.h>
#include <errno.h>
#include <grp.h>
#include <string.h>
#include <unistd.h>
#include <sys/utsname.h>

#include <libkmod.h>

#include "calibrate/calibrate.h"
#include "client.h"
#include "command.h"
#include "history.h"
#include "model/model.h"

#define LOCKDOWN_PATH "/sys/kernel/security/lockdown"

static struct kmod_ctx *open_context(void)
{
	struct kmod_ctx *context = kmod_new(NULL, NULL);

	if (!context)
		errx(EXIT_FAILURE, "cannot read the modprobe configuration");
	/* Failures are explained by the caller, once. */
	kmod_set_log_priority(context, 0);
	return context;
}

/* From @file, or the installed one if that is NULL. Release it with kmod_module_unref(). */
static struct kmod_module *module_open(const char *file)
{
	struct kmod_ctx *context = open_context();
	struct kmod_module *module;
	int error;

	error = file ? kmod_module_new_from_path(context, file, &module) :
		       kmod_module_new_from_name(context, MODULE_NAME, &module);
	if (error)
		errx(EXIT_FAILURE, "cannot open %s: %s", file ? file : MODULE_NAME,
		     strerror(-error));
	kmod_unref(context); /* The module holds a reference. */
	return module;
}

/* What modinfo shows under @key. Exits if the file is no module. */
static GStrv module_read_info(const struct kmod_module *module, const char *key)
{
	g_autoptr(GStrvBuilder) values = g_strv_builder_new();
	struct kmod_list *info = NULL, *entry;

	if (kmod_module_get_info(module, &info) <= 0)
		errx(EXIT_FAILURE, "%s is not a readable kernel module",
		     kmod_module_get_path(module));
	kmod_list_foreach(entry, info) {
		if (!strcmp(kmod_module_info_get_key(entry), key))
			g_strv_builder_add(values, kmod_module_info_get_value(entry));
	}
	kmod_module_info_free_list(info);
	return g_strv_builder_end(values);
}

/* For a module that is not installed, of which libkmod knows none. Any of them may fail. */
static void module_load_soft_dependencies(const struct kmod_module *module)
{
	g_auto(GStrv) lines = module_read_info(module, "softdep");
	g_autofree char *text = g_strjoinv(" ", lines);
	g_auto(GStrv) names = g_strsplit(text, " ", -1);
	struct kmod_ctx *context = open_context();
	struct kmod_module *dependency;

	for (char **name = names; *name; name++) {
		if (!strcmp(*name, "pre:") ||
		    kmod_module_new_from_name(context, *name, &dependency))
			continue;
		kmod_module_probe_insert_module(dependency, 0, NULL, NULL, NULL, NULL);
		kmod_module_unref(dependency);
	}
	kmod_unref(context);
}

/* Explains why the kernel answered EPERM to an attempt to @verb the module, and exits. */
static _Noreturn void module_exit_not_permitted(const char *verb)
{
	errx(EXIT_NO_PERMISSION, "permission denied: to %s the module needs CAP_SYS_MODULE\n%s",
	     verb,
	     geteuid() ? "Use sudo." :
			 "Do it on the host, not in a container, and check that the sysctl "
			 "kernel.modules_disabled is 0.");
}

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

/* geryond reads once a minute, and the module takes the rest with it. */
static void save_history(void)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *directory = g_path_get_dirname(self ?: "");
	g_autofree char *daemon = g_build_filename(directory, "geryond", NULL);
	g_autoptr(GError) error = NULL;

	if (self && !access(HISTORY_PATH, F_OK) &&
	    !g_spawn_sync(NULL, (char *[]){ daemon, "--save", NULL }, NULL, G_SPAWN_DEFAULT, NULL,
			  NULL, NULL, NULL, NULL, &error))
		warnx("the history may lack the last minute: %s", error->message);
}

static int run_unload(char **operands G_GNUC_UNUSED)
{
	struct kmod_module *module = module_open(NULL);
	int state = kmod_module_get_initstate(module);
	int error;

	if (state == KMOD_MODULE_LIVE && !geteuid()) {
		learned_save();
		save_history();
	}
	error = state < 0 ? -ENOENT : kmod_module_remove_module(module, 0);
	kmod_module_unref(module);
	switch (-error) {
	case 0:
		return EXIT_SUCCESS;
	case ENOENT:
		errx(EXIT_NOT_LOADED, "the " MODULE_NAME " module is not loaded; nothing to do");
	case EPERM:
		module_exit_not_permitted("unload");
	case EAGAIN:
	case EBUSY:
		errx(EXIT_FAILURE,
		     "the module is in use\n"
		     "Stop whatever is reading a listing or its debugfs files, and try again.");
	default:
		errx(EXIT_FAILURE, "cannot unload the module: %s", strerror(-error));
	}
}

const struct command unload_command = {
	.name = "unload",
	.summary = "unload the kernel module, which forgets its figures",
	.run = run_unload,
};
