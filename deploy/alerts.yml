# Prometheus alert rules for Farfield, to start from. They expect the scrape job to be called farfield.
# See docs/monitoring.md.
groups:
  - name: farfield
    rules:
      # A scrape is answered between ticks, so a stuck tick looks like this too.
      - alert: FarfieldDown
        expr: up{job="farfield"} == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} does not answer"}

      - alert: FarfieldFaulted
        expr: farfield_faulted == 1
        labels: {severity: critical}
        annotations: {summary: "A failing game has left {{ $labels.instance }} paused"}

      - alert: FarfieldJournalFailing
        expr: farfield_journal_healthy == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} cannot write its world to disk"}

      - alert: FarfieldDenyingPlayers
        expr: rate(farfield_drops_total{reason="token_not_stored"}[5m]) > 0
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} denies players, since it cannot store their tokens"}

      - alert: FarfieldJournalBehind
        expr: farfield_journal_lag_seconds > 5
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "A crash of {{ $labels.instance }} would lose {{ $value }} s of play"}

      - alert: FarfieldLosingTicks
        expr: rate(farfield_lost_ticks_total[5m]) / farfield_tick_rate_hertz > 0.01
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} runs in slow motion"}

      - alert: FarfieldTicksNearTheirPeriod
        expr: >
          histogram_quantile(0.99, rate(farfield_tick_duration_seconds_bucket[5m]))
          * farfield_tick_rate_hertz > 0.8
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has little time to spare in its slowest ticks"}

      # The other reasons are the fault of whoever sent the datagram.
      - alert: FarfieldDroppingDatagrams
        expr: >
          rate(farfield_drops_total{reason=~"socket_full|receive_queue_full|send_queue_full|send_failed"}[5m]) > 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} drops datagrams: {{ $labels.reason }}"}

      - alert: FarfieldPausedWithClients
        expr: farfield_paused == 1 and farfield_clients > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Clients are waiting on {{ $labels.instance }}, which is paused"}

      - alert: FarfieldNearlyFull
        expr: farfield_clients / farfield_max_clients > 0.9
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has little room for more clients"}

      - alert: FarfieldRestarting
        expr: resets(farfield_uptime_seconds[30m]) >= 3
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} keeps restarting"}
