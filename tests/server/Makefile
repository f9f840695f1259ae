# SPDX-License-Identifier: GPL-2.0-or-later
OUTPUT ?= ../../build/server
SOURCES = $(wildcard *.c ../../kmod/model/*.c) ../sim/physics.c
HEADERS = $(wildcard *.h ../../kmod/model/*.h) ../sim/physics.h
FLAGS = -std=gnu11 -D_GNU_SOURCE -O2 -Wall -Wextra -Werror -I../../kmod/model -I../sim

all: $(OUTPUT)/integer $(OUTPUT)/floating

$(OUTPUT)/floating: FLAGS += -include floating.h
$(OUTPUT)/integer $(OUTPUT)/floating: $(SOURCES) $(HEADERS)
	mkdir -p $(@D)
	$(CC) $(FLAGS) -o $@ $(SOURCES) -ljansson -lm
