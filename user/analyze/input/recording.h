/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads the directory that geryonctl record writes. A row holds what was used in the interval
 * that ends at time_s. A figure that is unknown, or whose column is absent, is NAN.
 */
#ifndef GERYON_ANALYZE_INPUT_RECORDING_H
#define GERYON_ANALYZE_INPUT_RECORDING_H

#include <glib.h>
#include <jansson.h>

struct host_row {
	double time_s;
	double interval_s;
	double cpus;
	double cpu_ns;
	double package_uj;
	double dram_uj;
	double psys_uj;
	double static_uj;
	double tasks_uj;
	double interrupts_uj;
	double unattributed_uj;
	double external_uj;
	double meter_uj;
};

struct process_row {
	double time_s;
	double id;
	double pid;
	double uid;
	double start_s;
	double end_s;
	double cpu_ns;
	double energy_uj;
	double usage_uj;
	double ratio_uj;
	double regression_uj;
	double external_uj;
	const char *name; /* any bytes; valid during the call only */
	size_t host_index; /* of the same interval */
};

struct recording_phase {
	char *name;
	double start_s;
	double stop_s;
};

struct recording {
	char *directory;
	json_t *metadata; /* recording.json, or an empty object */
	struct host_row *host; /* at least one, in order of time */
	size_t nr_host;
	struct recording_phase *phases;
	size_t nr_phases;
};

/* Reads all but the processes. A last row that was cut short is left out. Exits on any fault. */
struct recording *recording_open(const char *directory);
void recording_free(struct recording *recording);

/* Streams processes.csv, in the file's order. Rows with no host row are left out. */
void recording_each_process(const struct recording *recording,
			    void (*take)(const struct process_row *row, void *context),
			    void *context);

/* Package plus DRAM, which is what the books divide. */
double host_row_rapl_uj(const struct host_row *row);

#endif /* GERYON_ANALYZE_INPUT_RECORDING_H */
