# SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note
#
# The kernel's ynl does not generate the module's policies from this. Its tables of split
# operations need Linux 6.2, and Geryon runs from 5.10; its older per-op tables need a `do` request
# on every operation, and give a dump with no attributes no policy. It also takes only specs that
# are dual-licensed with BSD. So tests/host/test_netlink_spec.py holds the policies to this file.
name: geryon
protocol: genetlink
uapi-header: geryon.h
doc: |
  Energy per task. The family's version is 1, and values are only ever appended.
  A figure that is not known is left out of a reply rather than sent as zero.

  Reading needs CAP_PERFMON or CAP_SYS_ADMIN in the initial user namespace, or
  membership of the group given as the module's gid parameter. Outside the
  initial PID namespace a caller sees only that namespace's tasks. Each refusal
  carries an extended ack. Nothing is multicast.

definitions:
  - name: max-counters
    type: const
    value: 6
  - name: max-static-mw
    type: const
    value: 10000000
  - name: min-model-memory-ms
    type: const
    value: 1000
  - name: max-model-memory-ms
    type: const
    value: 3600000
  - name: max-model-ppm
    type: const
    value: 1000000
  - name: max-nested-measurements
    type: const
    value: 16
  - name: max-feed-timeout-ms
    type: const
    value: 600000
  - name: max-followers
    type: const
    value: 32
  - name: max-learned-bytes
    type: const
    value: 16384
  - name: max-inputs
    type: const
    value: 8
  - name: max-layers
    type: const
    value: 5
  - name: max-layer-width
    type: const
    value: 128
  - name: max-weights
    type: const
    value: 12288
  - name: max-external-name
    type: const
    value: 63
  - name: min-interval-ms
    type: const
    value: 20
  - name: max-interval-ms
    type: const
    value: 60000
  - name: max-limit-mw
    type: const
    value: 100000000
  - name: input-bits
    type: const
    value: 30
  - name: weight-bits
    type: const
    value: 23
  - name: bias-bits
    type: const
    value: 61
  - name: max-shift
    type: const
    value: 62
  - name: domain
    type: enum
    entries:
      - name: package
      - name: cores
      - name: gpu
      - name: dram
      - name: psys
  - name: domain-state
    type: enum
    entries:
      - name: live
      - name: stuck
        doc: The counter has stopped moving, or the feed has stopped.
      - name: faulty
        doc: The last read failed.
      - name: offline
        doc: The package has no online CPU.
  - name: source
    type: enum
    entries:
      - name: none
      - name: rapl-msr
      - name: rapl-perf
      - name: tdp-model
      - name: feed
  - name: static-method
    type: enum
    entries:
      - name: unknown
        doc: Too little seen yet; none is booked.
      - name: extrapolated
      - name: idle
      - name: set
      - name: calibrated
  - name: sharing
    type: enum
    entries:
      - name: learning
        doc: By the learned costs.
      - name: holding
        doc: The same, but power is flat and there is no PMU, so they hold still.
      - name: cpu-time
        doc: By CPU time, which predicts better than the model does.
  - name: scope
    type: enum
    entries:
      - name: process
      - name: thread
  - name: grouping
    type: enum
    entries:
      - name: name
      - name: user
      - name: cgroup
  - name: row-kind
    type: enum
    entries:
      - name: ordinary
      - name: other
        doc: Whatever did not fit in the table.
      - name: idle
        doc: The static energy that is nobody's share.
  - name: activity-kind
    type: enum
    entries:
      - name: task
      - name: interrupts
      - name: untracked
        doc: All the tasks that have no record.

