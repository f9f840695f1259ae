/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * libgeryon: asks the geryon module for energy figures.
 *
 * The library allocates every structure and only ever appends members, so a
 * caller must not copy one or make an array of them. Lists are NULL-terminated
 * arrays of pointers. Any uint64_t may be GERYON_UNKNOWN.
 *
 * A request returns zero or a negative errno, and geryon_error() then says why:
 *
 *   -ENODEV     the module is not loaded
 *   -EPERM      the caller may not ask
 *   -ESRCH      no such process
 *   -EAGAIN     the task exists but is not tracked yet
 *   -ETIMEDOUT  geryon_sync() gave up waiting
 *
 * libgeryon(3) has the rest.
 *
 * One thread at a time may use a handle.
 */
#ifndef LIBGERYON_H
#define LIBGERYON_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "geryon.h"

#ifdef __cplusplus
extern "C" {
#endif

#define GERYON_UNKNOWN UINT64_MAX
#define GERYON_ALL_PACKAGES UINT32_MAX
#define GERYON_UNCHANGED UINT32_MAX
#define GERYON_OLDEST_EXIT 0

#define GERYON_DOMAIN_BIT(domain) (1U << (domain))
#define GERYON_DEFAULT_DOMAINS \
	(GERYON_DOMAIN_BIT(GERYON_DOMAIN_PACKAGE) | GERYON_DOMAIN_BIT(GERYON_DOMAIN_DRAM))

enum geryon_estimator {
	GERYON_ESTIMATOR_ENERGY,
	GERYON_ESTIMATOR_USAGE,
	GERYON_ESTIMATOR_RATIO,
	GERYON_ESTIMATOR_REGRESSION,
	GERYON_ESTIMATOR_EXTERNAL,
};

struct geryon;
struct geryon_measurement;

struct geryon_health {
	char *name;
	uint64_t value;
	bool is_loss; /* a value above zero means that detail was lost */
};

struct geryon_status {
	char *version;
	enum geryon_source source;
	bool measured;
	char *source_note; /* why energy is missing or doubtful, or NULL */
	char *counters_note; /* why counters are missing, or NULL */
	char **counters; /* names, in the order of geryon_task_counter()'s index */
	struct geryon_health **health;
	uint64_t window_ns;
	uint64_t loaded_ns; /* CLOCK_MONOTONIC */
	bool interrupts_apart; /* their work is not billed to the tasks that they interrupt */
	uint64_t model_memory_ms;
	uint64_t model_threshold_ppm;
	uint64_t model_ridge_ppm;
	uint64_t model_lasso_ppm;
	uint64_t next_exit; /* a cursor at the first exit still to come */
};

/* One package and domain: total = static + tasks + interrupts + unattributed. */
struct geryon_book {
	uint64_t package;
	uint64_t die;
	enum geryon_domain domain;
	enum geryon_domain_state state;
	enum geryon_static_method static_method;
	bool unit_uncertain;
	uint64_t cpus;
	uint64_t settled_ns; /* CLOCK_MONOTONIC */
	uint64_t total_uj;
	uint64_t static_uj;
	uint64_t tasks_uj;
	uint64_t interrupts_uj;
	uint64_t unattributed_uj;
	uint64_t static_excess_uj;
	uint64_t static_mw;
	uint64_t static_low_mw;
	uint64_t static_high_mw;
	uint64_t tdp_mw;
	uint64_t sharing; /* enum geryon_sharing */
	uint64_t idle_ns; /* for which the package was known to be idle */
	uint64_t idle_uj; /* what the domain drew in that time */
};

/* What a package has done and drawn so far, as of one instant. */
struct geryon_package {
	uint64_t package;
	uint64_t die;
	uint64_t cpus;
	uint64_t settled_ns; /* CLOCK_MONOTONIC */
	uint64_t frequency_khz; /* by cpufreq, when it was last busy */
	const struct geryon_task *activity; /* time and counters; no energy */
	const struct geryon_book *const *books; /* their domain and five energies alone */
};

/*
 * An external model's input: "cpu_use" in millionths of a CPU, "frequency" in kHz, or a
 * counter's name, in events a second. A caller may make an array of these and of layers.
 */
struct geryon_input {
	const char *name;
	uint64_t low; /* the range that it was trained on */
	uint64_t high;
};

/* output[o] = max(0, (biases[o] + the sum of input[i] x weights[i * outputs + o]) >> shift) */
struct geryon_layer {
	uint32_t outputs;
	uint32_t shift;
	const int32_t *weights;
	const int64_t *biases;
};

/* Made by the caller. The last layer gives microwatts; geryon.h has the bounds. */
struct geryon_network {
	const char *name;
	uint32_t interval_ms;
	uint32_t limit_mw;
	const struct geryon_input *inputs;
	size_t nr_inputs;
	const struct geryon_layer *layers;
	size_t nr_layers;
};

struct geryon_input_state {
	struct geryon_input input;
	uint64_t value; /* the whole machine's, in the last interval */
	uint64_t out_of_range; /* intervals */
};

/*
 * What external models have given since the first was loaded: total = static + tasks +
 * unattributed, where static is the idle prediction. All is unknown before then.
 */
struct geryon_external {
	const char *name; /* NULL while none is loaded */
	uint64_t interval_ms;
	uint64_t limit_mw;
	struct geryon_input_state **inputs;
	uint64_t samples; /* intervals, since this model was loaded */
	uint64_t out_of_range; /* of those */
	uint64_t power_uw; /* the last prediction */
	uint64_t settled_ns; /* CLOCK_MONOTONIC */
	uint64_t predicted_uj;
	uint64_t total_uj;
	uint64_t static_uj;
	uint64_t tasks_uj;
	uint64_t unattributed_uj;
};

struct geryon_coefficient {
	char *name;
	uint64_t power_uw; /* per unit of the term; geryonctl(8) lists the units */
};

/* What has been learned of one package and domain. Errors are recent mean absolute ones. */
struct geryon_model {
	uint64_t package;
	uint64_t die;
	enum geryon_domain domain;
	uint64_t sharing; /* enum geryon_sharing */
	uint64_t samples;
	uint64_t fits;
	uint64_t dynamic_uw; /* recent mean power above static */
	uint64_t regression_error_uw;
	uint64_t gained_error_uw;
	uint64_t time_error_uw;
	uint64_t programs;
	struct geryon_coefficient **coefficients;
};

/* What one package has learned, for a later load of the module on the same hardware. */
struct geryon_learned {
	uint64_t package;
	uint64_t die;
	const void *bytes;
	size_t size;
};

/* A process or a thread; or the figures of many, which have no ids and are named "". */
struct geryon_task {
	uint64_t id; /* unlike a PID, never reused while the module is loaded */
	uint64_t pid;
	uint64_t tid; /* threads only */
	uint64_t uid;
	uint64_t threads; /* processes only */
	const char *name; /* any bytes but NUL */
	bool kernel_thread;
	bool predates_load;
	uint64_t settled_ns; /* CLOCK_MONOTONIC */
	uint64_t cpu_ns;
	uint64_t uncounted_ns;
	uint64_t interrupt_ns; /* of cpu_ns */
	uint64_t processes; /* measurements only: those whose figures may still grow */
	bool exited; /* this is an exit record, which alone has the members below */
	uint64_t sequence;
	uint64_t start_ns; /* CLOCK_MONOTONIC; a live task has it too */
	uint64_t end_ns; /* CLOCK_MONOTONIC */
	uint64_t wait_status; /* as wait(2) gives it */
	const char *cgroup; /* its last, or NULL */
	/* A sum over many CPUs outgrows 64 bits: the whole of it is the high part x 2^64 + the low. */
	uint64_t cpu_ns_high;
	uint64_t uncounted_ns_high;
	uint64_t interrupt_ns_high;
};

/* All that a program name, a user or a cgroup has used, exited tasks included. */
struct geryon_total {
	enum geryon_row_kind kind; /* only an ordinary row has a name, a uid or a cgroup */
	const char *name; /* NULL unless grouped by name */
	uint64_t runs; /* processes that bear the name, or ended with it */
	uint64_t uid;
	const char *cgroup; /* the path; NULL unless grouped by cgroup */
	uint64_t id; /* the row's: one that is folded and comes back has another */
	uint64_t parent_id;
	bool removed; /* until a new cgroup of that path continues the row */
	const struct geryon_total *parent; /* NULL for the root, or if it is not in the list */
	const struct geryon_task *own; /* over a list, these add up */
	const struct geryon_task *subtree; /* with a cgroup's descendants; otherwise as own */
};

/* What one thread did in one window. It has one for each name, user, cgroup and kind of core. */
struct geryon_activity {
	enum geryon_activity_kind kind;
	/* Its id, tid, process's name, cgroup, time, counters and GERYON_ESTIMATOR_ENERGY. */
	const struct geryon_task *task;
	uint64_t own_ns; /* CPU time less interrupts */
	uint64_t shared_ns; /* of its CPU time, with the SMT sibling busy */
	uint64_t core_uj; /* its part of what per-core sensors measured */
	bool on_efficiency_core;
};

struct geryon_window_energy {
	enum geryon_domain domain;
	uint64_t total_uj;
	uint64_t idle_uj; /* the part that came in the window's idle_ns */
	enum geryon_static_method static_method;
	uint64_t static_uw;
	bool partial; /* a reading was missed */
};

/* One settled window of one package. */
struct geryon_window {
	uint64_t sequence; /* over all packages */
	uint64_t missed; /* windows that were overwritten unread, just before this one */
	uint64_t package;
	uint64_t die;
	uint64_t cpus;
	uint64_t end_ns; /* CLOCK_MONOTONIC */
	uint64_t duration_ns;
	uint64_t idle_ns; /* when the package was known to be idle */
	uint64_t asleep_ns; /* of the rest, an estimate of the time with no CPU busy */
	uint64_t nominal_khz;
	uint64_t tdp_mw;
	bool has_temperature;
	int32_t temperature_mc;
	const struct geryon_window_energy *const *energies;
	struct geryon_activity **activity;
};

/* Returns NULL when out of memory. The first request connects. */
struct geryon *geryon_new(void);
void geryon_free(struct geryon *geryon);

/* Why the last request failed, in the module's own words where it gave any. */
const char *geryon_error(const struct geryon *geryon);

/* Waits until all work done so far is in the figures. */
int geryon_sync(struct geryon *geryon);

int geryon_get_status(struct geryon *geryon, struct geryon_status **status);
void geryon_status_free(struct geryon_status *status);

int geryon_get_books(struct geryon *geryon, struct geryon_book ***books);
void geryon_books_free(struct geryon_book **books);

int geryon_get_packages(struct geryon *geryon, struct geryon_package ***packages);
void geryon_packages_free(struct geryon_package **packages);

int geryon_get_external(struct geryon *geryon, struct geryon_external **external);
void geryon_external_free(struct geryon_external *external);
/* These need CAP_SYS_ADMIN. If a model is refused, the one that was loaded stays. */
int geryon_load_external(struct geryon *geryon, const struct geryon_network *network);
int geryon_unload_external(struct geryon *geryon);

/*
 * Gives a module loaded with source=feed the energy drawn since the last call, and promises
 * another within @timeout_ms. GERYON_UNKNOWN starts a feed, or marks a gap in one.
 * Needs CAP_SYS_ADMIN.
 */
int geryon_feed(struct geryon *geryon, uint64_t energy_uj, uint32_t timeout_ms);

/* These take a physical package id or GERYON_ALL_PACKAGES, and need CAP_SYS_ADMIN. */
int geryon_set_static(struct geryon *geryon, uint32_t package, enum geryon_domain domain,
		      uint32_t static_mw);
int geryon_set_calibrated(struct geryon *geryon, uint32_t package, enum geryon_domain domain,
			  uint32_t static_mw);
int geryon_learn_static(struct geryon *geryon, uint32_t package, enum geryon_domain domain);

int geryon_get_models(struct geryon *geryon, struct geryon_model ***models);
void geryon_models_free(struct geryon_model **models);

/* Any setting may be GERYON_UNCHANGED. Needs CAP_SYS_ADMIN. */
int geryon_set_model(struct geryon *geryon, uint32_t memory_ms, uint32_t threshold_ppm,
		     uint32_t ridge_ppm, uint32_t lasso_ppm);

int geryon_get_learned(struct geryon *geryon, struct geryon_learned ***learned);
void geryon_learned_free(struct geryon_learned **learned);
/* Needs CAP_SYS_ADMIN. -EXDEV: other hardware; -EBADMSG: damaged; -EPROTONOSUPPORT: too new. */
int geryon_set_learned(struct geryon *geryon, uint32_t package, uint32_t die, const void *bytes,
		       size_t size);

/* In the scope of a process, any of its thread ids will do. */
int geryon_get_task(struct geryon *geryon, pid_t pid, enum geryon_scope scope,
		    struct geryon_task **task);
/* A live process, or else the latest exit record with that PID. */
int geryon_get_process_or_exit(struct geryon *geryon, pid_t pid, struct geryon_task **task);
/* The same in one request, with the status and the books. It does not wait for a PID just gone. */
int geryon_get_process_and_machine(struct geryon *geryon, pid_t pid, struct geryon_task **task,
				   struct geryon_status **status, struct geryon_book ***books);
void geryon_task_free(struct geryon_task *task);

int geryon_get_tasks(struct geryon *geryon, enum geryon_scope scope, struct geryon_task ***tasks);
void geryon_tasks_free(struct geryon_task **tasks);

/*
 * The exit records from *@cursor on, oldest first; free them with geryon_tasks_free(). Moves
 * the cursor past them, and sets *@missed to the number that were overwritten unread. A cursor
 * starts as GERYON_OLDEST_EXIT, or as the status's next_exit.
 */
int geryon_get_exits(struct geryon *geryon, uint64_t *cursor, uint64_t *missed,
		     struct geryon_task ***exits);

/* -EPERM outside the initial PID namespace; -EBUSY if the table changed under every attempt. */
int geryon_get_totals(struct geryon *geryon, enum geryon_grouping grouping,
		      struct geryon_total ***totals);
void geryon_totals_free(struct geryon_total **totals);

/*
 * Follows the process @pid, or the caller if that is zero, and the descendants born from now on.
 * -ENOSPC if the module's table is full, and -E2BIG if measurements are nested too deep.
 * Stop a measurement before freeing its handle.
 */
int geryon_measure_start(struct geryon *geryon, pid_t pid, struct geryon_measurement **measurement);
/*
 * Follows @pid and its later descendants too, from the start of the window under way. It does not
 * wait. A process that the measurement follows already would be counted twice.
 */
int geryon_measure_add(struct geryon_measurement *measurement, pid_t pid);
/* Syncs, and gives the figures since the start; free them with geryon_task_free(). */
int geryon_measure_read(struct geryon_measurement *measurement, struct geryon_task **figures);
/* Frees @measurement, which may be NULL, whatever it returns. */
int geryon_measure_stop(struct geryon_measurement *measurement);

/*
 * The module keeps its latest windows from the start until the stop, or until the handle is freed.
 * Starting sets *@cursor. Getting gives the windows from there on, oldest first, and moves it.
 * -EPERM outside the initial PID namespace, and -ENOSPC beyond GERYON_MAX_FOLLOWERS handles.
 */
int geryon_start_windows(struct geryon *geryon, uint64_t *cursor);
int geryon_get_windows(struct geryon *geryon, uint64_t *cursor, struct geryon_window ***windows);
int geryon_stop_windows(struct geryon *geryon);
void geryon_windows_free(struct geryon_window **windows);

/* The sum of @count tasks' figures, for geryon_task_free(). NULL when out of memory. */
struct geryon_task *geryon_tasks_sum(const struct geryon_task *const *tasks, size_t count);

/*
 * The sum over those of @domains, a set of GERYON_DOMAIN_BIT()s, that the machine has.
 * GERYON_UNKNOWN if it has none of them, or if they overlap. GERYON_ESTIMATOR_EXTERNAL
 * models the whole machine, and takes no notice of @domains.
 */
uint64_t geryon_task_energy_uj(const struct geryon_task *task, unsigned int domains,
			       enum geryon_estimator estimator);
/* One standard deviation of GERYON_ESTIMATOR_ENERGY. Domains' errors go together, so they add. */
uint64_t geryon_task_uncertainty_uj(const struct geryon_task *task, unsigned int domains);
/* A total's or a measurement's share of static energy, which GERYON_ESTIMATOR_ENERGY leaves out. */
uint64_t geryon_task_static_uj(const struct geryon_task *task, unsigned int domains);
uint64_t geryon_task_counter(const struct geryon_task *task, unsigned int index);
/* The whole count is this x 2^64 + geryon_task_counter(). */
uint64_t geryon_task_counter_high(const struct geryon_task *task, unsigned int index);

/* Whether a sum over @domains would count some energy twice. */
bool geryon_domains_overlap(unsigned int domains);

/* Each returns NULL for a value that this library does not know. */
const char *geryon_domain_name(enum geryon_domain domain);
const char *geryon_domain_state_name(enum geryon_domain_state state);
const char *geryon_row_kind_name(enum geryon_row_kind kind);
const char *geryon_sharing_name(enum geryon_sharing sharing);
const char *geryon_source_name(enum geryon_source source);
const char *geryon_static_method_name(enum geryon_static_method method);

#ifdef __cplusplus
}
#endif

#endif /* LIBGERYON_H */
