/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * Geryon's generic-netlink contract. Documentation/netlink/geryon.yaml
 * describes each attribute. Values are only ever appended, and a figure that
 * is not known is left out of a reply rather than sent as zero.
 */
#ifndef _UAPI_GERYON_H
#define _UAPI_GERYON_H

#define GERYON_FAMILY_NAME "geryon"
#define GERYON_FAMILY_VERSION 1

#define GERYON_MAX_COUNTERS 6
#define GERYON_MAX_STATIC_MW 10000000
#define GERYON_MIN_MODEL_MEMORY_MS 1000
#define GERYON_MAX_MODEL_MEMORY_MS 3600000
#define GERYON_MAX_MODEL_PPM 1000000
#define GERYON_MAX_NESTED_MEASUREMENTS 16
#define GERYON_MAX_FEED_TIMEOUT_MS 600000
#define GERYON_MAX_LEARNED_BYTES 16384
#define GERYON_MAX_FOLLOWERS 32 /* sockets, of the window stream */

/* An external model. Its last layer counts, and has one output. */
#define GERYON_MAX_INPUTS 8
#define GERYON_MAX_LAYERS 5
#define GERYON_MAX_LAYER_WIDTH 128
#define GERYON_MAX_WEIGHTS 12288
#define GERYON_MAX_EXTERNAL_NAME 63
#define GERYON_MIN_INTERVAL_MS 20
#define GERYON_MAX_INTERVAL_MS 60000
#define GERYON_MAX_LIMIT_MW 100000000
#define GERYON_INPUT_BITS 30 /* an input at its HIGH is 2^30 to the first layer */
#define GERYON_WEIGHT_BITS 23 /* no weight's magnitude is above 2^23 */
#define GERYON_BIAS_BITS 61
#define GERYON_MAX_SHIFT 62

enum geryon_command {
	GERYON_CMD_STATUS_GET = 1, /* do */
	GERYON_CMD_BOOKS_GET, /* dump: a message per package and domain */
	GERYON_CMD_TASK_GET, /* do: PID [SCOPE] [EXITED] [WITH_MACHINE]; dump: [SCOPE] */
	GERYON_CMD_SYNC, /* do: waits until all work so far is settled */
	GERYON_CMD_STATIC_SET, /* do: DOMAIN [PACKAGE] [STATIC_MW] [STATIC_METHOD] */
	GERYON_CMD_MODEL_GET, /* dump: a message per package and domain */
	GERYON_CMD_MODEL_SET, /* do: any of the four model settings */
	GERYON_CMD_TOTAL_GET, /* dump: GROUPING */
	GERYON_CMD_EXIT_GET, /* dump: [SEQUENCE], the first record wanted */
	GERYON_CMD_MEASURE_START, /* do: PID; replies with ID */
	GERYON_CMD_MEASURE_GET, /* do: ID */
	GERYON_CMD_MEASURE_STOP, /* do: ID */
	GERYON_CMD_PACKAGE_GET, /* dump: a message per package, with or without a source */
	GERYON_CMD_EXTERNAL_GET, /* do */
	GERYON_CMD_EXTERNAL_LOAD, /* do: NAME INTERVAL_MS LIMIT_MW INPUT... LAYER... */
	GERYON_CMD_EXTERNAL_UNLOAD, /* do */
	GERYON_CMD_FEED, /* do: TIMEOUT_MS [ENERGY_UJ] */
	GERYON_CMD_WINDOW_START, /* do: follows the window stream; replies with SEQUENCE */
	GERYON_CMD_WINDOW_GET, /* dump: [SEQUENCE], the first window wanted */
	GERYON_CMD_WINDOW_STOP, /* do */
	GERYON_CMD_LEARNED_GET, /* dump: a message per package */
	GERYON_CMD_LEARNED_SET, /* do: PACKAGE DIE LEARNED */
};

enum geryon_domain {
	GERYON_DOMAIN_PACKAGE,
	GERYON_DOMAIN_CORES,
	GERYON_DOMAIN_GPU,
	GERYON_DOMAIN_DRAM,
	GERYON_DOMAIN_PSYS,

	GERYON_NR_DOMAINS
};

enum geryon_domain_state {
	GERYON_DOMAIN_STATE_LIVE,
	GERYON_DOMAIN_STATE_STUCK, /* the counter has stopped moving */
	GERYON_DOMAIN_STATE_FAULTY, /* the last read failed */
	GERYON_DOMAIN_STATE_OFFLINE, /* the package has no online CPU */
};

