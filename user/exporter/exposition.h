/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The last reading, in Prometheus's text format. */
#ifndef GERYON_EXPORTER_EXPOSITION_H
#define GERYON_EXPORTER_EXPOSITION_H

#include "collector.h"

#define EXPOSITION_TYPE "text/plain; version=0.0.4; charset=utf-8"
#define ALL_SEEN UINT64_MAX

/* Series that were listed after @seen_ns show the figure that they started from. */
GBytes *exposition_render(const struct collector *collector, uint64_t seen_ns);

#endif /* GERYON_EXPORTER_EXPOSITION_H */
