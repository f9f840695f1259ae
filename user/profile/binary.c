// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <link.h>
#include <string.h>
#include <unistd.h>
#include <sys/auxv.h>

#include <gelf.h>

#include "binary.h"
#include "debug_file.h"
#include "symbols.h"

/* A build runs the same few programs again and again, so so many are kept that nobody maps. */
#define MAX_UNMAPPED 128
#define MAX_SITES 16384
#define VDSO "[vdso]"

struct binary {
	struct profile *profile;
	unsigned int holders;
	char *path;
	struct root *root;
	struct elf_file file;
	struct stat status; /* when it was opened */
	void *image; /* the vDSO's, which has no file */
	GHashTable *sites; /* by offset. It and all below are filled at the first sample. */
	GArray *segments;
	struct elf_file debug;
	struct symbols *symbols;
	Dwarf_CFI *eh_frame;
	Dwarf *dwarf; /* for .debug_frame */
	bool tried_dwarf;
};

struct binaries {
	struct profile *profile;
	GHashTable *by_inode;
	unsigned int next_clearing; /* at this size */
};

struct binary *binary_hold(struct binary *binary)
{
	if (binary)
		binary->holders++;
	return binary;
}

void binary_release(struct binary *binary)
{
	if (!binary || --binary->holders)
		return;
	if (binary->sites) {
		g_hash_table_unref(binary->sites);
		g_array_unref(binary->segments);
	}
	symbols_free(binary->symbols);
	dwarf_cfi_end(binary->eh_frame);
	dwarf_end(binary->dwarf);
	elf_file_close(&binary->debug);
	elf_file_close(&binary->file);
	root_release(binary->root);
	g_free(binary->image);
	g_free(binary->path);
	g_free(binary);
}

static void release_entry(void *binary)
{
	binary_release(binary);
}

struct binaries *binaries_new(struct profile *profile)
{
	struct binaries *binaries = g_new(struct binaries, 1);

	*binaries = (struct binaries){
		.profile = profile,
		.by_inode = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, release_entry),
		.next_clearing = MAX_UNMAPPED,
	};
	return binaries;
}

void binaries_free(struct binaries *binaries)
{
	g_hash_table_unref(binaries->by_inode);
	g_free(binaries);
}

/* Only inodes are compared: under overlayfs and Btrfs, stat() gives another device. */
static bool try_path(struct binary *binary, const struct root *root, const char *path,
		     uint64_t inode)
{
	binary->file.descriptor = root_open(root, path, &binary->status);
	if (binary->file.descriptor >= 0 && binary->status.st_ino == inode)
		return true;
	elf_file_close(&binary->file);
	return false;
}

/* The first way needs root, and finds even a file that has been deleted. */
static bool open_file(struct binary *binary, const struct mapped *mapped, pid_t pid)
{
	g_autofree char *link = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
						mapped->start, mapped->end);

	return try_path(binary, NULL, link, mapped->inode) ||
	       try_path(binary, binary->root, mapped->path, mapped->inode) ||
	       try_path(binary, NULL, mapped->path, mapped->inode);
}

/* Every process of our word size has the same one. Its section headers come last. */
static bool copy_vdso(struct binary *binary)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	size_t bytes = header ? header->e_shoff + header->e_shnum * header->e_shentsize : 0;

	elf_version(EV_CURRENT);
	binary->image = g_memdup2(header, bytes);
	binary->file.elf = elf_memory(binary->image, bytes);
	return binary->file.elf;
}

static bool was_rewritten(const struct binary *binary)
{
	struct stat now;

	return !fstat(binary->file.descriptor, &now) &&
	       (now.st_size != binary->status.st_size ||
		now.st_mtim.tv_sec != binary->status.st_mtim.tv_sec ||
		now.st_mtim.tv_nsec != binary->status.st_mtim.tv_nsec);
}

static gboolean is_unmapped(void *key G_GNUC_UNUSED, void *binary, void *data G_GNUC_UNUSED)
{
	return ((struct binary *)binary)->holders == 1;
}

static void remember(struct binaries *binaries, char *key, struct binary *binary)
{
	if (g_hash_table_size(binaries->by_inode) >= binaries->next_clearing) {
		g_hash_table_foreach_remove(binaries->by_inode, is_unmapped, NULL);
		binaries->next_clearing = g_hash_table_size(binaries->by_inode) + MAX_UNMAPPED;
	}
	g_hash_table_insert(binaries->by_inode, key, binary_hold(binary));
}

