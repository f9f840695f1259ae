# SPDX-License-Identifier: GPL-2.0-or-later
VERSION := $(file <VERSION)

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all module programs deps clean

all: module programs

include kmod/build.mk
-include user/build.mk
-include scripts/install.mk
-include tests/build.mk
-include tests/fuzz/build.mk

deps:
	scripts/install-deps build

clean:
	rm -rf build geryon.ko
