# SPDX-License-Identifier: GPL-2.0-or-later
OUTPUT ?= ../../build/busy
FLAGS = -std=gnu11 -D_GNU_SOURCE -O2 -fno-math-errno -Wall -Wextra -Werror

$(OUTPUT)/simulate: $(wildcard *.c *.h)
	mkdir -p $(@D)
	$(CC) $(FLAGS) $(CFLAGS) -o $@ $(filter %.c,$^) $$(pkg-config --cflags --libs glib-2.0 jansson) -lm
