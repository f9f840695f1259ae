// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <string.h>
#include <unistd.h>

#include "client.h"
#include "command.h"
#include "module.h"

static struct kmod_ctx *open_context(void)
{
	struct kmod_ctx *context = kmod_new(NULL, NULL);

	if (!context)
		errx(EXIT_FAILURE, "cannot read the modprobe configuration");
	/* Failures are explained by the caller, once. */
	kmod_set_log_priority(context, 0);
	return context;
}

struct kmod_module *module_open(const char *file)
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

GStrv module_read_info(const struct kmod_module *module, const char *key)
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

void module_load_soft_dependencies(const struct kmod_module *module)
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

void module_exit_not_permitted(const char *verb)
{
	errx(EXIT_NO_PERMISSION, "permission denied: to %s the module needs CAP_SYS_MODULE\n%s",
	     verb,
	     geteuid() ? "Use sudo." :
			 "Do it on the host, not in a container, and check that the sysctl "
			 "kernel.modules_disabled is 0.");
}
