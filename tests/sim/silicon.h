/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SILICON_H
#define SILICON_H

#include <linux/percpu.h>
#include <linux/sched.h>
#include <linux/spinlock.h>

#include "physics.h"

/* The registers are the physics' domains, and one for the whole machine. */
#define SILICON_PSYS PHYSICS_NR_DOMAINS
#define SILICON_NR_REGISTERS (SILICON_PSYS + 1)

struct silicon_knobs {
	/* Masks of registers */
	unsigned int domains;
	unsigned int zero;
	unsigned int stuck;
	unsigned int faulting;
	unsigned int far_from_wrap;

	struct physics_settings physics;
	int unit_shift;
	int dram_unit_shift;
	int psys_unit_shift;
	int psys_package;
	unsigned int wrap_after_j;
	unsigned int tdp_mw;
	int temperature_c;
	unsigned int seed;
	unsigned int pmu_counters;
	unsigned int count_shift;
	unsigned int pmu_read_us;
	u8 pmu_errno;
	bool pmu_mediated;
	bool per_die;
	bool pmu;
	bool clock_only;
	bool wall;
	unsigned int power_pmu; /* a mask of registers */
};

struct silicon_register {
	u64 counted; /* the count that the value was last brought up to */
	u64 crept_ns;
	u32 value;
};

/* What has one set of energy registers: a package, or with per_die a die. */
struct silicon_package {
	raw_spinlock_t lock; /* guards this, its CPUs and its truth; taken with interrupts off */
	int id;
	int die;
	struct cpumask cpus;
	struct physics_package physics;
	struct silicon_register registers[SILICON_NR_REGISTERS];
	struct silicon_truth *truth;
};

struct silicon_cpu {
	struct silicon_package *package;
	struct physics_thread *thread;
	struct silicon_register core_register;
	unsigned int hardirq_depth;
	bool in_softirq;
	pid_t tid; /* 0 when idle */
	pid_t pid;
	char name[TASK_COMM_LEN];
};

/* knobs.c */
extern struct silicon_knobs knobs;
extern const char *const register_names[SILICON_NR_REGISTERS];

/* lock_watch.c */
void lock_watch_exit(void);

/* machine.c */
DECLARE_PER_CPU(struct silicon_cpu, silicon_cpus);
extern struct silicon_package *packages;
extern unsigned int nr_packages;

int machine_init(void);
void machine_exit(void);
unsigned long package_lock_and_advance(struct silicon_package *package) __acquires(&package->lock);
void package_unlock(struct silicon_package *package, unsigned long flags)
	__releases(&package->lock);
u64 machine_read_event(enum physics_event event);
u64 machine_psys_pj(void);

/* pmu.c */
int pmu_init(void);
void pmu_exit(void);

/* power_devices.c */
int power_devices_init(void);
void power_devices_exit(void);

/* power_pmu.c */
struct device;
int power_pmu_bind(struct device *device, unsigned int index);
void power_pmu_unbind(struct device *device);

/* probes.c */
int probes_init(void);
void probes_exit(void);

/* registers.c */
int registers_init(void);
void registers_exit(void);
u32 registers_read_energy(int domain);
int registers_unit_shift(int domain);
void registers_jump_back(unsigned int mask);
void registers_reset(void);

/* truth.c */
int truth_init(void);
void truth_exit(void);
void truth_collect(struct silicon_cpu *cpu);

/* wall.c */
int wall_init(void);
void wall_exit(void);
u64 wall_dynamic_pj(u64 package_pj, u64 dram_pj);

#endif
