# SPDX-License-Identifier: GPL-2.0-or-later
# The suite's own programs. They are static because a guest is slow to link.
OUTPUT ?= ../../../build/vm/bin

all: $(patsubst %.c,$(OUTPUT)/%,$(wildcard *.c))

$(OUTPUT)/%: %.c
	mkdir -p $(@D)
	$(CC) -O2 -Wall -Wextra -Werror -D_GNU_SOURCE -static -pthread -o $@ $< -luring
