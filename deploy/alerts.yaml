# Each alert has an entry in docs/runbook.md. The queries reduce by partition,
# since one that has just moved is served under two owners for a moment.
groups:
  - name: kafka-otel
    rules:
      - alert: KafkaDataLossNear
        expr: min by (job, group_id, topic, partition) (records_lead_time_seconds < records_lag_time_seconds / 3)
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: Under a quarter of the retention is left before unread records are deleted
          description: "{{ $labels.job }}, group {{ $labels.group_id }}, {{ $labels.topic }}/{{ $labels.partition }}: {{ $value | humanizeDuration }} left"
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkadatalossnear

      - alert: KafkaDataLost
        expr: |
          count by (job, group_id, topic) (
            records_lead < 0
            or increase(records_expired_total[15m]) > 0
            or (records_expired_total > 0 unless records_expired_total offset 15m)
          )
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: Retention has deleted unread records
          description: "{{ $labels.job }}, group {{ $labels.group_id }}, {{ $labels.topic }}"
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkadatalost

      - alert: KafkaPartitionStalled
        expr: min by (job, group_id, topic, partition) (partition_stalled_time_seconds) > 300
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: Records are waiting and the consumer is not moving
          description: "{{ $labels.job }}, group {{ $labels.group_id }}, {{ $labels.topic }}/{{ $labels.partition }}: for {{ $value | humanizeDuration }}"
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkapartitionstalled

      - alert: KafkaLagTimeHigh
        expr: max by (job, group_id, topic) (records_lag_time_seconds) > 600
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Records wait for over 10 minutes
          description: "{{ $labels.job }}, group {{ $labels.group_id }}, {{ $labels.topic }}: {{ $value | humanizeDuration }}"
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkalagtimehigh

      - alert: KafkaRebalanceCallbackHung
        expr: max by (job, group_id, thread_id, callback) (tasks_callback_active_time_milliseconds) > 60000
        labels:
          severity: critical
        annotations:
          summary: A rebalance callback has been running for over a minute
          description: "{{ $labels.job }}, group {{ $labels.group_id }}: the {{ $labels.callback }} callback of {{ $labels.thread_id }}"
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkarebalancecallbackhung

      - alert: KafkaRebalanceStorm
        expr: |
          max by (job, group_id) (
            increase(rebalance_total[15m]) > 10
            or increase(tasks_assigned_latency_milliseconds_count[15m]) > 10
          )
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A group keeps rebalancing
          description: "{{ $labels.job }}, group {{ $labels.group_id }}"
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkarebalancestorm

      - alert: KafkaGroupsStuckRebalancing
        expr: max by (job, broker_id) (NumGroupsPreparingRebalance + NumGroupsCompletingRebalance) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A coordinator has had a rebalancing group for 10 minutes
          description: "{{ $labels.job }}, broker {{ $labels.broker_id }}"
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkagroupsstuckrebalancing

      - alert: KafkaControllerSaturated
        expr: min by (job, instance, thread_id) (AvgIdleRatio_ratio) < 0.2
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A controller's event loop is idle for under a fifth of the time
          description: "{{ $labels.job }}, {{ $labels.thread_id }}"
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkacontrollersaturated

      - alert: KafkaOffsetsStale
        expr: max by (job, group_id) (offsets_age_seconds) > 60
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: Look-ups are failing, so lag is too low
          description: "{{ $labels.job }}, group {{ $labels.group_id }}"
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkaoffsetsstale
