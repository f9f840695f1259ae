// SPDX-License-Identifier: GPL-2.0-or-later
#include <err.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include <glib.h>

#include "client.h"
#include "command.h"
#include "learned_store.h"
#include "module.h"

static int run_unload(char **operands G_GNUC_UNUSED)
{
	struct kmod_module *module = module_open(NULL);
	int state = kmod_module_get_initstate(module);
	int error;

	if (state == KMOD_MODULE_LIVE && !geteuid())
		learned_save();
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
