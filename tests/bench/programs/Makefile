# SPDX-License-Identifier: GPL-2.0-or-later
OUTPUT ?= ../../../build/vm/bin
FLAGS = -O2 -Wall -Wextra -Werror

all: $(addprefix $(OUTPUT)/,cost with-accountant accountant.bpf.o cache-lines.so)

$(OUTPUT)/cost: cost.c | $(OUTPUT)
	$(CC) $(FLAGS) -D_GNU_SOURCE -static -pthread -o $@ $<

$(OUTPUT)/with-accountant: with-accountant.c accountant.h | $(OUTPUT)
	$(CC) $(FLAGS) -D_GNU_SOURCE -o $@ $< -lbpf

$(OUTPUT)/accountant.bpf.o: accountant.bpf.c accountant.h | $(OUTPUT)
	clang $(FLAGS) -Wno-unused-parameter -g -target bpf -I/usr/include/x86_64-linux-gnu -c -o $@ $<

$(OUTPUT)/cache-lines.so: cache-lines.c | $(OUTPUT)
	$(CC) $(FLAGS) -Wno-unused-parameter -shared -fPIC -o $@ $<

$(OUTPUT):
	mkdir -p $@
