# SPDX-License-Identifier: GPL-2.0-or-later
# Alerting rules for Prometheus. They need no recording rule, and no particular job name.
groups:
  - name: geryon-alerts
    rules:
      - alert: GeryonModuleMissingAfterKernelUpgrade
        expr: >
          geryon_exporter_info
          and on (job, instance) geryon_down_info{reason="not-loaded"}
          and on (job, instance) last_over_time(geryon_module_info[7d])
          unless on (job, instance, kernel) last_over_time(geryon_module_info[7d])
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} runs Linux {{ $labels.kernel }} without the geryon module"
          description: Install that kernel's headers, then run 'dkms autoinstall' and 'geryonctl load'.

      - alert: GeryonDown
        expr: geryon_down_info
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has no energy figures: {{ $labels.reason }}"
          description: Run 'geryonctl status' there, and read the exporter's log.

      - alert: GeryonExporterAway
        # Also a textfile that node_exporter cannot read, or that nothing writes any more.
        expr: >
          (up and on (job, instance) last_over_time(geryon_up[7d]) unless on (job, instance) geryon_up)
          or time() - geryon_refresh_timestamp_seconds > 600
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has stopped exporting"
          description: Start geryon-exporter, or see in its log whom it refuses.

      - alert: GeryonEnergyNotAccounted
        expr: >
          geryon_up == 1
          unless on (job, instance) rate(geryon_accounted_seconds_total[5m]) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has no working source of energy"
          description: A register is stuck or a feed has stopped. Run 'geryonctl status' there.

      - alert: GeryonLosingDetail
        # The series keep what a folded row had, unless it is among totals_unread too.
        expr: rate(geryon_losses_total{cause!="totals_folded"}[5m]) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} keeps counting {{ $labels.cause }}"
          description: See Health in accounting.md for the effect and the module's limits.

      - alert: GeryonCgroupsNotSeen
        expr: geryon_cgroup_layout_info{layout="v1"}
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has only cgroup v1, so is on no unit's bill"
          description: Boot it with systemd.unified_cgroup_hierarchy=1.

      - alert: GeryonUnitsOverflowing
        expr: >
          sum by (job, instance) (rate(geryon_unit_dynamic_joules_total{kind="other"}[30m]))
          / sum by (job, instance) (rate(geryon_unit_dynamic_joules_total[30m])) > 0.05
        for: 30m
        labels:
          severity: info
        annotations:
          summary: '{{ $labels.instance }} bills {{ $value | humanizePercentage }} to "other"'
          description: Raise max_series, or name the units that matter in keep_units.

      - alert: GeryonModelErrorHigh
        # Under 5 W, the error is mostly the register's noise.
        expr: >
          sum by (job, instance) (geryon_model_error_watts{model="gained", domain="package"})
          / (sum by (job, instance) (geryon_model_dynamic_watts{domain="package"}) > 5) > 0.25
        for: 1h
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.instance }} predicts its power {{ $value | humanizePercentage }} off"
          description: Totals are right, but their split among tasks is doubtful. Run 'geryonctl model'.

      - alert: GeryonTrainedModelOutOfRange
        expr: >
          rate(geryon_external_out_of_range_intervals_total[30m])
          / rate(geryon_external_intervals_total[30m]) > 0.25
        for: 1h
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.instance }} runs loads that its trained model has not seen"
          description: Record them against a meter, and train the model again.

      - alert: GeryonStateNotSaved
        expr: geryon_exporter_state_saved == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} would lose energy if its exporter restarted"
          description: Give the exporter a state_directory that it can write.
