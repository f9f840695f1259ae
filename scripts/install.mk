# SPDX-License-Identifier: GPL-2.0-or-later
# With DESTDIR, only files are written. Without it, the running system is set up as well.
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
# DKMS, modprobe and systemd look in these whatever the prefix.
SYSCONFDIR ?= /etc
DKMS_SOURCE_TREE ?= /usr/src
LDCONFIG ?= /sbin/ldconfig -X

# Written by 'geryonctl calibrate'. Installing again keeps it.
CALIBRATION_FILE = /etc/modprobe.d/geryon-calibration.conf
LIB_LINK = $(LIBDIR)/libgeryon.so
PKG_CONFIG_FILE = $(LIBDIR)/pkgconfig/libgeryon.pc
MAN_PAGES = $(wildcard Documentation/man/*.[1-8])
MODULE_SOURCE_DIR = $(DKMS_SOURCE_TREE)/geryon-$(VERSION)
MODULE_SOURCES = dkms.conf Kbuild VERSION \
	$(shell find kmod uapi -type f ! -name build.mk ! -name '*.o' ! -name '.*')

# Calls $(1) with each file's mode, source and destination.
define installed_files
$(call $(1),755,$(BUILD)/bin/geryonctl,$(BINDIR)/geryonctl)
$(call $(1),755,$(BUILD)/bin/geryon-analyze,$(BINDIR)/geryon-analyze)
$(call $(1),644,$(BUILD)/lib/$(LIB_SONAME),$(LIBDIR)/$(LIB_SONAME))
$(call $(1),644,user/lib/libgeryon.pc.in,$(PKG_CONFIG_FILE))
$(call $(1),644,user/lib/libgeryon.h,$(INCLUDEDIR)/libgeryon.h)
$(call $(1),644,uapi/geryon.h,$(INCLUDEDIR)/geryon.h)
$(foreach page,$(MAN_PAGES),
$(call $(1),644,$(page),$(MANDIR)/man$(subst .,,$(suffix $(page)))/$(notdir $(page))))
$(call $(1),644,scripts/completion/geryonctl.bash,$(DATADIR)/bash-completion/completions/geryonctl)
$(call $(1),644,scripts/completion/geryonctl.bash,$(DATADIR)/bash-completion/completions/geryon-analyze)
$(call $(1),644,scripts/boot/sysusers.conf,$(PREFIX)/lib/sysusers.d/geryon.conf)
$(call $(1),644,scripts/boot/modprobe.conf,$(SYSCONFDIR)/modprobe.d/geryon.conf)
$(call $(1),644,scripts/boot/modules-load.conf,$(SYSCONFDIR)/modules-load.d/geryon.conf)
endef
install_file = install -D -m $(1) $(2) '$(DESTDIR)$(3)'
remove_file = rm -f '$(DESTDIR)$(3)'
set_up_system = $(if $(DESTDIR),,scripts/set-up-system $(1) $(VERSION) '$(BINDIR)' '$(DKMS_SOURCE_TREE)')
refresh_library_cache = $(if $(DESTDIR),,$(LDCONFIG))

.PHONY: install uninstall

install: programs
	$(call set_up_system,prepare)
	$(call installed_files,install_file)
	ln -sf $(LIB_SONAME) '$(DESTDIR)$(LIB_LINK)'
	sed -i -e 's|@LIBDIR@|$(LIBDIR)|' -e 's|@INCLUDEDIR@|$(INCLUDEDIR)|' \
		-e 's|@VERSION@|$(VERSION)|' '$(DESTDIR)$(PKG_CONFIG_FILE)'
	$(refresh_library_cache)
	rm -rf '$(DESTDIR)$(MODULE_SOURCE_DIR)'
	install -d '$(DESTDIR)$(MODULE_SOURCE_DIR)'
	@umask 022 && cp --parents --no-preserve=mode $(MODULE_SOURCES) '$(DESTDIR)$(MODULE_SOURCE_DIR)'
	$(call set_up_system,activate)

uninstall:
	$(call set_up_system,deactivate)
	$(call installed_files,remove_file)
	rm -f '$(DESTDIR)$(LIB_LINK)' '$(DESTDIR)$(CALIBRATION_FILE)'
	$(refresh_library_cache)
	rm -rf '$(DESTDIR)$(MODULE_SOURCE_DIR)'