struct binary *binaries_open(struct binaries *binaries, const struct mapped *mapped, pid_t pid,
			     struct root *root)
{
	g_autofree char *key =
		g_strdup_printf("%" PRIx64 ":%" PRIx64, mapped->device, mapped->inode);
	struct binary *binary = g_hash_table_lookup(binaries->by_inode, key);

	if (!mapped->inode && (strcmp(mapped->path, VDSO) != 0 || mapped->start <= UINT32_MAX))
		return NULL;
	if (binary && !was_rewritten(binary))
		return binary_hold(binary);
	binary = g_new(struct binary, 1);
	*binary = (struct binary){
		.profile = binaries->profile,
		.holders = 1,
		.path = g_strdup(mapped->inode ? mapped->path : "vdso"),
		.root = root_hold(root),
		.file = NO_ELF_FILE,
		.debug = NO_ELF_FILE,
	};
	if (mapped->inode ? open_file(binary, mapped, pid) : copy_vdso(binary))
		remember(binaries, g_steal_pointer(&key), binary);
	return binary;
}

static void site_free(void *site)
{
	g_free(((struct site *)site)->rule);
	g_free(site);
}

static bool has_section(Elf *elf, const char *wanted)
{
	GElf_Shdr header;
	size_t names;

	if (!elf || elf_getshdrstrndx(elf, &names))
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
		    !g_strcmp0(elf_strptr(elf, names, header.sh_name), wanted))
			return true;
	return false;
}

static void load(struct binary *binary)
{
	GElf_Phdr segment;
	Elf *elf;

	binary->sites = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, site_free);
	binary->segments = g_array_new(FALSE, FALSE, sizeof(GElf_Phdr));
	if (!binary->file.elf && !was_rewritten(binary))
		binary->file.elf = elf_read(binary->file.descriptor);
	elf = binary->file.elf;
	if (!elf)
		return;
	for (int i = 0; i < UINT8_MAX && gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			g_array_append_val(binary->segments, segment);
	binary->eh_frame = dwarf_getcfi_elf(elf);
	binary->symbols = symbols_of_elf(elf, SHT_SYMTAB);
	if (binary->symbols)
		return;
	binary->debug = debug_file_find(elf, binary->root, binary->path);
	binary->symbols =
		symbols_of_elf(binary->debug.elf, SHT_SYMTAB) ?: symbols_of_elf(elf, SHT_DYNSYM);
}

/* libdw reads all the debugging sections to give this one, so it waits until it is needed. */
static Dwarf_CFI *debug_frame(struct binary *binary)
{
	Elf *elf = binary->debug.elf ?: binary->file.elf;

	if (!binary->tried_dwarf && has_section(elf, ".debug_frame"))
		binary->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	binary->tried_dwarf = true;
	return binary->dwarf ? dwarf_getcfi(binary->dwarf) : NULL;
}

static void describe(struct binary *binary, struct site *site)
{
	for (unsigned int i = 0; i < binary->segments->len; i++) {
		const GElf_Phdr *segment = &g_array_index(binary->segments, GElf_Phdr, i);
		uint64_t within = site->offset - segment->p_offset;
		uint64_t address = segment->p_vaddr + within;

		if (within >= segment->p_filesz)
			continue;
		site->frame = symbols_find(binary->symbols, binary->profile, address);
		site->rule =
			rule_at(binary->eh_frame, address) ?: rule_at(debug_frame(binary), address);
		break;
	}
	if (!site->frame) {
		g_autofree char *file = g_path_get_basename(binary->path);
		g_autofree char *name = g_strconcat("[", file, "]", NULL);

		site->frame = profile_frame(binary->profile, name);
	}
}

const struct site *binary_site(struct binary *binary, uint64_t offset)
{
	struct site *site;

	if (!binary->sites)
		load(binary);
	site = g_hash_table_lookup(binary->sites, &offset);
	if (site)
		return site;
	if (g_hash_table_size(binary->sites) == MAX_SITES)
		g_hash_table_remove_all(binary->sites);
	site = g_new0(struct site, 1);
	site->offset = offset;
	describe(binary, site);
	g_hash_table_insert(binary->sites, &site->offset, site);
	return site;
}
