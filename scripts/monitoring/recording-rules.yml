# SPDX-License-Identifier: GPL-2.0-or-later
# Recording rules for Prometheus. They assume a scrape at least once a minute.
groups:
  - name: geryon-recording
    rules:
      # Package and DRAM: the other domains overlap these.
      - record: instance:geryon_watts:rate5m
        expr: sum by (job, instance) (rate(geryon_domain_joules_total{domain=~"package|dram"}[5m]))

      - record: instance_part:geryon_watts:rate5m
        expr: >
          sum by (job, instance, part)
          (rate(geryon_books_joules_total{domain=~"package|dram"}[5m]))

      - record: unit:geryon_dynamic_watts:rate5m
        expr: sum by (kind, unit) (rate(geryon_unit_dynamic_joules_total[5m]))

      - record: unit:geryon_static_watts:rate5m
        expr: sum by (kind, unit) (rate(geryon_unit_static_joules_total[5m]))

      - record: instance:geryon_model_error:ratio
        expr: >
          sum by (job, instance) (geryon_model_error_watts{model="gained", domain="package"})
          / (sum by (job, instance) (geryon_model_dynamic_watts{domain="package"}) > 0)
