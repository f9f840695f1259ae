// SPDX-License-Identifier: GPL-2.0-or-later
#include <geryon.h>

#include "model_options.h"
#include "quantity.h"

static struct {
	const char *memory;
	const char *threshold;
	const char *ridge;
	const char *lasso;
} asked;

const struct command_option model_options[] = {
	{ "memory", 0, "TIME", "how long the model remembers, such as 20s or 5min",
	  .value = &asked.memory },
	{ "threshold-ppm", 0, "N", "do not refit while the relative error is below this",
	  .value = &asked.threshold },
	{ "ridge-ppm", 0, "N", "the penalty on squared coefficients", .value = &asked.ridge },
	{ "lasso-ppm", 0, "N", "the penalty on their sum", .value = &asked.lasso },
	{ 0 },
};

static uint32_t require_memory_ms(const char *text)
{
	uint64_t memory_ns;

	if (!parse_duration_ns(text, &memory_ns) ||
	    memory_ns < GERYON_MIN_MODEL_MEMORY_MS * NS_PER_MS ||
	    memory_ns > GERYON_MAX_MODEL_MEMORY_MS * NS_PER_MS)
		usage_error("--memory takes a time from %s to %s, such as 20s or 5min, not '%s'",
			    format_duration(GERYON_MIN_MODEL_MEMORY_MS * NS_PER_MS),
			    format_duration(GERYON_MAX_MODEL_MEMORY_MS * NS_PER_MS), text);
	return memory_ns / NS_PER_MS;
}

static void apply_ppm(const char *option, const char *text, uint32_t *setting_ppm)
{
	if (text)
		*setting_ppm = require_number(option, text, 0, GERYON_MAX_MODEL_PPM);
}

bool model_options_apply(struct model_settings *settings)
{
	if (asked.memory)
		settings->memory_ms = require_memory_ms(asked.memory);
	apply_ppm("--threshold-ppm", asked.threshold, &settings->threshold_ppm);
	apply_ppm("--ridge-ppm", asked.ridge, &settings->ridge_ppm);
	apply_ppm("--lasso-ppm", asked.lasso, &settings->lasso_ppm);
	return asked.memory || asked.threshold || asked.ridge || asked.lasso;
}
