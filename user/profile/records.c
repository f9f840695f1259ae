// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>
#include <sys/sysmacros.h>

#include "records.h"

#define WORD_BYTES sizeof(uint64_t)

struct reader {
	const uint64_t *next;
	const uint64_t *end;
	bool failed;
};

static const uint64_t *take_words(struct reader *reader, uint64_t count)
{
	const uint64_t *words = reader->next;

	if (count > (uint64_t)(reader->end - reader->next)) {
		reader->failed = true;
		return NULL;
	}
	reader->next += count;
	return words;
}

static uint64_t take_word(struct reader *reader)
{
	const uint64_t *word = take_words(reader, 1);

	return word ? *word : 0;
}

static void take_pair(struct reader *reader, int *first, int *second)
{
	uint64_t word = take_word(reader);
	int32_t halves[2];

	memcpy(halves, &word, sizeof(halves));
	*first = halves[0];
	*second = halves[1];
}

static const char *take_text(struct reader *reader)
{
	reader->failed |= !memchr(reader->next, '\0', (reader->end - reader->next) * WORD_BYTES);
	return (const char *)reader->next;
}

/* A mark goes before the kernel's addresses, and another before the user's. */
static void take_chains(struct reader *reader, struct snapshot *snapshot)
{
	uint64_t count = take_word(reader);
	const uint64_t *words = take_words(reader, count);
	struct chain *chain = NULL;

	for (uint64_t i = 0; words && i < count; i++) {
		if (words[i] >= PERF_CONTEXT_MAX) {
			chain = words[i] == PERF_CONTEXT_KERNEL ? &snapshot->kernel :
				words[i] == PERF_CONTEXT_USER	? &snapshot->user :
								  NULL;
			if (chain)
				*chain = (struct chain){ words + i + 1, 0 };
		} else if (chain) {
			chain->count++;
		}
	}
	snapshot->chain_was_cut =
		snapshot->kernel.count + snapshot->user.count >= PERF_MAX_STACK_DEPTH;
}

static void take_user_state(struct reader *reader, struct snapshot *snapshot)
{
	uint64_t abi = take_word(reader), room, filled;

	for (unsigned int i = 0; abi != PERF_SAMPLE_REGS_ABI_NONE && i < NR_REGISTERS; i++)
		snapshot->registers[DWARF_NUMBER(i)] = take_word(reader);
	room = take_word(reader);
	snapshot->stack = (const char *)take_words(reader, room / WORD_BYTES);
	filled = room ? take_word(reader) : 0;
	snapshot->stack_bytes = MIN(filled, room);
	/* A task that has let go of its memory has registers, but nothing to walk. */
	snapshot->has_registers = abi == PERF_SAMPLE_REGS_ABI_64 && snapshot->user.count;
}

static void take_sample(struct reader *reader, struct record *record)
{
	take_word(reader); /* the time */
	record->period = take_word(reader);
	record->snapshot = (struct snapshot){ 0 };
	take_chains(reader, &record->snapshot);
	if (PERF_REGISTERS)
		take_user_state(reader, &record->snapshot);
}

static void take_mapping(struct reader *reader, struct mapped *mapped)
{
	int major, minor;

	mapped->start = take_word(reader);
	mapped->end = mapped->start + take_word(reader);
	mapped->offset = take_word(reader);
	take_pair(reader, &major, &minor);
	mapped->device = makedev(major, minor);
	mapped->inode = take_word(reader);
	take_words(reader, 2); /* the inode's generation; protection and flags */
	mapped->path = take_text(reader);
}

size_t record_time_offset(const struct perf_event_header *header)
{
	return header->type == PERF_RECORD_SAMPLE ? 2 * WORD_BYTES : header->size - WORD_BYTES;
}

bool record_decode(struct record *record, const struct perf_event_header *header)
{
	const uint64_t *words = (const uint64_t *)header;
	struct reader reader = { words + 1, words + header->size / WORD_BYTES, false };

	if (header->size < 3 * WORD_BYTES)
		return false;
	record->type = header->type;
	record->time_ns = words[record_time_offset(header) / WORD_BYTES];
	take_pair(&reader, &record->pid, &record->tid);
	switch (header->type) {
	case PERF_RECORD_SAMPLE:
		take_sample(&reader, record);
		break;
	case PERF_RECORD_MMAP2:
		take_mapping(&reader, &record->mapped);
		break;
	case PERF_RECORD_COMM:
		record->name = take_text(&reader);
		record->is_exec = header->misc & PERF_RECORD_MISC_COMM_EXEC;
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		record->parent_pid = record->tid; /* these have two PIDs, and then two thread ids */
		take_pair(&reader, &record->tid, &record->parent_tid);
		break;
	case PERF_RECORD_LOST:
		record->lost = take_word(&reader);
		break;
	default:
		return false;
	}
	return !reader.failed;
}