enum geryon_source {
	GERYON_SOURCE_NONE,
	GERYON_SOURCE_RAPL_MSR,
	GERYON_SOURCE_RAPL_PERF,
	GERYON_SOURCE_TDP_MODEL,
	GERYON_SOURCE_FEED,
};

enum geryon_static_method {
	GERYON_STATIC_METHOD_UNKNOWN, /* too little seen yet: none is booked */
	GERYON_STATIC_METHOD_EXTRAPOLATED,
	GERYON_STATIC_METHOD_IDLE,
	GERYON_STATIC_METHOD_SET,
	GERYON_STATIC_METHOD_CALIBRATED,
};

/* What ENERGY_UJ is being shared by. */
enum geryon_sharing {
	GERYON_SHARING_LEARNING, /* the learned costs */
	GERYON_SHARING_HOLDING, /* the same; power is flat, so the costs hold still */
	GERYON_SHARING_CPU_TIME, /* the model predicts worse than CPU time does */
};

enum geryon_scope {
	GERYON_SCOPE_PROCESS,
	GERYON_SCOPE_THREAD,
};

enum geryon_grouping {
	GERYON_GROUPING_NAME,
	GERYON_GROUPING_USER,
	GERYON_GROUPING_CGROUP,
};

enum geryon_row_kind {
	GERYON_ROW_KIND_ORDINARY,
	GERYON_ROW_KIND_OTHER, /* whatever did not fit in the table */
	GERYON_ROW_KIND_IDLE, /* the static energy that is nobody's share */
};

enum geryon_activity_kind {
	GERYON_ACTIVITY_KIND_TASK,
	GERYON_ACTIVITY_KIND_INTERRUPTS,
	GERYON_ACTIVITY_KIND_UNTRACKED, /* all the tasks that have no record */
};

/* One attribute set serves every command and every nest. */
enum geryon_attribute {
	GERYON_A_PAD = 1,

	/* Status */
	GERYON_A_VERSION, /* string */
	GERYON_A_SOURCE, /* u32: enum geryon_source */
	GERYON_A_MEASURED, /* flag: energy comes from a sensor */
	GERYON_A_SOURCE_NOTE, /* string: why energy is missing or doubtful */
	GERYON_A_COUNTERS_NOTE, /* string: why counters are missing */
	GERYON_A_COUNTER_NAME, /* string, repeated, in COUNTER_INDEX order */
	GERYON_A_WINDOW_NS, /* u64 */
	GERYON_A_LOADED_NS, /* u64: CLOCK_MONOTONIC when the books opened */
	GERYON_A_HEALTH, /* nest, repeated: NAME, VALUE, [LOSS] */
	GERYON_A_VALUE, /* u64 */
	GERYON_A_LOSS, /* flag: a value above zero means detail was lost */

	/* Books */
	GERYON_A_PACKAGE, /* u32: physical package id */
	GERYON_A_DIE, /* u32: only where each die has its own counters */
	GERYON_A_DOMAIN, /* u32: enum geryon_domain */
	GERYON_A_DOMAIN_STATE, /* u32: enum geryon_domain_state */
	GERYON_A_UNIT_UNCERTAIN, /* flag: sources disagree on this unit */
	GERYON_A_CPUS, /* u32: online CPUs */
	GERYON_A_SETTLED_NS, /* u64: CLOCK_MONOTONIC that the figures reach */
	GERYON_A_TOTAL_UJ, /* u64; with the next four, absent if never moved */
	GERYON_A_STATIC_UJ, /* u64 */
	GERYON_A_TASKS_UJ, /* u64 */
	GERYON_A_INTERRUPTS_UJ, /* u64 */
	GERYON_A_UNATTRIBUTED_UJ, /* u64 */
	GERYON_A_STATIC_EXCESS_UJ, /* u64: static due but never drawn */
	GERYON_A_STATIC_METHOD, /* u32: enum geryon_static_method */
	GERYON_A_STATIC_MW, /* u32; left out of STATIC_SET to learn again */
	GERYON_A_STATIC_LOW_MW, /* u32: the range, when extrapolated */
	GERYON_A_STATIC_HIGH_MW, /* u32 */
	GERYON_A_TDP_MW, /* u32 */

