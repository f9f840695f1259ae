// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Changing bytes at random mostly breaks the syntax, which libraries check for us. Our own faults
 * lie behind it, so half of the mutations put an awkward number in the place of another.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <glib.h>

#define NUMBER_CHARACTERS "0123456789.e-"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed);

static const char *const awkward_numbers[] = {
	"0",
	"-1",
	"0.5",
	"1e-9",
	"1e-300",
	"5e-324",
	"1e9",
	"9e9",
	"1e12",
	"1e18",
	"1e30",
	"1e160",
	"1e303",
	"1.7e308",
	"-1.7e308",
	"2147483648",
	"4294967296",
	"-1000000000",
	"9223372036854775807",
	"null",
};

static bool is_in_number(uint8_t byte)
{
	return byte && strchr(NUMBER_CHARACTERS, byte);
}

/* Returns the new size, or 0 if there is no number from @start on, or no room. */
static size_t replace_number(uint8_t *data, size_t size, size_t room, size_t start,
			     const char *number)
{
	size_t length = strlen(number), end;

	while (start < size && !g_ascii_isdigit(data[start]))
		start++;
	if (start == size)
		return 0;
	for (end = start; end < size && is_in_number(data[end]);)
		end++;
	while (start && is_in_number(data[start - 1]))
		start--;
	if (size - (end - start) + length > room)
		return 0;
	memmove(data + start + length, data + end, size - end);
	mempcpy(data + start, number, length);
	return size - (end - start) + length;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed)
{
	size_t new_size = 0;

	if (size && rand_r(&seed) % 2) {
		size_t start = rand_r(&seed) % size;
		size_t choice = rand_r(&seed) % G_N_ELEMENTS(awkward_numbers);

		new_size = replace_number(data, size, room, start, awkward_numbers[choice]);
	}
	return new_size ?: LLVMFuzzerMutate(data, size, room);
}
