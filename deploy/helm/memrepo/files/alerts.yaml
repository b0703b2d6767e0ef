# Prometheus rules. docs/observing.md says what to do about each.
groups:
  - name: memrepo
    rules:
      - alert: MemrepoServiceDown
        expr: |
          label_replace(absent(memrepo_session_gateway_nats_connected), "service", "session-gateway", "", "")
          or label_replace(absent(memrepo_policy_nats_connected), "service", "policy", "", "")
          or label_replace(absent(memrepo_drive_nats_connected), "service", "drive", "", "")
          or label_replace(absent(memrepo_dreaming_nats_connected), "service", "dreaming", "", "")
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No copy of memrepo's {{ $labels.service }} service answers Prometheus.

      - alert: MemrepoNatsDisconnected
        expr: |
          memrepo_session_gateway_nats_connected == 0 or memrepo_policy_nats_connected == 0
          or memrepo_drive_nats_connected == 0 or memrepo_dreaming_nats_connected == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: memrepo at {{ $labels.instance }} has no connection to NATS.

      - alert: MemrepoRequestsFailing
        expr: |
          sum(rate(memrepo_session_gateway_http_request_seconds_count{status=~"5.."}[5m]))
          / sum(rate(memrepo_session_gateway_http_request_seconds_count[5m])) > 0.01
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of memrepo's requests fail."

      - alert: MemrepoPartitionsUnowned
        expr: sum(memrepo_drive_partitions) < 64
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Only {{ $value }} of memrepo's 64 partitions have an owner. The other drives answer 503.

      - alert: MemrepoDriveCannotLoad
        expr: sum(increase(memrepo_drive_load_failures_total[10m])) > 0
        labels: {severity: critical}
        annotations:
          summary: A drive could not be loaded from its log and snapshot.

      - alert: MemrepoDataDamaged
        expr: max(memrepo_policy_damaged) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} drives or switches are damaged in storage, and need a repair."

      - alert: MemrepoStoreFull
        expr: max(max_over_time(memrepo_drive_nats_full[5m])) > 0
        labels: {severity: critical}
        annotations:
          summary: NATS refuses writes for lack of space.

      - alert: MemrepoJobGivenUp
        expr: |
          sum by (kind) (increase(memrepo_session_gateway_jobs_total{outcome="given_up"}[1h])) > 0
          or sum by (kind) (increase(memrepo_dreaming_jobs_total{outcome="given_up"}[1h])) > 0
        labels: {severity: critical}
        annotations:
          summary: memrepo has given up a job of the kind {{ $labels.kind }}.

      - alert: MemrepoStreamsDegraded
        expr: max(memrepo_policy_nats_degraded_streams) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} streams lack a leader or a current replica. One more fault may stop saves."

      - alert: MemrepoSavesSlow
        expr: |
          histogram_quantile(0.99, sum by (le) (
            rate(memrepo_drive_bus_request_seconds_bucket{request="SaveChanges", outcome="ok"}[5m])
          )) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The slowest 1% of saves take over {{ $value | humanizeDuration }}.

      - alert: MemrepoSnapshotsFailing
        expr: sum(increase(memrepo_drive_snapshot_failures_total[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A drive's snapshot has failed. Until one succeeds, its log grows and it loads more slowly.

      - alert: MemrepoInternalErrors
        expr: |
          increase(memrepo_session_gateway_internal_errors_total[15m]) > 0
          or increase(memrepo_policy_internal_errors_total[15m]) > 0
          or increase(memrepo_drive_internal_errors_total[15m]) > 0
          or increase(memrepo_dreaming_internal_errors_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: memrepo at {{ $labels.instance }} met an error that it did not expect.

      - alert: MemrepoEventsStalled
        expr: max(memrepo_drive_relay_unchecked_seconds) > 120
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The events of saves have not all been published for {{ $value | humanizeDuration }}.

      - alert: MemrepoUsageBehind
        expr: min(memrepo_session_gateway_usage_uncounted_seconds) > 60
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The count of usage is {{ $value | humanizeDuration }} behind.

      - alert: MemrepoWebhookEventsLost
        expr: sum by (cause) (increase(memrepo_session_gateway_webhook_losses_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: A webhook has missed events ({{ $labels.cause }}).

      - alert: MemrepoErasureStuck
        expr: max by (kind) (memrepo_session_gateway_oldest_job_seconds) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A job of the kind {{ $labels.kind }} is unfinished after {{ $value | humanizeDuration }}.

      - alert: MemrepoDreamsBehind
        expr: |
          max by (kind) (memrepo_dreaming_oldest_job_seconds{kind="Digest"}) > 6 * 3600
          or max by (kind) (memrepo_dreaming_oldest_job_seconds{kind="AskedDream"}) > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A dream ({{ $labels.kind }}) has waited for {{ $value | humanizeDuration }}.

      - alert: MemrepoDreamsFailing
        expr: |
          sum(increase(memrepo_dreaming_dreams_total{status="failed"}[1h]))
          / sum(increase(memrepo_dreaming_dreams_total[1h])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of dreams fail."

      - alert: MemrepoModelUnknown
        expr: sum(increase(memrepo_dreaming_model_withheld_total{reason="unknown_model"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: An organization names a model that is no longer configured, so its dreams do only what is certain.

      - alert: MemrepoModelFailing
        expr: |
          sum(increase(memrepo_dreaming_model_fallbacks_total[1h]))
          / sum(increase(memrepo_dreaming_dreams_total[1h])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of dreams leave sessions unread, because the language model fails or its budget runs out."
