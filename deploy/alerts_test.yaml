# Run with: promtool test rules alerts_test.yaml
#
# Typed series, for the texts and for what takes longer than a drill. The drills in test/drills judge the rest by real ones.
rule_files:
  - alerts.yaml

tests:
  - name: a page keeps your labels, says where the step is stuck, and ends with the incident
    interval: 1m
    input_series:
      - {series: 'process_active_time_milliseconds{job="app", instance="a", cluster="eu", group_id="g", client_id="c", thread_id="t1", topic="orders", partition="3"}', values: 0+60000x15 stale}
      - {series: 'process_active_time_milliseconds{job="app", instance="b", cluster="eu", group_id="g", client_id="c", thread_id="t2", topic="orders", partition="5"}', values: _ 0+60000x14 stale}
      - {series: 'process_active_time_milliseconds{job="app", instance="c", cluster="us", group_id="g", client_id="c", thread_id="t1", topic="orders", partition="3"}', values: 20x20}
      - {series: 'partition_stalled_time_seconds{job="app", instance="a", cluster="eu", group_id="g", client_id="c", topic="orders", partition="3"}', values: 0+60x15 0x5}
    alert_rule_test:
      - alertname: KafkaHandlerStuck
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, stuck_step: handler, job: app, cluster: eu, group_id: g}
            exp_annotations:
              summary: "Processing: the handler has not returned from a record"
              description: "app, group g; orders/3 at t1 on a; orders/5 at t2 on b"
              runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkahandlerstuck
    promql_expr_test:
      - expr: count(ALERTS)
        eval_time: 10m
        exp_samples: [{labels: '{}', value: 1}]
      - expr: ALERTS
        eval_time: 16m
        exp_samples: []

  - name: a retry by rejoining pages though exports miss its partition, and a member that has become a spare does not
    interval: 1m
    input_series:
      - {series: 'partition_stalled_time_seconds{job="retry", group_id="g", topic="t", partition="0"}', values: 0+60x4 stale}
      - {series: 'assigned_partitions{job="retry", group_id="g"}', values: 1x4 0x10}
      - {series: 'records_consumed_total{job="retry", group_id="g", topic="t"}', values: 0+10x15}
      - {series: 'partition_stalled_time_seconds{job="spare", group_id="h", topic="t", partition="0"}', values: 0+60x4 stale}
      - {series: 'assigned_partitions{job="spare", group_id="h"}', values: 1x4 0x10}
      - {series: 'records_consumed_total{job="spare", group_id="h", topic="t"}', values: 0+10x5 50x9}
    promql_expr_test:
      - expr: last_over_time(ALERTS{alertstate="firing", severity="critical"}[1h])
        eval_time: 8m
        exp_samples:
          - {labels: 'ALERTS{alertname="KafkaPartitionStalled", alertstate="firing", severity="critical", stuck_step="partition", job="retry", group_id="g"}', value: 1}

  - name: data loss is near on partition 0, but not on one that is caught up with a short retention
    interval: 1m
    input_series:
      - {series: 'records_lead_time_seconds{job="app", group_id="g", topic="t", partition="0"}', values: 3600-60x60}
      - {series: 'records_lag_time_seconds{job="app", group_id="g", topic="t", partition="0"}', values: 0+60x60}
      - {series: 'records_lead_time_seconds{job="app", group_id="g", topic="t", partition="1"}', values: 60x60}
      - {series: 'records_lag_time_seconds{job="app", group_id="g", topic="t", partition="1"}', values: 0x60}
    promql_expr_test:
      - expr: ALERTS{alertname="KafkaDataLossNear", alertstate="firing"}
        eval_time: 40m
        exp_samples: []
      - expr: ALERTS{alertname="KafkaDataLossNear", alertstate="firing"}
        eval_time: 50m
        exp_samples:
          - {labels: 'ALERTS{alertname="KafkaDataLossNear", alertstate="firing", severity="critical", job="app", group_id="g", topic="t"}', value: 1}

  - name: data is lost when the lead is negative, the counter grows, or the counter is born above 0
    interval: 1m
    input_series:
      - {series: 'records_lead{job="app", group_id="g", topic="passed", partition="0"}', values: 10x19 -20x10 5x30}
      - {series: 'records_expired_total{job="app", group_id="g", topic="grown"}', values: 0x19 40x40}
      - {series: 'records_expired_total{job="app", group_id="g", topic="born"}', values: _x20 800x40}
      - {series: 'records_expired_total{job="app", group_id="g", topic="fine"}', values: 0x60}
    promql_expr_test:
      - expr: ALERTS{alertname="KafkaDataLost", alertstate="firing"}
        eval_time: 18m
        exp_samples: []
      - expr: ALERTS{alertname="KafkaDataLost", alertstate="firing"}
        eval_time: 25m
        exp_samples:
          - {labels: 'ALERTS{alertname="KafkaDataLost", alertstate="firing", severity="critical", job="app", group_id="g", topic="passed"}', value: 1}
          - {labels: 'ALERTS{alertname="KafkaDataLost", alertstate="firing", severity="critical", job="app", group_id="g", topic="grown"}', value: 1}
          - {labels: 'ALERTS{alertname="KafkaDataLost", alertstate="firing", severity="critical", job="app", group_id="g", topic="born"}', value: 1}
      - expr: ALERTS{alertname="KafkaDataLost", alertstate="firing"}
        eval_time: 45m
        exp_samples: []

  - name: one expired offset may be a transaction's marker, and only warns
    interval: 1m
    input_series:
      - {series: 'records_expired_total{job="app", group_id="g", topic="t"}', values: 1x10}
    promql_expr_test:
      - expr: ALERTS
        eval_time: 5m
        exp_samples:
          - {labels: 'ALERTS{alertname="KafkaOffsetsJumped", alertstate="firing", severity="warning", job="app", group_id="g", topic="t"}', value: 1}

  - name: a service that no watcher sees stops reporting, while one that has only lost a replica is ignored
    interval: 1m
    input_series:
      - {series: 'assigned_partitions{job="gone", instance="a", group_id="g"}', values: 3x5 stale}
      - {series: 'assigned_partitions{job="smaller", instance="a", group_id="h"}', values: 3x5 stale}
      - {series: 'assigned_partitions{job="smaller", instance="b", group_id="h"}', values: 3x20}
    promql_expr_test:
      - expr: ALERTS
        eval_time: 15m
        exp_samples:
          - {labels: 'ALERTS{alertname="KafkaMetricsGone", alertstate="firing", severity="warning", job="gone", group_id="g"}', value: 1}

  - name: lag time stays high, while a short spike is ignored
    interval: 1m
    input_series:
      - {series: 'records_lag_time_seconds{job="app", group_id="g", topic="t", partition="0"}', values: 900x20}
      - {series: 'records_lag_time_seconds{job="app", group_id="g", topic="spike", partition="0"}', values: 900x5 0x15}
    promql_expr_test:
      - expr: ALERTS{alertname="KafkaLagTimeHigh", alertstate="firing"}
        eval_time: 5m
        exp_samples: []
      - expr: ALERTS{alertname="KafkaLagTimeHigh", alertstate="firing"}
        eval_time: 15m
        exp_samples:
          - {labels: 'ALERTS{alertname="KafkaLagTimeHigh", alertstate="firing", severity="warning", job="app", group_id="g", topic="t"}', value: 1}

  - name: groups rebalance without end, while a rolling restart is ignored
    interval: 1m
    input_series:
      - {series: 'rebalance_total{job="app", group_id="eager"}', values: 0+2x40}
      - {series: 'tasks_assigned_latency_milliseconds_count{job="app", group_id="next"}', values: 0+2x40}
      - {series: 'rebalance_total{job="app", group_id="restart"}', values: 0+4x3 12x37}
    promql_expr_test:
      - expr: ALERTS{alertname="KafkaRebalanceStorm", alertstate="firing"}
        eval_time: 15m
        exp_samples: []
      - expr: ALERTS{alertname="KafkaRebalanceStorm", alertstate="firing"}
        eval_time: 30m
        exp_samples:
          - {labels: 'ALERTS{alertname="KafkaRebalanceStorm", alertstate="firing", severity="warning", job="app", group_id="eager"}', value: 1}
          - {labels: 'ALERTS{alertname="KafkaRebalanceStorm", alertstate="firing", severity="warning", job="app", group_id="next"}', value: 1}

  - name: a group stays in a rebalance, while a short one is ignored
    interval: 1m
    input_series:
      - {series: 'NumGroupsPreparingRebalance{job="app", broker_id="1"}', values: 1x5 0x15}
      - {series: 'NumGroupsCompletingRebalance{job="app", broker_id="1"}', values: 0x5 1x15}
      - {series: 'NumGroupsPreparingRebalance{job="app", broker_id="2"}', values: 1x2 0x18}
      - {series: 'NumGroupsCompletingRebalance{job="app", broker_id="2"}', values: 0x20}
    promql_expr_test:
      - expr: ALERTS{alertname="KafkaGroupsStuckRebalancing", alertstate="firing"}
        eval_time: 5m
        exp_samples: []
      - expr: ALERTS{alertname="KafkaGroupsStuckRebalancing", alertstate="firing"}
        eval_time: 15m
        exp_samples:
          - {labels: 'ALERTS{alertname="KafkaGroupsStuckRebalancing", alertstate="firing", severity="warning", job="app", broker_id="1"}', value: 1}

  - name: a controller is saturated, while a busy one is not
    interval: 1m
    input_series:
      - {series: 'AvgIdleRatio_ratio{job="app", instance="i", thread_id="stuck"}', values: 1 0x20}
      - {series: 'AvgIdleRatio_ratio{job="app", instance="i", thread_id="busy"}', values: 0.3x20}
    promql_expr_test:
      - expr: ALERTS{alertname="KafkaControllerSaturated", alertstate="firing"}
        eval_time: 3m
        exp_samples: []
      - expr: ALERTS{alertname="KafkaControllerSaturated", alertstate="firing"}
        eval_time: 10m
        exp_samples:
          - {labels: 'ALERTS{alertname="KafkaControllerSaturated", alertstate="firing", severity="warning", job="app", instance="i", thread_id="stuck"}', value: 1}

  - name: a new consumer at offset 0 of a new topic raises nothing
    interval: 1m
    input_series:
      - {series: 'records_lag{job="app", group_id="g", topic="t", partition="0"}', values: 0x5 7 0x30}
      - {series: 'records_lead{job="app", group_id="g", topic="t", partition="0"}', values: 0x6 7x30}
      - {series: 'records_lag_time_seconds{job="app", group_id="g", topic="t", partition="0"}', values: 0x5 2 0x30}
      - {series: 'records_lead_time_seconds{job="app", group_id="g", topic="t", partition="0"}', values: 604800x5 604798 604800x30}
      - {series: 'partition_stalled_time_seconds{job="app", group_id="g", topic="t", partition="0"}', values: 0x36}
      - {series: 'records_expired_total{job="app", group_id="g", topic="t"}', values: _x7 0x29}
      - {series: 'rebalance_total{job="app", group_id="g"}', values: 1x36}
      - {series: 'offsets_age_seconds{job="app", group_id="g"}', values: 3x36}
    promql_expr_test:
      - expr: count_over_time(ALERTS[35m])
        eval_time: 35m
        exp_samples: []
