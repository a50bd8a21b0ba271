# For "promtool test rules": some of these series must alert, and some not.

rule_files: [../conf/alerts.yml]

tests:
  - interval: 1m
    input_series:
      - {series: 'mesh_breaker_state{agent="down", state="closed"}', values: 0x20}
      - {series: 'mesh_breaker_state{agent="up", state="closed"}', values: 1x20}
      - {series: 'mesh_breaker_state{agent="held", state="closed"}', values: 0x20}
      - {series: 'mesh_breaker_state{agent="seen", state="closed"}', values: 0x20}
      - {series: 'mesh_breaker_forced{agent="down"}', values: 0x20}
      - {series: 'mesh_breaker_forced{agent="held"}', values: 1x20}
      - {series: 'mesh_breaker_observed{agent="seen"}', values: 1x20}
      - {series: 'mesh_agent_healthy{agent="down"}', values: 0x20}
      - {series: 'mesh_agent_healthy{agent="up"}', values: 1x20}
      - series: mesh_halts_total{cause="ChainCapExceeded", mode="enforce"}
        values: 0x15 1x4
      - series: mesh_halts_total{cause="Operator", mode="enforce"}
        values: 0x15 1x4
      - series: mesh_calls_total{agent="down", decision="refuse", mode="enforce"}
        values: 0+20x20
      - series: mesh_calls_total{agent="down", decision="continue", mode="enforce"}
        values: 0+80x20
      - series: mesh_calls_total{agent="up", decision="refuse", mode="enforce"}
        values: 0+5x20
      - series: mesh_calls_total{agent="up", decision="continue", mode="enforce"}
        values: 0+95x20
      - {series: mesh_inbox_overdue, values: 2x20}
      - {series: 'mesh_inbox_bytes{quota="reviews"}', values: 90x20}
      - {series: 'mesh_inbox_max_bytes{quota="reviews"}', values: 100x20}
      - {series: 'mesh_inbox_bytes{quota="escalations"}', values: 10x20}
      - {series: 'mesh_inbox_max_bytes{quota="escalations"}', values: 20x20}
      - {series: mesh_inbox_dropped_total, values: 0x15 3x4}
      - {series: mesh_dead_letters_open, values: 0+2x20}
      - {series: mesh_dead_letters_bytes, values: 95x20}
      - {series: mesh_dead_letters_max_bytes, values: 100x20}
      - {series: mesh_store_up, values: 0x20}
      - {series: mesh_store_full, values: 0x20}
      - {series: mesh_events_lost_total, values: 7x20}
      - {series: mesh_zone_calls, values: 90x20}
      - {series: mesh_zone_max_calls, values: 100x20}

    promql_expr_test:
      - expr: count by (alertname, agent, cause) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {value: 1, labels: '{alertname="MeshBreakerOpen", agent="down"}'}
          - {value: 1, labels: '{alertname="MeshAgentUnhealthy", agent="down"}'}
          - {value: 1, labels: '{alertname="MeshRefusalRateHigh", agent="down"}'}
          - value: 1
            labels: '{alertname="MeshSessionsHalted", cause="ChainCapExceeded"}'
          - {value: 1, labels: '{alertname="MeshInboxOverdue"}'}
          - {value: 1, labels: '{alertname="MeshInboxNearlyFull"}'}
          - {value: 1, labels: '{alertname="MeshEscalationsDropped"}'}
          - {value: 1, labels: '{alertname="MeshDeadLettersGrowing"}'}
          - {value: 1, labels: '{alertname="MeshDeadLettersFull"}'}
          - {value: 1, labels: '{alertname="MeshStoreUnavailable"}'}
          - {value: 1, labels: '{alertname="MeshZoneNearlyFull"}'}
