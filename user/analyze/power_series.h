/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Power over time, as the Frontier policy takes it: arrays of struct sample, in order. */
#ifndef GERYON_ANALYZE_POWER_SERIES_H
#define GERYON_ANALYZE_POWER_SERIES_H

#include <stdbool.h>

#include <glib.h>

#include "meter_log.h"
#include "recording.h"

struct sample {
	double start_s;
	double end_s;
	double power_w;
};

GArray *power_series_of_log(const struct meter_log *log);
/* The recording's meter, or with @rapl its package plus DRAM. Exits if it has none. */
GArray *power_series_of_recording(const struct recording *recording, bool rapl);

/* How many samples have their middle before @time_s: the nearest border between two. */
size_t power_series_border(const GArray *samples, double time_s);

/* Whether power jumps mostly one sample before @jobs start and stop, rather than when they do. */
bool power_series_is_early(const GArray *samples, const GArray *jobs);
/* Makes each sample cover the time after its end, not before. */
void power_series_delay(GArray *samples);

/* Merges samples into ones of about @step_s. Energy and gaps are kept. */
void power_series_resample(GArray *samples, double step_s);

#endif /* GERYON_ANALYZE_POWER_SERIES_H */
