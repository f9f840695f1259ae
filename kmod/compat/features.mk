# SPDX-License-Identifier: GPL-2.0
# Stable and vendor kernels backport changes, so ask the compiler, not the version.
# $(call have,MACRO,HEADER,SYMBOL) gives -DMACRO if HEADER declares SYMBOL.
hash := \#
features :=
have = $(shell printf '$(hash)include <$(2)>\ntypeof($(3)) *probe;\n' | \
	$(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) -w \
	-DKBUILD_MODNAME='"probe"' -fsyntax-only -x c - 2>/dev/null && echo -D$(1))

features += $(call have,HAVE_HRTIMER_SETUP,linux/hrtimer.h,hrtimer_setup)
features += $(call have,HAVE_GENL_INFO_DUMP,net/genetlink.h,genl_info_dump)
features += $(call have,HAVE_RDMSRQ_SAFE,asm/msr.h,rdmsrq_safe)
ccflags-y += $(features)
