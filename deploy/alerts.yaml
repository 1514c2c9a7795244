# Each alert has an entry in docs/runbook.md, and docs/deploy.md says how they fit together.
#
# The queries name the labels that they drop, and never those that they keep, so
# that labels of your own, such as a cluster's name, reach the alerts. The three
# otel_scope labels are among the dropped, since they differ from metric to metric.
groups:
  - name: kafka-otel
    rules:
      # Signs of life, for each client. A step that waits is not stuck while these hold.

      - record: kafka_otel:records_consumed
        expr: sum without (topic, otel_scope_name, otel_scope_version, otel_scope_schema_url) (records_consumed_total)

      - record: kafka_otel:records_done
        expr: sum without (topic, thread_id, otel_scope_name, otel_scope_version, otel_scope_schema_url) (process_total - failed_process_total)

      # It finishes or commits records that it was handed.
      - record: kafka_otel:working
        expr: |
          group without (topic, partition, otel_scope_name, otel_scope_version, otel_scope_schema_url) (
            changes(kafka_otel:records_done[4m]) > 0 or resets(records_uncommitted[4m]) > 0
          )

      # It is busy with old work, so a partition that rests may only be waiting for its turn. Either it
      # works through one long poll, or some partition moves though it is behind, or has moved after a wait.
      # A client that keeps joining its group again, and rereads what it has not committed, has no such excuse.
      - record: kafka_otel:catching_up
        expr: |
          group without (topic, partition, otel_scope_name, otel_scope_version, otel_scope_schema_url) (
            (last_poll_seconds_ago > 120 and ignoring (otel_scope_name, otel_scope_version, otel_scope_schema_url) kafka_otel:working)
            or (records_lag_time_seconds - (partition_stalled_time_seconds < 300) > 60 and changes(records_lead[4m]) > 0)
            or partition_stalled_time_seconds offset 3m - partition_stalled_time_seconds > 60
            or (records_uncommitted > abs(delta(records_lead[3m])) and commit_stalled_time_seconds < 120 and resets(records_uncommitted[3m]) > 0)
            or commit_stalled_time_seconds offset 3m - commit_stalled_time_seconds > 60
          )
          unless ignoring (thread_id, otel_scope_name, otel_scope_version, otel_scope_schema_url) (
            changes(rebalance_total[4m]) > 2
            and ignoring (topic, partition, thread_id, otel_scope_name, otel_scope_version, otel_scope_schema_url) last_over_time(commit_stalled_time_seconds[2m]) > 300
          )

      - record: kafka_otel:restoring
        expr: group without (topic, otel_scope_name, otel_scope_version, otel_scope_schema_url) (changes(restore_total[3m]) > 0)

      # It finishes records and has never tried to commit, so it keeps its offsets elsewhere.
      # Sarama does not show whether it has tried, and is told by having no polls.
      - record: kafka_otel:never_commits
        expr: |
          (changes(kafka_otel:records_done[4m]) > 0 or kafka_otel:records_done >= kafka_otel:records_consumed)
          and ignoring (otel_scope_name, otel_scope_version, otel_scope_schema_url) last_poll_seconds_ago
          unless ignoring (thread_id, otel_scope_name, otel_scope_version, otel_scope_schema_url) failed_commit_total

      # A client that retries a record by joining its group again has no partitions in between. Several exports
      # in a row may fall there, so a shorter stall counts while it is still being handed records.
      - record: kafka_otel:partition_stalled_seconds
        expr: |
          partition_stalled_time_seconds > 300
          or (
            last_over_time(partition_stalled_time_seconds[5m]) > 120
            and ignoring (topic, partition) assigned_partitions == 0
            and ignoring (partition) changes(records_consumed_total[2m]) > 0
          )

      # Every step that has been stuck for 5 minutes, with the labels that say where. Errors
      # count when they have come both in the last 3 minutes and in the 3 before those.

      # A watcher speaks for the cluster only where no consumer does.
      - record: kafka_otel:stuck
        labels: {stuck_step: cluster}
        expr: |
          (cluster_silent_time_seconds > 300 unless ignoring (otel_scope_name, otel_scope_version, otel_scope_schema_url) changes(kafka_otel:records_consumed[4m]) > 0)
          or (min without (broker_id) (group_offsets_age_seconds) > 300 unless on () cluster_silent_time_seconds)

      - record: kafka_otel:stuck
        labels: {stuck_step: output}
        expr: |
          record_pending_time_milliseconds > 300000
          or (min_over_time(records_pending[5m]) > 0 and records_pending offset 5m unless ignoring (topic) changes(bytes_produced_total[5m]) > 0)
          or (changes(record_error_total[3m]) > 0 and changes(record_error_total[3m] offset 3m) > 0 unless changes(bytes_produced_total[4m]) > 0)

      - record: kafka_otel:stuck
        labels: {stuck_step: transaction}
        expr: changes(txn_abort_total[3m]) > 0 and changes(txn_abort_total[3m] offset 3m) > 0 unless changes(txn_commit_total[4m]) > 0

      - record: kafka_otel:stuck
        labels: {stuck_step: restore}
        expr: kafka_otel:partition_stalled_seconds and restore_remaining_records_total > 0 unless on (job, instance) kafka_otel:restoring

      - record: kafka_otel:stuck
        labels: {stuck_step: handler}
        expr: process_active_time_milliseconds > 300000 unless on (job, instance) kafka_otel:restoring

      - record: kafka_otel:stuck
        labels: {stuck_step: callback}
        expr: tasks_callback_active_time_milliseconds > 300000 unless on (job, instance) kafka_otel:restoring

      # The partition is retried, or else nothing but failures has come of the whole client.
      - record: kafka_otel:stuck
        labels: {stuck_step: retry}
        expr: |
          (
            (kafka_otel:partition_stalled_seconds unless ignoring (topic, partition, otel_scope_name, otel_scope_version, otel_scope_schema_url) kafka_otel:catching_up)
            or (commit_stalled_time_seconds > 300 unless ignoring (topic, partition, otel_scope_name, otel_scope_version, otel_scope_schema_url) changes(kafka_otel:records_done[4m]) > 0)
          )
          and ignoring (partition, thread_id, otel_scope_name, otel_scope_version, otel_scope_schema_url) (
            changes(failed_process_total[3m]) > 0 and changes(failed_process_total[3m] offset 3m) > 0
          )

      # Outside a group nothing asks for polls, so there it takes records that wait.
      # A loop that stopped as a rebalance began is waiting for that, as in a commit on kafka-go.
      - record: kafka_otel:stuck
        labels: {stuck_step: poll}
        expr: |
          (last_poll_seconds_ago{group_id!=""} > 300 or (last_poll_seconds_ago > 300 and ignoring (topic, partition) partition_stalled_time_seconds > 60))
          unless ignoring (otel_scope_name, otel_scope_version, otel_scope_schema_url) kafka_otel:working
          unless last_poll_seconds_ago - ignoring (thread_id, otel_scope_name, otel_scope_version, otel_scope_schema_url) group_left () (
            max without (thread_id, otel_scope_name, otel_scope_version, otel_scope_schema_url) (rebalance_active_time_milliseconds and rebalance_total > 0) / 1000
          ) < 30
          unless on (job, instance) kafka_otel:restoring

      # A client that has never joined has a wrong setting, which KafkaNothingAssigned warns of.
      - record: kafka_otel:stuck
        labels: {stuck_step: rebalance}
        expr: rebalance_active_time_milliseconds > 300000 and rebalance_total > 0 unless on (job) kafka_otel:restoring

      # The second line is for a group that has no commit at all.
      - record: kafka_otel:stuck
        labels: {stuck_step: commit_refused}
        expr: |
          (commit_stalled_time_seconds > 300
            or (min_over_time(records_uncommitted[5m]) > 0 unless commit_stalled_time_seconds))
          and ignoring (topic, partition, thread_id, otel_scope_name, otel_scope_version, otel_scope_schema_url) (
            changes(failed_commit_total[3m]) > 0 and changes(failed_commit_total[3m] offset 3m) > 0
          )

      # The second part finds a client that is handed records, and is in a rebalance at every look. The third finds
      # one that has paused its partitions, which are then never stalled, and has no commit that could show its workers.
      - record: kafka_otel:stuck
        labels: {stuck_step: partition}
        expr: |
          (
            kafka_otel:partition_stalled_seconds
            or (
              changes(records_consumed_total[3m]) > 0 and changes(records_consumed_total[3m] offset 3m) > 0
              and ignoring (topic) max_over_time(assigned_partitions[5m]) == 0
            )
            or (
              (records_lag_time_seconds > 300 and records_uncommitted > 0 unless commit_stalled_time_seconds)
              and ignoring (topic, partition, otel_scope_name, otel_scope_version, otel_scope_schema_url) (
                kafka_otel:records_consumed == kafka_otel:records_consumed offset 5m unless kafka_otel:working
              )
            )
          )
          unless ignoring (topic, partition, otel_scope_name, otel_scope_version, otel_scope_schema_url) kafka_otel:catching_up
          unless on (job, instance) kafka_otel:restoring

      - record: kafka_otel:stuck
        labels: {stuck_step: commit}
        expr: |
          commit_stalled_time_seconds > 300
          unless ignoring (topic, partition, otel_scope_name, otel_scope_version, otel_scope_schema_url) (kafka_otel:catching_up or kafka_otel:never_commits)
          unless on (job, instance) kafka_otel:restoring

      # One incident backs up into many steps, so only the first in the order below pages.

      # These hold up a whole process, whichever of its clients shows them.
      - record: kafka_otel:stuck_service
        expr: |
          group without (instance, client_id, group_id, thread_id, topic, partition, otel_scope_name, otel_scope_version, otel_scope_schema_url) (
            kafka_otel:stuck{stuck_step=~"cluster|output|transaction|restore"}
          )

      - record: kafka_otel:stuck_group
        expr: |
          group without (instance, client_id, thread_id, topic, partition, callback, otel_scope_name, otel_scope_version, otel_scope_schema_url) (
            kafka_otel:stuck unless on (job, instance) kafka_otel:stuck{stuck_step=~"cluster|output|transaction|restore"}
          )

      - record: kafka_otel:first_stuck
        expr: |
          kafka_otel:stuck_service{stuck_step="cluster"}
          or ignoring (stuck_step) kafka_otel:stuck_service{stuck_step="output"}
          or ignoring (stuck_step) kafka_otel:stuck_service{stuck_step="transaction"}
          or ignoring (stuck_step) kafka_otel:stuck_service{stuck_step="restore"}
          or ignoring (stuck_step, group_id) (
            kafka_otel:stuck_group{stuck_step="handler"}
            or ignoring (stuck_step) kafka_otel:stuck_group{stuck_step="callback"}
            or ignoring (stuck_step) kafka_otel:stuck_group{stuck_step="retry"}
            or ignoring (stuck_step) kafka_otel:stuck_group{stuck_step="poll"}
            or ignoring (stuck_step) kafka_otel:stuck_group{stuck_step="rebalance"}
            or ignoring (stuck_step) kafka_otel:stuck_group{stuck_step="commit_refused"}
            or ignoring (stuck_step) kafka_otel:stuck_group{stuck_step="partition"}
            or ignoring (stuck_step) kafka_otel:stuck_group{stuck_step="commit"}
          )

      # Each waits for two more minutes, since a cause may show one export later than its symptom.

      - alert: KafkaClusterUnreachable
        expr: kafka_otel:first_stuck{stuck_step="cluster"}
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Cluster: the brokers do not answer, and no record arrives"
          description: &where >-
            {{- $match := "" }}
            {{- range $name, $value := $labels }}{{ if ne $name "__name__" }}{{ $match = printf "%s%s=%q," $match $name $value }}{{ end }}{{ end }}
            {{- $places := query (printf "sort_desc(kafka_otel:stuck{%s})" $match) }}
            {{- $labels.job }}{{ with $labels.group_id }}, group {{ . }}{{ end }}
            {{- range $i, $place := $places }}{{ if lt $i 3 }}{{ with $place.Labels }};
            {{ with .topic }}{{ . }}{{ with $place.Labels.partition }}/{{ . }}{{ end }} at {{ end }}
            {{- with .callback }}the {{ . }} callback of {{ end }}
            {{- or .thread_id .client_id }}{{ with .instance }} on {{ . }}{{ end }}
            {{- end }}{{ end }}{{ end }}
            {{- if gt (len $places) 3 }}; {{ len $places }} in all{{ end }}
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkaclusterunreachable

      - alert: KafkaOutputBlocked
        expr: kafka_otel:first_stuck{stuck_step="output"}
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Output: records cannot be written"
          description: *where
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkaoutputblocked

      - alert: KafkaTransactionsAborting
        expr: kafka_otel:first_stuck{stuck_step="transaction"}
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Processing: every transaction aborts, so no output or offset is committed"
          description: *where
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkatransactionsaborting

      - alert: KafkaRestoreStuck
        expr: kafka_otel:first_stuck{stuck_step="restore"}
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Restore: a changelog is no longer being read"
          description: *where
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkarestorestuck

      - alert: KafkaHandlerStuck
        expr: kafka_otel:first_stuck{stuck_step="handler"}
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Processing: the handler has not returned from a record"
          description: *where
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkahandlerstuck

      - alert: KafkaRebalanceCallbackHung
        expr: kafka_otel:first_stuck{stuck_step="callback"}
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Rebalance: a callback has not returned"
          description: *where
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkarebalancecallbackhung

      - alert: KafkaRecordFailing
        expr: kafka_otel:first_stuck{stuck_step="retry"}
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Processing: a record fails, and is retried without end"
          description: *where
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkarecordfailing

      - alert: KafkaPollLoopStuck
        expr: kafka_otel:first_stuck{stuck_step="poll"}
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Processing: the loop has stopped polling, and finishes nothing"
          description: *where
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkapollloopstuck

      - alert: KafkaRebalanceStuck
        expr: kafka_otel:first_stuck{stuck_step="rebalance"}
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Rebalance: the consumer cannot join its group again"
          description: *where
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkarebalancestuck

      - alert: KafkaCommitsRefused
        expr: kafka_otel:first_stuck{stuck_step="commit_refused"}
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Committing: every commit fails"
          description: *where
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkacommitsrefused

      - alert: KafkaPartitionStalled
        expr: kafka_otel:first_stuck{stuck_step="partition"}
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Fetching or processing: records wait, or one is retried, and the consumer gets no further"
          description: *where
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkapartitionstalled

      - alert: KafkaCommitStalled
        expr: kafka_otel:first_stuck{stuck_step="commit"}
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Processing or committing: records were handed over, and workers are stuck or their commits do not arrive"
          description: *where
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkacommitstalled

      # The view from outside, for groups that cannot speak for themselves.

      # It has had a member or a commit while it was watched, and still exists. Other groups are abandoned.
      - record: kafka_otel:group_has_run
        expr: |
          group without (instance, client_id, topic, protocol, otel_scope_name, otel_scope_version, otel_scope_schema_url) (
            max_over_time(group_members[2m]) > 0 or (delta(group_lead[3m]) > 0 and changes(group_unknown_partitions[3m]) == 0)
          )
          or (last_over_time(kafka_otel:group_has_run[1h]) and ignoring (instance, client_id, topic, otel_scope_name, otel_scope_version, otel_scope_schema_url) group_unknown_partitions)

      - record: kafka_otel:group_members
        expr: max without (instance, client_id, protocol, otel_scope_name, otel_scope_version, otel_scope_schema_url) (group_members) and kafka_otel:group_has_run

      # The members that the rules above can judge: they have run for 5 minutes, have had partitions, and know their lag.
      - record: kafka_otel:members_reporting
        expr: |
          count without (job, instance, client_id, otel_scope_name, otel_scope_version, otel_scope_schema_url) (
            count_over_time(assigned_partitions{group_id!=""}[5m:15s]) >= 19 and count_over_time(assigned_partitions[2m]) > 0
            and ignoring (topic) (max_over_time(assigned_partitions[5m]) > 0 or changes(records_consumed_total[5m]) > 0)
            unless ignoring (topic) (resets(records_consumed_total[5m]) > 0 or offsets_age_seconds > 60)
          )

      # Some member does not report, and none is known to be held up. The third line is for a watcher
      # whose labels differ from the service's: it counts the members on all clusters together.
      - record: kafka_otel:group_seen_only_outside
        expr: |
          kafka_otel:group_has_run
          unless kafka_otel:group_members <= ignoring (job) group_left kafka_otel:members_reporting
          unless on (group_id) sum by (group_id) (clamp_min(max without (job) (kafka_otel:group_members), 1)) <= sum by (group_id) (kafka_otel:members_reporting)
          unless on (group_id) (kafka_otel:stuck or tasks_callback_active_time_milliseconds > 60000)

      - record: kafka_otel:group_lag
        expr: sum without (topic, partition) (max without (instance, client_id, otel_scope_name, otel_scope_version, otel_scope_schema_url) (group_lag))

      # While the whole lag falls, a partition that rests is waiting for its turn.
      - record: kafka_otel:group_stalled_seconds
        expr: |
          max without (instance, client_id, topic, otel_scope_name, otel_scope_version, otel_scope_schema_url) (group_stalled_time_seconds) > 300
          and kafka_otel:group_seen_only_outside
          unless max_over_time(kafka_otel:group_lag[2m]) < min_over_time(kafka_otel:group_lag[2m] offset 3m)

      - alert: KafkaConsumerDown
        expr: kafka_otel:group_stalled_seconds and min_over_time(kafka_otel:group_members[5m]) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Fetching: the consumer is dead or keeps crashing, and records wait"
          description: "Group {{ $labels.group_id }}: records have waited for {{ $value | humanizeDuration }}"
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkaconsumerdown

      - alert: KafkaGroupStalled
        expr: kafka_otel:group_stalled_seconds unless min_over_time(kafka_otel:group_members[5m]) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Processing or committing: a consumer that sends no metrics is stuck or keeps crashing"
          description: "Group {{ $labels.group_id }}: records have waited for {{ $value | humanizeDuration }}"
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkagroupstalled

      # Retention, from inside where that can tell, and else from outside.

      # The second line is for a total that began within that time, or began again.
      - record: kafka_otel:offsets_expired_15m
        expr: |
          (records_expired_total - records_expired_total offset 15m >= 0
            or records_expired_total + 0) > 0

      # One offset of a partition may be only the marker of its last transaction, so a loss takes more.
      - record: kafka_otel:data_lost
        expr: |
          group without (instance, client_id, partition, otel_scope_name, otel_scope_version, otel_scope_schema_url) (
            records_lead < -1
            or (kafka_otel:offsets_expired_15m > 1 unless kafka_otel:offsets_expired_15m <= count without (partition) (last_over_time(records_lead[15m])))
            or (
              group_lead < -1
              and ignoring (instance, client_id, topic, otel_scope_name, otel_scope_version, otel_scope_schema_url) kafka_otel:group_seen_only_outside
              unless on (group_id, topic) records_lead
            )
          )

      - alert: KafkaDataLost
        expr: kafka_otel:data_lost
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Retention has deleted unread records"
          description: "{{ $labels.job }}{{ with $labels.group_id }}, group {{ . }}{{ end }}, {{ $labels.topic }}"
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkadatalost

      # Three quarters of the time are used up, or the rest will be in 10 minutes at the pace of the last 2.
      - alert: KafkaDataLossNear
        expr: |
          min without (instance, client_id, partition, otel_scope_name, otel_scope_version, otel_scope_schema_url) (
            (
              (
                records_lead_time_seconds < records_lag_time_seconds / 3
                or (records_lead_time_seconds < 5 * clamp_max(delta(records_lag_time_seconds[2m]), 120) and records_lag_time_seconds > 60)
              )
              unless records_lead < 0
            )
            or (
              group_lead_time_seconds < group_lag_time_seconds / 3
              and group_lead >= 0
              and ignoring (instance, client_id, topic, otel_scope_name, otel_scope_version, otel_scope_schema_url) kafka_otel:group_seen_only_outside
              unless on (group_id, topic) records_lead
            )
          )
          unless kafka_otel:data_lost
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Fetching is too slow: retention will soon delete unread records"
          description: "{{ $labels.job }}{{ with $labels.group_id }}, group {{ . }}{{ end }}, {{ $labels.topic }}: {{ $value | humanizeDuration }} left"
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkadatalossnear

      # Warnings.

      - alert: KafkaLagTimeHigh
        expr: |
          max without (instance, client_id, partition, otel_scope_name, otel_scope_version, otel_scope_schema_url) (
            records_lag_time_seconds
            or (group_lag_time_seconds and ignoring (instance, client_id, topic, otel_scope_name, otel_scope_version, otel_scope_schema_url) kafka_otel:group_seen_only_outside)
          ) > 600
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Records wait for over 10 minutes"
          description: "{{ $labels.job }}{{ with $labels.group_id }}, group {{ . }}{{ end }}, {{ $labels.topic }}: {{ $value | humanizeDuration }}"
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkalagtimehigh

      # Over half a minute of input is uncommitted, and more of it than before, although commits go on.
      - alert: KafkaWorkersFallingBehind
        expr: |
          sum without (instance, client_id, partition, otel_scope_name, otel_scope_version, otel_scope_schema_url) (
            records_uncommitted > abs(delta(records_lead[2m])) / 4
            and min_over_time(records_uncommitted[1m]) > max_over_time(records_uncommitted[2m] offset 2m)
            and commit_stalled_time_seconds < 60
          )
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "Processing is slower than the input, and the backlog is inside the application"
          description: "{{ $labels.job }}{{ with $labels.group_id }}, group {{ . }}{{ end }}, {{ $labels.topic }}: {{ $value | humanize }} records are uncommitted"
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkaworkersfallingbehind

      # Delete this one if your consumers keep their offsets elsewhere.
      - alert: KafkaNotCommitting
        expr: |
          sum without (instance, client_id, topic, partition, otel_scope_name, otel_scope_version, otel_scope_schema_url) (
            (last_over_time(records_uncommitted[2m]) > 0 unless last_over_time(commit_stalled_time_seconds[2m]))
            or (last_over_time(records_uncommitted[2m]) and last_over_time(commit_stalled_time_seconds[2m]) > 60 and ignoring (topic, partition, otel_scope_name, otel_scope_version, otel_scope_schema_url) kafka_otel:never_commits)
          )
        for: 8m
        labels: {severity: warning}
        annotations:
          summary: "A consumer is handed records and commits none"
          description: "{{ $labels.job }}{{ with $labels.group_id }}, group {{ . }}{{ end }}"
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkanotcommitting

      - alert: KafkaTransactionOpen
        expr: max without (instance, client_id, partition, otel_scope_name, otel_scope_version, otel_scope_schema_url) (transaction_stalled_time_seconds) > 300
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "A producer upstream has left a transaction open, and records wait behind it"
          description: "{{ $labels.job }}{{ with $labels.group_id }}, group {{ . }}{{ end }}, {{ $labels.topic }}: for {{ $value | humanizeDuration }}"
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkatransactionopen

      - alert: KafkaNothingAssigned
        expr: max without (instance, client_id, otel_scope_name, otel_scope_version, otel_scope_schema_url) (assigned_partitions) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "No consumer of the group has a partition: is the topic's name right?"
          description: "{{ $labels.job }}{{ with $labels.group_id }}, group {{ . }}{{ end }}"
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkanothingassigned

      - alert: KafkaOffsetsJumped
        expr: sum without (instance, client_id, otel_scope_name, otel_scope_version, otel_scope_schema_url) (kafka_otel:offsets_expired_15m) unless kafka_otel:data_lost
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Retention has deleted a few unread offsets, which may all be transaction markers"
          description: "{{ $labels.job }}{{ with $labels.group_id }}, group {{ . }}{{ end }}, {{ $labels.topic }}: {{ $value }} offsets"
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkaoffsetsjumped

      - alert: KafkaRebalanceStorm
        expr: |
          max without (instance, client_id, thread_id, otel_scope_name, otel_scope_version, otel_scope_schema_url) (
            increase(rebalance_total[15m]) > 10
            or increase(tasks_assigned_latency_milliseconds_count[15m]) > 10
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A group keeps rebalancing"
          description: "{{ $labels.job }}{{ with $labels.group_id }}, group {{ . }}{{ end }}"
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkarebalancestorm

      - alert: KafkaGroupsStuckRebalancing
        expr: max without (instance, client_id, otel_scope_name, otel_scope_version, otel_scope_schema_url) (NumGroupsPreparingRebalance + NumGroupsCompletingRebalance) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A coordinator has had a rebalancing group for 10 minutes"
          description: "{{ $labels.job }}, broker {{ $labels.broker_id }}"
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkagroupsstuckrebalancing

      - alert: KafkaControllerSaturated
        expr: min without (client_id, otel_scope_name, otel_scope_version, otel_scope_schema_url) (AvgIdleRatio_ratio) < 0.2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A controller's event loop is idle for under a fifth of the time"
          description: "{{ $labels.job }}, {{ $labels.thread_id }}"
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkacontrollersaturated

      - alert: KafkaOffsetsStale
        expr: max without (instance, client_id, broker_id, otel_scope_name, otel_scope_version, otel_scope_schema_url) (offsets_age_seconds or group_offsets_age_seconds) > 60
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Look-ups are failing, so lag is too low"
          description: "{{ $labels.job }}{{ with $labels.group_id }}, group {{ . }}{{ end }}"
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkaoffsetsstale

      - alert: KafkaRetentionUnknown
        expr: sum without (instance, client_id, otel_scope_name, otel_scope_version, otel_scope_schema_url) (retention_unknown_partitions) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A topic's retention cannot be read, so no page will come before a loss"
          description: "{{ $labels.job }}{{ with $labels.group_id }}, group {{ . }}{{ end }}: {{ $value }} partitions"
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkaretentionunknown

      - alert: KafkaMetricsGone
        expr: |
          group without (instance, client_id, broker_id, otel_scope_name, otel_scope_version, otel_scope_schema_url) (
            (last_over_time(assigned_partitions[1h]) unless on (group_id) group_members{group_id!=""}) or last_over_time(group_offsets_age_seconds[1h])
          )
          unless group without (instance, client_id, broker_id, otel_scope_name, otel_scope_version, otel_scope_schema_url) (assigned_partitions or last_poll_seconds_ago or group_offsets_age_seconds)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A watcher has stopped reporting, or a consumer that no watcher sees"
          description: "{{ $labels.job }}{{ with $labels.group_id }}, group {{ . }}{{ end }}"
          runbook_url: https://github.com/kafkaotel/kafka-otel/blob/main/docs/runbook.md#kafkametricsgone
