# For `promtool test rules`. Each alert fires for the server "bad" and not for "good", which is just on the
# right side of its threshold.
rule_files: [../../deploy/alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="farfield", instance="bad"}', values: 0x30}
      - {series: 'up{job="farfield", instance="good"}', values: 1x19 0 1x10}
      - {series: 'up{job="other", instance="good"}', values: 0x30}
      - {series: 'farfield_faulted{instance="bad"}', values: 1x30}
      - {series: 'farfield_faulted{instance="good"}', values: 0x30}
      - {series: 'farfield_journal_healthy{instance="bad"}', values: 0x30}
      - {series: 'farfield_journal_healthy{instance="good"}', values: 1x19 0 1x10}
      - {series: 'farfield_journal_lag_seconds{instance="bad"}', values: 6x30}
      - {series: 'farfield_journal_lag_seconds{instance="good"}', values: 4x30}
      - {series: 'farfield_tick_rate_hertz{instance="bad"}', values: 60x30}
      - {series: 'farfield_tick_rate_hertz{instance="good"}', values: 30x30}
      - {series: 'farfield_lost_ticks_total{instance="bad"}', values: 0+40x30}
      - {series: 'farfield_lost_ticks_total{instance="good"}', values: 0+15x30}
      - {series: 'farfield_tick_duration_seconds_bucket{instance="bad", le="0.0125"}', values: 0+90x30}
      - {series: 'farfield_tick_duration_seconds_bucket{instance="bad", le="0.0167"}', values: 0+100x30}
      - {series: 'farfield_tick_duration_seconds_bucket{instance="bad", le="+Inf"}', values: 0+100x30}
      - {series: 'farfield_tick_duration_seconds_bucket{instance="good", le="0.0125"}', values: 0+90x30}
      - {series: 'farfield_tick_duration_seconds_bucket{instance="good", le="0.0167"}', values: 0+100x30}
      - {series: 'farfield_tick_duration_seconds_bucket{instance="good", le="+Inf"}', values: 0+100x30}
      - {series: 'farfield_drops_total{instance="bad", reason="socket_full"}', values: 0+70x30}
      - {series: 'farfield_drops_total{instance="good", reason="socket_full"}', values: 0+50x30}
      - {series: 'farfield_drops_total{instance="good", reason="undecryptable"}', values: 0+9000x30}
      - {series: 'farfield_drops_total{instance="bad", reason="token_not_stored"}', values: 0+1x30}
      - {series: 'farfield_drops_total{instance="good", reason="token_not_stored"}', values: 0 3x30}
      - {series: 'farfield_paused{instance="bad"}', values: 1x30}
      - {series: 'farfield_paused{instance="good"}', values: 0x30}
      - {series: 'farfield_paused{instance="empty"}', values: 1x30}
      - {series: 'farfield_clients{instance="bad"}', values: 91x30}
      - {series: 'farfield_clients{instance="good"}', values: 89x30}
      - {series: 'farfield_clients{instance="empty"}', values: 0x30}
      - {series: 'farfield_max_clients{instance="bad"}', values: 100x30}
      - {series: 'farfield_max_clients{instance="good"}', values: 100x30}
      - {series: 'farfield_uptime_seconds{instance="bad"}', values: 9 8 7 6+60x30}
      - {series: 'farfield_uptime_seconds{instance="good"}', values: 9 8 7+60x30}
    alert_rule_test:
      - alertname: FarfieldDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical, job: farfield}
            exp_annotations: {summary: "bad does not answer"}
      - alertname: FarfieldFaulted
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations: {summary: "A failing game has left bad paused"}
      - alertname: FarfieldJournalFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations: {summary: "bad cannot write its world to disk"}
      - alertname: FarfieldDenyingPlayers
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical, reason: token_not_stored}
            exp_annotations: {summary: "bad denies players, since it cannot store their tokens"}
      - alertname: FarfieldJournalBehind
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: "A crash of bad would lose 6 s of play"}
      - alertname: FarfieldLosingTicks
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations: {summary: "bad runs in slow motion"}
      - alertname: FarfieldTicksNearTheirPeriod
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: "bad has little time to spare in its slowest ticks"}
      - alertname: FarfieldDroppingDatagrams
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning, reason: socket_full}
            exp_annotations: {summary: "bad drops datagrams: socket_full"}
      - alertname: FarfieldPausedWithClients
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: "Clients are waiting on bad, which is paused"}
      - alertname: FarfieldNearlyFull
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: "bad has little room for more clients"}
      - alertname: FarfieldRestarting
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: "bad keeps restarting"}
