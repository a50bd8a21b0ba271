# Example alert rules for Prometheus; docs/metrics.md describes the metrics.
# Load them with "rule_files", and fit the thresholds to your traffic.

groups:
  - name: mesh-agents
    rules:
      - alert: MeshBreakerOpen
        # "half_open" is an outage too: no probe has succeeded yet
        expr: |
          mesh_breaker_state{state="closed"} == 0
            unless ignoring (state) mesh_breaker_observed == 1
            unless ignoring (state) mesh_breaker_forced == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The breaker of {{ $labels.agent }} is open.

      - alert: MeshAgentUnhealthy
        expr: mesh_agent_healthy == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The agent {{ $labels.agent }} shows no sign of life.

      - alert: MeshSessionsHalted
        expr: |
          increase(mesh_halts_total{mode="enforce", cause!="Operator"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Sessions were halted for {{ $labels.cause }}.

      - alert: MeshRefusalRateHigh
        expr: |
          sum without (caller, decision) (
            rate(mesh_calls_total{mode="enforce", decision="refuse"}[5m]))
          / sum without (caller, decision) (
            rate(mesh_calls_total{mode="enforce"}[5m]))
          > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $value | humanizePercentage }} of the calls to
            {{ or $labels.agent "unknown agents" }} are refused.

  - name: mesh-people
    rules:
      - alert: MeshInboxOverdue
        expr: mesh_inbox_overdue > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Items of the inbox are past their deadlines.

      - alert: MeshInboxNearlyFull
        expr: mesh_inbox_bytes / mesh_inbox_max_bytes > 0.8
        labels: {severity: critical}
        annotations:
          summary: The room for {{ $labels.quota }} is nearly full; decide some.

      - alert: MeshEscalationsDropped
        expr: increase(mesh_inbox_dropped_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Escalations found no room in the inbox.

  - name: mesh-gateway
    rules:
      - alert: MeshDeadLettersGrowing
        expr: delta(mesh_dead_letters_open[15m]) > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Dead letters are piling up.

      - alert: MeshDeadLettersFull
        expr: |
          mesh_dead_letters_full == 1
            or mesh_dead_letters_bytes / mesh_dead_letters_max_bytes > 0.9
        labels: {severity: critical}
        annotations:
          summary: Dead letters are about to be dropped; replay or discard some.

      - alert: MeshStoreUnavailable
        expr: mesh_store_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The store has failed; see nginx's error log.

      - alert: MeshStoreFull
        expr: mesh_store_full == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The store has no room for new sessions; raise its max_size.

      - alert: MeshEventsLost
        expr: increase(mesh_events_lost_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Events could not be recorded.

      - alert: MeshZoneNearlyFull
        # sessions are left out: the zone evicts idle ones when it must
        expr: |
          mesh_zone_calls / mesh_zone_max_calls > 0.8
            or mesh_zone_ring_bytes / mesh_zone_max_ring_bytes > 0.7
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The zone is nearly full; raise mesh_zone, and restart.

      - alert: MeshMetricsOverflow
        expr: |
          mesh_zone_series == mesh_zone_max_series
            or mesh_zone_histograms == mesh_zone_max_histograms
        labels: {severity: info}
        annotations:
          summary: New series are counted as overflow; raise mesh_zone.
