# Run with: promtool test rules alerts_test.yaml
rule_files:
  - alerts.yaml

tests:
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
          - {labels: 'ALERTS{alertname="KafkaDataLossNear", alertstate="firing", severity="critical", job="app", group_id="g", topic="t", partition="0"}', value: 1}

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

  - name: a partition stalls, and stops firing as soon as a new owner moves it
    interval: 1m
    input_series:
      - {series: 'partition_stalled_time_seconds{job="app", group_id="g", topic="t", partition="0", client_id="a"}', values: 0+60x20}
      - {series: 'partition_stalled_time_seconds{job="app", group_id="g", topic="t", partition="0", client_id="b"}', values: _x15 0x5}
    promql_expr_test:
      - expr: ALERTS{alertname="KafkaPartitionStalled", alertstate="firing"}
        eval_time: 5m
        exp_samples: []
      - expr: ALERTS{alertname="KafkaPartitionStalled", alertstate="firing"}
        eval_time: 10m
        exp_samples:
          - {labels: 'ALERTS{alertname="KafkaPartitionStalled", alertstate="firing", severity="critical", job="app", group_id="g", topic="t", partition="0"}', value: 1}
      - expr: ALERTS{alertname="KafkaPartitionStalled", alertstate="firing"}
        eval_time: 16m
        exp_samples: []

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

  - name: a callback hangs
    interval: 1m
    input_series:
      - {series: 'tasks_callback_active_time_milliseconds{job="app", group_id="g", thread_id="t1", callback="revoked"}', values: 2000+60000x3 stale}
    promql_expr_test:
      - expr: ALERTS{alertname="KafkaRebalanceCallbackHung", alertstate="firing"}
        eval_time: 0m
        exp_samples: []
      - expr: ALERTS{alertname="KafkaRebalanceCallbackHung", alertstate="firing"}
        eval_time: 2m
        exp_samples:
          - {labels: 'ALERTS{alertname="KafkaRebalanceCallbackHung", alertstate="firing", severity="critical", job="app", group_id="g", thread_id="t1", callback="revoked"}', value: 1}
      - expr: ALERTS{alertname="KafkaRebalanceCallbackHung", alertstate="firing"}
        eval_time: 5m
        exp_samples: []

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

  - name: look-ups fail
    interval: 1m
    input_series:
      - {series: 'offsets_age_seconds{job="app", group_id="g"}', values: 3x5 63+60x10}
    promql_expr_test:
      - expr: ALERTS{alertname="KafkaOffsetsStale", alertstate="firing"}
        eval_time: 5m
        exp_samples: []
      - expr: ALERTS{alertname="KafkaOffsetsStale", alertstate="firing"}
        eval_time: 10m
        exp_samples:
          - {labels: 'ALERTS{alertname="KafkaOffsetsStale", alertstate="firing", severity="warning", job="app", group_id="g"}', value: 1}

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
