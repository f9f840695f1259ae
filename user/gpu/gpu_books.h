/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The GPUs' books. For each device, exactly: total = idle + processes + unattributed. */
#ifndef GERYON_GPU_GPU_BOOKS_H
#define GERYON_GPU_GPU_BOOKS_H

#include "gpus.h"
#include "quantity.h"

/* process.c: who has a PID. */

struct gpu_process {
	uint32_t pid;
	uint64_t start; /* tells it from others of that PID; zero if it is not known */
	uint64_t uid; /* or GERYON_UNKNOWN */
	char *name; /* any bytes; NULL if nothing is known of it */
	char *cgroup; /* or NULL */
	uint64_t workload; /* the same for processes that are likely to cost the same */
};

/* Fills in a process that has only its PID, and returns whether it is alive. */
typedef bool gpu_identify(struct gpu_process *process, void *context);

/* From /proc. @context may be a struct geryon, whose exit records know those that have gone. */
bool gpu_process_read(struct gpu_process *process, void *context);
/* Zero if it has gone. */
uint32_t gpu_process_parent(uint32_t pid);
void gpu_process_clear(struct gpu_process *process);

/* gpu_books.c: devices and rows. */

#define MAX_GPU_DEVICES 256
#define MAX_LIVE_GPU_ROWS 1024 /* of a device */
#define MAX_ENDED_GPU_ROWS 512

enum gpu_account {
	GPU_TOTAL,
	GPU_IDLE,
	GPU_PROCESSES,
	GPU_UNATTRIBUTED,

	NR_GPU_ACCOUNTS
};

/* A process on a device, for as long as it keeps its name, its user and its cgroup. */
struct gpu_row {
	uint64_t id; /* never reused in these books */
	unsigned int device;
	struct gpu_process process;
	uint64_t energy_uj;
	uint64_t ratio_uj; /* had it all been shared by utilisation */
	uint64_t power_uw; /* over the last reading */
	bool has_exited;
	uint64_t ended_ns; /* when it stopped growing for good, or zero */

	/* The rest is not stored. */
	uint64_t earlier_uj; /* before the last reading */
	uint64_t seen_ns;
	uint64_t identified_ns;
	bool holds_context;
	uint64_t weight; /* when the device last worked */
	uint64_t ratio_weight;
	GVariant *packed; /* an ended row as it is stored, or NULL */
};

/* What a device draws in one state. */
struct gpu_level {
	double power_w;
	double known_s; /* the time that it rests on; zero if it is not known */
	double stretch_j; /* not yet learned from */
	double stretch_s;
};

enum gpu_state {
	GPU_UNREAD,
	GPU_AT_REST,
	GPU_HELD, /* by contexts that do no work */
	GPU_WORKING,
	GPU_OBSCURE,
};

struct gpu_device {
	unsigned int index;
	char *id;
	char *name;
	char *driver;
	char *problem; /* or NULL */
	uint64_t accounts_uj[NR_GPU_ACCOUNTS];
	uint64_t waiting_uj; /* read, and in no account until it is known whose it is */
	uint64_t power_uw; /* over the last reading, or GERYON_UNKNOWN */
	uint64_t measured_ns;
	uint64_t resets;
	struct gpu_level idle;
	struct gpu_level held;
	uint64_t read_ns; /* zero if never */
	uint64_t counter_uj; /* then; GERYON_UNKNOWN if it has none */

	/* The rest is not stored. */
	uint64_t sensor_uw; /* then, or GERYON_UNKNOWN */
	GHashTable *live_rows; /* by PID */
	struct gpu_costs *costs; /* NULL until it works */
	enum gpu_state state;
	uint64_t state_since_ns; /* zero if since before it was first read */
	uint64_t quiet_uj; /* of the last reading, if a level may be learned from it */
	double quiet_s; /* or zero */
	uint64_t worked_ns;
	uint64_t waiting_since_ns;
	uint64_t unseen_weight; /* as a row's */
	uint64_t unseen_ratio_weight;
	uint64_t sharings;
};

/* Times are CLOCK_MONOTONIC. */
struct gpu_books {
	uint64_t lineage; /* tells these from books that started from zero at another time */
	char *boot_id;
	uint64_t started_ns;
	uint64_t read_ns;
	uint64_t interval_ns; /* until the next reading; zero if none is to come */
	uint64_t next_row;
	GPtrArray *devices;
	GPtrArray *rows; /* by id. Those that ended long ago are dropped, and are "other" */
	gpu_identify *identify;
	void *identify_context;
};

