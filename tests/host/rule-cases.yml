# SPDX-License-Identifier: GPL-2.0-or-later
# For 'promtool test rules'. Each case has a host that should raise an alert and one that should not.
rule_files:
  - ../../scripts/monitoring/recording-rules.yml
  - ../../scripts/monitoring/alert-rules.yml

tests:
  - name: a kernel upgrade
    interval: 1m
    input_series:
      - {series: 'geryon_module_info{instance="upgraded", kernel="old"}', values: 1x9 stale}
      - {series: 'geryon_exporter_info{instance="upgraded", kernel="old"}', values: 1x9 stale}
      - {series: 'geryon_exporter_info{instance="upgraded", kernel="new"}', values: _x12 1x30}
      - {series: 'geryon_down_info{instance="upgraded", reason="not-loaded"}', values: _x12 1x30}
      - {series: 'geryon_module_info{instance="rebuilt", kernel="old"}', values: 1x9 stale}
      - {series: 'geryon_module_info{instance="rebuilt", kernel="new"}', values: _x14 1x28}
      - {series: 'geryon_exporter_info{instance="rebuilt", kernel="new"}', values: _x12 1x30}
      - {series: 'geryon_down_info{instance="rebuilt", reason="not-loaded"}', values: _x12 1 1 stale}
      - {series: 'geryon_module_info{instance="unloaded", kernel="old"}', values: 1x9 stale}
      - {series: 'geryon_exporter_info{instance="unloaded", kernel="old"}', values: 1x42}
      - {series: 'geryon_down_info{instance="unloaded", reason="not-loaded"}', values: _x10 1x32}
      - {series: 'geryon_exporter_info{instance="never", kernel="new"}', values: 1x42}
      - {series: 'geryon_down_info{instance="never", reason="not-loaded"}', values: 1x42}
    alert_rule_test:
      - {eval_time: 15m, alertname: GeryonModuleMissingAfterKernelUpgrade}
      - eval_time: 20m
        alertname: GeryonModuleMissingAfterKernelUpgrade
        exp_alerts:
          - exp_labels: {instance: upgraded, kernel: new, severity: critical}
            exp_annotations:
              summary: upgraded runs Linux new without the geryon module
              description: Install that kernel's headers, then run 'dkms autoinstall' and 'geryonctl load'.
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="GeryonDown", alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{instance="upgraded"}', value: 1}
          - {labels: '{instance="unloaded"}', value: 1}
          - {labels: '{instance="never"}', value: 1}

  - name: everything else
    interval: 1m
    input_series:
      - {series: 'up{instance="good"}', values: 1x90}
      - {series: 'up{instance="away"}', values: 1x9 0x80}
      - {series: 'up{instance="not-ours"}', values: 0x90}
      - {series: 'up{instance="unreadable"}', values: 1x90}
      - {series: 'geryon_up{instance="unreadable"}', values: 1x9 stale}
      - {series: 'geryon_up{instance="good"}', values: 1x90}
      - {series: 'geryon_up{instance="bad"}', values: 1x90}
      - {series: 'geryon_up{instance="away"}', values: 1x9 stale}
      - {series: 'geryon_refresh_timestamp_seconds{instance="good"}', values: 0+60x90}
      - {series: 'geryon_refresh_timestamp_seconds{instance="bad"}', values: 0x90}
      - {series: 'geryon_accounted_seconds_total{instance="good"}', values: 0+60x90}
      - {series: 'geryon_accounted_seconds_total{instance="bad"}', values: 600x90}
      - {series: 'geryon_losses_total{instance="good"}', values: 0x80 1x9}
      - {series: 'geryon_losses_total{instance="good", cause="totals_folded"}', values: 0+1x90}
      - {series: 'geryon_losses_total{instance="bad", cause="totals_unread"}', values: 0+1x90}
      - {series: 'geryon_cgroup_layout_info{instance="good", layout="v2"}', values: 1x90}
      - {series: 'geryon_cgroup_layout_info{instance="bad", layout="v1"}', values: 1x90}
      - {series: 'geryon_exporter_state_saved{instance="good"}', values: 1x90}
      - {series: 'geryon_exporter_state_saved{instance="bad"}', values: 0x90}
      - {series: 'geryon_unit_dynamic_joules_total{instance="good", kind="unit", unit="web"}', values: 0+600x90}
      - {series: 'geryon_unit_dynamic_joules_total{instance="good", kind="other", unit="other"}', values: 0x90}
      - {series: 'geryon_unit_dynamic_joules_total{instance="bad", kind="unit", unit="web"}', values: 0+600x90}
      - {series: 'geryon_unit_dynamic_joules_total{instance="bad", kind="other", unit="other"}', values: 0+60x90}
      - {series: 'geryon_unit_static_joules_total{instance="good", kind="unit", unit="web"}', values: 0+120x90}
      - {series: 'geryon_model_error_watts{instance="good", model="gained", domain="package"}', values: 2x90}
      - {series: 'geryon_model_error_watts{instance="good", model="time", domain="package"}', values: 20x90}
      - {series: 'geryon_model_error_watts{instance="bad", model="gained", domain="package"}', values: 20x90}
      - {series: 'geryon_model_dynamic_watts{instance="good", domain="package"}', values: 40x90}
      - {series: 'geryon_model_dynamic_watts{instance="bad", domain="package"}', values: 40x90}
      - {series: 'geryon_external_intervals_total{instance="good"}', values: 0+60x90}
      - {series: 'geryon_external_intervals_total{instance="bad"}', values: 0+60x90}
      - {series: 'geryon_external_out_of_range_intervals_total{instance="good"}', values: 0+1x90}
      - {series: 'geryon_external_out_of_range_intervals_total{instance="bad"}', values: 0+30x90}
      - {series: 'geryon_domain_joules_total{instance="good", domain="package"}', values: 0+3000x90}
      - {series: 'geryon_domain_joules_total{instance="good", domain="cores"}', values: 0+1200x90}
      - {series: 'geryon_domain_joules_total{instance="good", domain="dram"}', values: 0+240x90}
      - {series: 'geryon_books_joules_total{instance="good", domain="package", part="tasks"}', values: 0+600x90}
      - {series: 'geryon_books_joules_total{instance="good", domain="psys", part="tasks"}', values: 0+900x90}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples:
          - {labels: '{alertname="GeryonExporterAway", instance="away"}', value: 1}
          - {labels: '{alertname="GeryonExporterAway", instance="bad"}', value: 1}
          - {labels: '{alertname="GeryonExporterAway", instance="unreadable"}', value: 1}
          - {labels: '{alertname="GeryonCgroupsNotSeen", instance="bad"}', value: 1}
          - {labels: '{alertname="GeryonEnergyNotAccounted", instance="bad"}', value: 1}
          - {labels: '{alertname="GeryonLosingDetail", instance="bad"}', value: 1}
          - {labels: '{alertname="GeryonUnitsOverflowing", instance="bad"}', value: 1}
          - {labels: '{alertname="GeryonModelErrorHigh", instance="bad"}', value: 1}
          - {labels: '{alertname="GeryonTrainedModelOutOfRange", instance="bad"}', value: 1}
          - {labels: '{alertname="GeryonStateNotSaved", instance="bad"}', value: 1}
      - expr: '{__name__=~".+:.+"}'
        eval_time: 90m
        exp_samples:
          - {labels: 'instance:geryon_watts:rate5m{instance="good"}', value: 54}
          - {labels: 'instance_part:geryon_watts:rate5m{instance="good", part="tasks"}', value: 10}
          - {labels: 'unit:geryon_dynamic_watts:rate5m{kind="unit", unit="web"}', value: 20}
          - {labels: 'unit:geryon_dynamic_watts:rate5m{kind="other", unit="other"}', value: 1}
          - {labels: 'unit:geryon_static_watts:rate5m{kind="unit", unit="web"}', value: 2}
          - {labels: 'instance:geryon_model_error:ratio{instance="good"}', value: 0.05}
          - {labels: 'instance:geryon_model_error:ratio{instance="bad"}', value: 0.5}