	/* Tasks; a row also has SETTLED_NS */
	GERYON_A_SCOPE, /* u32: enum geryon_scope */
	GERYON_A_ID, /* u64: never reused while the module is loaded */
	GERYON_A_PID, /* u32: in the caller's PID namespace */
	GERYON_A_TID, /* u32: threads only */
	GERYON_A_NAME, /* string of any bytes but NUL */
	GERYON_A_UID, /* u32: real, in the caller's user namespace */
	GERYON_A_THREADS, /* u32: processes only */
	GERYON_A_KERNEL_THREAD, /* flag */
	GERYON_A_PREDATES_LOAD, /* flag: its earlier life is not counted */
	GERYON_A_CPU_NS, /* u64 */
	GERYON_A_UNCOUNTED_NS, /* u64: CPU time that the counters missed */
	GERYON_A_COUNTER, /* nest, repeated: COUNTER_INDEX, VALUE */
	GERYON_A_COUNTER_INDEX, /* u32 */
	GERYON_A_ENERGY, /* nest, repeated: DOMAIN and the estimators below */
	GERYON_A_ENERGY_UJ, /* u64 */
	GERYON_A_USAGE_UJ, /* u64 */
	GERYON_A_RATIO_UJ, /* u64 */
	GERYON_A_REGRESSION_UJ, /* u64 */
	GERYON_A_UNCERTAINTY_UJ, /* u64: one standard deviation of ENERGY_UJ */
	GERYON_A_INTERRUPT_NS, /* u64: of CPU_NS; absent with interrupts=0 */

	/* Books, continued */
	GERYON_A_SHARING, /* u32: enum geryon_sharing; in a model too */
	GERYON_A_IDLE_NS, /* u64: time for which the package was known to be idle */
	GERYON_A_IDLE_UJ, /* u64: what the domain drew in that time */

	/* Status, continued; MODEL_SET takes the four settings */
	GERYON_A_INTERRUPTS, /* flag: interrupt work is booked apart */
	GERYON_A_MODEL_MEMORY_MS, /* u32 */
	GERYON_A_MODEL_THRESHOLD_PPM, /* u32 */
	GERYON_A_MODEL_RIDGE_PPM, /* u32 */
	GERYON_A_MODEL_LASSO_PPM, /* u32 */

	/* Models; each also has PACKAGE, [DIE], DOMAIN and SHARING */
	GERYON_A_SAMPLES, /* u64 */
	GERYON_A_FITS, /* u64; the rest are absent until the first sample */
	GERYON_A_DYNAMIC_UW, /* u64: recent mean power above static */
	GERYON_A_REGRESSION_ERROR_UW, /* u64: recent mean absolute error */
	GERYON_A_GAINED_ERROR_UW, /* u64: the same of the learned costs; package and DRAM only */
	GERYON_A_TIME_ERROR_UW, /* u64: and by CPU time alone */
	GERYON_A_PROGRAMS, /* u32: workloads with costs of their own on this package */
	GERYON_A_COEFFICIENT, /* nest, repeated: NAME, VALUE in microwatts per unit */

	/*
	 * Totals. A row has a task's figures, with STATIC_UJ added to each ENERGY nest, and
	 * an ID, and its NAME, UID or CGROUP. A cgroup's figures are its own tasks'.
	 */
	GERYON_A_GROUPING, /* u32: enum geryon_grouping */
	GERYON_A_ROW_KIND, /* u32: enum geryon_row_kind */
	GERYON_A_CGROUP, /* string: the path; in an exit record too, while it is known */
	GERYON_A_PARENT_ID, /* u64: absent for the root cgroup */
	GERYON_A_REMOVED, /* flag */
	GERYON_A_RUNS, /* u64: processes that bear the name, or ended with it */

	/* Exit records. Each is a process's row, without THREADS, and these. */
	GERYON_A_EXITED, /* flag; in TASK_GET, asks for the record if the PID is gone */
	GERYON_A_SEQUENCE, /* u64: from 1; in the status, the next to be written */
	GERYON_A_MISSED, /* u64: records overwritten since the cursor or the last one sent */
	GERYON_A_START_NS, /* u64: CLOCK_MONOTONIC */
	GERYON_A_END_NS, /* u64: CLOCK_MONOTONIC */
	GERYON_A_WAIT_STATUS, /* u32: as wait(2) gives it */

