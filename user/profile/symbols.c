// SPDX-License-Identifier: GPL-2.0-or-later
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <gelf.h>

#define HAVE_DECL_BASENAME 1
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#include "symbols.h"

struct symbol {
	uint64_t start;
	uint64_t end; /* one that has no size also ends where the next starts */
	const char *name;
	struct frame *frame; /* once it has been asked for */
};

struct symbols {
	GArray *all;
	GStringChunk *kernel_names; /* NULL for a file */
};

struct demangling {
	GString *text;
	jmp_buf too_long;
};

/* A few hundred bytes of back references can stand for gigabytes. */
static void take_piece(const char *piece, size_t length, void *data)
{
	struct demangling *demangling = data;

	g_string_append_len(demangling->text, piece, (gssize)length);
	if (demangling->text->len > MAX_NAME_BYTES)
		longjmp(demangling->too_long, 1);
}

static bool demangle_by(int (*demangler)(const char *, int, demangle_callbackref, void *),
			const char *name, GString *text)
{
	struct demangling demangling = { .text = g_string_truncate(text, 0) };

	if (setjmp(demangling.too_long))
		return true;
	return demangler(name, DMGL_NO_OPTS, take_piece, &demangling);
}

char *demangle(const char *name)
{
	GString *text = g_string_new(NULL);
	/* What follows an at sign is a version. */
	g_autofree char *bare = g_strndup(name, strcspn(name, "@"));

	/* Rust's older names are valid C++ too. */
	if (!demangle_by(rust_demangle_callback, bare, text) &&
	    !demangle_by(cplus_demangle_v3_callback, bare, text))
		g_string_assign(text, bare);
	return g_string_free(text, FALSE);
}

/* Of the names for one address, the plainest sorts last, where a search ends. */
static int compare_symbols(const void *a, const void *b)
{
	const struct symbol *first = a, *second = b;

	if (first->start != second->start)
		return first->start < second->start ? -1 : 1;
	return (int)(strspn(second->name, "_") - strspn(first->name, "_")) ?:
		       strcmp(second->name, first->name);
}

static struct symbols *symbols_new(void)
{
	struct symbols *symbols = g_new0(struct symbols, 1);

	symbols->all = g_array_new(FALSE, FALSE, sizeof(struct symbol));
	return symbols;
}

static struct symbols *sorted(struct symbols *symbols)
{
	if (!symbols->all->len) {
		symbols_free(symbols);
		return NULL;
	}
	g_array_sort(symbols->all, compare_symbols);
	return symbols;
}

static void add_section(struct symbols *symbols, Elf *elf, Elf_Scn *section, size_t strings)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym entry;

	for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
		struct symbol symbol = { entry.st_value, entry.st_value + entry.st_size, NULL,
					 NULL };
		int type = GELF_ST_TYPE(entry.st_info);
		GElf_Shdr home;

		if ((type != STT_FUNC && type != STT_GNU_IFUNC) || entry.st_shndx == SHN_UNDEF)
			continue;
		if (!entry.st_size && gelf_getshdr(elf_getscn(elf, entry.st_shndx), &home))
			symbol.end = home.sh_addr + home.sh_size;
		symbol.name = elf_strptr(elf, strings, entry.st_name);
		if (symbol.name && *symbol.name)
			g_array_append_val(symbols->all, symbol);
	}
}

struct symbols *symbols_of_elf(Elf *elf, unsigned int type)
{
	struct symbols *symbols = symbols_new();
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == type) {
			add_section(symbols, elf, section, header.sh_link);
			break; /* ELF allows one of each */
		}
	}
	return sorted(symbols);
}

struct symbols *symbols_of_kernel(const char *path)
{
	struct symbols *symbols = symbols_new();
	FILE *file = fopen(path, "re");
	char line[MAX_NAME_BYTES];

	symbols->kernel_names = g_string_chunk_new(1 << 16);
	/* ffffffff81000000 T _stext, and a module's name after a tab */
	while (file && fgets(line, sizeof(line), file)) {
		char *rest;
		struct symbol symbol = { strtoull(line, &rest, 16), UINT64_MAX, NULL, NULL };

		if (strlen(rest) < 4 || !strchr("tTwW", rest[1]))
			continue;
		if (!symbol.start)
			break;
		rest += strlen(" T ");
		symbol.name = g_string_chunk_insert_len(symbols->kernel_names, rest,
							(gssize)strcspn(rest, "\t\n"));
		g_array_append_val(symbols->all, symbol);
	}
	if (file)
		fclose(file);
	return sorted(symbols);
}

void symbols_free(struct symbols *symbols)
{
	if (!symbols)
		return;
	if (symbols->kernel_names)
		g_string_chunk_free(symbols->kernel_names);
	g_array_unref(symbols->all);
	g_free(symbols);
}

struct frame *symbols_find(struct symbols *symbols, struct profile *profile, uint64_t address)
{
	unsigned int low = 0, high = symbols ? symbols->all->len : 0;
	struct symbol *symbol;

	while (low < high) {
		unsigned int middle = low + (high - low) / 2;

		if (g_array_index(symbols->all, struct symbol, middle).start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	symbol = low ? &g_array_index(symbols->all, struct symbol, low - 1) : NULL;
	if (!symbol || address >= symbol->end)
		return NULL;
	if (!symbol->frame) {
		g_autofree char *plain = demangle(symbol->name);
		g_autofree char *name =
			g_strconcat(plain, symbols->kernel_names ? KERNEL_SUFFIX : "", NULL);

		symbol->frame = profile_frame(profile, name);
	}
	return symbol->frame;
}
