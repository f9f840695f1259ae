# SPDX-License-Identifier: GPL-2.0
obj-m := geryon.o

geryon-y := $(addprefix kmod/, \
	main.o params.o calibration.o health.o probes.o \
	thread.o adopt.o tally.o slice.o sheet.o interrupts.o counters.o counter_choice.o \
	source.o sensor.o rapl_perf.o rapl_driver.o tdp.o feed.o frequency.o \
	core_energy.o package.o hotplug.o window.o \
	worker.o gather.o settle.o platform.o external.o claims.o \
	accounts.o totals.o names.o cgroups.o folding.o readers.o exits.o measurements.o \
	rows.o access.o netlink.o netlink_status.o netlink_books.o \
	netlink_model.o netlink_figures.o netlink_tasks.o netlink_totals.o netlink_exits.o \
	netlink_measurements.o netlink_external.o netlink_power.o netlink_learned.o netlink_sync.o debugfs.o \
	stream.o capture.o netlink_windows.o)

geryon-y += $(addprefix kmod/model/, \
	wide.o share.o rapl_units.o odometer.o static_power.o books.o \
	workload.o regression.o unit_model.o kalman.o noise.o tracking.o \
	costs.o limit.o learning.o estimator.o attribution.o saved.o \
	perf_count.o tdp_model.o network.o prediction.o)

geryon-y += kmod/compat/cgroup_by_id.o $(if $(CONFIG_X86),kmod/rapl.o,kmod/compat/no_rapl.o)
geryon-y += $(if $(CONFIG_X86),kmod/temperature.o,kmod/compat/no_temperature.o)
geryon-$(CONFIG_PREEMPT_RT) += kmod/compat/stock.o

ccflags-y += -DGERYON_VERSION='"$(shell cat $(src)/VERSION)"'

include $(src)/kmod/compat/features.mk
$(addprefix $(obj)/,$(geryon-y)): $(obj)/features.h
