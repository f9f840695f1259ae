# SPDX-License-Identifier: GPL-2.0
GERYON_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/geryon

# The running kernel's headers, or else the stock ones that 'make deps' fetched.
KDIR ?= $(firstword $(wildcard /lib/modules/$(shell uname -r)/build $(GERYON_CACHE)/kernels/6.1/build))
MODULE_BUILD = build/kmod/$(shell realpath -m '$(KDIR)' | cksum | cut -d' ' -f1)

module:
	scripts/build-module '$(KDIR)' . $(MODULE_BUILD)
	cp $(MODULE_BUILD)/geryon.ko geryon.ko
