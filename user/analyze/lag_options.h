/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The lag of a meter's clock, as the command line gives it or as correlation finds it. */
#ifndef GERYON_ANALYZE_LAG_OPTIONS_H
#define GERYON_ANALYZE_LAG_OPTIONS_H

#include "clock_lag.h"

extern const struct command_option lag_options[];

/* Exits, naming the option that settles it, if the match is weak or ambiguous. */
struct clock_lag require_lag(const struct recording *recording, const struct meter_log *log);

#endif /* GERYON_ANALYZE_LAG_OPTIONS_H */
