# SPDX-License-Identifier: GPL-2.0
# Writes features.h, from the parts of features.c that this kernel's headers compile.
compat := $(dir $(lastword $(MAKEFILE_LIST)))

quiet_cmd_features = PROBE   $@
      cmd_features = $(CONFIG_SHELL) $(compat)check-kernel $(objtree) || exit; \
	for feature in $$(sed -n 's/^.ifdef HAVE_/HAVE_/p' $<); do \
		$(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) -w \
			-DKBUILD_MODNAME='"$(KERNELRELEASE)"' -D$$feature -fsyntax-only $< \
			2>/dev/null && echo "$(pound)define $$feature" & \
	done | sort >$@

$(obj)/features.h: $(compat)features.c FORCE
	$(call if_changed,features)

targets += features.h
# Before 5.18, kernels are C89.
ccflags-y += -std=gnu11 -Wno-declaration-after-statement
ccflags-y += -include $(obj)/features.h -include $(compat)compat.h