struct gpu_books *gpu_books_new(void);
void gpu_books_free(struct gpu_books *books);
struct gpu_device *gpu_books_add_device(struct gpu_books *books, const char *id);

static inline struct gpu_device *gpu_books_device(const struct gpu_books *books, unsigned int index)
{
	return books->devices->pdata[index];
}

/* Takes an array from gpus_read(). */
void gpu_books_enter(struct gpu_books *books, const GPtrArray *readings, uint64_t now_ns);
/* Enters what is waiting, so that the totals are the counters'. */
void gpu_books_flush(struct gpu_books *books);
/* A device's PROCESSES, less its rows'. */
uint64_t gpu_books_other_uj(const struct gpu_books *books, unsigned int device);

/* sharing.c: whose a reading's energy is. */

/* @rows has one for each of the reading's uses: NULL if it is nobody's. */
void gpu_share(struct gpu_device *device, const struct gpu_reading *reading,
	       struct gpu_row *const *rows, uint64_t energy_uj, uint64_t now_ns);
/* For energy of a time in which nobody looked. */
void gpu_share_gap(struct gpu_device *device, uint64_t energy_uj, uint64_t elapsed_ns);
void gpu_share_waiting(struct gpu_device *device);
/* Notes the state that a first reading finds. */
void gpu_share_begin(struct gpu_device *device, const struct gpu_reading *reading);

/* gpu_costs.c: what each workload draws while it has the device. */

struct gpu_costs;

struct gpu_job {
	uint64_t workload;
	const struct gpu_use *use;
	double cost; /* the answer, in no unit */
};

struct gpu_costs *gpu_costs_new(void);
/* Learns that the jobs together drew @power_w, unless that is NAN, and then sets their costs. */
void gpu_costs_weigh(struct gpu_costs *costs, struct gpu_job *jobs, unsigned int count,
		     double power_w, double elapsed_s);

/* gains.c: what books have gained since an earlier copy of them. */

struct gpu_gain {
	const struct gpu_row *row;
	uint64_t energy_uj;
};

struct gpu_gains {
	uint64_t accounts_uj[NR_GPU_ACCOUNTS]; /* of all devices */
	uint64_t other_uj; /* of PROCESSES, what has no row any more */
	uint64_t elapsed_ns;
	uint64_t measured_ns; /* the most of any device */
	GArray *rows; /* struct gpu_gain: every row that had not ended before */
};

/* @before may be NULL, or of another lineage, for all. It need not have its ended rows. */
void gpu_gains_init(struct gpu_gains *gains, const struct gpu_books *before,
		    const struct gpu_books *now);
void gpu_gains_clear(struct gpu_gains *gains);

/* gpu_file.c: the books as bytes, and as the file that geryond keeps for its readers. */

#define GPU_BOOKS_PATH "/run/geryond/gpu"

/* That, unless $GERYON_GPU_BOOKS names another. */
const char *gpu_books_path(void);
GBytes *gpu_books_pack(const struct gpu_books *books, bool with_ended_rows);
/* NULL if they are damaged, or of a newer version. */
struct gpu_books *gpu_books_unpack(GBytes *bytes);
/* NULL sets errno: to EBADMSG as above, and to ENOENT also for books of an earlier boot. */
struct gpu_books *gpu_books_load(const char *path);
/* Whether geryond is still adding to them. */
bool gpu_books_are_kept(const struct gpu_books *books);
/* Empty books that know the devices and the levels of those at @path, if they can be read. */
struct gpu_books *gpu_books_new_like(const char *path);

/* sampler.c: reads the devices into books, as often as a small part of a CPU allows. */

#define LONGEST_GPU_INTERVAL_NS (10 * NS_PER_S)

struct gpu_sampler {
	struct gpus *gpus;
	struct gpu_books *books;
	uint64_t shortest_ns; /* between readings */
	double cpu_part; /* that it may use */
	/* These run in its thread, and may be NULL. The first returns whether to go on. */
	bool (*begin)(struct gpu_sampler *sampler);
	void (*after_reading)(struct gpu_sampler *sampler);
	void *context;

	GThread *thread;
	GMutex lock; /* of is_stopping */
	GCond stop;
	bool is_stopping;
};

void gpu_sampler_read(struct gpu_sampler *sampler);
/* Until it is stopped, the devices and the books are its thread's. It reads at once. */
void gpu_sampler_start(struct gpu_sampler *sampler);
void gpu_sampler_stop(struct gpu_sampler *sampler);

#endif /* GERYON_GPU_GPU_BOOKS_H */