attribute-sets:
  - name: geryon
    name-prefix: geryon-a-
    enum-name: geryon-attribute
    attributes:
      - name: pad
        type: pad
      - name: version
        type: string
        doc: The module's version.
      - name: source
        type: u32
        enum: source
        doc: Where energy figures come from.
      - name: measured
        type: flag
        doc: Energy comes from a sensor, not from a model.
      - name: source-note
        type: string
        doc: Why energy is missing or doubtful.
      - name: counters-note
        type: string
        doc: Why hardware counters are missing.
      - name: counter-name
        type: string
        multi-attr: true
        doc: perf's name for a counter; they come in the order of counter-index.
      - name: window-ns
        type: u64
        doc: The length of a window while a package is active.
      - name: loaded-ns
        type: u64
        doc: CLOCK_MONOTONIC when the books opened.
      - name: health
        type: nest
        multi-attr: true
        nested-attributes: health
        doc: One figure about the module itself. Show it by its name; the set may change.
      - name: value
        type: u64
        doc: A health figure, a counter's value, a coefficient or an input's last value.
      - name: loss
        type: flag
        doc: A value above zero means that detail was lost.
      - name: package
        type: u32
        doc: Physical package id. Left out of static-set, it means every package.
      - name: die
        type: u32
        doc: Only where each die has its own counters.
      - name: domain
        type: u32
        enum: domain
        doc: Domains overlap; cores and gpu are inside package, and psys covers all.
      - name: domain-state
        type: u32
        enum: domain-state
        doc: Whether the domain's counter works.
      - name: unit-uncertain
        type: flag
        doc: Sources disagree on this counter's unit.
      - name: cpus
        type: u32
        doc: Online CPUs.
      - name: settled-ns
        type: u64
        doc: The CLOCK_MONOTONIC time that the figures reach.
      - name: total-uj
        type: u64
        doc: |
          Exactly the sum of the next four. All five are absent until the counter moves.
          An external model's books have no interrupts-uj.
      - name: static-uj
        type: u64
        doc: What the package would have drawn idle. In a total or a measurement, its share of that.
      - name: tasks-uj
        type: u64
        doc: Billed to tasks, exited ones included.
      - name: interrupts-uj
        type: u64
        doc: Billed to interrupts.
      - name: unattributed-uj
        type: u64
        doc: Billed to nobody.
      - name: static-excess-uj
        type: u64
        doc: Static energy that was due but never drawn.
      - name: static-method
        type: u32
        enum: static-method
        doc: How the static level was got. static-set takes set, the default, or calibrated.
      - name: static-mw
        type: u32
        doc: The static level. Left out of static-set, the level is learned again.
      - name: static-low-mw
        type: u32
        doc: The least that an extrapolated level may be.
      - name: static-high-mw
        type: u32
        doc: The most that an extrapolated level may be.
      - name: tdp-mw
        type: u32
        doc: Thermal design power.
      - name: scope
        type: u32
        enum: scope
        doc: What a row is; a process if left out.
      - name: id
        type: u64
        doc: Never reused while the module is loaded.
      - name: pid
        type: u32
        doc: In the caller's PID namespace. A request for a process may give any of its thread ids.
      - name: tid
        type: u32
        doc: Threads only.
      - name: name
        type: string
        doc: A task's name, of any bytes but NUL, or a health figure's, term's, model's or input's.
      - name: uid
        type: u32
        doc: The real user id, in the caller's user namespace.
      - name: threads
        type: u32
        doc: Live threads; processes only.
      - name: kernel-thread
        type: flag
        doc: The task is a kernel thread.
      - name: predates-load
        type: flag
        doc: The task is older than the module, and its earlier life is not counted.
      - name: cpu-ns
        type: u64
        doc: CPU time, interrupts included. A process's includes its exited threads.
      - name: uncounted-ns
        type: u64
        doc: CPU time that the counters missed.
      - name: counter
        type: nest
        multi-attr: true
        nested-attributes: counter
        doc: One hardware counter.
      - name: counter-index
        type: u32
        doc: A position among the status's counter-name attributes.
      - name: energy
        type: nest
        multi-attr: true
        nested-attributes: energy
        doc: The estimates for each domain that has ever moved. In package-get, a domain's books.
      - name: energy-uj
        type: u64
        doc: |
          The task's share of the energy above static. The books count this one.
          In feed, the energy drawn since the last call.
      - name: usage-uj
        type: u64
        doc: Each window's energy x the task's CPU time / (CPUs x window).
      - name: ratio-uj
        type: u64
        doc: Each window's energy x the task's CPU time / all tasks' CPU time.
      - name: regression-uj
        type: u64
        doc: The same share as energy-uj, by the regression alone. Absent with tdp-model.
      - name: uncertainty-uj
        type: u64
        doc: One standard deviation of energy-uj. Absent with tdp-model.
      - name: interrupt-ns
        type: u64
        doc: The part of cpu-ns that interrupts took. Absent with interrupts=0.
      - name: sharing
        type: u32
        enum: sharing
        doc: What energy-uj is being shared by. Absent with tdp-model.
      - name: idle-ns
        type: u64
        doc: Time for which the package was known to be idle.
      - name: idle-uj
        type: u64
        doc: What the domain drew in that time.
      - name: interrupts
        type: flag
        doc: Interrupt work is booked apart from tasks.
      - name: model-memory-ms
        type: u32
        doc: How long the regression remembers.
      - name: model-threshold-ppm
        type: u32
        doc: A model whose error is less than this part of its mean power is not refitted.
      - name: model-ridge-ppm
        type: u32
        doc: The penalty on squared coefficients.
      - name: model-lasso-ppm
        type: u32
        doc: The penalty on the sum of the coefficients.
      - name: samples
        type: u64
        doc: |
          Windows learned from. Until the first, the attributes after fits are absent.
          In external-get, the intervals that the loaded model has predicted.
      - name: fits
        type: u64
        doc: Times that the coefficients were fitted.
      - name: dynamic-uw
        type: u64
        doc: Recent mean power above static.
      - name: regression-error-uw
        type: u64
        doc: The regression's recent mean absolute error.
      - name: gained-error-uw
        type: u64
        doc: The same by the learned costs; package and DRAM only.
      - name: time-error-uw
        type: u64
        doc: The same by CPU time alone; package and DRAM only.
      - name: programs
        type: u32
        doc: Workloads with costs of their own on this package.
      - name: coefficient
        type: nest
        multi-attr: true
        nested-attributes: coefficient
        doc: Microwatts per unit of a term that the machine has. geryonctl(8) lists the units.
      - name: grouping
        type: u32
        enum: grouping
        doc: What a total is kept by.
      - name: row-kind
        type: u32
        enum: row-kind
        doc: Whether a total is an ordinary one, the overflow or the idle share.
      - name: cgroup
        type: string
        doc: |
          A cgroup's path, of any bytes but NUL. An exit record has it while it is known,
          and only in the initial PID namespace.
      - name: parent-id
        type: u64
        doc: The id of the parent cgroup's row, which a dump may lack. Absent for the root.
      - name: removed
        type: flag
        doc: The cgroup is gone. The next one of its path continues the row.
      - name: runs
        type: u64
        doc: Processes that bear the name, or ended with it.
      - name: exited
        type: flag
        doc: Marks an exit record. In task-get, asks for the record if the PID is gone.
      - name: sequence
        type: u64
        doc: An exit record's number, from 1. In the status, the next to be written.
      - name: missed
        type: u64
        doc: Exit records overwritten since the cursor, or since the last one sent.
      - name: start-ns
        type: u64
        doc: CLOCK_MONOTONIC when the task started.
      - name: end-ns
        type: u64
        doc: CLOCK_MONOTONIC when it ended.
      - name: wait-status
        type: u32
        doc: As wait(2) gives it.
      - name: processes
        type: u32
        doc: A measurement's processes whose figures may still grow.
      - name: frequency-khz
        type: u32
        doc: By cpufreq, when the package was last busy. Only where cycles are not counted.
      - name: external-uj
        type: u64
        doc: The share of the external model's prediction. It is of the machine, not of a domain.
      - name: interval-ms
        type: u32
        doc: How often the external model is evaluated.
      - name: limit-mw
        type: u32
        doc: No prediction is higher.
      - name: input
        type: nest
        multi-attr: true
        nested-attributes: input
        doc: |
          cpu_use in millionths of a CPU, frequency in kHz, or a counter by its name in events a
          second. The first layer sees value / high x 2^input-bits, and at most a quarter more.
      - name: low
        type: u64
        doc: The least that an input was in training.
      - name: high
        type: u64
        doc: The most that it was.
      - name: out-of-range
        type: u64
        doc: Intervals with this input, or any, outside its range by over a quarter of high.
      - name: layer
        type: nest
        multi-attr: true
        nested-attributes: layer
        doc: |
          Gives max(0, (bias + the sum of input x weight) >> shift), held below 2^31.
          The last has one output, in microwatts, held to limit-mw.
      - name: weights
        type: binary
        doc: s32[inputs][outputs] in host order, each within 2^weight-bits.
      - name: biases
        type: binary
        doc: s64[outputs] in host order, each within 2^bias-bits.
      - name: shift
        type: u32
        doc: Up to max-shift.
      - name: predicted-uj
        type: u64
        doc: The sum of the whole machine's predictions.
      - name: power-uw
        type: u64
        doc: The last of them.
      - name: timeout-ms
        type: u32
        doc: With no word for so long, the feed has stopped. Required; 1 to max-feed-timeout-ms.
      - name: value-high
        type: u32
        doc: |
          A counter's sum is this x 2^64 + value. Like the next three, it is absent while it
          is zero. Without it, a difference between two readings is right modulo 2^64.
      - name: cpu-ns-high
        type: u32
        doc: The same for cpu-ns.
      - name: interrupt-ns-high
        type: u32
        doc: The same for interrupt-ns.
      - name: uncounted-ns-high
        type: u32
        doc: The same for uncounted-ns.
      - name: activity-kind
        type: u32
        enum: activity-kind
        doc: Whose row of a window this is. The message that completes a window has none.
      - name: own-ns
        type: u64
        doc: CPU time less interrupts, as the estimator took it.
      - name: shared-ns
        type: u64
        doc: The part of cpu-ns with the SMT sibling busy.
      - name: core-uj
        type: u64
        doc: The row's part of what per-core sensors measured, where there are any.
      - name: efficiency-core
        type: flag
        doc: It ran on an efficiency core of a hybrid CPU.
      - name: asleep-ns
        type: u64
        doc: Outside idle-ns, the time with no CPU busy, taking CPUs to be independent.
      - name: nominal-khz
        type: u32
        doc: The CPUs' nominal frequency.
      - name: temperature-mc
        type: s32
        doc: The package's at the window's end, in thousandths of a degree Celsius.
      - name: static-uw
        type: u64
        doc: The static level, unless its method is unknown.
      - name: partial
        type: flag
        doc: A reading was missed, so some of the energy was not seen.
      - name: learned
        type: binary
        doc: What a package has learned. Only the module reads it; it has a version and a checksum.
      - name: with-machine
        type: flag
        doc: In task-get, asks for the status and the books as well. EMSGSIZE past some 60 books.
      - name: status
        type: nest
        nested-attributes: status
        doc: What status-get gives.
      - name: book
        type: nest
        multi-attr: true
        nested-attributes: book
        doc: What books-get gives for one package and domain.
  - name: status
    subset-of: geryon
    attributes:
      - name: version
      - name: source
      - name: measured
      - name: source-note
      - name: counters-note
      - name: counter-name
      - name: window-ns
      - name: loaded-ns
      - name: health
      - name: interrupts
      - name: model-memory-ms
      - name: model-threshold-ppm
      - name: model-ridge-ppm
      - name: model-lasso-ppm
      - name: sequence
  - name: book
    subset-of: geryon
    attributes:
      - name: package
      - name: die
      - name: domain
      - name: domain-state
      - name: unit-uncertain
      - name: cpus
      - name: settled-ns
      - name: total-uj
      - name: static-uj
      - name: tasks-uj
      - name: interrupts-uj
      - name: unattributed-uj
      - name: static-excess-uj
      - name: static-method
      - name: static-mw
      - name: static-low-mw
      - name: static-high-mw
      - name: tdp-mw
      - name: sharing
      - name: idle-ns
      - name: idle-uj
  - name: input
    subset-of: geryon
    attributes:
      - name: name
      - name: low
      - name: high
      - name: value
      - name: out-of-range
  - name: layer
    subset-of: geryon
    attributes:
      - name: weights
      - name: biases
      - name: shift
  - name: health
    subset-of: geryon
    attributes:
      - name: name
      - name: value
      - name: loss
  - name: counter
    subset-of: geryon
    attributes:
      - name: counter-index
      - name: value
      - name: value-high
  - name: energy
    subset-of: geryon
    attributes:
      - name: domain
      - name: idle-uj
      - name: static-method
      - name: static-uw
      - name: partial
      - name: energy-uj
      - name: usage-uj
      - name: ratio-uj
      - name: regression-uj
      - name: uncertainty-uj
      - name: static-uj
      - name: total-uj
      - name: tasks-uj
      - name: interrupts-uj
      - name: unattributed-uj
      - name: static-excess-uj
      - name: idle-ns
      - name: idle-uj
  - name: coefficient
    subset-of: geryon
    attributes:
      - name: name
      - name: value

