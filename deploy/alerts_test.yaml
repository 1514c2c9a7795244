# Run with: promtool test rules alerts_test.yaml
#
# Typed series, for the texts and for what takes longer than a drill. The drills in test/drills judge the rest by real ones.
rule_files:
  - alerts.yaml

group_eval_order: [kafka-otel, kafka-otel-pages, kafka-otel-warnings]

tests:
  - name: a page keeps your labels, drops those of the pods, says where the step is stuck, and ends with the incident
    interval: 1m
    input_series:
      - {series: 'problem_level{job="app", pod="a", instance="1", region="eu", group_id="g", client_id="c", problem="handler", topic="orders", partition="3"}', values: _ 1x3 2x10 0x9}
      - {series: 'problem_offset{job="app", pod="a", instance="1", region="eu", group_id="g", client_id="c", problem="handler", topic="orders", partition="3"}', values: _ 41x14 stale}
      - {series: 'problem_level{job="app", pod="b", instance="2", region="eu", group_id="g", client_id="c", problem="handler", topic="orders", partition="5"}', values: _ _ 1x3 2x9 0x9}
      - {series: 'status_level{job="app", pod="a", instance="1", region="eu", group_id="g", client_id="c"}', values: 0 1x3 2x10 0x9}
      - {series: 'status_level{job="app", pod="b", instance="2", region="eu", group_id="g", client_id="c"}', values: 0 0 1x3 2x9 0x9}
      - {series: 'status_level{job="app", pod="c", instance="3", region="us", group_id="g", client_id="c"}', values: 0x25}
    alert_rule_test:
      - alertname: KafkaHandlerStuck
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, stuck_step: handler, problem: handler, job: app, region: eu, group_id: g}
            exp_annotations:
              summary: "Processing: the application has not returned from a record, or taken a send's result"
              description: "app, group g; orders/3, offset 41, at c on a; orders/5 at c on b"
              runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkahandlerstuck
    promql_expr_test:
      - {expr: count(ALERTS), eval_time: 6m, exp_samples: []}
      - {expr: count(ALERTS), eval_time: 7m, exp_samples: [{labels: '{}', value: 1}]}
      - {expr: count(ALERTS), eval_time: 15m, exp_samples: [{labels: '{}', value: 1}]}
      - {expr: count(ALERTS), eval_time: 19m, exp_samples: []}

  - name: a page keeps its labels when the stuck step changes
    interval: 1m
    input_series:
      - {series: 'problem_level{job="app", group_id="g", client_id="c", problem="poll"}', values: 2x9 0x10}
      - {series: 'problem_level{job="app", group_id="g", client_id="c", problem="handler", topic="t", partition="0"}', values: _x10 2x10}
      - {series: 'status_level{job="app", group_id="g", client_id="c"}', values: 2x20}
    promql_expr_test:
      - expr: count by (alertname) (last_over_time(ALERTS[20m]))
        eval_time: 20m
        exp_samples: [{labels: '{alertname="KafkaPollLoopStuck"}', value: 1}]

  - name: the watcher's page names the partition, the offset and the owner
    interval: 1m
    input_series:
      - {series: 'status_level{job="watcher", cluster_id="k", group_id="g"}', values: 2x10}
      - {series: 'group_idle_time_seconds{job="watcher", cluster_id="k", group_id="g"}', values: 0x10}
      - {series: 'group_partition_stalled_time_seconds{job="watcher", cluster_id="k", group_id="g", problem="stalled", problem_severity="critical", topic="orders", partition="2"}', values: 300+60x10}
      - {series: 'problem_offset{job="watcher", cluster_id="k", group_id="g", problem="stalled", topic="orders", partition="2"}', values: 1234567x10}
      - {series: 'problem_owner{job="watcher", cluster_id="k", group_id="g", problem="stalled", topic="orders", partition="2", member_id="m-1", member_client_id="c", member_host="/10.0.0.7"}', values: 1x10}
    alert_rule_test:
      - alertname: KafkaGroupStalled
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, problem: stalled, job: watcher, cluster_id: k, group_id: g}
            exp_annotations:
              summary: "Processing or committing: a commit does not move, and no consumer says why"
              description: "Group g: records on orders/2, from offset 1234567, have waited for 10m 0s. Its latest owner is member m-1, client c on /10.0.0.7"
              runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkagroupstalled

  - name: a loss pages for each topic, and one that has happened replaces one that is near
    interval: 1m
    input_series:
      - {series: 'problem_level{job="app", group_id="g", client_id="c", problem="loss_near", topic="near", partition="0"}', values: 2x10}
      - {series: 'problem_level{job="app", group_id="g", client_id="c", problem="loss_near", topic="passed", partition="0"}', values: 2x10}
      - {series: 'problem_level{job="app", group_id="g", client_id="c", problem="lost", topic="passed", partition="1"}', values: 2x10}
    promql_expr_test:
      - expr: ALERTS
        eval_time: 5m
        exp_samples:
          - {labels: 'ALERTS{alertname="KafkaDataLossNear", alertstate="firing", severity="critical", problem="loss_near", job="app", group_id="g", topic="near"}', value: 1}
          - {labels: 'ALERTS{alertname="KafkaDataLost", alertstate="firing", severity="critical", problem="lost", job="app", group_id="g", topic="passed"}', value: 1}

  - name: warnings that last are raised, and short ones are not
    interval: 1m
    input_series:
      - {series: 'problem_level{job="app", group_id="g", client_id="c", problem="offsets_jumped", topic="t"}', values: 1x20}
      - {series: 'problem_level{job="app", group_id="g", client_id="c", problem="lag_high", topic="t", partition="0"}', values: 1x20}
      - {series: 'problem_level{job="app", group_id="g", client_id="c", problem="lag_high", topic="spike", partition="0"}', values: 1x5 0x15}
      - {series: 'problem_level{job="app", group_id="g", client_id="c", problem="failing", topic="t", partition="0"}', values: 1x20}
      - {series: 'problem_level{job="app", group_id="g", client_id="c", problem="dropping", topic="out"}', values: 1 1 0x18}
      - {series: 'problem_level{job="app", group_id="g", client_id="c", problem="rebalance_storm"}', values: 1x20}
      - {series: 'problem_level{job="app", instance="i", client_id="c", thread_id="stuck", problem="saturated"}', values: 1x20}
    promql_expr_test:
      - expr: last_over_time(ALERTS{alertstate="firing"}[20m])
        eval_time: 15m
        exp_samples:
          - {labels: 'ALERTS{alertname="KafkaOffsetsJumped", alertstate="firing", severity="warning", problem="offsets_jumped", job="app", group_id="g", topic="t"}', value: 1}
          - {labels: 'ALERTS{alertname="KafkaLagTimeHigh", alertstate="firing", severity="warning", problem="lag_high", job="app", group_id="g", topic="t"}', value: 1}
          - {labels: 'ALERTS{alertname="KafkaSomeRecordsFail", alertstate="firing", severity="warning", problem="failing", job="app", group_id="g"}', value: 1}
          - {labels: 'ALERTS{alertname="KafkaRebalanceStorm", alertstate="firing", severity="warning", problem="rebalance_storm", job="app", group_id="g"}', value: 1}
          - {labels: 'ALERTS{alertname="KafkaControllerSaturated", alertstate="firing", severity="warning", problem="saturated", job="app", instance="i", thread_id="stuck"}', value: 1}

  - name: a service that no watcher sees stops reporting, while one that has only lost a replica is ignored
    interval: 1m
    input_series:
      - {series: 'status_level{job="gone", instance="a", group_id="g", client_id="c"}', values: 0x5 stale}
      - {series: 'status_level{job="smaller", instance="a", group_id="h", client_id="c"}', values: 0x5 stale}
      - {series: 'status_level{job="smaller", instance="b", group_id="h", client_id="c"}', values: 0x20}
    promql_expr_test:
      - expr: ALERTS
        eval_time: 15m
        exp_samples:
          - {labels: 'ALERTS{alertname="KafkaMetricsGone", alertstate="firing", severity="warning", job="gone", group_id="g"}', value: 1}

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

  - name: a group that no watcher has seen run raises nothing
    interval: 1m
    input_series:
      - {series: 'status_level{job="watcher", cluster_id="k", group_id="old"}', values: 2x20}
      - {series: 'problem_level{job="watcher", cluster_id="k", group_id="old", problem="loss_near", topic="t", partition="0"}', values: 2x20}
      - {series: 'group_partition_stalled_time_seconds{job="watcher", cluster_id="k", group_id="old", problem="down", problem_severity="critical", topic="t", partition="0"}', values: 9000+60x20}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS[20m])', eval_time: 20m, exp_samples: []}

  - name: a warning that retention will come first gives way to a page about that topic
    interval: 1m
    input_series:
      - {series: 'problem_level{job="app", cluster_id="k", group_id="g", client_id="c", problem="loss_ahead", topic="ahead", partition="0"}', values: 1x20}
      - {series: 'problem_level{job="app", cluster_id="k", group_id="g", client_id="c", problem="loss_ahead", topic="near", partition="0"}', values: 1x20}
      - {series: 'problem_level{job="app", cluster_id="k", group_id="g", client_id="d", problem="loss_near", topic="near", partition="1"}', values: 2x5 0x15}
      - {series: 'problem_level{job="app", cluster_id="k", group_id="g", client_id="c", problem="loss_ahead", topic="passed", partition="0"}', values: 1x20}
      - {series: 'problem_level{job="app", cluster_id="k", group_id="g", client_id="d", problem="lost", topic="passed", partition="1"}', values: 2x20}
    promql_expr_test:
      - expr: last_over_time(ALERTS{problem="loss_ahead", alertstate="firing"}[9m])
        eval_time: 9m
        exp_samples:
          - {labels: 'ALERTS{alertname="KafkaRetentionBeforeCatchUp", alertstate="firing", severity="warning", problem="loss_ahead", job="app", cluster_id="k", group_id="g", topic="ahead"}', value: 1}
      - expr: count by (topic) (ALERTS{problem="loss_ahead", alertstate="firing"})
        eval_time: 15m
        exp_samples: [{labels: '{topic="ahead"}', value: 1}, {labels: '{topic="near"}', value: 1}]

  - name: a backlog that grows says what would help, by the watcher of its own cluster if there is one
    interval: 1m
    input_series:
      - {series: 'problem_level{job="app", instance="a", cluster_id="k", group_id="few", client_id="c", problem="falling_behind"}', values: 1x5}
      - {series: 'problem_level{job="app", instance="a", cluster_id="k", group_id="hot", client_id="c", problem="falling_behind"}', values: 1x5}
      - {series: 'problem_level{job="app", instance="a", cluster_id="k", group_id="full", client_id="c", problem="falling_behind"}', values: 1x5}
      - {series: 'problem_level{job="app", instance="a", cluster_id="k", group_id="alone", client_id="c", problem="falling_behind"}', values: 1x5}
      - {series: 'problem_level{job="app", instance="a", cluster_id="k", group_id="single", client_id="c", problem="falling_behind"}', values: 1x5}
      - {series: 'problem_level{job="app", instance="a", cluster_id="k", group_id="unknown", client_id="c", problem="falling_behind"}', values: 1x5}
      - {series: 'problem_shortage{job="app", instance="a", cluster_id="k", group_id="few", client_id="c", shortage="consumers"}', values: 2x5}
      - {series: 'problem_shortage{job="watcher", instance="1", cluster_id="k", group_id="few", shortage="consumers"}', values: 6x5}
      - {series: 'problem_shortage{job="watcher", instance="2", cluster_id="k", group_id="few", shortage="consumers"}', values: 6x5}
      - {series: 'problem_shortage{job="watcher", instance="3", cluster_id="other", group_id="few", shortage="consumers"}', values: 9x5}
      - {series: 'problem_shortage{job="watcher", instance="1", cluster_id="k", group_id="hot", shortage="hot_partition", topic="orders", partition="3"}', values: 4x5}
      - {series: 'problem_shortage{job="watcher", instance="1", cluster_id="k", group_id="full", shortage="partitions"}', values: 4x5}
      - {series: 'problem_shortage{job="app", instance="a", cluster_id="k", group_id="alone", client_id="c", shortage="consumers"}', values: 3x5}
      - {series: 'problem_shortage{job="app", instance="a", cluster_id="k", group_id="single", client_id="c", shortage="partitions"}', values: 1x5}
    alert_rule_test:
      - alertname: KafkaFallingBehind
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, problem: falling_behind, job: app, cluster_id: k, group_id: few}
            exp_annotations:
              <<: &behind {summary: The backlog keeps growing, runbook_url: "https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkafallingbehind"}
              description: "app, group few; c on a. More consumers would help: the group needs 6"
          - exp_labels: {severity: warning, problem: falling_behind, job: app, cluster_id: k, group_id: hot}
            exp_annotations:
              <<: *behind
              description: "app, group hot; c on a. orders/3 is a hot partition: it gets more than one consumer can do, so more consumers will not help"
          - exp_labels: {severity: warning, problem: falling_behind, job: app, cluster_id: k, group_id: full}
            exp_annotations:
              <<: *behind
              description: "app, group full; c on a. The group has as many consumers as partitions already, so more will not help: make them faster, or add partitions"
          - exp_labels: {severity: warning, problem: falling_behind, job: app, cluster_id: k, group_id: alone}
            exp_annotations:
              <<: *behind
              description: "app, group alone; c on a. More consumers would help: the partitions of c alone need 3"
          - exp_labels: {severity: warning, problem: falling_behind, job: app, cluster_id: k, group_id: single}
            exp_annotations:
              <<: *behind
              description: "app, group single; c on a. c is too slow for its only partition, so more consumers will not help"
          - exp_labels: {severity: warning, problem: falling_behind, job: app, cluster_id: k, group_id: unknown}
            exp_annotations:
              <<: *behind
              description: "app, group unknown; c on a"

  - name: a backlog that shrinks says when it will be gone
    interval: 1m
    input_series:
      - {series: 'problem_level{job="app", instance="a", cluster_id="k", group_id="g", client_id="c", problem="late", topic="t", partition="0"}', values: 2x15}
      - {series: 'problem_level{job="app", instance="a", cluster_id="k", group_id="g", client_id="c", problem="lag_high", topic="t", partition="0"}', values: 1x15}
      - {series: 'status_level{job="app", instance="a", cluster_id="k", group_id="g", client_id="c"}', values: 2x15}
      - {series: 'records_catch_up_time_seconds{job="app", instance="a", group_id="g", client_id="c"}', values: 90x15}
      - {series: 'status_level{job="watcher", instance="1", cluster_id="k", group_id="g"}', values: 0x6 stale}
      - {series: 'group_catch_up_time_seconds{job="watcher", instance="1", group_id="g", client_id="w"}', values: 720x6 stale}
      - {series: 'status_level{job="watcher", instance="2", cluster_id="other", group_id="g"}', values: 0x15}
      - {series: 'group_catch_up_time_seconds{job="watcher", instance="2", group_id="g", client_id="w"}', values: 9000x15}
    alert_rule_test:
      - alertname: KafkaRecordsLate
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, problem: late, job: app, cluster_id: k, group_id: g}
            exp_annotations:
              summary: Records have waited for longer than the maximum delay
              description: app, group g; t/0 at c on a. The backlog shrinks, and will be gone in 12m 0s
              runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkarecordslate
      - alertname: KafkaLagTimeHigh
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, problem: lag_high, job: app, cluster_id: k, group_id: g, topic: t}
            exp_annotations:
              summary: Records wait for over twice the limit
              description: app, group g; t/0 at c on a. The backlog shrinks, and will be gone in 1m 30s
              runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkalagtimehigh
