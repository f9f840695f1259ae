// SPDX-License-Identifier: GPL-2.0-or-later
/* Saved profiles, which then go through every writer. */
#include "../../user/profile/formats.h"
#include "files.h"
#include "fuzz.h"

static bool read_profile(struct input input)
{
	static void (*const writers[])(FILE *, const struct profile *) = {
		write_folded,
		write_pprof,
		write_html,
		write_json,
	};
	struct profile *profile = profile_read(scratch_write("profile", input)), *again;
	g_autoptr(GString) text = NULL;

	profile_add_up(profile);
	for (size_t i = 0; i < G_N_ELEMENTS(writers); i++) {
		FILE *file = fopen(scratch_path("written"), "w");

		writers[i](file, profile);
		fclose(file);
	}
	text = read_whole_file(scratch_path("written"), 1 << 20, NULL);
	again = profile_new();
	g_assert_null(parse_json(again, text));
	g_assert(profile_set_baseline(again, profile));
	profile_add_up(again);
	g_assert(again->nodes->len == profile->nodes->len);
	g_assert(again->root->total.energy_uj == again->root->total.baseline_uj);
	profile_free(again);
	profile_free(profile);
	return true;
}

const struct target profile_targets[] = {
	{ "profile", read_profile, 500 },
	{ 0 },
};
