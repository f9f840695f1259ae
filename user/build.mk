# SPDX-License-Identifier: GPL-2.0-or-later
# libgeryon, the programs and their unit tests.
#
#   BUILD=DIR      where objects and bin/ go
#   SANITIZE=1     ASan and UBSan, in build/sanitize unless BUILD says otherwise
#   WERROR=1       warnings are errors
#   USER_CFLAGS=   optimisation and anything else for the compiler
BUILD ?= $(if $(filter 1,$(SANITIZE)),build/sanitize,build)
USER_CFLAGS ?= -O2 -g -fstack-protector-strong -D_FORTIFY_SOURCE=2
PKG_CONFIG ?= pkg-config

LIB_SONAME = libgeryon.so.1
LIB_PACKAGES = libnl-genl-3.0
CTL_PACKAGES = $(LIB_PACKAGES) glib-2.0 jansson libkmod ncursesw smartcols
USER_PACKAGES = $(CTL_PACKAGES) libmicrohttpd
CTL_LIBS = $(shell $(PKG_CONFIG) --libs $(CTL_PACKAGES)) -lcsv -lm -ldl -pthread

# What RHEL 9 has. Anything newer draws a warning, which the tests take as an error.
OLDEST_GLIB = GLIB_VERSION_2_68

# Also what a linter needs to parse the sources.
USER_CPPFLAGS = -std=gnu11 -D_GNU_SOURCE -DGERYON_VERSION=\"$(VERSION)\" \
	-DGLIB_VERSION_MIN_REQUIRED=$(OLDEST_GLIB) -DGLIB_VERSION_MAX_ALLOWED=$(OLDEST_GLIB) \
	-Iuapi -Iuser/lib -Iuser/cli -Iuser/ctl -Iuser/meter -Iuser/analyze -Iuser/exporter -Ikmod/model \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --silence-errors --cflags $(USER_PACKAGES)))
USER_FLAGS = -Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes -Wstrict-prototypes \
	$(if $(filter 1,$(WERROR)),-Werror) \
	$(if $(filter 1,$(SANITIZE)),$(USER_SANITIZERS)) $(USER_CFLAGS)
USER_SANITIZERS = -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

user_objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)))
LIB_OBJECTS = $(call user_objects,user/lib/*.c)
CLI_OBJECTS = $(call user_objects,user/cli/*.c)
CTL_OBJECTS = $(call user_objects,user/ctl/*.c user/meter/*.c kmod/model/network.c kmod/model/wide.c)
ANALYZE_OBJECTS = $(call user_objects,user/analyze/*.c $(REPLAYED_SOURCES))
REPLAYED_SOURCES = $(wildcard kmod/model/*.c)
USER_TEST_OBJECTS = $(call user_objects,tests/unit/user/*.c)
USER_TESTS = $(patsubst tests/unit/user/%.c,$(BUILD)/unit/user/%,$(wildcard tests/unit/user/test_*.c))
EXPORTER_OBJECTS = $(call user_objects,user/exporter/*.c)
USER_OBJECTS = $(sort $(LIB_OBJECTS) $(CLI_OBJECTS) $(CTL_OBJECTS) $(ANALYZE_OBJECTS) \
	$(EXPORTER_OBJECTS) $(USER_TEST_OBJECTS))

.PHONY: test-unit-user run-unit-user check-user-libraries

programs: $(BUILD)/bin/geryonctl $(BUILD)/bin/geryon-analyze $(BUILD)/bin/geryon-exporter \
	$(BUILD)/lib/$(LIB_SONAME)

check-user-libraries:
	@$(PKG_CONFIG) --print-errors --short-errors --exists $(USER_PACKAGES) || \
		{ echo "Libraries are missing: run 'make deps'." >&2; exit 1; }

$(LIB_OBJECTS): USER_FLAGS += -fPIC
$(USER_OBJECTS): $(BUILD)/obj/%.o: %.c user/build.mk VERSION | check-user-libraries
	@mkdir -p $(@D)
	@echo '  CC      $<'
	@$(CC) $(USER_CPPFLAGS) $(CPPFLAGS) $(USER_FLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/lib/libgeryon.a: $(LIB_OBJECTS)
$(BUILD)/obj/geryonctl.a: $(filter-out %/main.o,$(CTL_OBJECTS)) $(CLI_OBJECTS)
$(BUILD)/obj/tools.a: $(filter-out %/main.o,$(ANALYZE_OBJECTS) $(EXPORTER_OBJECTS))
$(BUILD)/lib/libgeryon.a $(BUILD)/obj/geryonctl.a $(BUILD)/obj/tools.a:
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) rcs $@ $^

# The programs link the archive instead, so that they run from the build tree.
$(BUILD)/lib/$(LIB_SONAME): $(LIB_OBJECTS) user/lib/libgeryon.map
	@mkdir -p $(@D)
	@echo '  LD      $@'
	@$(CC) $(USER_FLAGS) $(LDFLAGS) -shared -Wl,-soname,$(LIB_SONAME),--no-undefined-version \
		-Wl,--version-script,user/lib/libgeryon.map -o $@ $(LIB_OBJECTS) \
		$(shell $(PKG_CONFIG) --libs $(LIB_PACKAGES))

define link_user_program
@mkdir -p $(@D)
@echo '  LD      $@'
@$(CC) $(USER_FLAGS) $(LDFLAGS) -Wl,--as-needed -o $@ $^ $(CTL_LIBS) $(1)
endef

$(BUILD)/bin/geryonctl: $(CTL_OBJECTS) $(CLI_OBJECTS) $(BUILD)/lib/libgeryon.a
	$(call link_user_program)

$(BUILD)/bin/geryon-analyze: $(ANALYZE_OBJECTS) $(CLI_OBJECTS)
	$(call link_user_program,-lglpk)

$(BUILD)/bin/geryon-exporter: $(EXPORTER_OBJECTS) $(BUILD)/obj/geryonctl.a $(BUILD)/lib/libgeryon.a
	$(call link_user_program,-lmicrohttpd)

$(USER_TESTS): $(BUILD)/unit/user/%: $(BUILD)/obj/tests/unit/user/%.o \
		$(BUILD)/obj/tools.a $(BUILD)/obj/geryonctl.a $(BUILD)/lib/libgeryon.a
	$(call link_user_program,-lcmocka -lglpk -lmicrohttpd)

run-unit-user: $(USER_TESTS)
	@set -e; for test in $^; do $$test; done

test-unit-user:
	@$(MAKE) --no-print-directory BUILD=build/sanitize SANITIZE=1 WERROR=1 run-unit-user

-include $(USER_OBJECTS:.o=.d)
