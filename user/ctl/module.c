// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <string.h>
#include <unistd.h>

#include "client.h"
#include "command.h"
#include "module.h"

struct kmod_module *module_open(const char *file)
{
	struct kmod_ctx *context = kmod_new(NULL, NULL);
	struct kmod_module *module;
	int error;

	if (!context)
		errx(EXIT_FAILURE, "cannot read the modprobe configuration");
	/* Failures are explained by the caller, once. */
	kmod_set_log_priority(context, 0);
	error = file ? kmod_module_new_from_path(context, file, &module) :
		       kmod_module_new_from_name(context, MODULE_NAME, &module);
	if (error)
		errx(EXIT_FAILURE, "cannot open %s: %s", file ? file : MODULE_NAME,
		     strerror(-error));
	kmod_unref(context); /* The module holds a reference. */
	return module;
}

void module_exit_not_permitted(const char *verb)
{
	errx(EXIT_NO_PERMISSION, "permission denied: to %s the module needs CAP_SYS_MODULE\n%s",
	     verb,
	     geteuid() ? "Use sudo." :
			 "Do it on the host, not in a container, and check that the sysctl "
			 "kernel.modules_disabled is 0.");
}