operations:
  name-prefix: geryon-cmd-
  enum-name: geryon-command
  list:
    - name: status-get
      doc: What the module measures, and how well it is doing.
      attribute-set: geryon
      do:
        reply:
          attributes:
            - version
            - source
            - measured
            - source-note
            - counters-note
            - counter-name
            - window-ns
            - loaded-ns
            - health
            - interrupts
            - model-memory-ms
            - model-threshold-ppm
            - model-ridge-ppm
            - model-lasso-ppm
            - sequence
    - name: books-get
      doc: A message for each package and domain.
      attribute-set: geryon
      dump:
        reply:
          attributes:
            - package
            - die
            - domain
            - domain-state
            - unit-uncertain
            - cpus
            - settled-ns
            - total-uj
            - static-uj
            - tasks-uj
            - interrupts-uj
            - unattributed-uj
            - static-excess-uj
            - static-method
            - static-mw
            - static-low-mw
            - static-high-mw
            - tdp-mw
            - sharing
            - idle-ns
            - idle-uj
    - name: task-get
      doc: |
        One process or thread, or all of them. ESRCH if there is no such PID,
        and EAGAIN if the task is not tracked yet. With exited, a PID that is
        gone is answered by its latest exit record.
      attribute-set: geryon
      do:
        request:
          attributes:
            - pid
            - scope
            - exited
            - with-machine
        reply: &task
          attributes:
            - scope
            - id
            - pid
            - tid
            - name
            - uid
            - threads
            - kernel-thread
            - predates-load
            - settled-ns
            - cpu-ns
            - uncounted-ns
            - cpu-ns-high
            - interrupt-ns-high
            - uncounted-ns-high
            - interrupt-ns
            - counter
            - energy
            - external-uj
            - exited
            - sequence
            - missed
            - start-ns
            - end-ns
            - wait-status
            - cgroup
            - status
            - book
      dump:
        request:
          attributes:
            - scope
        reply: *task
    - name: sync
      doc: |
        Is acknowledged once all work so far is settled. ETIMEDOUT after 1.5 s; ask again.
        Set NLM_F_ACK, send it last in its datagram, and read the ack before asking for
        figures. Otherwise the send itself waits, for at most 50 ms a datagram.
        external-load and external-unload are acknowledged in the same way.
      attribute-set: geryon
      do: {}
    - name: static-set
      doc: |
        Sets a static level, or goes back to learning it. Needs CAP_SYS_ADMIN.
        EINVAL without a domain, ERANGE above max-static-mw, and ENOENT if no package has
        that domain.
      attribute-set: geryon
      do:
        request:
          attributes:
            - domain
            - package
            - static-mw
            - static-method
    - name: model-get
      doc: A message for each package and domain, with what has been learned of it.
      attribute-set: geryon
      dump:
        reply:
          attributes:
            - package
            - die
            - domain
            - sharing
            - samples
            - fits
            - dynamic-uw
            - regression-error-uw
            - gained-error-uw
            - time-error-uw
            - programs
            - coefficient
    - name: model-set
      doc: Changes the settings that are given, for every model. Needs CAP_SYS_ADMIN.
      attribute-set: geryon
      do:
        request:
          attributes:
            - model-memory-ms
            - model-threshold-ppm
            - model-ridge-ppm
            - model-lasso-ppm
    - name: total-get
      doc: |
        A message for each name, user or cgroup path, exited tasks included. A cgroup's
        figures are its own tasks'. Repeat a dump that is flagged NLM_F_DUMP_INTR.
        When a table is nearly full, a cgroup's row may be folded into its parent's, and
        a name's or a user's into other; if it comes back, it has a new id. Rows wait,
        while there is room, for each open socket that has had a whole dump to have another.
        EPERM outside the initial PID namespace, and EINVAL without a grouping.
      attribute-set: geryon
      dump:
        request:
          attributes:
            - grouping
        reply:
          attributes:
            - grouping
            - row-kind
            - name
            - runs
            - uid
            - cgroup
            - id
            - parent-id
            - removed
            - settled-ns
            - cpu-ns
            - uncounted-ns
            - cpu-ns-high
            - interrupt-ns-high
            - uncounted-ns-high
            - interrupt-ns
            - counter
            - energy
            - external-uj
    - name: exit-get
      doc: |
        The exit records from sequence on, or all that are kept, oldest first.
        EOPNOTSUPP in a PID namespace over three deep.
      attribute-set: geryon
      dump:
        request:
          attributes:
            - sequence
        reply: *task
    - name: measure-start
      doc: |
        Follows a process and the descendants born afterwards, until measure-stop or
        until the socket closes. Whole windows are added, so sync and take a baseline.
        ESRCH and EAGAIN as for task-get, ENOSPC if the table is full, and E2BIG
        beyond max-nested-measurements.
      attribute-set: geryon
      do:
        request:
          attributes:
            - pid
        reply:
          attributes:
            - id
    - name: measure-get
      doc: A measurement's settled figures. ENOENT unless this socket started it.
      attribute-set: geryon
      do:
        request:
          attributes:
            - id
        reply:
          attributes:
            - id
            - processes
            - settled-ns
            - cpu-ns
            - uncounted-ns
            - cpu-ns-high
            - interrupt-ns-high
            - uncounted-ns-high
            - interrupt-ns
            - counter
            - energy
            - external-uj
    - name: measure-stop
      doc: Ends a measurement. ENOENT unless this socket started it.
      attribute-set: geryon
      do:
        request:
          attributes:
            - id
    - name: package-get
      doc: A message for each package, with its tasks' time and counters and its books.
      attribute-set: geryon
      dump:
        reply:
          attributes:
            - package
            - die
            - cpus
            - settled-ns
            - frequency-khz
            - cpu-ns
            - uncounted-ns
            - cpu-ns-high
            - interrupt-ns-high
            - uncounted-ns-high
            - interrupt-ns
            - counter
            - energy
    - name: external-get
      doc: What external models have given so far, and the one that is loaded, if any.
      attribute-set: geryon
      do:
        reply:
          attributes:
            - settled-ns
            - predicted-uj
            - total-uj
            - static-uj
            - tasks-uj
            - unattributed-uj
            - name
            - interval-ms
            - limit-mw
            - input
            - samples
            - out-of-range
            - power-uw
    - name: external-load
      doc: |
        Replaces the external model, or leaves it and gives EINVAL or ERANGE.
        Needs CAP_SYS_ADMIN.
      attribute-set: geryon
      do:
        request:
          attributes:
            - name
            - interval-ms
            - limit-mw
            - input
            - layer
    - name: external-unload
      doc: Needs CAP_SYS_ADMIN.
      attribute-set: geryon
      do: {}
    - name: feed
      doc: |
        Gives the energy drawn since the last call, and ends a window. With no energy it starts a
        feed or marks a gap. EOPNOTSUPP unless loaded with source=feed, and ERANGE above 100 kW.
        Needs CAP_SYS_ADMIN.
      attribute-set: geryon
      do:
        request:
          attributes:
            - energy-uj
            - timeout-ms
    - name: window-start
      doc: |
        Follows the window stream until window-stop or until the socket closes, and gives the
        sequence of the next window. Windows are kept only while some socket follows.
        EPERM outside the initial PID namespace, and ENOSPC beyond max-followers.
      attribute-set: geryon
      do:
        reply:
          attributes:
            - sequence
    - name: window-get
      doc: |
        The settled windows of all packages from sequence on, or all that are kept. Each is a
        message for each row, with activity-kind, and then one that completes it. Drop rows that
        none completes: they were overwritten halfway, and the next window's missed counts theirs.
        A row's name is its process's, its energy is what it was billed, and a thread has a row
        for each owner and kind of core. A window's length is window-ns.
        4,096 windows are kept, and 2,048 rows for each CPU, from 16,384 to 524,288 in all.
        ENOENT unless this socket follows, and EPERM outside the initial PID namespace.
      attribute-set: geryon
      dump:
        request:
          attributes:
            - sequence
        reply:
          attributes:
            - sequence
            - activity-kind
            - id
            - tid
            - name
            - cgroup
            - cpu-ns
            - own-ns
            - shared-ns
            - uncounted-ns
            - counter
            - core-uj
            - efficiency-core
            - missed
            - package
            - die
            - cpus
            - end-ns
            - window-ns
            - idle-ns
            - asleep-ns
            - nominal-khz
            - tdp-mw
            - temperature-mc
            - energy
    - name: window-stop
      doc: ENOENT unless this socket follows the window stream.
      attribute-set: geryon
      do: {}
    - name: learned-get
      doc: |
        A message for each package whose energy is measured, with die zero where it has one.
        EPERM outside the initial PID namespace.
      attribute-set: geryon
      dump:
        reply:
          attributes:
            - package
            - die
            - learned
    - name: learned-set
      doc: |
        Gives a package back the idle levels that it does not know. The first in the five minutes
        after a load gives it back its costs too. Needs CAP_SYS_ADMIN. EXDEV if the hardware
        differs, EBADMSG if learned is damaged, and EPROTONOSUPPORT if a newer module wrote it.
      attribute-set: geryon
      do:
        request:
          attributes:
            - package
            - die
            - learned