	/* Measurements. Each has an ID, SETTLED_NS, a total's figures, and this. */
	GERYON_A_PROCESSES, /* u32: those whose figures may still grow */

	/*
	 * A package's row has PACKAGE, [DIE], CPUS, SETTLED_NS, CPU_NS, UNCOUNTED_NS, COUNTER,
	 * an ENERGY nest with DOMAIN and the five figures of each book, and this.
	 */
	GERYON_A_FREQUENCY_KHZ, /* u32: by cpufreq, when it was last busy */

	/*
	 * The external model. EXTERNAL_GET has TOTAL_UJ, STATIC_UJ, TASKS_UJ, UNATTRIBUTED_UJ,
	 * SAMPLES and SETTLED_NS once one has been loaded, and NAME and its shape while it is.
	 */
	GERYON_A_EXTERNAL_UJ, /* u64: among a task's figures; of the machine, not of a domain */
	GERYON_A_INTERVAL_MS, /* u32 */
	GERYON_A_LIMIT_MW, /* u32: no prediction is higher */
	GERYON_A_INPUT, /* nest, repeated: NAME, LOW, HIGH; in a reply [VALUE], OUT_OF_RANGE too */
	GERYON_A_LOW, /* u64: the range that it was trained on */
	GERYON_A_HIGH, /* u64 */
	GERYON_A_OUT_OF_RANGE, /* u64: intervals with this input, or any, far outside its range */
	GERYON_A_LAYER, /* nest, repeated: WEIGHTS, BIASES, SHIFT */
	GERYON_A_WEIGHTS, /* binary: s32[inputs][outputs] */
	GERYON_A_BIASES, /* binary: s64[outputs] */
	GERYON_A_SHIFT, /* u32 */
	GERYON_A_PREDICTED_UJ, /* u64: the sum of the whole machine's predictions */
	GERYON_A_POWER_UW, /* u64: the last of them */

	/* Feeds */
	GERYON_A_TIMEOUT_MS, /* u32: with no word for so long, the feed has stopped */

	/* A sum of many CPUs' time or counts outgrows 64 bits. Each is absent while it is zero. */
	GERYON_A_VALUE_HIGH, /* u32: a COUNTER is this x 2^64 + VALUE */
	GERYON_A_CPU_NS_HIGH, /* u32 */
	GERYON_A_INTERRUPT_NS_HIGH, /* u32 */
	GERYON_A_UNCOUNTED_NS_HIGH, /* u32 */

	/*
	 * The window stream. A window is its rows, and then a message of its own; all have its
	 * SEQUENCE. A row has CPU_NS, UNCOUNTED_NS, COUNTER, ENERGY with ENERGY_UJ and the first
	 * five here, and a task's has ID, TID, NAME and CGROUP. The window has [MISSED], PACKAGE,
	 * [DIE], CPUS, END_NS, WINDOW_NS, IDLE_NS, [TDP_MW] and the next three, and its ENERGY has
	 * TOTAL_UJ, IDLE_UJ, STATIC_METHOD and the last two.
	 */
	GERYON_A_ACTIVITY_KIND, /* u32: enum geryon_activity_kind */
	GERYON_A_OWN_NS, /* u64: CPU time less interrupts, as the estimator took it */
	GERYON_A_SHARED_NS, /* u64: of CPU_NS, with the SMT sibling busy */
	GERYON_A_CORE_UJ, /* u64: its part of what per-core sensors measured */
	GERYON_A_EFFICIENCY_CORE, /* flag */
	GERYON_A_ASLEEP_NS, /* u64: outside IDLE_NS, the time with no CPU busy; an estimate */
	GERYON_A_NOMINAL_KHZ, /* u32 */
	GERYON_A_TEMPERATURE_MC, /* s32: the package's, at the window's end */
	GERYON_A_STATIC_UW, /* u64: the level */
	GERYON_A_PARTIAL, /* flag: a reading was missed */

	GERYON_A_LEARNED, /* binary: what a package has learned, for a later load to read */

	GERYON_A_WITH_MACHINE, /* flag: in TASK_GET, asks for STATUS and BOOK as well */
	GERYON_A_STATUS, /* nest: what STATUS_GET gives */
	GERYON_A_BOOK, /* nest, repeated: what BOOKS_GET gives for one package and domain */

	__GERYON_A_MAX,
	GERYON_A_MAX = __GERYON_A_MAX - 1
};

#endif /* _UAPI_GERYON_H */
