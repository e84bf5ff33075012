# Prometheus rules for Podline's own health.
groups:
  - name: podline
    rules:
      - alert: PodlineAbsent
        expr: absent(podline_database_size_bytes)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Podline is down, or is not being scraped.
      - alert: PodlineNotWatching
        expr: podline_watch_up{resource=~"pods|events|endpointslices"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Podline cannot watch {{ $labels.resource }} in {{ $labels.cluster }}. Its Status page says why.
      - alert: PodlineLagging
        expr: podline_watch_lag_seconds > 120 and podline_watch_up == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Podline is behind on {{ $labels.resource }} in {{ $labels.cluster }}.
      - alert: PodlineCannotWrite
        expr: podline_database_failing == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Podline cannot write its database, and is losing history. Is its volume full, or is PostgreSQL down?
      - alert: PodlineProbeCountersFailing
        expr: rate(podline_probe_scrape_failures_total[15m]) > 0.5 * rate(podline_probe_scrapes_total[15m])
        for: 30m
        labels: {severity: info}
        annotations:
          summary: Most scrapes of kubelets in {{ $labels.cluster }} fail, so probe outcomes are only inferred.
      - alert: PodlineIncidentQuotaNearlyUsed
        expr: podline_incidents_size_bytes > 0.9 * podline_incidents_quota_bytes
        for: 1h
        labels: {severity: info}
        annotations:
          summary: Podline will soon refuse to save incidents. Delete some.
      - alert: PodlineCannotNotify
        expr: max by (receiver) (podline_notifications_waiting) > 0 and sum by (receiver) (rate(podline_notifications_delivered_total[10m])) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Podline's notifications do not reach {{ $labels.receiver }}. Its Status page says why.
